import random

import pytest
from django.db import connection

from accounts.models import Customer
from botplatform import submit
from jobs.queries import job_counts
from jobs.queries.job_filter import JobFilter


def select_job_ids(customer_scope=None, **filters):
    return {str(job.pk) for job in JobFilter(**filters).select_jobs(customer_scope)}


@pytest.mark.parametrize("batch_size", [job_counts.EVENT_BATCH_SIZE, 1], ids=["counts current", "counts lagging"])
def test_a_key_is_found_under_every_bot_and_account(apply_manifest, monkeypatch, batch_size):
    monkeypatch.setattr(job_counts, "EVENT_BATCH_SIZE", batch_size)
    apply_manifest(customers={"other": {}}, accounts={"other-shop": {"customer": "other"}})
    pairs = [("fetch", "acme-shop"), ("order", "acme-shop"), ("fetch", "other-shop")]
    jobs = [submit(name, {}, account=account, key="same").id for name, account in pairs]
    submit("fetch", {}, account="acme-shop", key="other")

    assert select_job_ids(search="same") == set(jobs)
    assert select_job_ids(search="same", bots=["order"]) == {jobs[1]}
    assert select_job_ids([Customer.objects.get(name="other").pk], search="same") == {jobs[2]}
    assert select_job_ids(search="missing") == select_job_ids(bots=["missing"]) == set()


def test_a_correlation_id_too_long_for_an_index_is_matched_whole(apply_manifest):
    apply_manifest()
    prefix = "".join(map(chr, random.Random(1).sample(range(0x20000, 0x2A000), 999)))
    first, _ = (submit("fetch", {}, account="acme-shop", key=suffix, correlation_id=prefix + suffix) for suffix in "ab")
    assert select_job_ids(search=prefix + "a") == {first.id}


def test_search_uses_indexes_instead_of_a_sequential_scan(apply_manifest):
    apply_manifest()
    submit("fetch", {}, account="acme-shop", key="search-key")
    with connection.cursor() as cursor:
        cursor.execute("SET enable_seqscan = off")
        plan = JobFilter(search="search-key").select_jobs().explain()
        cursor.execute("RESET enable_seqscan")
    assert "job_correlated" in plan and "Seq Scan" not in plan
