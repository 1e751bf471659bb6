-- Offers the next ready jobs of each account in `job_counts`, which is {account id: count}, and the ready jobs in
-- `slot_holder_ids`, which already hold a slot.
-- Returns rows of jobs.database.functions.Offer, in order for each account.
CREATE FUNCTION jobs_offer(job_counts jsonb, slot_holder_ids jsonb, republish_delay_seconds float8)
RETURNS json LANGUAGE plpgsql AS $$
DECLARE
    now timestamptz := clock_timestamp();
    job_ids uuid[];
    offer_rows json;
BEGIN
    PERFORM pg_advisory_xact_lock_shared(hashtext('botplatform restore'));  -- See jobs_begin_restore.
    job_ids := ARRAY(
        SELECT next_job.id FROM jsonb_each_text(job_counts) AS request(account, job_count), LATERAL (
            SELECT id FROM jobs_job WHERE ready AND account_id = request.account::bigint
            ORDER BY priority DESC, position LIMIT request.job_count::integer
            FOR NO KEY UPDATE SKIP LOCKED) next_job);
    IF slot_holder_ids <> '[]' THEN
        job_ids := job_ids || ARRAY(
            SELECT holder.id FROM jsonb_array_elements_text(slot_holder_ids) AS requested(id), LATERAL (
                SELECT id, ready FROM jobs_job WHERE id = requested.id::uuid OFFSET 0
                FOR NO KEY UPDATE SKIP LOCKED) holder
            WHERE holder.ready AND holder.id <> ALL (job_ids));
    END IF;
    PERFORM jobs_mark_restored(job_ids);

    WITH offer AS (
        UPDATE jobs_job job SET
            ready = false, slot_until = '9999-01-01', offer_token = gen_random_uuid(), offers = offers + 1,
            offered_at = now, offer_expires_at = now + make_interval(secs => republish_delay_seconds)
        FROM unnest(job_ids) WITH ORDINALITY AS selected(id, ordinal) WHERE job.id = selected.id
        RETURNING ordinal, json_build_array(
            job.id, offer_token, offers, account_id, bot, version, lost_leases, max_attempts - attempts,
            state = 'retryable') AS fields
    )
    SELECT coalesce(json_agg(fields ORDER BY ordinal), '[]') INTO offer_rows FROM offer;
    RETURN offer_rows;
END $$;
