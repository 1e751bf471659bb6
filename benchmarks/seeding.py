"""Creates a large backlog or history by copying one real job."""

from django.db import connection

# One copy in a thousand is in review, and so has no result.
_COPY_ENDED_JOB_SQL = """
CREATE TEMPORARY TABLE copies AS
SELECT (lpad(to_hex(n), 12, '0') || '70008000000000000000')::uuid AS id, n FROM generate_series(1, {count}) n;
INSERT INTO jobs_job SELECT copy.* FROM jobs_job job, copies, jsonb_populate_record(job, jsonb_build_object(
    'id', copies.id, 'state', CASE WHEN n % 1000 = 0 THEN 'review' ELSE 'succeeded' END,
    'ended_at', CASE WHEN n % 1000 > 0 THEN now() - interval '{days} days' + n * interval '1 ms' END)) copy
WHERE job.id = '{job}';
INSERT INTO jobs_step SELECT copy.* FROM jobs_step step, copies,
    jsonb_populate_record(step, jsonb_build_object('job_id', copies.id)) copy WHERE step.job_id = '{job}' ORDER BY n;
INSERT INTO jobs_attempt SELECT copy.* FROM jobs_attempt attempt, copies,
    jsonb_populate_record(attempt, jsonb_build_object('job_id', copies.id)) copy WHERE attempt.job_id = '{job}';
INSERT INTO django_celery_results_taskresult (
    task_id, status, content_type, content_encoding, date_created, date_done, result)
SELECT copies.id, status, content_type, content_encoding, date_created, date_done, result
FROM django_celery_results_taskresult, copies WHERE task_id = '{job}' AND n % 1000 > 0;
INSERT INTO jobs_idempotencykey (digest, payload_digest, job_id) SELECT gen_random_uuid(), id, id FROM copies;
"""
_COPY_EVENTS_SQL = """
INSERT INTO audit_event (actor, action, job_id, customer_id, data)
SELECT actor, action, copies.id, customer_id, data FROM set_config('botplatform.mark', %s, true), audit_event, copies
WHERE job_id = %s ORDER BY n
"""


def copy_job(job_id: str, account_ids: list[int], count: int, **columns: str) -> None:
    """Insert `count` copies of a job, round-robin over `account_ids`. `columns` overrides values with SQL."""
    from jobs.models import Job

    values = {field.column: f'job."{field.column}"' for field in Job._meta.concrete_fields} | {
        "id": "gen_random_uuid()",
        "position": "job.position + n",
        "account_id": "(%(accounts)s::bigint[])[1 + mod(n, %(account_count)s)]",
        **columns,
    }
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO jobs_job ({', '.join(map(connection.ops.quote_name, values))}) "
            f"SELECT {', '.join(values.values())} FROM jobs_job job, generate_series(1, %(count)s) n "
            "WHERE job.id = %(job)s",
            {"accounts": account_ids, "account_count": len(account_ids), "count": count, "job": job_id},
        )


def copy_ended_job(job_id: str, count: int, days_ago: int) -> None:
    """Insert `count` copies of a succeeded job, with its steps, attempt, result, key and sealed audit events."""
    from audit import event_mac, sealing
    from jobs.monitoring import periodic_tasks

    with connection.cursor() as cursor:
        cursor.execute(_COPY_ENDED_JOB_SQL.format(job=job_id, count=count, days=days_ago))
        cursor.execute(_COPY_EVENTS_SQL, [event_mac.get_mac_key(), job_id])
    sealing.seal_all_events()
    while periodic_tasks.count_event_batch():  # Otherwise the dispatcher would do this during the measurement.
        pass
