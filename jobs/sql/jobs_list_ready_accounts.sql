-- Returns the ids of accounts that have a ready job, within `id_ranges`: [[lower, upper or null]], bounds exclusive.
-- It is a loose index scan, which reads one index entry for each account whatever the backlog size.
CREATE FUNCTION jobs_list_ready_accounts(id_ranges jsonb DEFAULT '[[0, null]]')
RETURNS json LANGUAGE plpgsql AS $$
BEGIN
    RETURN (
        WITH RECURSIVE scan(account_id, upper_bound, is_found) AS (
            SELECT (id_range ->> 0)::bigint, coalesce((id_range ->> 1)::bigint, 9223372036854775807), false
            FROM jsonb_array_elements(id_ranges) id_range
            UNION ALL
            SELECT next_account.account_id, scan.upper_bound, true FROM scan, LATERAL (
                SELECT job.account_id FROM jobs_job job
                WHERE ready AND job.account_id > scan.account_id AND job.account_id < scan.upper_bound
                ORDER BY job.account_id LIMIT 1) next_account
            WHERE scan.account_id + 1 < scan.upper_bound
        )
        SELECT coalesce(json_agg(account_id ORDER BY account_id), '[]') FROM scan WHERE is_found);
END $$;
