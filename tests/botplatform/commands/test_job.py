import json
import re
import shlex

import pytest
from django.core.management import call_command
from pydantic import BaseModel

from accounts import pausing
from accounts.models import Account
from audit import event_mac
from audit.models import Event
from botplatform import Reject, bot, submit, submit_many
from botplatform.sdk.errors import BotplatformError
from jobs.lifecycle import bulk_operations
from jobs.models import Effect, Job
from jobs.queries.job_filter import JobFilter
from tests.support import engine
from tests.support.bots import create_order
from tests.support.cluster import ROOT
from tests.support.factories import create_job_awaiting_approval, create_uncertain_job
from tests.support.fake_service import FakeResponse


@pytest.fixture
def job_command(capsys):
    def run_job_command(*arguments):
        capsys.readouterr()
        call_command("job", *map(str, arguments))
        output = capsys.readouterr().out
        return json.loads(output) if "--json" in arguments else output

    return run_job_command


def submit_jobs(count, account="acme-shop", name="fetch"):
    return submit_many(name, [{"payload": {}, "account": account, "key": f"k{index}"} for index in range(count)])


def test_show_prints_the_effect_key_and_a_working_resolve_command(apply_manifest, fake_service, job_command):
    job = create_uncertain_job(apply_manifest)
    output = job_command("show", job.id)
    assert f"Look in shop for the key {fake_service.orders[0]['ref']}" in output
    assert "Step quote saved (took" in output
    (line,) = [line for line in output.splitlines() if "--done" in line]

    job_command(*shlex.split(line.replace("ITS RESULT AS JSON", '{"id": 7}'))[2:])

    assert engine.run_job(job) == "succeeded"
    assert job_command("show", job.id, "--json")["result"] == {"id": 7}
    assert len(fake_service.orders) == 1


def test_not_done_is_rejected_until_the_settle_period_ends(apply_manifest, fake_service, job_command):
    job = create_uncertain_job(apply_manifest)
    with pytest.raises(BotplatformError, match="may still apply"):
        job_command("resolve", job.id, "--not-done", "--note", "not there")
    engine.advance_time(3600)
    job_command("resolve", job.id, "--not-done", "--note", "not there")
    engine.run_job(job)
    assert len(fake_service.orders) == 2


def test_failing_a_job_leaves_its_effect_uncertain(apply_manifest, job_command):
    job = create_uncertain_job(apply_manifest)
    assert job_command("resolve", job.id, "--fail", "--note", "gone", "--json")["state"] == "failed"
    assert Effect.objects.get().status == "uncertain"


def test_bulk_retry_and_cancel_neither_resend_nor_hide_an_uncertain_effect(apply_manifest, fake_service, job_command):
    job = create_uncertain_job(apply_manifest)
    assert job_command("retry", "--state", "review", "--dry-run", "--json")["uncertain"] == 1
    assert job_command("retry", "--state", "review", "--json")["states"] == {"queued": 1}
    assert engine.run_job(job) == "review"
    assert job_command("cancel", "--account", "acme-shop", "--json")["states"] == {"review": 1}
    assert len(fake_service.orders) == 1


def test_bulk_actions_change_only_the_selected_jobs(apply_manifest, job_command, monkeypatch):
    monkeypatch.setattr(bulk_operations, "JOB_BATCH_SIZE", 3)
    apply_manifest(accounts={"other": {}})
    submit_jobs(7), submit_jobs(2, "other")
    assert "Would cancel 7 jobs" in job_command("cancel", "--account", "acme-shop", "--dry-run")
    assert not Job.objects.filter(state="cancelled").exists()

    assert job_command("cancel", "--account", "acme-shop", "--note", "why", "--json")["count"] == 7
    assert Event.objects.filter(action="job.cancel_requested").count() == 7
    assert {row["account"] for row in job_command("list", "--state", "queued", "--json")} == {"other"}
    assert job_command("retry", "--customer", "acme", "--json")["count"] == 0
    assert job_command("retry", "--state", "cancelled", "--since", "1h", "--json")["count"] == 7
    assert event_mac.find_first_forged_event() is None


