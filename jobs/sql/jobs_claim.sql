-- Called only by jobs_write_batch, which has locked the jobs and computed `fence_statuses`. Consumes each offer token,
-- counts the attempt and starts the lease. Returns {job id: the fields that a worker needs to run the job}, also for a
-- claim that is repeated with the same lease id.
CREATE FUNCTION jobs_claim(
    worker_name text, release text, now timestamptz, lease_seconds float8, fence_statuses jsonb, claims jsonb
) RETURNS json LANGUAGE plpgsql AS $$
DECLARE
    claimed json;
BEGIN
    WITH started AS (
        UPDATE jobs_job job SET
            state = 'running', reason = '', detail = '', changed_at = now, offer_token = NULL,
            lease_id = claim.lease, lease_expires_at = now + make_interval(secs => lease_seconds),
            worker = worker_name, worker_version = release,
            execution_count = job.execution_count + claim.is_new::integer,
            attempts = job.attempts + claim.is_new::integer
        FROM (
            SELECT id, lease, fence_statuses ->> id::text = 'offered' AS is_new
            FROM jsonb_to_recordset(claims) AS claim(id uuid, lease uuid)
            WHERE fence_statuses ->> id::text IN ('offered', 'held', 'cancel')
        ) claim, accounts_account account
        WHERE job.id = claim.id AND account.id = (job.account_id + 0)  -- + 0: the plan must start from the job.
        RETURNING job.*, claim.is_new, account.customer_id, account.service_id, account.base_url
    ), event AS (
        INSERT INTO audit_event (at, actor, action, job_id, customer_id, data)
        SELECT now, 'worker:' || worker_name, 'job.running', id, customer_id,
               jsonb_build_object('attempt', execution_count, 'version', version)
        FROM started WHERE is_new
    )
    SELECT json_object_agg(id, json_build_object(
        'bot', bot, 'version', version, 'account_id', started.account_id, 'key_digest', key_digest,
        'payload', payload, 'payload_metadata', payload_metadata,
        'correlation_id', correlation_id, 'deadline', date_part('epoch', deadline),
        'execution_count', execution_count, 'attempts', attempts, 'max_attempts', max_attempts,
        'lost_leases', lost_leases, 'initial_delay', initial_delay, 'max_delay', max_delay,
        'restore_id', restore_id, 'deferral_count', deferral_count,
        'deferred_since', date_part('epoch', deferred_since),
        -- A throttle may have started, or a breaker opened, since the offer was created.
        'deferral_reason', CASE WHEN breaker.probe_at > now THEN 'breaker_open' ELSE (
            SELECT reason FROM jobs_throttle
            WHERE scope IN ('account:' || started.account_id, 'service:' || started.service_id) AND until > now
            LIMIT 1) END,
        'is_probe', breaker.probe_at IS NOT NULL,
        'has_recent_failures', coalesce(breaker.failures > 0, false) OR streak.account_id IS NOT NULL))
    INTO claimed
    FROM started
    LEFT JOIN jobs_breaker breaker
        ON breaker.service_id = started.service_id AND breaker.host = split_part(started.base_url, '/', 3)
    LEFT JOIN jobs_clienterrorstreak streak ON streak.account_id = started.account_id;
    RETURN claimed;
END $$;
