from collections import Counter
from datetime import timedelta

import pytest
from django.db.models import F

from accounts.models import Account, Authorization
from botplatform import submit
from jobs.models import Activity, Job
from jobs.monitoring import status
from jobs.monitoring.periodic_tasks import StatisticsMaintenanceTask
from jobs.monitoring.snapshot import PlatformSnapshot
from jobs.monitoring.time_series import PERIODS, TimeSeries
from jobs.queries.report_filter import ReportFilter
from jobs.retention import purge
from tests.support import engine, factories


def compute_totals(period="24h", **filters):
    return TimeSeries(PlatformSnapshot(ReportFilter(**filters)), PERIODS[period]).total


@pytest.mark.parametrize("purged", [False, True])
def test_statistics_match_the_sample_history(apply_manifest, purged):
    factories.create_sample_history(apply_manifest)
    if purged:
        Authorization.objects.update(retention_days=0)
        assert sum(purge.purge_expired_jobs("test")) == 6
    report = status.build_status_report()
    assert (
        +Counter(report["states"])
        == factories.SAMPLE_STATE_COUNTS
        == Counter(Job.objects.values_list("state", flat=True))
    )
    expected = {"submitted": 9, "succeeded": 4, "failed": 1, "review": 1, "cancelled": 1, "retries": 2}
    expected |= {"success_ratio": 4 / 6, "errors": {"error": 3, "rejected": 1}, "cost_per_success": 3.5 / 4}
    assert {name: report["last_24_hours"][name] for name in expected} == expected


def test_filters_and_customer_scope_restrict_the_statistics(apply_manifest):
    factories.create_sample_history(apply_manifest)
    own_account, other_account = Account.objects.order_by("name")
    assert (
        compute_totals(account=own_account.pk).success_count
        == compute_totals(service=own_account.service_id).success_count
        == 3
    )
    assert (
        compute_totals(customer=other_account.customer_id).success_count
        == compute_totals(bot="globex_only").success_count
        == 1
    )
    for filters in (
        {"customer": other_account.customer_id},
        {"service": other_account.service_id},
        {"account": other_account.pk},
    ):
        assert compute_totals(customer_scope=[own_account.customer_id], **filters).success_count == 0
    assert compute_totals(customer_scope=[]).success_count == 0


def test_completion_time_estimates_are_within_ten_percent(apply_manifest):
    apply_manifest()
    for seconds in (100, 200, 300, 400, 5000):
        job = submit("fetch", {}, account="acme-shop", key=str(seconds))
        Job.objects.filter(pk=job.id).update(created_at=F("created_at") - timedelta(seconds=seconds))
        engine.run_job(job)
    assert [compute_totals().estimate_completion_seconds(quantile) for quantile in (0.5, 0.95)] == pytest.approx(
        [300, 5000], rel=0.11
    )


@pytest.mark.parametrize("hours", [3, 80])
def test_coarsening_changes_no_total(apply_manifest, hours):
    factories.create_sample_history(apply_manifest)
    before = compute_totals("7d")
    Activity.objects.update(start=F("start") - timedelta(hours=hours, seconds=1))
    StatisticsMaintenanceTask()()
    after = compute_totals("7d")
    assert (after.job_counts, after.error_counts, after.reported_cost) == (
        before.job_counts,
        before.error_counts,
        before.reported_cost,
    )
    assert {(start.minute, start.second) for start in Activity.objects.values_list("start", flat=True)} == {(0, 0)}
    assert compute_totals("1h").success_count == 0


def test_status_makes_a_fixed_number_of_queries(apply_manifest, django_assert_num_queries):
    factories.create_sample_history(apply_manifest)
    status.build_status_report()
    with django_assert_num_queries(28):
        status.build_status_report()
