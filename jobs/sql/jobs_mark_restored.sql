-- While a restore is open, sets restore_id on those of `job_ids` (NULL: of all jobs) that may have sent an effect in
-- its lost interval. A job submitted since may duplicate one whose key was lost. Returns the marked job count.
CREATE FUNCTION jobs_mark_restored(job_ids uuid[]) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    restore record;
    marked_count bigint;
BEGIN
    SELECT id, since, at INTO restore FROM jobs_restore WHERE is_open ORDER BY id DESC LIMIT 1;
    IF NOT FOUND THEN
        RETURN 0;
    END IF;
    job_ids := coalesce(job_ids, ARRAY(SELECT id FROM jobs_job WHERE state <> 'succeeded' AND purged_at IS NULL));
    WITH marked AS (
        -- Failed and cancelled jobs too: an operator may have retried one in the lost interval, and may again.
        UPDATE jobs_job SET restore_id = restore.id
        WHERE id = ANY (job_ids) AND restore_id IS DISTINCT FROM restore.id
          AND (created_at < restore.since AND not_before > restore.at) IS NOT TRUE
        RETURNING id
    ), backdated AS (
        -- changed_at >= restore.at means "checked since the restore", and the old server's clock may have been ahead.
        UPDATE jobs_effect SET changed_at = restore.at - interval '1 microsecond'
        FROM marked WHERE job_id = marked.id AND changed_at >= restore.at
    )
    SELECT count(*) INTO marked_count FROM marked;
    RETURN marked_count;
END $$;
