"""Model-based test: random sequences of worker, dispatcher and operator operations on one job."""

import uuid
from functools import partial
from itertools import pairwise

import pytest
from django_celery_results.models import TaskResult
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

import botplatform
from accounts import policy_version
from audit.models import Event
from botplatform.sdk.errors import WrongState
from botplatform.sdk.states import PENDING_STATES, TERMINAL_STATES, State
from jobs.database import functions
from jobs.execution.batch_writer import WriteType
from jobs.execution.lease import Lease
from jobs.lifecycle import effect_resolution, operations, sweeps
from jobs.lifecycle.transitions import ALLOWED_TRANSITIONS, Transition
from jobs.models import Attempt, Effect, Job, Step
from tests.support import engine

MAX_ATTEMPTS = 2
OPERATOR_ARGUMENTS = {"actor": "operator", "note": "Looked it up."}
REQUESTED_STATES = [State.SUCCEEDED, State.FAILED, State.RETRYABLE, State.WAITING, State.REVIEW]


class JobStateMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        Job.objects.all().delete()
        self.key = uuid.uuid4().hex
        self.job = self.submit_job()
        self.customer = engine.load_job_row(self.job).account.customer_id
        self.state, self.execution_count, self.attempts, self.is_cancel_requested = State.QUEUED, 0, 0, False
        self.effect, self.sends, self.can_recover, self.has_settled = None, 0, False, True
        self.step_count = 0
        self.token = self.lease = None
        self.used_tokens, self.lost_leases = [], []

    def submit_job(self):
        return botplatform.submit("modelled", {}, account="acme-shop", key=self.key)

    def apply_model_transition(self, requested_state, allows_uncertain_effects=False):
        """The override rules, implemented independently of the SQL."""
        if requested_state in PENDING_STATES and self.is_cancel_requested:
            requested_state = State.CANCELLED
        elif requested_state == State.RETRYABLE and self.attempts >= MAX_ATTEMPTS:
            requested_state = State.REVIEW
        needs_certainty = requested_state in TERMINAL_STATES or (
            requested_state == State.RETRYABLE and not self.can_recover
        )
        self.state = (
            State.REVIEW
            if needs_certainty and self.effect == "uncertain" and not allows_uncertain_effects
            else requested_state
        )
        self.used_tokens += filter(None, [self.token])
        self.lost_leases += filter(None, [self.lease])
        self.token = self.lease = None

    def commit_write(self, write_type, row, lease=None, is_response_lost=False):
        """A write whose response is lost is repeated, and must be idempotent."""
        for _ in range(1 + is_response_lost):
            response = engine.get_runtime().batch_writer.commit_write(
                write_type, Lease(self.job.id, lease or self.lease), dict(row)
            )
        return response

    def build_step_row(self):
        return {
            "name": f"step-{self.step_count}",
            "attempt": self.execution_count,
            "result": "1",
            "type_metadata": "",
            "seconds": 0,
        }

    def build_intent_row(self, can_recover=True):
        names = {"name": "order", "action": "create_order", "key": "k", "code": "c", "authorization": "orders"}
        options = {
            "recoverable": can_recover,
            "timeout": 600,
            "settle": 600,
            "request_tracking": "unknown",
            "policy_version": policy_version.get_policy_version(),
        }
        return names | options | {"customer": self.customer, "sends": self.sends + 1, "attempt": self.execution_count}

    def build_effect_status_row(self, status):
        update = {"status": status, "source": "send", "result": "1" if status == "confirmed" else None}
        return update | {"customer": self.customer, "name": "order", "evidence": "", "unknown_count": 0}

    def try_operation(self, is_allowed, operation, *arguments):
        if is_allowed:
            operation(self.job.id, *arguments, **OPERATOR_ARGUMENTS)
        else:
            with pytest.raises(WrongState):
                operation(self.job.id, *arguments, **OPERATOR_ARGUMENTS)
        return is_allowed

    @precondition(lambda self: self.state in TERMINAL_STATES)
    @rule()
    def submit_again(self):
        duplicate = self.submit_job()
        assert (duplicate.id, duplicate.created) == (self.job.id, False)

    @precondition(lambda self: not self.lease)
    @rule(is_claimed_immediately=st.booleans())
    def offer_job(self, is_claimed_immediately):
        if engine.load_job_row(self.job).run_at:
            self.advance_time()
        offers = functions.offer_jobs({}, [self.job.id], 60)
        assert len(offers) == (self.state in PENDING_STATES and not self.token)
        if offers:
            self.token = offers[0].token
        if self.token and is_claimed_immediately:
            self.claim_job(is_response_lost=False)

    @precondition(lambda self: self.token)
    @rule(is_response_lost=st.booleans())
    def claim_job(self, is_response_lost):
        self.lease = str(uuid.uuid4())
        assert self.commit_write(
            WriteType.CLAIM, {"lease": self.lease, "token": self.token}, is_response_lost=is_response_lost
        ).data
        self.used_tokens.append(self.token)
        self.state, self.token, self.execution_count, self.attempts = (
            State.RUNNING,
            None,
            self.execution_count + 1,
            self.attempts + 1,
        )

    @precondition(lambda self: self.used_tokens)
    @rule()
    def claim_with_used_token(self):
        lease = str(uuid.uuid4())
        assert self.commit_write(WriteType.CLAIM, {"lease": lease, "token": self.used_tokens[-1]}, lease).data is None

    @precondition(lambda self: self.lease)
    @rule(is_response_lost=st.booleans())
    def save_step(self, is_response_lost):
        self.commit_write(WriteType.STEP, self.build_step_row(), is_response_lost=is_response_lost)
        self.step_count += 1

    @precondition(lambda self: self.lease and self.effect != "confirmed")
    @rule(can_recover=st.booleans(), is_response_lost=st.booleans())
    def record_intent(self, can_recover, is_response_lost):
        self.commit_write(WriteType.INTENT, self.build_intent_row(can_recover), is_response_lost=is_response_lost)
        if not self.is_cancel_requested:
            self.effect, self.sends, self.can_recover, self.has_settled = (
                "uncertain",
                self.sends + 1,
                can_recover,
                False,
            )

    @precondition(lambda self: self.lease and self.effect == "uncertain")
    @rule(status=st.sampled_from(["confirmed", "not_applied"]), is_response_lost=st.booleans())
    def update_effect_status(self, status, is_response_lost):
        self.commit_write(
            WriteType.EFFECT_STATUS, self.build_effect_status_row(status), is_response_lost=is_response_lost
        )
        self.effect = status

    @precondition(lambda self: self.lease)
    @rule(requested_state=st.sampled_from(REQUESTED_STATES), is_response_lost=st.booleans())
    def end_attempt(self, requested_state, is_response_lost):
        transition = Transition(requested_state, result="1", delay=600, is_uncounted=requested_state == State.WAITING)
        self.commit_write(WriteType.TRANSITION, transition.as_row(self.job.id), is_response_lost=is_response_lost)
        self.apply_model_transition(requested_state)
        self.attempts -= transition.is_uncounted

    @precondition(lambda self: self.lost_leases)
    @rule()
    def write_with_lost_lease(self):
        rows = {
            WriteType.RENEWAL: {},
            WriteType.STEP: self.build_step_row(),
            WriteType.INTENT: self.build_intent_row(),
            WriteType.EFFECT_STATUS: self.build_effect_status_row("confirmed"),
            WriteType.TRANSITION: Transition(State.SUCCEEDED, result="1").as_row(self.job.id),
        }
        for write_type, row in rows.items():
            assert self.commit_write(write_type, row, self.lost_leases[-1]).fence_status == "lost"

    @precondition(lambda self: self.lease)
    @rule()
    def reap_lease(self):
        engine.reap_all_leases()
        self.apply_model_transition(State.RETRYABLE)

    @precondition(lambda self: not self.lease and not self.token and not self.has_settled)
    @rule()
    def advance_time(self):
        engine.advance_time(3600)
        sweeps.build_due_job_sweep().run_batch()
        sweeps.build_expired_slot_sweep().run_batch()
        self.has_settled = True

    @precondition(lambda self: self.execution_count or self.token)
    @rule()
    def cancel_job(self):
        assert operations.cancel_job(self.job.id, **OPERATOR_ARGUMENTS) == (self.state not in TERMINAL_STATES)
        if self.state not in TERMINAL_STATES:
            self.is_cancel_requested = True
            if self.state != State.RUNNING:
                self.apply_model_transition(State.CANCELLED)

    @precondition(lambda self: self.execution_count or self.state in TERMINAL_STATES)
    @rule()
    def retry_job(self):
        if self.try_operation(self.state not in (State.RUNNING, State.SUCCEEDED), operations.retry_job):
            self.attempts, self.is_cancel_requested = 0, False
            self.apply_model_transition(State.QUEUED)

    @precondition(lambda self: self.effect or self.state == State.REVIEW)
    @rule(decision=st.sampled_from(["confirmed", "not_applied", "fail"]))
    def resolve_job(self, decision):
        is_resolvable = self.state == State.REVIEW and self.effect == "uncertain"
        if decision == "fail":
            if self.try_operation(self.state == State.REVIEW, effect_resolution.resolve_as_failed):
                self.apply_model_transition(State.FAILED, allows_uncertain_effects=True)
            return
        if decision == "confirmed":
            is_resolved = self.try_operation(is_resolvable, effect_resolution.resolve_as_done, 1)
        else:
            resolve_as_not_done = partial(effect_resolution.resolve_as_not_done, intent=self.sends)
            is_resolved = self.try_operation(is_resolvable and self.has_settled, resolve_as_not_done)
        if is_resolved:
            self.effect, self.attempts = decision, 0
            self.apply_model_transition(State.QUEUED)

    @invariant()
    def check_rows_match_model(self):
        row, job_filter = engine.load_job_row(self.job), {"job_id": self.job.id}
        assert (row.state, row.execution_count, row.attempts) == (self.state, self.execution_count, self.attempts)
        assert (str(row.lease_id), str(row.offer_token)) == (str(self.lease), str(self.token))
        effects = list(Effect.objects.filter(**job_filter).values_list("status", "sends"))
        assert effects == ([(self.effect, self.sends)] if self.effect else [])
        assert Step.objects.filter(**job_filter).count() == self.step_count
        assert Attempt.objects.filter(**job_filter).count() == self.execution_count - bool(self.lease)
        assert TaskResult.objects.filter(task_id=self.job.id).exists() == (self.state in TERMINAL_STATES)

        is_dispatchable = bool(row.ready or row.run_at or row.offer_token)
        assert is_dispatchable == (self.state in PENDING_STATES)
        if self.lease or self.token or (self.effect == "uncertain" and not self.has_settled):
            assert row.slot_until

    @invariant()
    def check_audit_trail(self):
        actions = list(Event.objects.filter(job_id=self.job.id).order_by("id").values_list("action", flat=True))
        states = [State.QUEUED, *(action[4:] for action in actions if action[4:] in list(State))]
        assert states[-1] == self.state
        assert set(pairwise(states)) <= ALLOWED_TRANSITIONS
        assert (states.count(State.RUNNING), actions.count("effect.intent")) == (self.execution_count, self.sends)


def test_random_operation_sequences_match_the_model(apply_manifest):
    botplatform.bot(name="modelled", max_attempts=MAX_ATTEMPTS)(lambda ctx, payload: None)
    apply_manifest()
    hypothesis_settings = settings(
        max_examples=25,
        stateful_step_count=40,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(JobStateMachine, settings=hypothesis_settings)
