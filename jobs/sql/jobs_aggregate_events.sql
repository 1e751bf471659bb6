-- Adds up to `batch_size` audit events to jobs_statecount and jobs_activity, each exactly once. Returns their count.
-- Events commit out of id order, so there is no high-water mark: jobs_unprocessedeventrange holds every unprocessed id.
-- Call it outside a transaction, so that its transaction id is newer than that of any event that it cannot see yet.
CREATE FUNCTION jobs_aggregate_events(batch_size integer) RETURNS json LANGUAGE plpgsql AS $$
DECLARE
    oldest_open_xid bigint;
    event_count integer;
BEGIN
    PERFORM pg_advisory_xact_lock(hashtext('botplatform totals'));
    oldest_open_xid := pg_snapshot_xmin(pg_current_snapshot())::text::bigint;

    WITH event AS MATERIALIZED (
        SELECT id_range.id AS range_id, id_range.ids, batch.*
        FROM jobs_list_unprocessed_ranges() id_range, LATERAL (
            SELECT id, at, job_id, CASE WHEN action LIKE 'job.%' THEN substr(action, 5) END AS measure,
                   data ->> 'from' AS previous_state, data ->> 'reason' AS reason, data ->> 'attempt' AS attempt
            FROM audit_event WHERE id >= id_range.first_id AND id <= id_range.last_id ORDER BY id LIMIT batch_size
        ) batch LIMIT batch_size
    ), transition AS MATERIALIZED (
        SELECT job.account_id, job.bot COLLATE "C", event.measure COLLATE "C",
               date_bin('1 minute', event.at, 'epoch') AS start,
               CASE WHEN event.measure <> 'running' THEN event.previous_state
                    WHEN event.attempt = '1' THEN 'queued'
                    ELSE (  -- A job.running event does not record the previous state.
                        SELECT replace(substr(action, 5), 'submitted', 'queued') FROM audit_event earlier
                        WHERE earlier.job_id = event.job_id AND earlier.id + 0 < event.id
                          AND action IN ('job.submitted', 'job.queued', 'job.waiting', 'job.retryable')
                        ORDER BY earlier.id + 0 DESC LIMIT 1) END AS previous_state,
               -- Histogram bucket N of completion time has the upper bound 2 ^ (N / 4) seconds.
               CASE WHEN event.measure = 'succeeded' THEN ceil(
                        4 * ln(greatest(date_part('epoch', event.at - job.created_at), 0.001)) / ln(2))::integer::text
                    ELSE coalesce(nullif(attempt.category, ''), event.reason, '') END COLLATE "C" AS detail,
               count(*) AS jobs, max(event.at) AS last_at, count(attempt.cost) AS attempts,
               coalesce(sum(date_part('epoch', event.at - attempt.started_at)), 0) AS seconds,
               coalesce(sum(attempt.cost), 0) AS cost
        FROM event
        CROSS JOIN LATERAL (SELECT account_id, bot, created_at FROM jobs_job WHERE id = event.job_id OFFSET 0) job
        LEFT JOIN LATERAL (
            SELECT category, started_at, cost FROM jobs_attempt
            WHERE event.previous_state = 'running' AND job_id = event.job_id AND ended_at = event.at
            ORDER BY number DESC LIMIT 1
        ) attempt ON true
        WHERE event.measure IN (
            'submitted', 'queued', 'running', 'waiting', 'retryable', 'review', 'succeeded', 'failed', 'cancelled')
        GROUP BY 1, 2, 3, 4, 5, 6
    ), state_count AS (
        INSERT INTO jobs_statecount AS state_count (account_id, bot, state, jobs, entered_at)
        SELECT account_id, bot, delta.state, sum(delta.jobs), max(delta.at) FROM transition, LATERAL (
            VALUES (replace(measure, 'submitted', 'queued'), transition.jobs, last_at),
                   (previous_state, -transition.jobs, NULL)
        ) delta(state, jobs, at)
        WHERE delta.state IS NOT NULL GROUP BY 1, 2, 3
        ON CONFLICT (account_id, bot, state) DO UPDATE
        SET jobs = state_count.jobs + excluded.jobs,
            entered_at = greatest(state_count.entered_at, excluded.entered_at)
    ), activity AS (
        INSERT INTO jobs_activity AS activity (scope, start, bot, measure, detail, jobs, attempts, seconds, cost)
        SELECT scope, start, bot, measure, detail, sum(jobs), sum(attempts), sum(seconds), sum(cost)
        FROM transition, LATERAL (
            SELECT unnest(ARRAY['account:' || id, 'service:' || service_id, 'customer:' || customer_id]) AS scope
            FROM accounts_account WHERE id = transition.account_id) scopes
        WHERE measure <> 'running' AND measure IS DISTINCT FROM previous_state GROUP BY 1, 2, 3, 4, 5
        ON CONFLICT (scope, start, bot, measure, detail) DO UPDATE SET
            jobs = activity.jobs + excluded.jobs, attempts = activity.attempts + excluded.attempts,
            seconds = activity.seconds + excluded.seconds, cost = activity.cost + excluded.cost
    ), split AS MATERIALIZED (
        SELECT range_id, multirange(ids) - range_agg(int8range(id, id + 1)) AS remaining_ids
        FROM event GROUP BY range_id, ids
    ), replaced AS (
        DELETE FROM jobs_unprocessedeventrange WHERE id = ANY (ARRAY(SELECT range_id FROM split))
    ), remainder AS (
        INSERT INTO jobs_unprocessedeventrange (ids, horizon)
        SELECT unnest(remaining_ids), pg_current_xact_id()::text::bigint FROM split
    )
    SELECT count(*) INTO event_count FROM event;

    IF event_count < batch_size THEN  -- Ids still missing from these ranges were rolled back.
        DELETE FROM jobs_unprocessedeventrange WHERE id > 0 AND NOT upper_inf(ids) AND horizon < oldest_open_xid;
    END IF;
    RETURN to_json(event_count);
END $$;
