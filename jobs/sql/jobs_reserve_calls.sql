-- Reserves `call_count` calls under every rate limit of an account and its service, atomically.
-- `quota_call_count` of them count against quotas.
-- The calls may be sent in one burst, so their intervals are reserved both before and after it.
-- `limits` is [{scope, gap, quotas: [[calls, period]]}], the account first; `gap` is the seconds between two calls.
-- Returns the fields of jobs.database.functions.Reservation, or NULL if `expected_lease_id` is not the job's lease.
-- If `should_reserve` is false, it only computes the wait.
CREATE FUNCTION jobs_reserve_calls(
    target_job_id uuid, expected_lease_id uuid, limits jsonb, call_count integer, quota_call_count integer,
    max_wait_seconds float8, should_reserve boolean
) RETURNS json LANGUAGE plpgsql AS $$
DECLARE
    now timestamptz;
    send_at timestamptz;
    available_at timestamptz;
    available_times timestamptz[] := '{}';
    limiting_scope text := '';
    rule record;
BEGIN
    IF (SELECT lease_id FROM jobs_job WHERE id = target_job_id FOR NO KEY UPDATE)
       IS DISTINCT FROM expected_lease_id THEN
        RETURN NULL;
    END IF;
    -- The scope's jobs_ratereservation row is also the lock on its quotas.
    FOR rule IN SELECT * FROM jsonb_to_recordset(limits) AS scope_limit(scope text, gap float8) LOOP
        INSERT INTO jobs_ratereservation AS reservation (scope, next_at)
        VALUES (rule.scope, clock_timestamp() - interval '2 min')
        ON CONFLICT (scope) DO UPDATE SET next_at = reservation.next_at RETURNING next_at INTO available_at;
        IF rule.gap > 0 THEN
            available_at := available_at + make_interval(secs => rule.gap * (call_count - 1));
            available_times := available_times || available_at;
            IF send_at IS NULL OR available_at > send_at THEN
                send_at := available_at;
                limiting_scope := rule.scope;
            END IF;
        END IF;
    END LOOP;
    now := clock_timestamp();
    send_at := greatest(send_at, now);

    FOR rule IN
        SELECT scope, (quota ->> 0)::integer AS max_calls, (quota ->> 1)::integer AS period
        FROM jsonb_to_recordset(limits) AS scope_limit(scope text, quotas jsonb), jsonb_array_elements(quotas) quota
        WHERE quota_call_count > 0
    LOOP
        -- The newest slice that must expire before these calls fit.
        SELECT max(expires_at) INTO available_at FROM (
            SELECT expires_at, sum(usage.calls) OVER (ORDER BY expires_at DESC) AS later_calls
            FROM jobs_quotausage usage WHERE scope = rule.scope AND period = rule.period AND expires_at > now
        ) slices WHERE later_calls + quota_call_count > rule.max_calls;
        IF available_at IS NOT NULL THEN
            RETURN json_build_object(
                'is_reserved', false, 'wait_seconds', date_part('epoch', available_at - now),
                'scope', rule.scope, 'is_quota', true);
        END IF;
    END LOOP;

    -- Reserving the service's rate as far ahead as a slower account's would delay every other account of the service.
    IF NOT should_reserve OR send_at > now + make_interval(secs => max_wait_seconds)
       OR (cardinality(available_times) = 2
           AND available_times[1] > greatest(available_times[2], now) + interval '5 ms') THEN
        RETURN json_build_object(
            'is_reserved', false, 'wait_seconds', date_part('epoch', send_at - now),
            'scope', limiting_scope, 'is_quota', false);
    END IF;

    UPDATE jobs_ratereservation reservation
    SET next_at = send_at + make_interval(secs => scope_limit.gap * call_count)
    FROM jsonb_to_recordset(limits) AS scope_limit(scope text, gap float8) WHERE reservation.scope = scope_limit.scope;

    -- A period is counted in 240 slices. A call counts from its slice's end, so rounding never exceeds a quota.
    INSERT INTO jobs_quotausage AS usage (scope, period, expires_at, calls)
    SELECT scope, period, to_timestamp(ceil((date_part('epoch', send_at) + 1) / slice) * slice + period),
           quota_call_count
    FROM jsonb_to_recordset(limits) AS scope_limit(scope text, quotas jsonb), jsonb_array_elements(quotas) quota,
         LATERAL (SELECT (quota ->> 1)::integer AS period, ceil((quota ->> 1)::integer / 240.0) AS slice) sliced
    ON CONFLICT (scope, period, expires_at) DO UPDATE SET calls = usage.calls + excluded.calls;

    RETURN json_build_object(
        'is_reserved', true, 'wait_seconds', date_part('epoch', send_at - now),
        'scope', limiting_scope, 'is_quota', false);
END $$;
