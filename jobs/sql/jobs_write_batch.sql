-- Applies one batch of a worker's writes, at most one for each job. It is one statement, so it commits in one round
-- trip, and a worker that freezes holds no locks.
--
-- `fences` lists every write as {id, lease, token}. The result's "fence_statuses" has one of these for each job id:
--   held     `lease` is the job's current lease
--   cancel   as for held, and cancellation has been requested
--   offered  `token` is the job's unused offer token, so the worker may claim it
--   busy     another transaction has locked the job; nothing is written, and the caller retries
--   lost     nothing is written
-- A fence may also carry `requests` and `costs` rows, which commit with its write.
-- Every write is idempotent, so it can be repeated after a lost response.
CREATE FUNCTION jobs_write_batch(
    worker_name text, release text, lease_seconds float8, fences jsonb,
    claims jsonb, renewals jsonb, steps jsonb, intents jsonb, effect_updates jsonb, transitions jsonb
) RETURNS json LANGUAGE plpgsql AS $$
DECLARE
    actor text := 'worker:' || worker_name;
    now timestamptz;
    current_policy_version text;
    fence_statuses jsonb;
    claimed json;
    new_states jsonb;
BEGIN
    PERFORM jobs_detect_restore();
    -- Fencing needs the row lock: without it, a write would pass while the reaper's update is uncommitted.
    SELECT jsonb_object_agg(fence.id, CASE
               WHEN job.lease_id = fence.lease THEN CASE WHEN job.cancel_requested THEN 'cancel' ELSE 'held' END
               WHEN job.offer_token = fence.token THEN 'offered'
               WHEN job.id IS NULL AND (SELECT true FROM jobs_job WHERE id = fence.id) THEN 'busy'
               ELSE 'lost' END),
           (SELECT policy_version FROM accounts_platform WHERE id = 1), clock_timestamp()
    INTO fence_statuses, current_policy_version, now
    FROM jsonb_to_recordset(fences) AS fence(id uuid, lease uuid, token uuid)
    LEFT JOIN LATERAL (
        SELECT id, lease_id, offer_token, cancel_requested FROM jobs_job WHERE id = fence.id
        FOR NO KEY UPDATE SKIP LOCKED
    ) job ON true;

    IF claims IS NOT NULL THEN
        claimed := jobs_claim(worker_name, release, now, lease_seconds, fence_statuses, claims);
    END IF;

    IF renewals IS NOT NULL THEN
        UPDATE jobs_job job SET lease_expires_at = now + make_interval(secs => lease_seconds)
        FROM jsonb_to_recordset(renewals) AS renewal(id uuid)
        WHERE job.id = renewal.id AND fence_statuses ->> renewal.id::text IN ('held', 'cancel');
    END IF;

    IF fences @? '$[*].requests' THEN
        INSERT INTO jobs_effectrequest (
            job_id, effect, number, status, route, digest, digest_without_clock, digest_without_nonces, has_key)
        SELECT fence.id, request.* FROM jsonb_to_recordset(fences) AS fence(id uuid, requests jsonb),
            jsonb_to_recordset(fence.requests) AS request(
                effect text, number integer, status text, route text, digest text, digest_without_clock text,
                digest_without_nonces text, has_key boolean)
        WHERE fence_statuses ->> fence.id::text IN ('held', 'cancel')
        ON CONFLICT (job_id, effect, number) DO UPDATE SET status = excluded.status, has_key = excluded.has_key;
    END IF;

    IF fences @? '$[*].costs' THEN
        INSERT INTO jobs_cost AS stored (job_id, name, attempt, amount)
        SELECT fence.id, cost.* FROM jsonb_to_recordset(fences) AS fence(id uuid, costs jsonb),
            jsonb_to_recordset(fence.costs) AS cost(name text, attempt integer, amount numeric)
        WHERE fence_statuses ->> fence.id::text IN ('held', 'cancel')
        ON CONFLICT (job_id, name) DO UPDATE SET amount = excluded.amount WHERE stored.attempt = excluded.attempt;
    END IF;

    IF steps IS NOT NULL THEN
        INSERT INTO jobs_step (job_id, name, attempt, result, type_metadata, seconds, saved_at)
        SELECT id::uuid, name, attempt, result, type_metadata, seconds, now
        FROM jsonb_to_recordset(steps) AS step(
            id text, name text, attempt integer, result text, type_metadata text, seconds float8)
        WHERE fence_statuses ->> id IN ('held', 'cancel')
        ON CONFLICT DO NOTHING;
    END IF;

    IF intents IS NOT NULL THEN
        WITH intent AS (
            SELECT * FROM jsonb_to_recordset(intents) AS intent(
                id uuid, customer bigint, policy_version text, name text, action text, key text, sends integer,
                attempt integer, code text, "authorization" text, recoverable boolean, timeout float8, settle float8,
                request_tracking text)
            WHERE fence_statuses ->> id::text = 'held' AND policy_version = current_policy_version
        ), written AS (
            INSERT INTO jobs_effect AS effect (
                job_id, name, action, key, status, sends, attempt, code, "authorization", recoverable,
                sent_at, in_flight_until, settles_at, uncertain_since, changed_at, request_tracking)
            SELECT id, name, action, key, 'uncertain', sends, attempt, code, "authorization", recoverable,
                   now, now + make_interval(secs => timeout), now + make_interval(secs => timeout + settle),
                   now, now, request_tracking
            FROM intent
            ON CONFLICT (job_id, name) DO UPDATE SET
                status = 'uncertain', sends = excluded.sends, attempt = excluded.attempt, code = excluded.code,
                action = excluded.action, "authorization" = excluded."authorization",
                recoverable = excluded.recoverable, sent_at = now, in_flight_until = excluded.in_flight_until,
                settles_at = greatest(effect.settles_at, excluded.settles_at),
                uncertain_since = coalesce(effect.uncertain_since, now),
                unknown_count = 0, decided_by = '', changed_at = now, request_tracking = excluded.request_tracking
            WHERE effect.sends < excluded.sends
            RETURNING job_id
        )
        INSERT INTO audit_event (at, actor, action, job_id, customer_id, data)
        SELECT now, actor, 'effect.intent', id, customer,
               jsonb_build_object('action', action, 'effect_key', key, 'send', sends, 'authorization', "authorization")
        FROM intent JOIN written ON written.job_id = intent.id;
    END IF;

    IF effect_updates IS NOT NULL THEN
        WITH written AS (
            UPDATE jobs_effect effect SET
                status = effect_update.status, result = effect_update.result,
                type_metadata = coalesce(effect_update.type_metadata, ''),
                evidence = effect_update.evidence, unknown_count = effect_update.unknown_count, changed_at = now,
                decided_by = CASE WHEN effect_update.status = 'uncertain' THEN '' ELSE effect_update.source END,
                uncertain_since = CASE WHEN effect_update.status = 'uncertain' THEN effect.uncertain_since END
            FROM jsonb_to_recordset(effect_updates) AS effect_update(
                id uuid, customer bigint, name text, status text, source text, result text, type_metadata text,
                evidence text, unknown_count integer)
            WHERE effect.job_id = effect_update.id AND effect.name = effect_update.name COLLATE "C"
              AND fence_statuses ->> effect_update.id::text IN ('held', 'cancel')
              AND (effect.status, effect.evidence, effect.unknown_count)
                  <> (effect_update.status, effect_update.evidence, effect_update.unknown_count)
            RETURNING effect.job_id, effect.status, effect.action, effect.key, effect.sends, source, customer
        )
        INSERT INTO audit_event (at, actor, action, job_id, customer_id, data)
        SELECT now, actor, 'effect.' || status, job_id, customer,
               jsonb_build_object('action', action, 'effect_key', key, 'send', sends, 'by', source)
        FROM written;
    END IF;

    IF transitions IS NOT NULL THEN
        new_states := jobs_apply_transitions(actor, (
            SELECT jsonb_agg(transition) FROM jsonb_array_elements(transitions) transition
            WHERE fence_statuses ->> (transition ->> 'id') IN ('held', 'cancel')));
    END IF;

    RETURN json_build_object(
        'now', date_part('epoch', now), 'policy_version', current_policy_version,
        'fence_statuses', fence_statuses, 'claimed', claimed, 'moved', new_states);
END $$;
