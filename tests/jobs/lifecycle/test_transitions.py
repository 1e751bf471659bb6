"""TRANSITION_RULES must match the SQL functions and the diagram in docs/architecture.md."""

import re
import uuid
from datetime import timedelta
from itertools import product
from pathlib import Path

import pytest
from django.db import IntegrityError, transaction
from django.utils import timezone

from audit.models import Event
from botplatform import submit, submit_many
from botplatform.sdk.states import PENDING_STATES, TERMINAL_STATES, State
from jobs.lifecycle.transitions import ALLOWED_TRANSITIONS, TRANSITION_RULES, Transition, apply_transitions
from jobs.models import Effect, Job, Restore
from tests.support import engine

ARCHITECTURE_PATH = Path(__file__).parents[3] / "docs/architecture.md"
(CLAIM_RULE,) = (rule for rule in TRANSITION_RULES if rule.requested == State.RUNNING)


def set_state(job, state):
    """Also sets the columns that the check constraints require for `state`."""
    job.state, job.ready = state, state in PENDING_STATES
    if state == State.RUNNING:
        job.lease_id, job.lease_expires_at = uuid.uuid4(), timezone.now() + timedelta(minutes=1)
    if state in TERMINAL_STATES:
        job.ended_at = timezone.now()
    job.save()


def create_uncertain_effect(job, is_recoverable):
    columns = ("sent_at", "in_flight_until", "settles_at", "uncertain_since", "changed_at")
    timestamps = dict.fromkeys(columns, timezone.now())
    Effect.objects.create(
        job=job, name="order", status="uncertain", sends=1, attempt=1, recoverable=is_recoverable, **timestamps
    )


def create_job_variants(state, restore):
    """Create a job in `state` for each combination of the inputs that can override a requested state."""
    # The only transition from a terminal state is a retry, which clears cancel_requested first.
    cancel_values = [False] if state in TERMINAL_STATES else [False, True]
    variants = list(product(cancel_values, [False, True], [None, restore], [None, "recoverable", "unrecoverable"]))
    requests = [{"payload": {}, "account": "acme-shop", "key": f"{state}-{index}"} for index in range(len(variants))]
    jobs = [engine.load_job_row(handle) for handle in submit_many("fetch", requests)]
    for job, (is_cancel_requested, is_exhausted, job_restore, effect_kind) in zip(jobs, variants, strict=True):
        job.cancel_requested, job.restore = is_cancel_requested, job_restore
        job.attempts = job.max_attempts if is_exhausted else 1
        set_state(job, state)
        if effect_kind:
            create_uncertain_effect(job, is_recoverable=effect_kind == "recoverable")
    return jobs


def parse_diagram_edges():
    (diagram,) = re.findall(r"stateDiagram-v2\n(.*?)```", ARCHITECTURE_PATH.read_text(), re.DOTALL)
    composite_states = {
        name: re.findall(r"^\s*(\w+)$", body, re.MULTILINE)
        for name, body in re.findall(r"state (\w+) \{(.*?)\}", diagram, re.DOTALL)
    }
    return {
        edge
        for source, target in re.findall(r"(\w+) --> (\w+)", diagram)
        for edge in product(composite_states.get(source, [source]), composite_states.get(target, [target]))
    }


@pytest.mark.parametrize(
    "rule",
    [rule for rule in TRANSITION_RULES if rule != CLAIM_RULE],
    ids=lambda rule: f"{'|'.join(rule.sources)}-{rule.requested}",
)
def test_sql_stores_exactly_the_states_of_the_rule(apply_manifest, rule):
    apply_manifest()
    restore = Restore.objects.create(since=timezone.now(), is_open=False)
    for source in rule.sources:
        jobs = create_job_variants(source, restore)
        is_failed_by_operator = (source, rule.requested) == (State.REVIEW, State.FAILED)
        transition = Transition(rule.requested, result="1", allows_uncertain_effects=is_failed_by_operator)

        with transaction.atomic():
            apply_transitions(dict.fromkeys(jobs, transition), "test")

        stored_states = set(Job.objects.filter(pk__in=[job.pk for job in jobs]).values_list("state", flat=True))
        assert stored_states == {rule.requested, *rule.overrides}, source


@pytest.mark.parametrize("state", State)
def test_only_the_sources_of_the_claim_rule_can_be_claimed(apply_manifest, state):
    apply_manifest()
    handle = submit("fetch", {}, account="acme-shop", key="1")
    set_state(engine.load_job_row(handle), state)

    if state in CLAIM_RULE.sources:
        engine.run_attempt(handle)
        assert Event.objects.filter(job_id=handle.id, action="job.running").count() == 1
    else:
        # A claim requires an offer token.
        with pytest.raises(IntegrityError, match="only_pending_job_is_dispatched"):
            Job.objects.update(offer_token=uuid.uuid4())


def test_diagram_shows_exactly_the_allowed_transitions():
    """Self-transitions, such as a retry of a queued job, are not drawn."""
    assert parse_diagram_edges() == {(source, target) for source, target in ALLOWED_TRANSITIONS if source != target}
