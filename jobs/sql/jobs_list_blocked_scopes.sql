-- Returns {scope: reason} for throttled accounts and open circuit breakers. Workers poll it for their running jobs.
CREATE FUNCTION jobs_list_blocked_scopes() RETURNS json LANGUAGE plpgsql AS $$
BEGIN
    RETURN (
        SELECT coalesce(json_object_agg(scope, reason), '{}') FROM (
            SELECT scope, reason FROM jobs_throttle
            WHERE scope > '' AND reason = 'throttled' AND until > clock_timestamp()
            UNION ALL
            SELECT service_id || '/' || host, 'breaker_open' FROM jobs_breaker
            WHERE service_id > 0 AND probe_at IS NOT NULL
        ) blocked);
END $$;
