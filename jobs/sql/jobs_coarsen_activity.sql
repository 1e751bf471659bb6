-- Merges minute rows into their hour after two hours, and hour rows into their day after two days.
-- Totals do not change.
CREATE FUNCTION jobs_coarsen_activity(since timestamptz) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    bin_width interval;
BEGIN
    PERFORM pg_advisory_xact_lock(hashtext('botplatform totals'));
    FOREACH bin_width IN ARRAY ARRAY['24 hours', '1 hour']::interval[] LOOP
        WITH deleted AS (
            DELETE FROM jobs_activity
            WHERE start >= since AND start < now() - 2 * bin_width AND start <> date_bin(bin_width, start, 'epoch')
            RETURNING *
        )
        INSERT INTO jobs_activity AS activity (scope, start, bot, measure, detail, jobs, attempts, seconds, cost, peak)
        SELECT scope, date_bin(bin_width, start, 'epoch'), bot, measure, detail,
               sum(jobs), sum(attempts), sum(seconds), sum(cost), max(peak)
        FROM deleted GROUP BY 1, 2, 3, 4, 5
        ON CONFLICT (scope, start, bot, measure, detail) DO UPDATE SET
            jobs = activity.jobs + excluded.jobs, attempts = activity.attempts + excluded.attempts,
            seconds = activity.seconds + excluded.seconds, cost = activity.cost + excluded.cost,
            peak = greatest(activity.peak, excluded.peak);
    END LOOP;
END $$;