def test_bulk_retry_makes_a_constant_number_of_queries(apply_manifest, django_assert_max_num_queries):
    apply_manifest()
    submit_jobs(50)
    with django_assert_max_num_queries(20):
        assert bulk_operations.retry_jobs(Job.objects.all(), actor="test") == {"queued": 50}


def test_json_list_is_paginated_without_losing_jobs(apply_manifest, job_command, monkeypatch):
    monkeypatch.setattr("jobs.queries.job_filter.PAGE_SIZE", 3)
    apply_manifest()
    newest_first = sorted((job.id for job in submit_jobs(7)), reverse=True)

    assert [row["id"] for row in job_command("list", "--json")] == newest_first
    assert [row["id"] for row in job_command("list", "--limit", 4, "--json")] == newest_first[:4]


def test_bulk_cancel_skips_a_job_that_stops_matching_the_filter(apply_manifest, monkeypatch):
    monkeypatch.setattr(bulk_operations, "JOB_BATCH_SIZE", 1)
    apply_manifest()
    first, second = sorted(submit_jobs(2), key=lambda job: job.id)
    cancel_locked_jobs = bulk_operations.operations.cancel_locked_jobs

    def move_second_job_to_review(jobs, **options):
        Job.objects.filter(pk=second.id).update(state="review", reason="needs_review", ready=False)
        return cancel_locked_jobs(jobs, **options)

    monkeypatch.setattr(bulk_operations.operations, "cancel_locked_jobs", move_second_job_to_review)
    bulk_operations.cancel_jobs(JobFilter(states=["queued"]).select_jobs(), actor="test")
    assert (first.state, second.state) == ("cancelled", "review")


def test_retry_with_version_migrates_all_jobs_or_none(apply_manifest, job_command):
    class Fixed(BaseModel):
        count: int

    @bot(name="counter")
    def broken(ctx, payload: dict):
        raise Reject("no")

    apply_manifest()
    valid_job, invalid_job = (
        submit("counter", payload, account="acme-shop", key=str(payload)) for payload in ({"count": 2}, {})
    )
    engine.run_job(valid_job), engine.run_job(invalid_job)

    @bot(name="counter", version=2)
    def fixed(ctx, payload: Fixed):
        return payload.count

    with pytest.raises(BotplatformError, match=f"{invalid_job.id} cannot move to version 2"):
        job_command("retry", "--state", "failed", "--version", "2")
    assert valid_job.state == "failed"
    job_command("retry", valid_job.id, "--version", "2")
    engine.run_job(valid_job)
    assert valid_job.get(0) == 2


def test_list_and_show_report_the_blocking_reason(apply_manifest, job_command):
    apply_manifest()
    (job,) = submit_jobs(1)
    pausing.pause_scope(Account.objects.get(), actor="test")
    assert [row["id"] for row in job_command("list", "--reason", "account_paused", "--json")] == [job.id]
    assert job.id in job_command("list", "--search", "k0")
    assert job_command("list", "--since", "2999-01-01", "--json") == []
    assert "botplatform resume --account acme-shop" in job_command("show", job.id)


@pytest.mark.parametrize(("options", "state", "order_count"), [((), "succeeded", 1), (("--refuse",), "failed", 0)])
def test_an_action_waits_for_its_approval(apply_manifest, fake_service, job_command, options, state, order_count):
    job = create_job_awaiting_approval(apply_manifest)
    job_command("approve", job.id, *options)
    if job.state == "queued":
        engine.run_job(job)
    assert (job.state, len(fake_service.orders)) == (state, order_count)


def test_invalid_input_is_reported_and_changes_nothing(apply_manifest, job_command):
    apply_manifest()
    (job,) = submit_jobs(1)
    for arguments, message in {
        ("cancel",): "Nothing is selected",
        ("retry",): "Nothing is selected",
        ("cancel", ""): "There is no job",
        ("cancel", "--account", ""): "no account named",
        ("cancel", "--since", ""): "is not a time",
        ("cancel", job.id, "--state", "queued"): "not both",
        ("list", "--state", "faild"): "Did you mean 'failed'",
        ("show", "17"): "There is no job",
        ("resolve", job.id, "--note", "x"): "exactly one",
        ("resolve", job.id, "--done", "{", "--note", "x"): "not JSON",
        ("resolve", job.id, "--fail", "--note", "x"): "not in review",
        ("approve", job.id): "not waiting for an approval",
    }.items():
        with pytest.raises(BotplatformError, match=message):
            job_command(*arguments)
    assert job.state == "queued"


