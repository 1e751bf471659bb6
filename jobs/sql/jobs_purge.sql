-- Removes all data that a caller, a bot, a service or an operator supplied for these ended jobs. The caller must have
-- locked them. States and timestamps are retained, as is the idempotency record, which holds only digests.
-- Returns the purged job count.
CREATE FUNCTION jobs_purge(actor text, audit_action text, audit_data jsonb, job_ids jsonb)
RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    ids uuid[] := ARRAY(SELECT jsonb_array_elements_text(job_ids)::uuid);
BEGIN
    WITH purged AS (
        UPDATE jobs_job job SET
            purged_at = now(), payload = '{}', key = '', detail = '', correlation_id = job.id::text,
            payload_metadata = '', result_metadata = '',
            -- Retained if copied from the authorization, and cleared if the caller supplied them.
            (owner, purpose) = (
                SELECT CASE WHEN source.owner = job.owner THEN job.owner ELSE '' END,
                       CASE WHEN source.purpose = job.purpose THEN job.purpose ELSE '' END
                FROM accounts_authorization source WHERE source.id = job.authorization_id)
        -- num_nulls: with IS NULL, stale statistics could make the planner scan all of job_retained for each batch.
        WHERE job.id = ANY (ids) AND ended_at IS NOT NULL AND num_nulls(purged_at) = 1
        RETURNING job.id, job.account_id
    ), event AS (
        INSERT INTO audit_event (actor, action, job_id, customer_id, data)
        SELECT actor, audit_action, id, (SELECT customer_id FROM accounts_account WHERE id = account_id), audit_data
        FROM purged
    )
    SELECT ARRAY(SELECT id FROM purged) INTO ids;

    DELETE FROM django_celery_results_taskresult WHERE task_id = ANY (ids::text[]);
    DELETE FROM jobs_step WHERE job_id = ANY (ids);
    DELETE FROM jobs_caughterror WHERE job_id = ANY (ids);
    DELETE FROM jobs_effectrequest WHERE job_id = ANY (ids);
    DELETE FROM jobs_cost WHERE job_id = ANY (ids);
    DELETE FROM jobs_note WHERE job_id = ANY (ids);
    DELETE FROM jobs_wait WHERE job_id = ANY (ids);
    DELETE FROM jobs_signal WHERE job_id = ANY (ids);
    UPDATE jobs_attempt SET error = '' WHERE job_id = ANY (ids) AND error <> '';
    -- The row is retained, to keep an uncertain effect on record. Its name may derive from the payload.
    UPDATE jobs_effect SET name = key, result = NULL, type_metadata = '', evidence = '' WHERE job_id = ANY (ids);
    UPDATE jobs_approval SET effect = gen_random_uuid() WHERE job_id = ANY (ids);
    UPDATE jobs_spawn SET name = '', result = NULL, result_metadata = '' WHERE job_id = ANY (ids);
    UPDATE jobs_spawn SET name = '', result = NULL, result_metadata = '' WHERE child_id = ANY (ids);
    -- Files are deleted after commit, so that slow storage holds no lock: jobs.retention.purge.delete_purged_evidence.
    UPDATE jobs_evidence SET name = '', content_type = '', sha256 = '', stored = false WHERE job_id = ANY (ids);
    RETURN cardinality(ids);
END $$;
