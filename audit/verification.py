"""Checks the trail against its hash chain, in constant memory, while the platform runs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from django.db.models import Q
from django.db.models.expressions import RawSQL

from audit import event_mac, hash_chain
from audit.models import Event, Seal
from botplatform.sdk.errors import BotplatformError

_SEAL_BATCH_SIZE = 100
_EVENT_BATCH_SIZE = 10_000


@dataclass
class TamperingError(Exception):
    table: Literal["event", "seal"]
    id: int
    change: Literal["changed", "removed", "inserted", "replaced"]

    def __str__(self) -> str:
        return f"{self.table.capitalize()} {self.id} was {self.change}."


@dataclass
class VerificationResult:
    """If `fault` is set, `events` and `head` describe the part that verified. The fields are JSON keys."""

    events: int = 0
    unsealed: int = 0
    head: str = ""
    fault: TamperingError | None = None


def verify_audit_trail(known_head: str | None = None) -> VerificationResult:
    """`known_head` is a head that was saved outside the database. The chain must still contain it."""
    expected_head = None if known_head is None else _parse_head(known_head)
    result, last_seal = VerificationResult(), hash_chain.build_genesis_seal()
    try:
        for seals in _iterate_verified_seals():
            result.events += _check_events(last_seal, seals)
            last_seal = seals[-1]
            result.head = str(last_seal)
        result.unsealed = _count_unsealed(last_seal)
        if expected_head:
            _check_head(*expected_head, last_seal)
    except TamperingError as error:
        result.fault = error
    forged_id = event_mac.find_first_forged_event()
    if forged_id is not None and (not result.fault or (result.fault.table == "event" and forged_id < result.fault.id)):
        result.fault = TamperingError(
            "event", forged_id, "changed" if event_mac.has_valid_id_mac(forged_id) else "inserted"
        )
    return result


def _parse_head(head: str) -> tuple[int, str]:
    if match := re.fullmatch(r"([0-9]{1,18}):([0-9a-f]{64})", head.strip()):
        return int(match[1]), match[2]
    raise BotplatformError(
        "--head is not a head of the audit chain. Expected NUMBER:SIGNATURE, as `botplatform audit head` prints it."
    )


def _iterate_verified_seals() -> Iterator[list[Seal]]:
    """Yields batches of seals with valid signatures, and raises TamperingError at the first invalid one."""
    previous = hash_chain.build_genesis_seal()
    while page := list(Seal.objects.filter(number__gt=previous.number).order_by("number")[:_SEAL_BATCH_SIZE]):
        batch: list[Seal] = []
        event_count = 0
        for seal in page:
            error = _find_seal_error(seal, previous)
            if batch and (error or event_count >= _EVENT_BATCH_SIZE):
                yield batch
                batch, event_count = [], 0
            if error:
                raise error
            batch.append(seal)
            event_count += len(seal.tags) // hash_chain.TAG_BYTES
            previous = seal
        yield batch


def _find_seal_error(seal: Seal, previous: Seal) -> TamperingError | None:
    if seal.number != previous.number + 1:
        return TamperingError("seal", previous.number + 1, "removed")
    if seal.signature != hash_chain.sign_seal(previous, seal):
        return TamperingError("seal", seal.number, "changed")
    return None


def _check_events(previous: Seal, seals: list[Seal]) -> int:
    """The ids that these seals covered or closed must contain the sealed events, and no others."""
    sealed_tags = {event_id: tag for seal in seals for event_id, tag in hash_chain.iter_sealed_tags(seal)}
    closed_ranges = list(
        hash_chain.subtract_ranges(hash_chain.get_pending_ranges(previous, seals[-1].reach), seals[-1].awaited)
    )
    actual_tags = hash_chain.compute_event_tags(closed_ranges, len(sealed_tags) + 1)
    if actual_tags != sealed_tags:
        first_id = min(event_id for event_id, _ in actual_tags.items() ^ sealed_tags.items())
        raise TamperingError(
            "event",
            first_id,
            "removed" if first_id not in actual_tags else "changed" if first_id in sealed_tags else "inserted",
        )
    return len(sealed_tags)


def _count_unsealed(head: Seal) -> int:
    is_unallocated_id = Q(id__lt=1) | Q(id__gt=RawSQL(f"SELECT {hash_chain.MAX_EVENT_ID_SQL}", ()))
    if forged_ids := Event.objects.filter(is_unallocated_id).order_by("id").values_list("id", flat=True)[:1]:
        raise TamperingError("event", forged_ids[0], "inserted")
    pending_conditions = [Q(id__range=id_range[:2]) for id_range in head.awaited]
    return Event.objects.filter(Q(Q(id__gt=head.reach), *pending_conditions, _connector=Q.OR)).count()


def _check_head(number: int, signature: str, last_seal: Seal) -> None:
    if number > last_seal.number:
        raise TamperingError("seal", last_seal.number + 1, "removed")
    if not Seal.objects.filter(number=number, signature=signature).exists():
        raise TamperingError("seal", number, "replaced")
