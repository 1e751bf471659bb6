-- Returns the fields of jobs.database.functions.JobStatus, or NULL if the job does not exist.
CREATE FUNCTION jobs_read(target_job_id uuid) RETURNS json LANGUAGE plpgsql AS $$
BEGIN
    RETURN (
        SELECT json_build_object(
            'state', state, 'reason', reason, 'detail', detail, 'is_purged', purged_at IS NOT NULL,
            'ready_account_id', CASE WHEN ready THEN account_id END, 'is_offered', offer_token IS NOT NULL,
            'result_metadata', result_metadata,
            'result', CASE WHEN state = 'succeeded' THEN (
                SELECT result FROM django_celery_results_taskresult WHERE task_id = target_job_id::text) END)
        FROM jobs_job WHERE id = target_job_id);
END $$;
