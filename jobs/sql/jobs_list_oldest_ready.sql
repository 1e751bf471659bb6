-- Returns [[account id, bot, seconds since the job became ready, is offered]] for offered jobs, and for the first ready
-- jobs of each account's highest and lowest priority. The cost is independent of the backlog size.
CREATE FUNCTION jobs_list_oldest_ready() RETURNS json LANGUAGE plpgsql AS $$
BEGIN
    RETURN (
        SELECT coalesce(json_agg(json_build_array(account_id, bot, greatest(age, 0), is_offered)), '[]') FROM (
            SELECT account_id, bot, is_offered, date_part('epoch', clock_timestamp() - min(changed_at)) AS age FROM (
                SELECT first_job.*, false AS is_offered
                FROM json_array_elements_text(jobs_list_ready_accounts()) AS account(id), LATERAL (
                    (SELECT account_id, bot, changed_at FROM jobs_job WHERE ready AND account_id = account.id::bigint
                     ORDER BY priority DESC, position LIMIT 1)
                    UNION ALL
                    -- LIMIT 5: a retry that has just become due sorts before jobs that have waited longer.
                    (SELECT account_id, bot, changed_at FROM jobs_job
                     WHERE ready AND account_id = account.id::bigint AND priority = (
                         SELECT priority FROM jobs_job WHERE ready AND account_id = account.id::bigint
                         ORDER BY priority LIMIT 1)
                     ORDER BY position LIMIT 5)
                ) first_job
                UNION ALL
                SELECT account_id, bot, changed_at, true FROM jobs_job
                WHERE slot_until IS NOT NULL AND offer_token IS NOT NULL
            ) candidate GROUP BY 1, 2, 3
        ) oldest);
END $$;
