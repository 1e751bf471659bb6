-- Returns the slots in use, the throttled scopes and the circuit breakers; see jobs.database.functions.SlotUsage.
-- Slots are counted from jobs_job, not kept in a counter, so none can leak.
CREATE FUNCTION jobs_get_slot_usage(reservation_horizon_seconds float8) RETURNS json LANGUAGE plpgsql AS $$
DECLARE
    now timestamptz := clock_timestamp();
BEGIN
    RETURN json_build_object(
        'now', date_part('epoch', now),
        'policy_version', (SELECT policy_version FROM accounts_platform WHERE id = 1),
        -- [account id, worker if running, slot count, offer count, ids of ready jobs that still hold a slot]
        'slots', (
            SELECT coalesce(json_agg(json_build_array(account_id, worker, slot_count, offer_count, ready_ids)), '[]')
            FROM (
                SELECT account_id, CASE WHEN state = 'running' THEN worker END AS worker, count(*) AS slot_count,
                       count(offer_token) AS offer_count, array_agg(id) FILTER (WHERE ready) AS ready_ids
                FROM jobs_job WHERE slot_until > now GROUP BY 1, 2
            ) in_use),
        'throttle_reasons', (
            SELECT coalesce(json_object_agg(scope, reason), '{}') FROM (
                -- Calls are reserved beyond the horizon, so another job would only sleep in a worker.
                SELECT scope, 'rate_limit' AS reason FROM jobs_ratereservation
                WHERE scope > '' AND next_at > now + make_interval(secs => reservation_horizon_seconds)
                UNION ALL
                SELECT scope, reason FROM jobs_throttle WHERE scope > '' AND until > now
            ) throttled),
        'breakers', (
            SELECT coalesce(json_agg(json_build_array(
                service_id || '/' || host, date_part('epoch', probe_at), date_part('epoch', closed_at))), '[]')
            FROM jobs_breaker
            WHERE service_id > 0 AND (probe_at IS NOT NULL OR closed_at > now - interval '1 min')));
END $$;
