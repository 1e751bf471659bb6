-- Inserts the jobs whose idempotency keys are new, with their audit events.
-- Returns NULL, and writes nothing, if `checked_policy_version` is no longer the policy version. Otherwise returns
-- {"sequence_number": n, "duplicates": {submitted job id: [existing job id, whether the payloads match]}}.
-- The chunks of one submission share a `sequence_number`, which makes their positions contiguous; it is NULL for the
-- first. Only the first chunk checks the policy version: a long submission would never succeed while policy keeps
-- changing, and the claim checks policy again.
CREATE FUNCTION jobs_submit(checked_policy_version text, actor text, sequence_number bigint, submitted jsonb)
RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    inserted_count integer;
    duplicates jsonb := '{}';
BEGIN
    IF sequence_number IS NULL
       AND checked_policy_version <> (SELECT policy_version FROM accounts_platform WHERE id = 1) THEN
        RETURN NULL;
    END IF;
    sequence_number := coalesce(sequence_number, nextval('jobs_submission_turn'));

    WITH request AS MATERIALIZED (
        SELECT * FROM jsonb_to_recordset(submitted) AS request(
            id uuid, place bigint, bot text, version integer, account bigint, customer bigint, grant_id bigint,
            key text, digest uuid, payload text, payload_digest uuid, owner text, purpose text, correlation_id text,
            priority integer, run_at timestamptz, deadline timestamptz,
            max_attempts integer, initial_delay float8, max_delay float8, payload_metadata text)
    ), new_key AS (
        -- The caller sorts by digest, so that overlapping submissions wait for each other and do not deadlock.
        INSERT INTO jobs_idempotencykey (digest, payload_digest, job_id)
        SELECT digest, payload_digest, id FROM request
        ON CONFLICT DO NOTHING RETURNING job_id
    ), new_job AS MATERIALIZED (
        SELECT *, coalesce(run_at > clock_timestamp(), false) AS is_scheduled FROM request
        WHERE (id IN (SELECT job_id FROM new_key)) IS TRUE  -- IS TRUE makes it a hashed subplan, not a nested loop.
        ORDER BY place
    ), job AS (
        INSERT INTO jobs_job (
            id, position, bot, version, account_id, authorization_id, key, key_digest, payload, owner, purpose,
            correlation_id, priority, deadline, max_attempts, initial_delay, max_delay, state, reason, ready, run_at,
            not_before, payload_metadata)
        SELECT id, (sequence_number << 24) + place, bot, version, account, grant_id, key, digest, payload, owner,
               purpose, coalesce(correlation_id, id::text), priority, deadline, max_attempts, initial_delay, max_delay,
               'queued', CASE WHEN is_scheduled THEN 'scheduled' ELSE '' END, NOT is_scheduled,
               CASE WHEN is_scheduled THEN run_at END, run_at, coalesce(payload_metadata, '')
        FROM new_job
    )
    INSERT INTO audit_event (actor, action, job_id, customer_id, data)
    SELECT actor, 'job.submitted', id, customer,
           jsonb_build_object('bot', bot, 'version', version, 'account', account, 'authorization', grant_id)
    FROM new_job;
    GET DIAGNOSTICS inserted_count = ROW_COUNT;

    IF inserted_count < jsonb_array_length(submitted) THEN
        -- A separate statement: the snapshot of the one above cannot see a key whose commit it waited for.
        SELECT coalesce(jsonb_object_agg(
                   request.id,
                   jsonb_build_array(existing.job_id, existing.payload_digest = request.payload_digest)), '{}')
        INTO duplicates
        FROM jsonb_to_recordset(submitted) AS request(id uuid, digest uuid, payload_digest uuid)
        JOIN jobs_idempotencykey existing ON existing.digest = request.digest AND existing.job_id <> request.id;
    END IF;
    RETURN jsonb_build_object('sequence_number', sequence_number, 'duplicates', duplicates);
END $$;