def test_version_option_is_not_intercepted_by_django(apply_manifest, cluster):
    apply_manifest()
    (job,) = submit_jobs(1)
    process = cluster.run_command("job", "retry", job.id, "--version", "9")
    assert (process.returncode, process.stdout) == (1, "")
    assert process.stderr.strip() == "Bot fetch has no version 9; it has 1."


def test_manual_examples_run(apply_manifest, job_command):
    apply_manifest()
    (job,) = submit_jobs(1)
    for line in re.search(r"```sh\n(.*?)```", (ROOT / "docs/job-commands.md").read_text(), re.DOTALL)[1].splitlines():
        job_command(*shlex.split(line.removeprefix("botplatform job")))
    assert (job.state, engine.load_job_row(job).notes.get().text) == ("cancelled", "Contract ended")


def test_show_accepts_a_unique_key(apply_manifest, job_command):
    apply_manifest(accounts={"other": {}})
    jobs = submit_jobs(2)
    submit_jobs(1, account="other")

    assert f"Job {jobs[1].id} is queued" in job_command("show", "k1")
    with pytest.raises(BotplatformError, match=r"Several jobs match 'k0'\. `botplatform job list --search k0`"):
        job_command("show", "k0")


@pytest.mark.parametrize(
    "action", ["retry", "cancel", "cancel --dry-run", "approve", "resolve --fail --note x", "signal go"]
)
def test_actions_reject_a_key_and_suggest_the_id(apply_manifest, job_command, action):
    apply_manifest()
    (job,) = submit_jobs(1)
    verb, *arguments = action.split()
    with pytest.raises(BotplatformError, match=f"takes a job's id.*{job.id}"):
        job_command(verb, "k0", *arguments)
    assert job.state == "queued"


@pytest.mark.parametrize(
    ("service", "name", "is_auth_missing"), [("shop", "fetch", False), ("bare", "fetch", True), ("bare", "pin", False)]
)
def test_show_reports_missing_auth_after_a_401_without_a_credential(
    apply_manifest, fake_service, job_command, service, name, is_auth_missing
):
    @bot
    def pin(ctx, payload: dict):
        ctx.secret("pin")

    apply_manifest(services={"bare": {"base_url": fake_service.url}}, account={"service": service})
    fake_service.request_handler = lambda request: FakeResponse(401)
    (job,) = submit_jobs(1, name=name)
    engine.run_attempt(job)

    output = job_command("show", job.id)

    assert "botplatform secret set acme-shop NAME" in output
    assert ("has no auth" in output) == is_auth_missing


@pytest.mark.parametrize("has_acted", [False, True])
def test_show_warns_that_a_retry_reuses_saved_steps(apply_manifest, job_command, has_acted):
    @bot
    def rejecting(ctx, payload: dict):
        ctx.step("read", lambda: -5)
        if has_acted:
            create_order(ctx)
        raise Reject("The total must be positive.")

    apply_manifest()
    (job,) = submit_jobs(1, name="rejecting")
    engine.run_job(job)

    output = job_command("show", job.id)

    assert "A retry reuses what its steps saved" in output
    assert ("under a new key" in output) != has_acted


def test_long_traceback_is_truncated_at_line_boundaries(apply_manifest, job_command):
    @bot
    def long_error(ctx, payload: dict):
        raise Reject("\n".join(f"<line {number} of a long error>" for number in range(100)))

    apply_manifest()
    (job,) = submit_jobs(1, name="long_error")
    engine.run_job(job)

    markers = [line.strip() for line in job_command("show", job.id).splitlines() if "truncated" in line]

    assert set(markers) == {"[... truncated; --json prints the full value ...]"}


def test_show_lists_the_secret_names_of_a_blocked_account(apply_manifest, job_command):
    apply_manifest()
    (job,) = submit_jobs(1)
    pausing.block_account(Account.objects.get(name="acme-shop").pk, "401")

    assert "To replace the credential (the account has token)" in job_command("show", str(job.id))
