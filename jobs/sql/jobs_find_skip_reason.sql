-- Returns why a bulk retry must skip this job, as a value of jobs.queries.ancestry.SkipReason, or '' to retry it.
CREATE FUNCTION jobs_find_skip_reason(candidate_id uuid, candidate_state text)
RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE
    current_id uuid := candidate_id;
    current_state text := candidate_state;
    parent record;
BEGIN
    IF candidate_state NOT IN ('failed', 'cancelled', 'review') THEN
        RETURN '';  -- It will run again with or without a retry.
    END IF;
    LOOP
        SELECT job.id, job.state, job.cancel_requested, spawn.state <> '' AS has_joined INTO parent
        FROM jobs_spawn spawn JOIN jobs_job job ON job.id = spawn.job_id
        WHERE spawn.child_id = current_id;
        IF NOT FOUND THEN
            RETURN '';
        ELSIF parent.has_joined AND current_id = candidate_id THEN
            RETURN 'outcome_consumed';
        ELSIF parent.has_joined AND current_state IN ('failed', 'cancelled') THEN
            RETURN 'ancestor_outcome_consumed';
        -- A cancelled job is a candidate only if the operator selected cancelled jobs, to undo their cancellation.
        ELSIF parent.cancel_requested AND candidate_state <> 'cancelled' THEN
            RETURN 'ancestor_cancelled';
        END IF;
        current_id := parent.id;
        current_state := parent.state;
    END LOOP;
END $$;
