-- Locks up to `max_count` of an authorization's oldest unpurged jobs that ended between `since` and `until`.
-- A NULL `target_customer_id` matches any customer. A child is skipped while its parent is unfinished and needs its
-- result. An ended parent is locked, so that it cannot be retried meanwhile.
-- Returns {"job_ids": [...], "last_ended_at": their maximum ended_at}.
CREATE FUNCTION jobs_lock_ended(
    target_authorization_id bigint, target_customer_id bigint, since timestamptz, until timestamptz, max_count integer
) RETURNS json LANGUAGE plpgsql AS $$
DECLARE
    locked json;
BEGIN
    SELECT json_build_object('job_ids', coalesce(json_agg(id), '[]'), 'last_ended_at', max(ended_at))
    INTO locked FROM (
        SELECT id, ended_at FROM jobs_job job
        WHERE authorization_id = target_authorization_id AND ended_at BETWEEN since AND until AND purged_at IS NULL
          AND (target_customer_id IS NULL
               OR account_id IN (SELECT id FROM accounts_account WHERE customer_id = target_customer_id))
          AND (parent_id IS NULL OR EXISTS (
              SELECT FROM jobs_job parent WHERE parent.id = job.parent_id AND parent.ended_at IS NOT NULL
              FOR SHARE SKIP LOCKED))
        ORDER BY ended_at LIMIT max_count FOR NO KEY UPDATE SKIP LOCKED
    ) oldest;
    RETURN locked;
END $$;
