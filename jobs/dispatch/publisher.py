"""Publishes offers to Celery. Delivery may fail or repeat: a lost offer is republished, and a duplicate is ignored."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import structlog
from kombu import Producer

from botplatform.celery import TASK_NAME, app
from jobs.database.functions import Offer
from jobs.limits.topology import Topology

log = structlog.get_logger()

# Celery's hard time limit is a fallback, for a bot that hangs without releasing the GIL.
HARD_LIMIT_MARGIN_SECONDS = 30


class _MessageLimits(NamedTuple):
    batch_size: int
    time_limit: float


class OfferPublisher:
    def __init__(self, topology: Topology) -> None:
        self._topology = topology
        self._producer: Producer | None = None
        self._is_failing = False

    def publish_offers(self, offers: Iterable[Offer]) -> None:
        try:
            self._producer = self._producer or app.amqp.Producer(app.connection_for_write(), auto_declare=False)
            with self._producer.batch():
                for batch, time_limit in self._iter_batches(offers):
                    self._publish_message(self._producer, batch, time_limit)
            self._is_failing = False
        except Exception as error:
            if not self._is_failing:
                log.warning("redis_unavailable", error=type(error).__name__)
            if self._producer:
                self._producer.connection.collect()
            self._producer, self._is_failing = None, True

    def _publish_message(self, producer: Producer, offers: list[Offer], time_limit: float) -> None:
        """`app.send_task` without the result object, signals and queue declarations, which are half of its cost."""
        first_offer = offers[0]
        args = [[(offer.job_id, offer.token, _needs_isolation(offer)) for offer in offers]]
        kwargs = {"account": first_offer.account_id, "bot": first_offer.bot_label}
        headers, properties, body, _ = app.amqp.create_task_message(
            f"{first_offer.job_id}.{first_offer.number}",
            TASK_NAME,
            args,
            kwargs,
            shadow=first_offer.bot,
            argsrepr=" ".join(offer.job_id for offer in offers),
            kwargsrepr=f"account {first_offer.account_id}, version {first_offer.version}",
            time_limit=time_limit,
            ignore_result=True,
        )
        queue = app.amqp.router.lookup_route(TASK_NAME, args, kwargs, {"topology": self._topology})["queue"]
        producer.publish(body, routing_key=queue, exchange="", serializer="json", headers=headers, **properties)

    def _iter_batches(self, offers: Iterable[Offer]) -> Iterator[tuple[list[Offer], float]]:
        """Group offers by queue and bot version. Yield each message's offers and its time limit."""
        batches: dict[tuple[str, str], list[Offer]] = defaultdict(list)
        limits: dict[tuple[str, str], _MessageLimits] = {}
        for offer in offers:
            key = (self._topology.routes[offer.account_id].queue, offer.bot_label)
            if key not in limits:
                limits[key] = self._compute_message_limits(*key)
            batches[key].append(offer)
            if len(batches[key]) == limits[key].batch_size:
                yield batches.pop(key), limits[key].time_limit
        for key, batch in batches.items():
            yield batch, limits[key].time_limit

    def _compute_message_limits(self, queue: str, bot_label: str) -> _MessageLimits:
        bots = [worker.bots[bot_label] for worker in self._topology.list_eligible_workers(queue, bot_label)]
        return _MessageLimits(
            batch_size=min(bot["batch"] for bot in bots),
            time_limit=max(bot["timeout"] for bot in bots) + HARD_LIMIT_MARGIN_SECONDS,
        )


def _needs_isolation(offer: Offer) -> bool:
    """The job may be crashing its workers, or would lose its last attempt if another job in the process is."""
    return offer.lost_leases >= 2 or (offer.lost_leases == 1 and offer.attempts_left == 1)
