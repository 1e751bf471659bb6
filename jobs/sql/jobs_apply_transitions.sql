-- Applies every state transition except the claim: writes the job, its attempt, its result and its audit event.
-- The caller must have locked the jobs in an earlier statement, so that the effects read here are up to date.
-- `transition.state` is the requested state (see jobs.lifecycle.transitions.Transition). `cancel_requested`,
-- `max_attempts` and uncertain effects override it. A job that may have sent an effect in the interval that a database
-- restore lost goes to review instead of failed or cancelled.
-- Returns {job id: [state, reason]}.
CREATE FUNCTION jobs_apply_transitions(actor text, transitions jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    now timestamptz;
    new_states jsonb;
    job_ids uuid[];
    unverified_ids uuid[] := '{}';
BEGIN
    IF transitions @? '$[*] ? (@.state != "succeeded")' THEN
        PERFORM jobs_detect_restore();
        job_ids := ARRAY(SELECT id FROM jsonb_to_recordset(transitions) AS transition(id uuid));
        PERFORM jobs_mark_restored(job_ids);
        -- Effects run in order, so one marked not_applied since the restore shows where the lost attempt stopped.
        unverified_ids := ARRAY(
            SELECT job.id FROM jobs_job job
            WHERE job.id = ANY (job_ids) AND job.restore_id IS NOT NULL AND NOT EXISTS (
                SELECT FROM jobs_effect WHERE job_id = job.id AND status = 'not_applied'
                   AND changed_at >= (SELECT at FROM jobs_restore WHERE id = job.restore_id)));
    END IF;
    now := clock_timestamp();

    WITH decided AS MATERIALIZED (
        SELECT transition.id, transition.result, transition.is_uncounted, transition.error, transition.deferral_count,
               transition.note, transition.reason AS category, job.state AS previous_state, job.bot, job.version,
               job.execution_count, job.worker, job.worker_version, job.changed_at, job.account_id,
               final.state, final.is_pending,
               CASE WHEN requested.is_unverified THEN format(
                        'The job would have ended as %s (%s), but the database may have lost the record of an action '
                        'that it sent. %s', requested.state,
                        CASE WHEN requested.state = transition.state THEN transition.reason ELSE 'cancelled' END,
                        transition.detail)
                    ELSE transition.detail END AS detail,
               transition.result_metadata,
               CASE WHEN final.state = transition.state THEN coalesce(transition.reason, '')
                    WHEN final.state = 'review' AND (uncertain.has_effects OR requested.is_unverified)
                    THEN 'uncertain_effect'
                    WHEN final.state = 'review' THEN 'attempts_exhausted'
                    ELSE 'cancelled' END AS reason,
               coalesce(transition.lease_lost, false) AS lease_lost,
               -- A request may still be in flight after the lease is lost, so the job keeps its slot.
               CASE WHEN uncertain.settles_at > now THEN uncertain.settles_at END AS slot_until,
               CASE WHEN final.is_pending AND transition.until_resumed IS NULL THEN greatest(
                   now + make_interval(secs => coalesce(transition.delay, 0)),
                   CASE WHEN transition.abandoned THEN uncertain.in_flight_until END) END AS due_at
        FROM jsonb_to_recordset(transitions) AS transition(
            id uuid, state text, reason text, detail text, result text, delay float8, until_resumed boolean,
            is_uncounted boolean, abandoned boolean, lease_lost boolean, allows_uncertain_effects boolean,
            deferral_count integer, error text, note text, result_metadata text)
        JOIN jobs_job job ON job.id = transition.id,
        LATERAL (
            SELECT count(*) > 0 AS has_effects, bool_and(recoverable) AS recoverable,
                   max(settles_at) AS settles_at, max(in_flight_until) AS in_flight_until
            FROM jobs_effect WHERE job_id = transition.id AND status = 'uncertain'
        ) uncertain,
        LATERAL (
            SELECT state, state IN ('failed', 'cancelled') AND transition.allows_uncertain_effects IS NOT TRUE
                          AND transition.id = ANY (unverified_ids) AS is_unverified FROM (
                SELECT CASE WHEN job.cancel_requested AND transition.state IN ('queued', 'waiting', 'retryable')
                            THEN 'cancelled'
                            WHEN transition.state = 'retryable' AND job.attempts >= job.max_attempts THEN 'review'
                            ELSE transition.state END AS state OFFSET 0) limited OFFSET 0
        ) requested,
        LATERAL (
            SELECT state, state IN ('queued', 'waiting', 'retryable') AS is_pending FROM (
                SELECT CASE WHEN requested.is_unverified THEN 'review'
                            WHEN NOT uncertain.has_effects OR transition.allows_uncertain_effects THEN requested.state
                            WHEN requested.state IN ('succeeded', 'failed', 'cancelled') THEN 'review'
                            WHEN requested.state = 'retryable' AND NOT uncertain.recoverable THEN 'review'
                            ELSE requested.state END AS state OFFSET 0) overridden
        ) final
    ), job AS (
        UPDATE jobs_job job SET
            state = decided.state, reason = decided.reason, detail = coalesce(decided.detail, ''),
            changed_at = now,
            result_metadata = coalesce(CASE WHEN decided.state = 'succeeded' THEN decided.result_metadata END, ''),
            ended_at = CASE WHEN NOT decided.is_pending AND decided.state <> 'review' THEN now END,
            ready = coalesce(due_at <= now, false), run_at = CASE WHEN due_at > now THEN due_at END,
            slot_until = decided.slot_until, offer_token = NULL, lease_id = NULL, lease_expires_at = NULL,
            attempts = job.attempts - (is_uncounted IS TRUE)::integer,
            lost_leases = job.lost_leases + lease_lost::integer,
            deferral_count = coalesce(decided.deferral_count, 0),
            deferred_since = CASE WHEN decided.deferral_count = 1 THEN now
                                  WHEN decided.deferral_count > 1 THEN job.deferred_since END
        FROM decided WHERE job.id = decided.id
    ), attempt AS (
        INSERT INTO jobs_attempt (
            job_id, number, worker, worker_version, bot_version, started_at, ended_at, state, category, counted,
            cost, error)
        SELECT id, execution_count, worker, worker_version, version, changed_at, now, state, coalesce(category, ''),
               is_uncounted IS NOT TRUE,
               coalesce((SELECT sum(amount) FROM jobs_cost WHERE job_id = decided.id AND attempt = execution_count), 0),
               coalesce(error, '')
        FROM decided WHERE previous_state = 'running'
    ), result AS (
        -- In the format that celery.result.AsyncResult reads.
        INSERT INTO django_celery_results_taskresult (
            task_id, task_name, status, content_type, content_encoding, date_created, date_done, result)
        SELECT id, bot, CASE state WHEN 'succeeded' THEN 'SUCCESS' WHEN 'failed' THEN 'FAILURE' ELSE 'REVOKED' END,
               'application/json', 'utf-8', now, now,
               CASE state WHEN 'succeeded' THEN result ELSE json_build_object(
                   'exc_module', 'botplatform.sdk.errors', 'exc_message', json_build_array(id, reason),
                   'exc_type', CASE state WHEN 'failed' THEN 'JobFailed' ELSE 'JobCancelled' END)::text END
        FROM decided WHERE state IN ('succeeded', 'failed', 'cancelled')
        ON CONFLICT (task_id) DO UPDATE
        SET status = excluded.status, result = excluded.result, date_done = excluded.date_done
    ), event AS (
        INSERT INTO audit_event (at, actor, action, job_id, customer_id, data)
        SELECT now, actor, 'job.' || state, id, (SELECT customer_id FROM accounts_account WHERE id = account_id),
               jsonb_strip_nulls(jsonb_build_object('from', previous_state, 'reason', nullif(reason, ''), 'note', note))
        FROM decided
    )
    SELECT jsonb_object_agg(id, jsonb_build_array(state, reason)) INTO new_states FROM decided;
    RETURN coalesce(new_states, '{}');
END $$;
