"""Signals: external data for a job's ctx.wait_for. A signal may arrive before the job waits for it."""

import json

from django.db.models import Q
from django.db.models.functions import Now

from audit import keyring
from botplatform.sdk import codec, payloads, serialization
from botplatform.sdk.codec import traversal
from botplatform.sdk.errors import InvalidPayload, WrongState
from botplatform.sdk.formatting import describe_job_state
from botplatform.sdk.states import TERMINAL_STATES
from jobs.lifecycle import operations, resumption
from jobs.models import Job, Signal, Wait

MAX_UNMATCHED_SIGNALS = 1000


def send_signal(job_id: object, name: str, data: object = None, *, actor: str) -> bool:
    """Idempotent: returns False if the job already has an identical signal. Joins the caller's transaction.

    Raises JobNotFound, InvalidPayload, and WrongState if no wait can receive the data.
    """
    serialization.validate_name(name, "a signal", InvalidPayload)
    try:
        text, metadata = codec.encode_value(data)
        payloads.check_importable(metadata)
    except serialization.SerializationError as error:
        raise InvalidPayload(f"The signal's data cannot be stored: {error}.") from None
    json_data = json.loads(text)
    if metadata:
        traversal.sort_set_arrays(data, json_data)
    with operations.lock_job(job_id) as job:
        digest = keyring.compute_digest("signal", str(job.pk), json.dumps(json_data, sort_keys=True)).hex()
        stored_digest = job.signals.filter(name=name).values_list("digest", flat=True).first()
        if stored_digest == digest:
            return False
        wait = job.waits.filter(name=name).first()
        _require_receiver(job, name, wait, has_other_data=stored_digest is not None)
        fields = {"data": text, "metadata": metadata, "digest": digest, "actor": actor, "sent_at": Now()}
        Signal.objects.update_or_create(job=job, name=name, defaults=fields)
        operations.record_operation(
            job, actor, "job.signalled", "", signal=keyring.compute_digest("signal", name).hex()
        )
        if wait and wait.kind == Wait.Kind.SIGNAL:
            resumption.resume_jobs([job], actor)
        return True


def _require_receiver(job: Job, name: str, wait: Wait | None, has_other_data: bool) -> None:
    if job.state in TERMINAL_STATES:
        raise WrongState(f"{describe_job_state(job, job.state)}, so nothing would read the signal. Nothing was stored.")
    if wait and wait.kind == Wait.Kind.HELD:  # A held wait is repeated in each attempt, and takes the newest data.
        return
    if has_other_data:
        raise WrongState(f"Job {job} already has a signal {name!r}, with other data. The first one is kept.")
    if wait is None:
        if job.signals.exclude(name__in=job.waits.values("name")).count() >= MAX_UNMATCHED_SIGNALS:
            raise WrongState(
                f"Job {job} has {MAX_UNMATCHED_SIGNALS:,} signals that no wait has matched. Check their names."
            )
    elif wait.kind == Wait.Kind.SLEEP:
        raise WrongState(f"In job {job}, {name!r} is a ctx.sleep, which takes no signal. Check the name.")
    elif job.waits.filter(Q(status=Wait.Status.ELAPSED) | Q(until__lte=Now()), name=name).exists():
        raise WrongState(f"The wait of job {job} for {name!r} has timed out. Nothing was stored.")
