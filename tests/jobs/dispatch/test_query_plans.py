"""Dispatch reads a few index entries, however long the backlog and whatever the planner's statistics say."""

import json
from contextlib import contextmanager

import pytest
from django.db import connection, transaction

from accounts import pausing
from accounts.models import Account
from benchmarks.seeding import copy_job
from jobs.dispatch.dispatcher import Dispatcher
from tests.support.dispatcher import add_worker, count_by_account, dispatch_jobs, submit_jobs

BACKLOG_SIZE = 20_000
ENABLE_AUTO_EXPLAIN_SQL = """
LOAD 'auto_explain';
SET LOCAL auto_explain.log_min_duration = 0; SET LOCAL auto_explain.log_nested_statements = on;
SET LOCAL auto_explain.log_analyze = on; SET LOCAL auto_explain.log_format = json;
SET LOCAL auto_explain.log_level = notice
"""


def iter_plan_nodes(plan):
    yield plan
    for subplan in plan.get("Plans", ()):
        yield from iter_plan_nodes(subplan)


@contextmanager
def capture_job_scans():
    """Yield a list that is filled with the plan nodes that scanned jobs_job when the block exits."""
    plans, scans = [], []

    def record_plan(notice):
        plans.append(json.loads(notice.message_primary.partition("plan:")[2])["Plan"])

    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(ENABLE_AUTO_EXPLAIN_SQL)
        connection.connection.add_notice_handler(record_plan)
        yield scans
        connection.connection.remove_notice_handler(record_plan)
    job_nodes = (node for plan in plans for node in iter_plan_nodes(plan) if node.get("Relation Name") == "jobs_job")
    scans += [node for node in job_nodes if node["Node Type"] != "ModifyTable"]


@pytest.mark.parametrize("is_analyzed", [False, True])
def test_refresh_and_dispatch_do_not_scan_the_backlog(apply_manifest, is_analyzed):
    apply_manifest(accounts={f"other-{number}": {} for number in range(9)})
    add_worker()
    (template,) = submit_jobs()
    copy_job(template.id, list(Account.objects.values_list("pk", flat=True)), BACKLOG_SIZE)
    dispatcher = Dispatcher()
    if is_analyzed:
        with connection.cursor() as cursor:
            cursor.execute("ANALYZE jobs_job")

    with capture_job_scans() as scans:
        dispatcher.refresh_state()
        dispatcher.dispatch_jobs()
        dispatcher.refresh_state()

    assert {node.get("Index Name") for node in scans} == {"job_ready", "job_slots", "jobs_job_pkey"}
    row_count = sum(
        (node["Actual Rows"] + node.get("Rows Removed by Filter", 0)) * node["Actual Loops"] for node in scans
    )
    assert row_count < 200
    assert len(dispatch_jobs(dispatcher)) == 10


def test_refresh_scans_only_accounts_not_known_to_have_ready_jobs(apply_manifest):
    apply_manifest(accounts={f"other-{number}": {} for number in range(29)})
    add_worker()
    accounts = list(Account.objects.order_by("pk"))
    idle_account = accounts.pop(15)
    for account in accounts:
        submit_jobs(1, account.name)
    for account in accounts[::2]:
        pausing.pause_scope(account, actor="ops")
    dispatcher = Dispatcher()
    dispatcher.refresh_state()
    submit_jobs(1, idle_account.name)

    with capture_job_scans() as scans:
        dispatcher.refresh_state()

    assert sum(node["Actual Loops"] for node in scans if node["Index Name"] == "job_ready") <= 3
    assert count_by_account(dispatch_jobs(dispatcher))[idle_account.name] == 1
