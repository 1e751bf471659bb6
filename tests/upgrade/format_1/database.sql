CREATE FUNCTION public.accounts_change_stamp() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF pg_trigger_depth() = 1 THEN
        UPDATE accounts_platform SET stamp = gen_random_uuid();
    END IF;
    RETURN NULL;
END $$;
CREATE FUNCTION public.audit_refuse_change() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    RAISE EXCEPTION 'The audit trail is append-only: % on % is refused.', TG_OP, TG_TABLE_NAME
        USING ERRCODE = 'restrict_violation';
END $$;
CREATE FUNCTION public.jobs_claim(worker_name text, release text, moment timestamp with time zone, lease_seconds double precision, verdicts jsonb, claims jsonb) RETURNS json
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    claimed json;
BEGIN
    WITH started AS (
        UPDATE jobs_job job SET
            state = 'running', reason = '', detail = '', changed_at = moment, offer_token = NULL,
            lease_id = claim.lease, lease_expires_at = moment + make_interval(secs => lease_seconds),
            worker = worker_name, worker_version = release,
            starts = job.starts + claim.fresh::integer, attempts = job.attempts + claim.fresh::integer
        FROM (
            SELECT id, lease, verdicts ->> id::text = 'offered' AS fresh
            FROM jsonb_to_recordset(claims) AS claim(id uuid, lease uuid)
            WHERE verdicts ->> id::text IN ('offered', 'held', 'cancel')
        ) claim, accounts_account account
        WHERE job.id = claim.id AND account.id = (job.account_id + 0)  -- + 0: start from the job, never the account.
        RETURNING job.*, claim.fresh, account.customer_id, account.service_id, account.base_url
    ), event AS (
        INSERT INTO audit_event (at, actor, action, job_id, customer_id, data)
        SELECT moment, 'worker:' || worker_name, 'job.running', id, customer_id,
               jsonb_build_object('attempt', starts, 'version', version)
        FROM started WHERE fresh
    )
    SELECT json_object_agg(id, json_build_object(
        'bot', bot, 'version', version, 'account_id', started.account_id, 'key_digest', key_digest,
        'payload', payload, 'correlation_id', correlation_id, 'deadline', date_part('epoch', deadline),
        'starts', starts, 'attempts', attempts, 'max_attempts', max_attempts, 'lost_leases', lost_leases,
        'first_delay', first_delay, 'longest_delay', longest_delay,
        'restore_id', restore_id, 'holdups', holdups, 'held_since', date_part('epoch', held_since),
        -- A hold or a breaker may have come after the offer was made.
        'held_for', CASE WHEN breaker.probe_at > moment THEN 'breaker_open' ELSE (
            SELECT reason FROM jobs_hold
            WHERE scope IN ('account:' || started.account_id, 'service:' || started.service_id) AND until > moment
            LIMIT 1) END,
        'is_probe', breaker.probe_at IS NOT NULL,
        'follows_trouble', coalesce(breaker.failures > 0, false) OR refusals.account_id IS NOT NULL))
    INTO claimed
    FROM started
    LEFT JOIN jobs_breaker breaker
        ON breaker.service_id = started.service_id AND breaker.host = split_part(started.base_url, '/', 3)
    LEFT JOIN jobs_refusals refusals ON refusals.account_id = started.account_id;
    RETURN claimed;
END $$;
CREATE FUNCTION public.jobs_coarsen_activity(since timestamp with time zone) RETURNS void
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    grain interval;
BEGIN
    PERFORM pg_advisory_xact_lock(hashtext('botplatform totals'));
    FOREACH grain IN ARRAY ARRAY['24 hours', '1 hour']::interval[] LOOP
        WITH fine AS (
            DELETE FROM jobs_activity
            WHERE start >= since AND start < now() - 2 * grain AND start <> date_bin(grain, start, 'epoch')
            RETURNING *
        )
        INSERT INTO jobs_activity AS activity (scope, start, bot, measure, detail, jobs, attempts, seconds, cost, peak)
        SELECT scope, date_bin(grain, start, 'epoch'), bot, measure, detail,
               sum(jobs), sum(attempts), sum(seconds), sum(cost), max(peak)
        FROM fine GROUP BY 1, 2, 3, 4, 5
        ON CONFLICT (scope, start, bot, measure, detail) DO UPDATE SET
            jobs = activity.jobs + excluded.jobs, attempts = activity.attempts + excluded.attempts,
            seconds = activity.seconds + excluded.seconds, cost = activity.cost + excluded.cost,
            peak = greatest(activity.peak, excluded.peak);
    END LOOP;
END $$;
CREATE FUNCTION public.jobs_count_events(batch integer) RETURNS json
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    oldest_open bigint;
    seen integer;
BEGIN
    PERFORM pg_advisory_xact_lock(hashtext('botplatform totals'));
    oldest_open := pg_snapshot_xmin(pg_current_snapshot())::text::bigint;
    WITH event AS MATERIALIZED (
        SELECT hole.id AS hole, hole.ids, found.* FROM jobs_uncounted_ids() hole, LATERAL (
            SELECT id, at, job_id, CASE WHEN action LIKE 'job.%' THEN substr(action, 5) END AS measure,
                   data ->> 'from' AS was, data ->> 'reason' AS reason, data ->> 'attempt' AS attempt
            FROM audit_event WHERE id >= hole.first AND id <= hole.last ORDER BY id LIMIT batch
        ) found LIMIT batch
    ), change AS MATERIALIZED (
        SELECT job.account_id, job.bot COLLATE "C", event.measure COLLATE "C",
               date_bin('1 minute', event.at, 'epoch') AS start,
               CASE WHEN event.measure <> 'running' THEN event.was
                    WHEN event.attempt = '1' THEN 'queued'
                    ELSE (  -- A claim does not record the state that it ended.
                        SELECT replace(substr(action, 5), 'submitted', 'queued') FROM audit_event earlier
                        WHERE earlier.job_id = event.job_id AND earlier.id + 0 < event.id
                          AND action IN ('job.submitted', 'job.queued', 'job.waiting', 'job.retryable')
                        ORDER BY earlier.id + 0 DESC LIMIT 1) END AS was,
               -- Class N of completion time ends at 2 ^ (N / 4) seconds.
               CASE WHEN event.measure = 'succeeded' THEN ceil(
                        4 * ln(greatest(date_part('epoch', event.at - job.created_at), 0.001)) / ln(2))::integer::text
                    ELSE coalesce(nullif(attempt.category, ''), event.reason, '') END COLLATE "C" AS detail,
               count(*) AS jobs, max(event.at) AS last_at, count(attempt.cost) AS attempts,
               coalesce(sum(date_part('epoch', event.at - attempt.started_at)), 0) AS seconds,
               coalesce(sum(attempt.cost), 0) AS cost
        FROM event
        CROSS JOIN LATERAL (SELECT account_id, bot, created_at FROM jobs_job WHERE id = event.job_id OFFSET 0) job
        LEFT JOIN LATERAL (
            SELECT category, started_at, cost FROM jobs_attempt
            WHERE event.was = 'running' AND job_id = event.job_id AND ended_at = event.at ORDER BY number DESC LIMIT 1
        ) attempt ON true
        WHERE event.measure IN (
            'submitted', 'queued', 'running', 'waiting', 'retryable', 'review', 'succeeded', 'failed', 'cancelled')
        GROUP BY 1, 2, 3, 4, 5, 6
    ), tally AS (
        INSERT INTO jobs_tally AS tally (account_id, bot, state, jobs, entered_at)
        SELECT account_id, bot, side.state, sum(side.jobs), max(side.at) FROM change, LATERAL (
            VALUES (replace(measure, 'submitted', 'queued'), change.jobs, last_at), (was, -change.jobs, NULL)
        ) side(state, jobs, at)
        WHERE side.state IS NOT NULL GROUP BY 1, 2, 3
        ON CONFLICT (account_id, bot, state) DO UPDATE
        SET jobs = tally.jobs + excluded.jobs, entered_at = greatest(tally.entered_at, excluded.entered_at)
    ), activity AS (
        INSERT INTO jobs_activity AS activity (scope, start, bot, measure, detail, jobs, attempts, seconds, cost)
        SELECT scope, start, bot, measure, detail, sum(jobs), sum(attempts), sum(seconds), sum(cost)
        FROM change, LATERAL (
            SELECT unnest(ARRAY['account:' || id, 'service:' || service_id, 'customer:' || customer_id]) AS scope
            FROM accounts_account WHERE id = change.account_id) scopes
        WHERE measure <> 'running' AND measure IS DISTINCT FROM was GROUP BY 1, 2, 3, 4, 5
        ON CONFLICT (scope, start, bot, measure, detail) DO UPDATE SET
            jobs = activity.jobs + excluded.jobs, attempts = activity.attempts + excluded.attempts,
            seconds = activity.seconds + excluded.seconds, cost = activity.cost + excluded.cost
    ), split AS MATERIALIZED (
        SELECT hole, multirange(ids) - range_agg(int8range(id, id + 1)) AS rest FROM event GROUP BY hole, ids
    ), replaced AS (
        DELETE FROM jobs_uncounted WHERE id = ANY (ARRAY(SELECT hole FROM split))
    ), remainder AS (
        INSERT INTO jobs_uncounted (ids, horizon) SELECT unnest(rest), pg_current_xact_id()::text::bigint FROM split
    )
    SELECT count(*) INTO seen FROM event;
    IF seen < batch THEN  -- What is still missing from these was rolled back.
        DELETE FROM jobs_uncounted WHERE id > 0 AND NOT upper_inf(ids) AND horizon < oldest_open;
    END IF;
    RETURN to_json(seen);
END $$;
CREATE FUNCTION public.jobs_hint(hints jsonb) RETURNS void
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET jit TO 'off'
    AS $$
BEGIN
    PERFORM pg_notify(hint ->> 0, hint ->> 1) FROM jsonb_array_elements(hints) hint;
END $$;
CREATE FUNCTION public.jobs_journal(worker_name text, release text, lease_seconds double precision, fences jsonb, claims jsonb, renewals jsonb, steps jsonb, intents jsonb, findings jsonb, moves jsonb) RETURNS json
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    actor text := 'worker:' || worker_name;
    moment timestamptz;
    current_stamp text;
    verdicts jsonb;
    claimed json;
    moved jsonb;
BEGIN
    -- The lock is the fence: without it a write would pass while the reaper's update is uncommitted.
    SELECT jsonb_object_agg(fence.id, CASE
               WHEN job.lease_id = fence.lease THEN CASE WHEN job.cancel_requested THEN 'cancel' ELSE 'held' END
               WHEN job.offer_token = fence.token THEN 'offered'
               WHEN job.id IS NULL AND (SELECT true FROM jobs_job WHERE id = fence.id) THEN 'busy'
               ELSE 'lost' END),
           (SELECT stamp FROM accounts_platform WHERE id = 1), clock_timestamp()
    INTO verdicts, current_stamp, moment
    FROM jsonb_to_recordset(fences) AS fence(id uuid, lease uuid, token uuid)
    LEFT JOIN LATERAL (
        SELECT id, lease_id, offer_token, cancel_requested FROM jobs_job WHERE id = fence.id
        FOR NO KEY UPDATE SKIP LOCKED
    ) job ON true;
    IF claims IS NOT NULL THEN
        claimed := jobs_claim(worker_name, release, moment, lease_seconds, verdicts, claims);
    END IF;
    IF renewals IS NOT NULL THEN
        UPDATE jobs_job job SET lease_expires_at = moment + make_interval(secs => lease_seconds)
        FROM jsonb_to_recordset(renewals) AS renewal(id uuid)
        WHERE job.id = renewal.id AND verdicts ->> renewal.id::text IN ('held', 'cancel');
    END IF;
    IF steps IS NOT NULL THEN
        INSERT INTO jobs_step (job_id, name, attempt, result, shape, seconds, saved_at)
        SELECT id::uuid, name, attempt, result, shape, seconds, moment
        FROM jsonb_to_recordset(steps) AS step(
            id text, name text, attempt integer, result text, shape text, seconds float8)
        WHERE verdicts ->> id IN ('held', 'cancel')
        ON CONFLICT DO NOTHING;
    END IF;
    IF intents IS NOT NULL THEN
        WITH intent AS (
            SELECT * FROM jsonb_to_recordset(intents) AS intent(
                id uuid, customer bigint, stamp text, name text, action text, key text, sends integer,
                attempt integer, code text, "authorization" text, recoverable boolean, timeout float8, settle float8)
            WHERE verdicts ->> id::text = 'held' AND stamp = current_stamp
        ), written AS (
            INSERT INTO jobs_effect AS effect (
                job_id, name, action, key, status, sends, attempt, code, "authorization", recoverable,
                sent_at, in_flight_until, settles_at, doubted_since, changed_at)
            SELECT id, name, action, key, 'uncertain', sends, attempt, code, "authorization", recoverable,
                   moment, moment + make_interval(secs => timeout), moment + make_interval(secs => timeout + settle),
                   moment, moment
            FROM intent
            ON CONFLICT (job_id, name) DO UPDATE SET
                status = 'uncertain', sends = excluded.sends, attempt = excluded.attempt, code = excluded.code,
                action = excluded.action, "authorization" = excluded."authorization",
                recoverable = excluded.recoverable, sent_at = moment, in_flight_until = excluded.in_flight_until,
                settles_at = greatest(effect.settles_at, excluded.settles_at),
                doubted_since = coalesce(effect.doubted_since, moment),
                unknowns = 0, decided_by = '', changed_at = moment
            WHERE effect.sends < excluded.sends
            RETURNING job_id
        )
        INSERT INTO audit_event (at, actor, action, job_id, customer_id, data)
        SELECT moment, actor, 'effect.intent', id, customer,
               jsonb_build_object('action', action, 'effect_key', key, 'send', sends, 'authorization', "authorization")
        FROM intent JOIN written ON written.job_id = intent.id;
    END IF;
    IF findings IS NOT NULL THEN
        WITH written AS (
            UPDATE jobs_effect effect SET
                status = finding.status, result = finding.result, shape = coalesce(finding.shape, ''),
                evidence = finding.evidence, unknowns = finding.unknowns, changed_at = moment,
                decided_by = CASE WHEN finding.status = 'uncertain' THEN '' ELSE finding.source END,
                doubted_since = CASE WHEN finding.status = 'uncertain' THEN effect.doubted_since END
            FROM jsonb_to_recordset(findings) AS finding(
                id uuid, customer bigint, name text, status text, source text, result text, shape text,
                evidence text, unknowns integer)
            WHERE effect.job_id = finding.id AND effect.name = finding.name COLLATE "C"
              AND verdicts ->> finding.id::text IN ('held', 'cancel')
              AND (effect.status, effect.evidence, effect.unknowns)
                  <> (finding.status, finding.evidence, finding.unknowns)
            RETURNING effect.job_id, effect.status, effect.action, effect.key, effect.sends, source, customer
        )
        INSERT INTO audit_event (at, actor, action, job_id, customer_id, data)
        SELECT moment, actor, 'effect.' || status, job_id, customer,
               jsonb_build_object('action', action, 'effect_key', key, 'send', sends, 'by', source)
        FROM written;
    END IF;
    IF moves IS NOT NULL THEN
        moved := jobs_move(actor, (
            SELECT jsonb_agg(move) FROM jsonb_array_elements(moves) move
            WHERE verdicts ->> (move ->> 'id') IN ('held', 'cancel')));
    END IF;
    RETURN json_build_object(
        'now', date_part('epoch', moment), 'stamp', current_stamp,
        'verdicts', verdicts, 'claimed', claimed, 'moved', moved);
END $$;
CREATE FUNCTION public.jobs_lock_ended(grant_id bigint, customer bigint, since timestamp with time zone, until timestamp with time zone, most integer) RETURNS json
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    locked json;
BEGIN
    SELECT json_build_object('ids', coalesce(json_agg(id), '[]'), 'last', max(ended_at)) INTO locked FROM (
        SELECT id, ended_at FROM jobs_job job
        WHERE authorization_id = grant_id AND ended_at BETWEEN since AND until AND purged_at IS NULL
          AND (customer IS NULL OR account_id IN (SELECT id FROM accounts_account WHERE customer_id = customer))
          AND (parent_id IS NULL OR EXISTS (
              SELECT FROM jobs_job parent WHERE parent.id = job.parent_id AND parent.ended_at IS NOT NULL
              FOR SHARE SKIP LOCKED))
        ORDER BY ended_at LIMIT most FOR NO KEY UPDATE SKIP LOCKED
    ) oldest;
    RETURN locked;
END $$;
CREATE FUNCTION public.jobs_move(actor text, moves jsonb) RETURNS jsonb
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    moment timestamptz := clock_timestamp();
    outcome jsonb;
BEGIN
    WITH decided AS MATERIALIZED (
        SELECT move.id, move.detail, move.result, move.refund, move.error, move.cost, move.holdups, move.note,
               move.reason AS category, job.state AS was, job.bot, job.version, job.starts, job.worker,
               job.worker_version, job.changed_at, job.account_id, final.state, final.pending,
               CASE WHEN final.state = move.state THEN coalesce(move.reason, '')
                    WHEN final.state = 'review' AND doubt.any THEN 'uncertain_effect'
                    WHEN final.state = 'review' THEN 'attempts_exhausted'
                    ELSE 'cancelled' END AS reason,
               coalesce(move.lease_lost, false) AS lease_lost,
               -- A lost lease does not recall a request on its way.
               CASE WHEN doubt.settles_at > moment THEN doubt.settles_at END AS slot_until,
               CASE WHEN final.pending AND move.until_woken IS NULL THEN greatest(
                   moment + make_interval(secs => coalesce(move.delay, 0)),
                   CASE WHEN move.abandoned THEN doubt.in_flight_until END) END AS due
        FROM jsonb_to_recordset(moves) AS move(
            id uuid, state text, reason text, detail text, result text, delay float8, until_woken boolean,
            refund boolean, abandoned boolean, lease_lost boolean, despite_doubt boolean, holdups integer,
            error text, cost numeric, note text)
        JOIN jobs_job job ON job.id = move.id,
        LATERAL (
            SELECT count(*) > 0 AS any, bool_and(recoverable) AS recoverable,
                   max(settles_at) AS settles_at, max(in_flight_until) AS in_flight_until
            FROM jobs_effect WHERE job_id = move.id AND status = 'uncertain'
        ) doubt,
        LATERAL (
            SELECT CASE WHEN job.cancel_requested AND move.state IN ('queued', 'waiting', 'retryable')
                        THEN 'cancelled'
                        WHEN move.state = 'retryable' AND job.attempts >= job.max_attempts THEN 'review'
                        ELSE move.state END AS state OFFSET 0
        ) wished,
        LATERAL (
            SELECT state, state IN ('queued', 'waiting', 'retryable') AS pending FROM (
                SELECT CASE WHEN NOT doubt.any OR move.despite_doubt THEN wished.state
                            WHEN wished.state IN ('succeeded', 'failed', 'cancelled') THEN 'review'
                            WHEN wished.state = 'retryable' AND NOT doubt.recoverable THEN 'review'
                            ELSE wished.state END AS state OFFSET 0) overruled
        ) final
    ), job AS (
        UPDATE jobs_job job SET
            state = decided.state, reason = decided.reason, detail = coalesce(decided.detail, ''),
            changed_at = moment,
            ended_at = CASE WHEN NOT decided.pending AND decided.state <> 'review' THEN moment END,
            ready = coalesce(due <= moment, false), run_at = CASE WHEN due > moment THEN due END,
            slot_until = decided.slot_until, offer_token = NULL, lease_id = NULL, lease_expires_at = NULL,
            attempts = job.attempts - (refund IS TRUE)::integer,
            lost_leases = job.lost_leases + lease_lost::integer,
            holdups = coalesce(decided.holdups, 0),
            held_since = CASE WHEN decided.holdups = 1 THEN moment WHEN decided.holdups > 1 THEN job.held_since END
        FROM decided WHERE job.id = decided.id
    ), attempt AS (
        INSERT INTO jobs_attempt (
            job_id, number, worker, worker_version, bot_version, started_at, ended_at, state, category, counted,
            cost, error)
        SELECT id, starts, worker, worker_version, version, changed_at, moment, state, coalesce(category, ''),
               refund IS NOT TRUE, coalesce(cost, 0), coalesce(error, '')
        FROM decided WHERE was = 'running'
    ), result AS (
        -- The forms that celery.result.AsyncResult reads.
        INSERT INTO django_celery_results_taskresult (
            task_id, task_name, status, content_type, content_encoding, date_created, date_done, result)
        SELECT id, bot, CASE state WHEN 'succeeded' THEN 'SUCCESS' WHEN 'failed' THEN 'FAILURE' ELSE 'REVOKED' END,
               'application/json', 'utf-8', moment, moment,
               CASE state WHEN 'succeeded' THEN result ELSE json_build_object(
                   'exc_module', 'botplatform.sdk.errors', 'exc_message', json_build_array(id, reason),
                   'exc_type', CASE state WHEN 'failed' THEN 'JobFailed' ELSE 'JobCancelled' END)::text END
        FROM decided WHERE state IN ('succeeded', 'failed', 'cancelled')
        ON CONFLICT (task_id) DO UPDATE
        SET status = excluded.status, result = excluded.result, date_done = excluded.date_done
    ), event AS (
        INSERT INTO audit_event (at, actor, action, job_id, customer_id, data)
        SELECT moment, actor, 'job.' || state, id, (SELECT customer_id FROM accounts_account WHERE id = account_id),
               jsonb_strip_nulls(jsonb_build_object('from', was, 'reason', nullif(reason, ''), 'note', note))
        FROM decided
    )
    SELECT jsonb_object_agg(id, jsonb_build_array(state, reason)) INTO outcome FROM decided;
    RETURN coalesce(outcome, '{}');
END $$;
CREATE FUNCTION public.jobs_offer(wanted jsonb, holders jsonb, patience double precision) RETURNS json
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    moment timestamptz := clock_timestamp();
    chosen uuid[];
    offered json;
BEGIN
    chosen := ARRAY(
        SELECT head.id FROM jsonb_each_text(wanted) AS want(account, count), LATERAL (
            SELECT id FROM jobs_job WHERE ready AND account_id = want.account::bigint
            ORDER BY priority DESC, position LIMIT want.count::integer
            FOR NO KEY UPDATE SKIP LOCKED) head);
    IF holders <> '[]' THEN
        chosen := chosen || ARRAY(
            SELECT holder.id FROM jsonb_array_elements_text(holders) AS named(id), LATERAL (
                SELECT id, ready FROM jobs_job WHERE id = named.id::uuid OFFSET 0 FOR NO KEY UPDATE SKIP LOCKED) holder
            WHERE holder.ready AND holder.id <> ALL (chosen));
    END IF;
    WITH offer AS (
        UPDATE jobs_job job SET
            ready = false, slot_until = '9999-01-01', offer_token = gen_random_uuid(), offers = offers + 1,
            offered_at = moment, offer_expires_at = moment + make_interval(secs => patience)
        FROM unnest(chosen) WITH ORDINALITY AS pick(id, place) WHERE job.id = pick.id
        RETURNING place, json_build_array(
            job.id, offer_token, offers, account_id, bot, version, lost_leases, max_attempts - attempts,
            state = 'retryable') AS fields
    )
    SELECT coalesce(json_agg(fields ORDER BY place), '[]') INTO offered FROM offer;
    RETURN offered;
END $$;
CREATE FUNCTION public.jobs_purge(actor text, deed text, why jsonb, job_ids jsonb) RETURNS integer
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    ids uuid[] := ARRAY(SELECT jsonb_array_elements_text(job_ids)::uuid);
BEGIN
    WITH purged AS (
        UPDATE jobs_job job SET
            purged_at = now(), payload = '{}', key = '', detail = '', correlation_id = job.id::text,
            -- These two are the authorization's words, unless the caller gave its own.
            (owner, purpose) = (
                SELECT CASE WHEN given.owner = job.owner THEN job.owner ELSE '' END,
                       CASE WHEN given.purpose = job.purpose THEN job.purpose ELSE '' END
                FROM accounts_authorization given WHERE given.id = job.authorization_id)
        -- num_nulls: given IS NULL, stale statistics could make the planner walk all of job_kept for each batch.
        WHERE job.id = ANY (ids) AND ended_at IS NOT NULL AND num_nulls(purged_at) = 1
        RETURNING job.id, job.account_id
    ), event AS (
        INSERT INTO audit_event (actor, action, job_id, customer_id, data)
        SELECT actor, deed, id, (SELECT customer_id FROM accounts_account WHERE id = account_id), why FROM purged
    )
    SELECT ARRAY(SELECT id FROM purged) INTO ids;
    DELETE FROM django_celery_results_taskresult WHERE task_id = ANY (ids::text[]);
    DELETE FROM jobs_step WHERE job_id = ANY (ids);
    DELETE FROM jobs_note WHERE job_id = ANY (ids);
    DELETE FROM jobs_wait WHERE job_id = ANY (ids);
    DELETE FROM jobs_signal WHERE job_id = ANY (ids);
    UPDATE jobs_attempt SET error = '' WHERE job_id = ANY (ids) AND error <> '';
    -- The row stays, so that a doubt is still on record. A name may have been built from the payload.
    UPDATE jobs_effect SET name = key, result = NULL, shape = '', evidence = '' WHERE job_id = ANY (ids);
    UPDATE jobs_spawn SET name = '', result = NULL WHERE job_id = ANY (ids);
    UPDATE jobs_spawn SET name = '', result = NULL WHERE child_id = ANY (ids);
    -- The files go after the commit, so that slow storage holds no lock; see jobs.retention.delete_files.
    UPDATE jobs_evidence SET name = '', content_type = '', sha256 = '', stored = false WHERE job_id = ANY (ids);
    RETURN cardinality(ids);
END $$;
CREATE FUNCTION public.jobs_queue_heads() RETURNS json
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET jit TO 'off'
    AS $$
BEGIN
    RETURN (
        SELECT coalesce(json_agg(json_build_array(account_id, bot, greatest(age, 0), offered)), '[]') FROM (
            SELECT account_id, bot, offered, date_part('epoch', clock_timestamp() - min(changed_at)) AS age FROM (
                SELECT head.*, false AS offered
                FROM json_array_elements_text(jobs_ready_accounts()) AS account(id), LATERAL (
                    (SELECT account_id, bot, changed_at FROM jobs_job WHERE ready AND account_id = account.id::bigint
                     ORDER BY priority DESC, position LIMIT 1)
                    UNION ALL
                    -- Several: a retry that has just fallen due goes in front of jobs that have waited longer.
                    (SELECT account_id, bot, changed_at FROM jobs_job
                     WHERE ready AND account_id = account.id::bigint AND priority = (
                         SELECT priority FROM jobs_job WHERE ready AND account_id = account.id::bigint
                         ORDER BY priority LIMIT 1)
                     ORDER BY position LIMIT 5)
                ) head
                UNION ALL
                SELECT account_id, bot, changed_at, true FROM jobs_job
                WHERE slot_until IS NOT NULL AND offer_token IS NOT NULL
            ) due GROUP BY 1, 2, 3
        ) oldest);
END $$;
CREATE FUNCTION public.jobs_read(wanted uuid) RETURNS json
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET jit TO 'off'
    AS $$
BEGIN
    RETURN (
        SELECT json_build_object(
            'state', state, 'reason', reason, 'detail', detail, 'purged', purged_at IS NOT NULL,
            'ready_on', CASE WHEN ready THEN account_id END, 'offered', offer_token IS NOT NULL,
            'result', CASE WHEN state = 'succeeded' THEN (
                SELECT result FROM django_celery_results_taskresult WHERE task_id = wanted::text) END)
        FROM jobs_job WHERE id = wanted);
END $$;
CREATE FUNCTION public.jobs_ready_accounts(gaps jsonb DEFAULT '[[0, null]]'::jsonb) RETURNS json
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET jit TO 'off'
    AS $$
BEGIN
    RETURN (
        WITH RECURSIVE walk(account_id, below, is_found) AS (
            SELECT (gap ->> 0)::bigint, coalesce((gap ->> 1)::bigint, 9223372036854775807), false
            FROM jsonb_array_elements(gaps) gap
            UNION ALL
            SELECT next.account_id, walk.below, true FROM walk, LATERAL (
                SELECT job.account_id FROM jobs_job job
                WHERE ready AND job.account_id > walk.account_id AND job.account_id < walk.below
                ORDER BY job.account_id LIMIT 1) next
            WHERE walk.account_id + 1 < walk.below
        )
        SELECT coalesce(json_agg(account_id ORDER BY account_id), '[]') FROM walk WHERE is_found);
END $$;
CREATE FUNCTION public.jobs_repeat_offers(longest_patience double precision) RETURNS json
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    moment timestamptz := clock_timestamp();
    repeated json;
BEGIN
    WITH offer AS (
        UPDATE jobs_job job SET
            offers = offers + 1,
            offer_expires_at = moment + least(moment - offered_at, make_interval(secs => longest_patience))
        WHERE id = ANY (ARRAY(
            SELECT id FROM jobs_job WHERE slot_until > moment AND offer_token IS NOT NULL AND offer_expires_at < moment
            FOR NO KEY UPDATE SKIP LOCKED))
        RETURNING position, json_build_array(
            id, offer_token, offers, account_id, bot, version, lost_leases, max_attempts - attempts, false) AS fields
    )
    SELECT coalesce(json_agg(fields ORDER BY position), '[]') INTO repeated FROM offer;
    RETURN repeated;
END $$;
CREATE FUNCTION public.jobs_reserve(job uuid, lease uuid, limits jsonb, wanted integer, charged integer, longest_wait double precision, book boolean) RETURNS json
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    moment timestamptz;
    turn timestamptz;
    free_at timestamptz;
    turns timestamptz[] := '{}';
    slowest text;
    rule record;
BEGIN
    IF (SELECT lease_id FROM jobs_job WHERE id = job FOR NO KEY UPDATE) IS DISTINCT FROM lease THEN
        RETURN NULL;
    END IF;
    -- The scope's Pace row is also the lock on its quotas.
    FOR rule IN SELECT * FROM jsonb_to_recordset(limits) AS given(scope text, gap float8) LOOP
        INSERT INTO jobs_pace AS pace (scope, next_at) VALUES (rule.scope, clock_timestamp() - interval '2 min')
        ON CONFLICT (scope) DO UPDATE SET next_at = pace.next_at RETURNING next_at INTO free_at;
        IF rule.gap > 0 THEN
            free_at := free_at + make_interval(secs => rule.gap * (wanted - 1));
            turns := turns || free_at;
            IF turn IS NULL OR free_at > turn THEN
                turn := free_at;
                slowest := rule.scope;
            END IF;
        END IF;
    END LOOP;
    moment := clock_timestamp();
    turn := greatest(turn, moment);
    FOR rule IN
        SELECT scope, (quota ->> 0)::integer AS allowed, (quota ->> 1)::integer AS period
        FROM jsonb_to_recordset(limits) AS given(scope text, quotas jsonb), jsonb_array_elements(quotas) quota
        WHERE charged > 0
    LOOP
        -- The newest slice that must expire before these calls fit.
        SELECT max(expires_at) INTO free_at FROM (
            SELECT expires_at, sum(use.calls) OVER (ORDER BY expires_at DESC) AS since
            FROM jobs_quotause use WHERE scope = rule.scope AND period = rule.period AND expires_at > moment
        ) slices WHERE since + charged > rule.allowed;
        IF free_at IS NOT NULL THEN
            RETURN json_build_object(
                'booked', false, 'wait', date_part('epoch', free_at - moment), 'scope', rule.scope, 'quota', true);
        END IF;
    END LOOP;
    -- Booking the service's turn as late as a slow account's would make every other account wait behind it.
    IF NOT book OR turn > moment + make_interval(secs => longest_wait)
       OR (cardinality(turns) = 2 AND turns[1] > greatest(turns[2], moment) + interval '5 ms') THEN
        RETURN json_build_object(
            'booked', false, 'wait', date_part('epoch', turn - moment), 'scope', slowest, 'quota', false);
    END IF;
    UPDATE jobs_pace pace SET next_at = turn + make_interval(secs => given.gap * wanted)
    FROM jsonb_to_recordset(limits) AS given(scope text, gap float8) WHERE pace.scope = given.scope;
    -- A period is counted in 240 slices. A call counts from its slice's end, which errs towards waiting.
    INSERT INTO jobs_quotause AS use (scope, period, expires_at, calls)
    SELECT scope, period, to_timestamp(ceil((date_part('epoch', turn) + 1) / slice) * slice + period), charged
    FROM jsonb_to_recordset(limits) AS given(scope text, quotas jsonb), jsonb_array_elements(quotas) quota,
         LATERAL (SELECT (quota ->> 1)::integer AS period, ceil((quota ->> 1)::integer / 240.0) AS slice) sliced
    ON CONFLICT (scope, period, expires_at) DO UPDATE SET calls = use.calls + excluded.calls;
    RETURN json_build_object('booked', true, 'wait', date_part('epoch', turn - moment), 'scope', slowest, 'quota', false);
END $$;
CREATE FUNCTION public.jobs_sample_queue_age(samples jsonb) RETURNS void
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET jit TO 'off'
    AS $$
BEGIN
    INSERT INTO jobs_activity AS activity (scope, start, bot, measure, detail, peak)
    SELECT scope, date_bin('1 minute', now(), 'epoch'), bot, 'queue_age', '', max(age)
    FROM jsonb_to_recordset(samples) AS sample(account bigint, bot text, age float8),
         accounts_account account,
         unnest(ARRAY['account:' || id, 'service:' || service_id, 'customer:' || customer_id]) scope
    WHERE account.id = sample.account
    GROUP BY scope, bot
    ON CONFLICT (scope, start, bot, measure, detail) DO UPDATE SET peak = greatest(activity.peak, excluded.peak);
END $$;
CREATE FUNCTION public.jobs_stops() RETURNS json
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET jit TO 'off'
    AS $$
BEGIN
    RETURN (
        SELECT coalesce(json_object_agg(scope, reason), '{}') FROM (
            SELECT scope, reason FROM jobs_hold WHERE scope > '' AND reason = 'throttled' AND until > clock_timestamp()
            UNION ALL
            SELECT service_id || '/' || host, 'breaker_open' FROM jobs_breaker
            WHERE service_id > 0 AND probe_at IS NOT NULL
        ) stopped);
END $$;
CREATE FUNCTION public.jobs_submit(checked_stamp text, actor text, turn bigint, submitted jsonb) RETURNS jsonb
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    accepted integer;
    repeats jsonb := '{}';
BEGIN
    IF turn IS NULL AND checked_stamp <> (SELECT stamp FROM accounts_platform WHERE id = 1) THEN
        RETURN NULL;
    END IF;
    turn := coalesce(turn, nextval('jobs_submission_turn'));
    WITH asked AS MATERIALIZED (
        SELECT * FROM jsonb_to_recordset(submitted) AS asked(
            id uuid, place bigint, bot text, version integer, account bigint, customer bigint, grant_id bigint,
            key text, digest uuid, payload text, payload_digest uuid, owner text, purpose text, correlation_id text,
            priority integer, run_at timestamptz, deadline timestamptz,
            max_attempts integer, first_delay float8, longest_delay float8)
    ), new_key AS (
        -- The caller sorts by digest, so that overlapping submissions wait for each other and do not deadlock.
        INSERT INTO jobs_idempotencykey (digest, payload_digest, job_id)
        SELECT digest, payload_digest, id FROM asked
        ON CONFLICT DO NOTHING RETURNING job_id
    ), new AS MATERIALIZED (
        SELECT *, coalesce(run_at > clock_timestamp(), false) AS later FROM asked
        WHERE (id IN (SELECT job_id FROM new_key)) IS TRUE  -- IS TRUE makes it a hashed subplan, not a nested loop.
        ORDER BY place
    ), job AS (
        INSERT INTO jobs_job (
            id, position, bot, version, account_id, authorization_id, key, key_digest, payload, owner, purpose,
            correlation_id, priority, deadline, max_attempts, first_delay, longest_delay, state, reason, ready, run_at,
            not_before)
        SELECT id, (turn << 24) + place, bot, version, account, grant_id, key, digest, payload, owner, purpose,
               coalesce(correlation_id, id::text), priority, deadline, max_attempts, first_delay, longest_delay,
               'queued', CASE WHEN later THEN 'scheduled' ELSE '' END, NOT later, CASE WHEN later THEN run_at END,
               run_at
        FROM new
    )
    INSERT INTO audit_event (actor, action, job_id, customer_id, data)
    SELECT actor, 'job.submitted', id, customer,
           jsonb_build_object('bot', bot, 'version', version, 'account', account, 'authorization', grant_id)
    FROM new;
    GET DIAGNOSTICS accepted = ROW_COUNT;
    IF accepted < jsonb_array_length(submitted) THEN
        -- A later statement: the one above cannot see a key whose commit it waited for.
        SELECT coalesce(jsonb_object_agg(
                   asked.id, jsonb_build_array(first.job_id, first.payload_digest = asked.payload_digest)), '{}')
        INTO repeats
        FROM jsonb_to_recordset(submitted) AS asked(id uuid, digest uuid, payload_digest uuid)
        JOIN jobs_idempotencykey first ON first.digest = asked.digest AND first.job_id <> asked.id;
    END IF;
    RETURN jsonb_build_object('turn', turn, 'repeats', repeats);
END $$;
CREATE FUNCTION public.jobs_uncounted_events(most integer) RETURNS json
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET jit TO 'off'
    AS $$
BEGIN
    RETURN to_json(count(*)) FROM (
        SELECT FROM jobs_uncounted_ids() hole, LATERAL (
            SELECT FROM audit_event WHERE id >= hole.first AND id <= hole.last ORDER BY id LIMIT most
        ) found LIMIT most
    ) uncounted;
END $$;
CREATE FUNCTION public.jobs_uncounted_ids() RETURNS TABLE(id bigint, ids int8range, first bigint, last bigint)
    LANGUAGE plpgsql STABLE ROWS 2
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET jit TO 'off'
    AS $$
BEGIN
    RETURN QUERY
    SELECT hole.id, hole.ids, lower(hole.ids), coalesce(upper(hole.ids) - 1, 9223372036854775807)
    FROM jobs_uncounted hole WHERE hole.id > 0;
    IF NOT FOUND THEN
        RETURN QUERY SELECT 0::bigint, '[0,)'::int8range, 0::bigint, 9223372036854775807;
    END IF;
END $$;
CREATE FUNCTION public.jobs_usage(booked_ahead double precision) RETURNS json
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    moment timestamptz := clock_timestamp();
BEGIN
    RETURN json_build_object(
        'now', date_part('epoch', moment),
        'stamp', (SELECT stamp FROM accounts_platform WHERE id = 1),
        -- [account, worker if running, slots, those of them offered, ids of those due again while holding a slot]
        'slots', (
            SELECT coalesce(json_agg(json_build_array(account_id, worker, slots, offered, due)), '[]') FROM (
                SELECT account_id, CASE WHEN state = 'running' THEN worker END AS worker, count(*) AS slots,
                       count(offer_token) AS offered, array_agg(id) FILTER (WHERE ready) AS due
                FROM jobs_job WHERE slot_until > moment GROUP BY 1, 2
            ) in_use),
        'holds', (
            SELECT coalesce(json_object_agg(scope, reason), '{}') FROM (
                -- Its turns are booked well ahead: another job would only sleep in a worker.
                SELECT scope, 'rate_limit' AS reason FROM jobs_pace
                WHERE scope > '' AND next_at > moment + make_interval(secs => booked_ahead)
                UNION ALL
                SELECT scope, reason FROM jobs_hold WHERE scope > '' AND until > moment
            ) held),
        'breakers', (
            SELECT coalesce(json_agg(json_build_array(
                service_id || '/' || host, date_part('epoch', probe_at), date_part('epoch', closed_at))), '[]')
            FROM jobs_breaker WHERE service_id > 0 AND (probe_at IS NOT NULL OR closed_at > moment - interval '1 min')));
END $$;
CREATE FUNCTION public.jobs_withdraw(delays jsonb) RETURNS void
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    moment timestamptz := clock_timestamp();
BEGIN
    UPDATE jobs_job job SET
        offer_token = NULL, ready = back.delay::float8 = 0,
        run_at = CASE WHEN back.delay::float8 > 0 THEN moment + make_interval(secs => back.delay::float8) END,
        slot_until = (
            SELECT max(settles_at) FROM jobs_effect
            WHERE job_id = job.id AND status = 'uncertain' AND settles_at > moment)
    FROM jsonb_each_text(delays) AS back(id, delay) WHERE job.id = back.id::uuid;
END $$;
CREATE TABLE public.accounts_account (
    id bigint NOT NULL,
    paused boolean NOT NULL,
    pause_reason text NOT NULL,
    name character varying(100) NOT NULL,
    enabled boolean NOT NULL,
    pruned boolean NOT NULL,
    concurrency integer,
    rate text[] NOT NULL,
    queue character varying(100) NOT NULL,
    base_url text NOT NULL,
    config jsonb NOT NULL,
    blocked boolean NOT NULL,
    customer_id bigint NOT NULL,
    service_id bigint NOT NULL,
    CONSTRAINT account_concurrency_above_zero CHECK ((concurrency > 0)),
    CONSTRAINT accounts_account_concurrency_check CHECK ((concurrency >= 0)),
    CONSTRAINT blocked_account_is_paused CHECK (((NOT blocked) OR paused))
);
ALTER TABLE public.accounts_account ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.accounts_account_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.accounts_authorization (
    id bigint NOT NULL,
    name character varying(100) NOT NULL,
    enabled boolean NOT NULL,
    pruned boolean NOT NULL,
    bots text[] NOT NULL,
    actions text[] NOT NULL,
    fields text[] NOT NULL,
    needs_approval text[] NOT NULL,
    owner text NOT NULL,
    purpose text NOT NULL,
    retention_days integer NOT NULL,
    expires timestamp with time zone,
    CONSTRAINT accounts_authorization_retention_days_check CHECK ((retention_days >= 0)),
    CONSTRAINT authorization_has_owner_and_purpose CHECK (((NOT (owner = ''::text)) AND (NOT (purpose = ''::text))))
);
CREATE TABLE public.accounts_authorization_accounts (
    id bigint NOT NULL,
    authorization_id bigint NOT NULL,
    account_id bigint NOT NULL
);
ALTER TABLE public.accounts_authorization_accounts ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.accounts_authorization_accounts_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
ALTER TABLE public.accounts_authorization ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.accounts_authorization_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.accounts_confinement (
    id bigint NOT NULL,
    user_id integer NOT NULL
);
CREATE TABLE public.accounts_confinement_customers (
    id bigint NOT NULL,
    confinement_id bigint NOT NULL,
    customer_id bigint NOT NULL
);
ALTER TABLE public.accounts_confinement_customers ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.accounts_confinement_customers_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
ALTER TABLE public.accounts_confinement ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.accounts_confinement_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.accounts_customer (
    id bigint NOT NULL,
    concurrency integer,
    paused boolean NOT NULL,
    pause_reason text NOT NULL,
    name character varying(100) NOT NULL,
    enabled boolean NOT NULL,
    pruned boolean NOT NULL,
    CONSTRAINT accounts_customer_concurrency_check CHECK ((concurrency >= 0)),
    CONSTRAINT customer_concurrency_above_zero CHECK ((concurrency > 0))
);
ALTER TABLE public.accounts_customer ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.accounts_customer_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.accounts_platform (
    concurrency integer,
    paused boolean NOT NULL,
    pause_reason text NOT NULL,
    id smallint NOT NULL,
    stamp text NOT NULL,
    CONSTRAINT accounts_platform_concurrency_check CHECK ((concurrency >= 0)),
    CONSTRAINT accounts_platform_id_check CHECK ((id >= 0)),
    CONSTRAINT one_platform CHECK ((id = 1)),
    CONSTRAINT platform_concurrency_above_zero CHECK ((concurrency > 0))
);
CREATE TABLE public.accounts_secret (
    id bigint NOT NULL,
    name character varying(100) NOT NULL,
    ciphertext text NOT NULL,
    applied_digest text NOT NULL,
    changed_at timestamp with time zone NOT NULL,
    account_id bigint NOT NULL
);
ALTER TABLE public.accounts_secret ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.accounts_secret_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.accounts_service (
    id bigint NOT NULL,
    concurrency integer,
    paused boolean NOT NULL,
    pause_reason text NOT NULL,
    name character varying(100) NOT NULL,
    enabled boolean NOT NULL,
    pruned boolean NOT NULL,
    base_url text NOT NULL,
    auth jsonb NOT NULL,
    allowed_hosts text[] NOT NULL,
    idempotency_header text NOT NULL,
    rate text[] NOT NULL,
    breaker_failures integer NOT NULL,
    breaker_cooldown double precision NOT NULL,
    CONSTRAINT accounts_service_breaker_failures_check CHECK ((breaker_failures >= 0)),
    CONSTRAINT accounts_service_concurrency_check CHECK ((concurrency >= 0)),
    CONSTRAINT breaker_above_zero CHECK (((breaker_cooldown > (0.0)::double precision) AND (breaker_failures > 0))),
    CONSTRAINT service_concurrency_above_zero CHECK ((concurrency > 0))
);
ALTER TABLE public.accounts_service ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.accounts_service_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.accounts_token (
    id character varying(20) NOT NULL,
    label character varying(100) NOT NULL,
    digest character varying(64) NOT NULL,
    created_at timestamp with time zone NOT NULL,
    last_used_at timestamp with time zone,
    revoked_at timestamp with time zone,
    customer_id bigint NOT NULL
);
CREATE TABLE public.audit_event (
    id bigint NOT NULL,
    at timestamp with time zone DEFAULT statement_timestamp() NOT NULL,
    actor text NOT NULL,
    action text NOT NULL,
    subject text DEFAULT ''::text NOT NULL,
    job_id uuid,
    customer_id bigint,
    data jsonb DEFAULT '{}'::jsonb NOT NULL,
    mark bytea
);
ALTER TABLE public.audit_event ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.audit_event_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.audit_key (
    name text NOT NULL,
    wrapped text[] NOT NULL
);
CREATE TABLE public.audit_seal (
    number bigint NOT NULL,
    at timestamp with time zone NOT NULL,
    reach bigint NOT NULL,
    covers jsonb NOT NULL,
    awaited jsonb NOT NULL,
    tags bytea NOT NULL,
    signature text NOT NULL
);
CREATE TABLE public.auth_group (
    id integer NOT NULL,
    name character varying(150) NOT NULL
);
ALTER TABLE public.auth_group ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.auth_group_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.auth_group_permissions (
    id bigint NOT NULL,
    group_id integer NOT NULL,
    permission_id integer NOT NULL
);
ALTER TABLE public.auth_group_permissions ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.auth_group_permissions_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.auth_permission (
    id integer NOT NULL,
    name character varying(255) NOT NULL,
    content_type_id integer NOT NULL,
    codename character varying(100) NOT NULL
);
ALTER TABLE public.auth_permission ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.auth_permission_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.auth_user (
    id integer NOT NULL,
    password character varying(128) NOT NULL,
    last_login timestamp with time zone,
    is_superuser boolean NOT NULL,
    username character varying(150) NOT NULL,
    first_name character varying(150) NOT NULL,
    last_name character varying(150) NOT NULL,
    email character varying(254) NOT NULL,
    is_staff boolean NOT NULL,
    is_active boolean NOT NULL,
    date_joined timestamp with time zone NOT NULL
);
CREATE TABLE public.auth_user_groups (
    id bigint NOT NULL,
    user_id integer NOT NULL,
    group_id integer NOT NULL
);
ALTER TABLE public.auth_user_groups ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.auth_user_groups_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
ALTER TABLE public.auth_user ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.auth_user_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.auth_user_user_permissions (
    id bigint NOT NULL,
    user_id integer NOT NULL,
    permission_id integer NOT NULL
);
ALTER TABLE public.auth_user_user_permissions ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.auth_user_user_permissions_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.axes_accessattempt (
    id integer NOT NULL,
    user_agent character varying(255) NOT NULL,
    ip_address inet,
    username character varying(255),
    http_accept character varying(1025) NOT NULL,
    path_info character varying(255) NOT NULL,
    attempt_time timestamp with time zone NOT NULL,
    get_data text NOT NULL,
    post_data text NOT NULL,
    failures_since_start integer NOT NULL,
    CONSTRAINT axes_accessattempt_failures_since_start_check CHECK ((failures_since_start >= 0))
);
ALTER TABLE public.axes_accessattempt ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.axes_accessattempt_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.axes_accessattemptexpiration (
    access_attempt_id integer NOT NULL,
    expires_at timestamp with time zone NOT NULL
);
CREATE TABLE public.axes_accessfailurelog (
    id integer NOT NULL,
    user_agent character varying(255) NOT NULL,
    ip_address inet,
    username character varying(255),
    http_accept character varying(1025) NOT NULL,
    path_info character varying(255) NOT NULL,
    attempt_time timestamp with time zone NOT NULL,
    locked_out boolean NOT NULL
);
ALTER TABLE public.axes_accessfailurelog ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.axes_accessfailurelog_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.axes_accesslog (
    id integer NOT NULL,
    user_agent character varying(255) NOT NULL,
    ip_address inet,
    username character varying(255),
    http_accept character varying(1025) NOT NULL,
    path_info character varying(255) NOT NULL,
    attempt_time timestamp with time zone NOT NULL,
    logout_time timestamp with time zone,
    session_hash character varying(64) NOT NULL
);
ALTER TABLE public.axes_accesslog ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.axes_accesslog_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.django_admin_log (
    id integer NOT NULL,
    action_time timestamp with time zone NOT NULL,
    object_id text,
    object_repr character varying(200) NOT NULL,
    action_flag smallint NOT NULL,
    change_message text NOT NULL,
    content_type_id integer,
    user_id integer NOT NULL,
    CONSTRAINT django_admin_log_action_flag_check CHECK ((action_flag >= 0))
);
ALTER TABLE public.django_admin_log ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.django_admin_log_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.django_celery_results_chordcounter (
    id integer NOT NULL,
    group_id character varying(255) NOT NULL,
    sub_tasks text NOT NULL,
    count integer NOT NULL,
    CONSTRAINT django_celery_results_chordcounter_count_check CHECK ((count >= 0))
);
ALTER TABLE public.django_celery_results_chordcounter ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.django_celery_results_chordcounter_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.django_celery_results_groupresult (
    id integer NOT NULL,
    group_id character varying(255) NOT NULL,
    date_created timestamp with time zone NOT NULL,
    date_done timestamp with time zone NOT NULL,
    content_type character varying(128) NOT NULL,
    content_encoding character varying(64) NOT NULL,
    result text
);
ALTER TABLE public.django_celery_results_groupresult ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.django_celery_results_groupresult_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.django_celery_results_taskresult (
    id integer NOT NULL,
    task_id character varying(255) NOT NULL,
    status character varying(50) NOT NULL,
    content_type character varying(128) NOT NULL,
    content_encoding character varying(64) NOT NULL,
    result text,
    date_done timestamp with time zone NOT NULL,
    traceback text,
    meta text,
    task_args text,
    task_kwargs text,
    task_name character varying(255),
    worker character varying(100),
    date_created timestamp with time zone NOT NULL,
    periodic_task_name character varying(255),
    date_started timestamp with time zone
);
ALTER TABLE public.django_celery_results_taskresult ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.django_celery_results_taskresult_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.django_content_type (
    id integer NOT NULL,
    app_label character varying(100) NOT NULL,
    model character varying(100) NOT NULL
);
ALTER TABLE public.django_content_type ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.django_content_type_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.django_migrations (
    id bigint NOT NULL,
    app character varying(255) NOT NULL,
    name character varying(255) NOT NULL,
    applied timestamp with time zone NOT NULL
);
ALTER TABLE public.django_migrations ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.django_migrations_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.django_session (
    session_key character varying(40) NOT NULL,
    session_data text NOT NULL,
    expire_date timestamp with time zone NOT NULL
);
CREATE TABLE public.jobs_accountstate (
    name_digest text NOT NULL,
    ciphertext text NOT NULL,
    changed_at timestamp with time zone NOT NULL,
    account_id bigint NOT NULL
);
CREATE TABLE public.jobs_activity (
    scope text NOT NULL COLLATE pg_catalog."C",
    start timestamp with time zone NOT NULL,
    bot text NOT NULL COLLATE pg_catalog."C",
    measure text NOT NULL COLLATE pg_catalog."C",
    detail text NOT NULL COLLATE pg_catalog."C",
    jobs bigint DEFAULT 0 NOT NULL,
    attempts bigint DEFAULT 0 NOT NULL,
    seconds double precision DEFAULT 0.0 NOT NULL,
    cost numeric(30,6) DEFAULT 0 NOT NULL,
    peak double precision DEFAULT 0.0 NOT NULL
);
CREATE TABLE public.jobs_alert (
    key text NOT NULL,
    title text NOT NULL,
    recipient text NOT NULL,
    since timestamp with time zone DEFAULT statement_timestamp() NOT NULL,
    is_raised boolean NOT NULL
);
CREATE TABLE public.jobs_approval (
    action text NOT NULL,
    asked_at timestamp with time zone DEFAULT statement_timestamp() NOT NULL,
    approved_by text DEFAULT ''::text NOT NULL,
    job_id uuid NOT NULL
);
CREATE TABLE public.jobs_attempt (
    number integer NOT NULL,
    worker text NOT NULL,
    worker_version text NOT NULL,
    bot_version integer NOT NULL,
    started_at timestamp with time zone NOT NULL,
    ended_at timestamp with time zone NOT NULL,
    state text NOT NULL,
    category text NOT NULL,
    counted boolean NOT NULL,
    cost numeric(20,6) NOT NULL,
    error text NOT NULL,
    job_id uuid NOT NULL
);
CREATE TABLE public.jobs_breaker (
    host text NOT NULL,
    failures integer NOT NULL,
    opened_at timestamp with time zone,
    probe_at timestamp with time zone,
    cooldown double precision NOT NULL,
    closed_at timestamp with time zone,
    last_error text NOT NULL,
    last_failed_at timestamp with time zone,
    last_job_id uuid,
    service_id bigint NOT NULL
);
CREATE TABLE public.jobs_effect (
    name text NOT NULL COLLATE pg_catalog."C",
    action text NOT NULL,
    key text NOT NULL,
    status text NOT NULL,
    sends integer NOT NULL,
    attempt integer NOT NULL,
    code text NOT NULL,
    "authorization" text NOT NULL,
    recoverable boolean NOT NULL,
    sent_at timestamp with time zone NOT NULL,
    in_flight_until timestamp with time zone NOT NULL,
    settles_at timestamp with time zone NOT NULL,
    doubted_since timestamp with time zone,
    unknowns integer DEFAULT 0 NOT NULL,
    decided_by text DEFAULT ''::text NOT NULL,
    result text,
    shape text DEFAULT ''::text NOT NULL,
    evidence text DEFAULT ''::text NOT NULL,
    changed_at timestamp with time zone NOT NULL,
    job_id uuid NOT NULL,
    CONSTRAINT only_confirmed_effect_has_result CHECK (((status = 'confirmed'::text) OR (result IS NULL))),
    CONSTRAINT only_uncertain_effect_is_doubted CHECK ((((doubted_since IS NOT NULL) AND (status = 'uncertain'::text)) OR ((doubted_since IS NULL) AND (status = ANY (ARRAY['confirmed'::text, 'not_applied'::text])))))
);
CREATE TABLE public.jobs_evidence (
    id bigint NOT NULL,
    attempt integer NOT NULL,
    name text NOT NULL,
    content_type text NOT NULL,
    size integer NOT NULL,
    sha256 text NOT NULL,
    path text NOT NULL,
    stored boolean NOT NULL,
    saved_at timestamp with time zone DEFAULT statement_timestamp() NOT NULL,
    job_id uuid NOT NULL
);
ALTER TABLE public.jobs_evidence ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.jobs_evidence_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.jobs_heartbeat (
    role text NOT NULL,
    at timestamp with time zone NOT NULL
);
CREATE TABLE public.jobs_hold (
    scope text NOT NULL,
    reason text NOT NULL,
    until timestamp with time zone NOT NULL
);
CREATE TABLE public.jobs_idempotencykey (
    digest uuid NOT NULL,
    payload_digest uuid NOT NULL,
    job_id uuid NOT NULL
);
CREATE TABLE public.jobs_job (
    id uuid NOT NULL,
    "position" bigint NOT NULL,
    bot text NOT NULL,
    version integer NOT NULL,
    key text NOT NULL,
    key_digest uuid NOT NULL,
    payload text NOT NULL,
    owner text NOT NULL,
    purpose text NOT NULL,
    correlation_id text NOT NULL,
    priority integer DEFAULT 0 NOT NULL,
    not_before timestamp with time zone,
    deadline timestamp with time zone,
    max_attempts integer NOT NULL,
    first_delay double precision NOT NULL,
    longest_delay double precision NOT NULL,
    state text NOT NULL,
    reason text DEFAULT ''::text NOT NULL,
    detail text DEFAULT ''::text NOT NULL,
    created_at timestamp with time zone DEFAULT statement_timestamp() NOT NULL,
    changed_at timestamp with time zone DEFAULT statement_timestamp() NOT NULL,
    ended_at timestamp with time zone,
    purged_at timestamp with time zone,
    run_at timestamp with time zone,
    ready boolean DEFAULT false NOT NULL,
    slot_until timestamp with time zone,
    offer_token uuid,
    offered_at timestamp with time zone,
    offer_expires_at timestamp with time zone,
    offers integer DEFAULT 0 NOT NULL,
    lease_id uuid,
    lease_expires_at timestamp with time zone,
    worker text DEFAULT ''::text NOT NULL,
    worker_version text DEFAULT ''::text NOT NULL,
    starts integer DEFAULT 0 NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    lost_leases integer DEFAULT 0 NOT NULL,
    holdups integer DEFAULT 0 NOT NULL,
    held_since timestamp with time zone,
    cancel_requested boolean DEFAULT false NOT NULL,
    reported_end timestamp with time zone,
    woken boolean DEFAULT false NOT NULL,
    account_id bigint NOT NULL,
    authorization_id bigint NOT NULL,
    parent_id uuid,
    restore_id bigint,
    CONSTRAINT attempts_within_ceiling CHECK (((attempts >= 0) AND (attempts <= max_attempts))),
    CONSTRAINT job_state_known CHECK ((state = ANY (ARRAY['queued'::text, 'running'::text, 'waiting'::text, 'retryable'::text, 'review'::text, 'succeeded'::text, 'failed'::text, 'cancelled'::text]))),
    CONSTRAINT only_ended_job_has_end CHECK (((ended_at IS NOT NULL) = (state = ANY (ARRAY['succeeded'::text, 'failed'::text, 'cancelled'::text])))),
    CONSTRAINT only_pending_job_is_dispatched CHECK ((((offer_token IS NULL) AND (NOT ready) AND (run_at IS NULL)) OR (state = ANY (ARRAY['queued'::text, 'waiting'::text, 'retryable'::text])))),
    CONSTRAINT only_running_job_has_lease CHECK ((((lease_expires_at IS NOT NULL) AND (lease_id IS NOT NULL) AND (state = 'running'::text)) OR ((NOT (state = 'running'::text)) AND (lease_id IS NULL))))
)
WITH (fillfactor='85', autovacuum_vacuum_scale_factor='0.01', autovacuum_vacuum_threshold='20000', vacuum_index_cleanup='on', vacuum_truncate='false');
CREATE TABLE public.jobs_note (
    id bigint NOT NULL,
    at timestamp with time zone DEFAULT statement_timestamp() NOT NULL,
    actor text NOT NULL,
    action text NOT NULL,
    text text NOT NULL,
    job_id uuid NOT NULL
);
ALTER TABLE public.jobs_note ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.jobs_note_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.jobs_notice (
    id bigint NOT NULL,
    destination text NOT NULL,
    recipient text NOT NULL,
    title text NOT NULL,
    body text NOT NULL,
    is_clearing boolean NOT NULL,
    created_at timestamp with time zone DEFAULT statement_timestamp() NOT NULL,
    due_at timestamp with time zone DEFAULT statement_timestamp() NOT NULL,
    failures integer NOT NULL
);
ALTER TABLE public.jobs_notice ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.jobs_notice_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.jobs_oauthtokens (
    secret_id bigint NOT NULL,
    access text NOT NULL,
    access_source text NOT NULL,
    renew_at timestamp with time zone,
    refresh text NOT NULL,
    refresh_source text NOT NULL,
    refresher text NOT NULL,
    refresher_until timestamp with time zone
);
CREATE TABLE public.jobs_pace (
    scope text NOT NULL,
    next_at timestamp with time zone NOT NULL
);
CREATE TABLE public.jobs_quotause (
    scope text NOT NULL,
    period integer NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    calls integer NOT NULL
);
CREATE TABLE public.jobs_refusals (
    account_id bigint NOT NULL,
    status integer NOT NULL,
    job_ids uuid[] NOT NULL
);
CREATE TABLE public.jobs_restore (
    id bigint NOT NULL,
    since timestamp with time zone NOT NULL,
    at timestamp with time zone DEFAULT statement_timestamp() NOT NULL,
    is_open boolean NOT NULL
);
ALTER TABLE public.jobs_restore ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.jobs_restore_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.jobs_schedule (
    id bigint NOT NULL,
    name character varying(100) NOT NULL,
    enabled boolean NOT NULL,
    pruned boolean NOT NULL,
    bot character varying(100) NOT NULL,
    cron character varying(200) NOT NULL,
    timezone character varying(100) NOT NULL,
    payload jsonb NOT NULL,
    overlap character varying(10) NOT NULL,
    paused boolean NOT NULL,
    created_at timestamp with time zone DEFAULT statement_timestamp() NOT NULL,
    next_run_at timestamp with time zone,
    planned_for text DEFAULT ''::text NOT NULL,
    account_id bigint NOT NULL
);
ALTER TABLE public.jobs_schedule ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.jobs_schedule_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.jobs_schedulerun (
    id bigint NOT NULL,
    due_at timestamp with time zone NOT NULL,
    fired_at timestamp with time zone NOT NULL,
    outcome text NOT NULL,
    detail text NOT NULL,
    missed integer NOT NULL,
    actor text NOT NULL,
    may_overlap boolean NOT NULL,
    job_id uuid,
    schedule_id bigint NOT NULL
);
ALTER TABLE public.jobs_schedulerun ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.jobs_schedulerun_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.jobs_signal (
    name text NOT NULL COLLATE pg_catalog."C",
    data text,
    digest text NOT NULL,
    actor text NOT NULL,
    sent_at timestamp with time zone DEFAULT statement_timestamp() NOT NULL,
    job_id uuid NOT NULL
);
CREATE TABLE public.jobs_smoketest (
    id bigint NOT NULL,
    queue text NOT NULL,
    asked_at timestamp with time zone DEFAULT statement_timestamp() NOT NULL,
    published boolean NOT NULL,
    answered_at timestamp with time zone,
    worker text NOT NULL,
    worker_version text NOT NULL
);
ALTER TABLE public.jobs_smoketest ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.jobs_smoketest_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.jobs_spawn (
    child_id uuid NOT NULL,
    name text NOT NULL,
    code text NOT NULL,
    awaited boolean NOT NULL,
    state text NOT NULL,
    reason text NOT NULL,
    result text,
    job_id uuid NOT NULL
);
CREATE TABLE public.jobs_step (
    name text NOT NULL COLLATE pg_catalog."C",
    attempt integer NOT NULL,
    result text NOT NULL,
    shape text NOT NULL,
    seconds double precision NOT NULL,
    saved_at timestamp with time zone NOT NULL,
    job_id uuid NOT NULL
);
CREATE SEQUENCE public.jobs_submission_turn
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
COMMENT ON SEQUENCE public.jobs_submission_turn IS '1f0d8418556beb95f0e92205b41b5d949b17cb831995f3a6598244ba59b3992f 0.1.0';
CREATE TABLE public.jobs_tally (
    account_id bigint NOT NULL,
    bot text NOT NULL,
    state text NOT NULL,
    jobs bigint NOT NULL,
    entered_at timestamp with time zone
);
CREATE TABLE public.jobs_uncounted (
    id bigint NOT NULL,
    ids int8range NOT NULL,
    horizon bigint NOT NULL
);
ALTER TABLE public.jobs_uncounted ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.jobs_uncounted_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.jobs_wait (
    name text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL,
    status text NOT NULL,
    prompt text NOT NULL,
    began_at timestamp with time zone NOT NULL,
    until timestamp with time zone,
    job_id uuid NOT NULL
);
CREATE TABLE public.jobs_worker (
    name text NOT NULL,
    version text NOT NULL,
    pool text NOT NULL,
    slots integer NOT NULL,
    queues text[] NOT NULL,
    bots jsonb NOT NULL,
    draining boolean NOT NULL,
    started_at timestamp with time zone DEFAULT statement_timestamp() NOT NULL,
    alive_until timestamp with time zone NOT NULL
);
ALTER TABLE ONLY public.audit_event ALTER COLUMN mark SET DEFAULT 
CASE
    WHEN (current_setting('botplatform.mark'::text, true) <> ''::text) THEN substr(sha256((decode(current_setting('botplatform.mark'::text, true), 'hex'::text) || int8send(currval('public.audit_event_id_seq'::regclass)))), 1, 8)
    ELSE NULL::bytea
END;
INSERT INTO public.accounts_account VALUES
	(1, false, '', 'acme-shop', true, false, 20, '{}', 'shared', '', '{"region": "eu"}', false, 1, 1),
	(3, false, '', 'acme-payments', true, false, 20, '{}', 'shared', '', '{}', false, 1, 2),
	(4, false, '', 'acme-crm', true, false, 1, '{}', 'shared', '', '{}', false, 1, 3),
	(2, true, 'Stocktaking', 'acme-paused', true, false, 1, '{}', 'shared', '', '{}', false, 1, 1);
INSERT INTO public.accounts_authorization VALUES
	(1, 'everything', true, false, '{place_order,place_typed_order,replay_values,await_signals,join_children,catch_rejection,issue_refunds,charge_card,save_session,read_session,list_contacts,await_release}', '{create_order,charge,refund}', '{sku,can_reconcile,tags,price,delivery_date,amounts,kind}', '{refund}', 'ops@acme.example', 'The upgrade test', 30, NULL);
INSERT INTO public.accounts_authorization_accounts VALUES
	(1, 1, 1),
	(2, 1, 2),
	(3, 1, 3),
	(4, 1, 4);
INSERT INTO public.accounts_customer VALUES
	(1, NULL, false, '', 'acme', true, false);
INSERT INTO public.accounts_platform VALUES
	(NULL, false, '', 1, 'bc529f57-e37f-4179-9e5c-70287e161627');
INSERT INTO public.accounts_secret VALUES
	(1, 'token', 'zy72/R78TMx6f1DEd0Ex4uva5ukfbU5dEL+Y3vFZmbC4XcVUfV4TW2zZsJ71', '7176eaed16b39bea6d01fbecfe5f67f6', '2027-01-08 13:57:53.138385+00', 1),
	(2, 'token', 'v7TtvVg81LQEQs10OYVvWlYNrTPX+vwc95Ciu20NB1eigfdQHbmra9dibvO6', 'e7ee3c4b41993f6816995b312002a59b', '2027-01-08 13:57:53.138403+00', 2),
	(3, 'client_id', '0dq4nEKWCizuS5jv0NlQ2hWtmelFco1vPZYKCt0SS6CgSfXS5XqyXdKgmzDkzJ5E', 'aacf10184dbe9c7e1748ca7de45200a6', '2027-01-08 13:57:53.138409+00', 4),
	(4, 'client_secret', '7+XqodQiZmygWkC8KmZgVnll8IRe6ZQ+3acabne0rtHov0LW/6Awt+EXjU9DkV1lYhSwvg==', 'a5fca69fdb633b51f93c9668ddff149c', '2027-01-08 13:57:53.138413+00', 4),
	(5, 'refresh_token', '3YtdHci7qZyKbrfTLRr/cR8lVzkxwGyyAQovq5n/ID/Q4m7WHAI0S54LUL1c1iA=', '856bdb94d3044a68ae0add648d59bce0', '2027-01-08 13:57:53.138416+00', 4),
	(6, 'signing_key', 'k3AuzTK40ojxXQ2eH/CJZrKm2GUz3wpJBbdZ+R67Ug18mEZGebiLgJWXG/uT/nw8Af1h', '', '2027-01-08 13:57:54.341111+00', 1);
INSERT INTO public.accounts_service VALUES
	(1, NULL, false, '', 'shop', true, false, 'http://127.0.0.1:43325', '{"value": "Bearer {token}", "header": "Authorization"}', '{}', '', '{}', 100, 30),
	(2, NULL, false, '', 'payments', true, false, 'http://127.0.0.1:43325', '{}', '{}', 'Idempotency-Key', '{}', 100, 30),
	(3, NULL, false, '', 'crm', true, false, 'http://127.0.0.1:43325', '{"oauth2": {"token_url": "http://127.0.0.1:43325/token"}}', '{}', '', '{}', 5, 30);
INSERT INTO public.accounts_token VALUES
	('bp_1248a37ae06e', '', '965768786b3cace65f14b6ed64678ab3d79c3cf87c5bd23cbb671448ebb137a4', '2027-01-08 13:57:57.973014+00', '2027-01-08 13:58:02.144361+00', NULL, 1);
INSERT INTO public.audit_event VALUES
	(1, '2027-01-08 13:57:53.141612+00', 'os:operator', 'customer.created', 'customer acme', NULL, 1, '{"via": "apply", "fields": {}}', '\x2a9f701e3300ee1c'),
	(2, '2027-01-08 13:57:53.141612+00', 'os:operator', 'service.created', 'service shop', NULL, NULL, '{"via": "apply", "fields": {"auth": {}, "base_url": {"to": "http://127.0.0.1:43325"}, "breaker_cooldown": {"to": 30.0}, "breaker_failures": {"to": 100}}}', '\x55bda82e9f228c6b'),
	(3, '2027-01-08 13:57:53.141612+00', 'os:operator', 'service.created', 'service payments', NULL, NULL, '{"via": "apply", "fields": {"base_url": {"to": "http://127.0.0.1:43325"}, "breaker_cooldown": {"to": 30.0}, "breaker_failures": {"to": 100}, "idempotency_header": {"to": "Idempotency-Key"}}}', '\x5b1fce4dc6dacbd2'),
	(4, '2027-01-08 13:57:53.141612+00', 'os:operator', 'service.created', 'service crm', NULL, NULL, '{"via": "apply", "fields": {"auth": {}, "base_url": {"to": "http://127.0.0.1:43325"}, "breaker_cooldown": {"to": 30.0}, "breaker_failures": {"to": 5}}}', '\xff3448a74d0389f8'),
	(5, '2027-01-08 13:57:53.141612+00', 'os:operator', 'account.created', 'account acme-shop', NULL, 1, '{"via": "apply", "fields": {"queue": {"to": "shared"}, "config": {}, "service": {"to": "shop"}, "customer": {"to": "acme"}, "concurrency": {"to": 20}}}', '\x455a65230933b853'),
	(6, '2027-01-08 13:57:53.141612+00', 'os:operator', 'account.created', 'account acme-paused', NULL, 1, '{"via": "apply", "fields": {"queue": {"to": "shared"}, "service": {"to": "shop"}, "customer": {"to": "acme"}, "concurrency": {"to": 1}}}', '\xf88057ecda35e315'),
	(7, '2027-01-08 13:57:53.141612+00', 'os:operator', 'account.created', 'account acme-payments', NULL, 1, '{"via": "apply", "fields": {"queue": {"to": "shared"}, "service": {"to": "payments"}, "customer": {"to": "acme"}, "concurrency": {"to": 20}}}', '\x5f79b651b1b97ef6'),
	(8, '2027-01-08 13:57:53.141612+00', 'os:operator', 'account.created', 'account acme-crm', NULL, 1, '{"via": "apply", "fields": {"queue": {"to": "shared"}, "service": {"to": "crm"}, "customer": {"to": "acme"}, "concurrency": {"to": 1}}}', '\x963cc3749e2eda92'),
	(9, '2027-01-08 13:57:53.141612+00', 'os:operator', 'authorization.created', 'authorization everything', NULL, 1, '{"via": "apply", "fields": {"bots": {"to": ["place_order", "place_typed_order", "replay_values", "await_signals", "join_children", "catch_rejection", "issue_refunds", "charge_card", "save_session", "read_session", "list_contacts", "await_release"]}, "owner": {"digest": "ad177b6fbf22a67d264192b27e67d2dc"}, "fields": {"to": ["sku", "can_reconcile", "tags", "price", "delivery_date", "amounts", "kind"]}, "actions": {"to": ["create_order", "charge", "refund"]}, "purpose": {"digest": "b793f0c37686b0f5198d33c6511f438b"}, "accounts": {"added": ["acme-crm", "acme-paused", "acme-payments", "acme-shop"], "removed": []}, "needs_approval": {"to": ["refund"]}, "retention_days": {"to": 30}}}', '\xd99cdb717da16537'),
	(10, '2027-01-08 13:57:53.141612+00', 'os:operator', 'schedule.created', 'schedule frequent', NULL, 1, '{"via": "apply", "fields": {"bot": {"to": "await_release"}, "cron": {"to": "*/3 * * * * *"}, "account": {"to": "acme-shop"}, "overlap": {"to": "skip"}, "timezone": {"to": "Europe/Madrid"}}}', '\x281cf8c9b8e06850'),
	(11, '2027-01-08 13:57:53.141612+00', 'os:operator', 'secret.created', 'secret acme-shop/token', NULL, 1, '{"via": "apply", "fields": {}}', '\x8bf1050eb34f80d0'),
	(12, '2027-01-08 13:57:53.141612+00', 'os:operator', 'secret.created', 'secret acme-paused/token', NULL, 1, '{"via": "apply", "fields": {}}', '\x894a1e46deca88aa'),
	(13, '2027-01-08 13:57:53.141612+00', 'os:operator', 'secret.created', 'secret acme-crm/client_id', NULL, 1, '{"via": "apply", "fields": {}}', '\x39fb26d159d4acbb'),
	(14, '2027-01-08 13:57:53.141612+00', 'os:operator', 'secret.created', 'secret acme-crm/client_secret', NULL, 1, '{"via": "apply", "fields": {}}', '\xd73bc849a3161b03'),
	(15, '2027-01-08 13:57:53.141612+00', 'os:operator', 'secret.created', 'secret acme-crm/refresh_token', NULL, 1, '{"via": "apply", "fields": {}}', '\x7210062cd9d32362'),
	(16, '2027-01-08 13:57:54.347491+00', 'os:operator', 'secret.set', 'secret acme-shop/signing_key', NULL, 1, '{}', '\x3b300ceeceef1623'),
	(17, '2027-01-08 13:57:55.28695+00', 'os:operator', 'account.paused', 'account acme-paused', NULL, 1, '{"note": "c43d6429132aae8c435f118c764b205d"}', '\xef5b640aeb3d37f6'),
	(18, '2027-01-08 13:57:57.980065+00', 'os:operator', 'token.created', 'token:bp_1248a37ae06e', NULL, 1, '{}', '\x0129099207dc628f'),
	(19, '2027-01-08 13:58:00.037465+00', 'schedule:frequent', 'job.submitted', '', '01a2f597-8e4e-7536-8019-683ffd619eec', 1, '{"bot": "await_release", "account": 1, "version": 1, "authorization": 1}', '\x48704e0ed263ace9'),
	(20, '2027-01-08 13:58:00.894942+00', 'worker:9886-f31a@bots.example', 'job.running', '', '01a2f597-8e4e-7536-8019-683ffd619eec', 1, '{"attempt": 1, "version": 1}', '\x0b34e3e8432fa42f'),
	(21, '2027-01-08 13:58:00.935106+00', 'worker:9886-f31a@bots.example', 'job.waiting', '', '01a2f597-8e4e-7536-8019-683ffd619eec', 1, '{"from": "running", "reason": "awaiting_signal"}', '\xd0d4cf57dae49c24'),
	(22, '2027-01-08 13:58:01.786187+00', 'os:operator', 'job.submitted', '', '01a2f597-9524-7474-8875-ee609a1de37f', 1, '{"bot": "place_typed_order", "account": 1, "version": 1, "authorization": 1}', '\x8e67697d3d7ac544'),
	(23, '2027-01-08 13:58:01.800836+00', 'worker:9886-f31a@bots.example', 'job.running', '', '01a2f597-9524-7474-8875-ee609a1de37f', 1, '{"attempt": 1, "version": 1}', '\x3fe892ba9c5dc2f7'),
	(24, '2027-01-08 13:58:01.805175+00', 'worker:9886-f31a@bots.example', 'effect.intent', '', '01a2f597-9524-7474-8875-ee609a1de37f', 1, '{"send": 1, "action": "create_order", "effect_key": "28b365eb-ce1e-4ad9-9e76-52fd54d85197", "authorization": "everything"}', '\x9dfb4e00ce93273a'),
	(25, '2027-01-08 13:58:01.826656+00', 'worker:9886-f31a@bots.example', 'effect.confirmed', '', '01a2f597-9524-7474-8875-ee609a1de37f', 1, '{"by": "send", "send": 1, "action": "create_order", "effect_key": "28b365eb-ce1e-4ad9-9e76-52fd54d85197"}', '\x0a6fdc2a65881d93'),
	(26, '2027-01-08 13:58:01.850153+00', 'worker:9886-f31a@bots.example', 'job.succeeded', '', '01a2f597-9524-7474-8875-ee609a1de37f', 1, '{"from": "running"}', '\x2bc72e7f8822410a'),
	(27, '2027-01-08 13:58:02.15739+00', 'token:bp_1248a37ae06e', 'job.submitted', '', '01a2f597-96a2-7e6d-8107-f98f981c56d5', 1, '{"bot": "place_order", "account": 1, "version": 1, "authorization": 1}', '\xea347e716fdbd64e'),
	(28, '2027-01-08 13:58:02.167508+00', 'worker:9886-f31a@bots.example', 'job.running', '', '01a2f597-96a2-7e6d-8107-f98f981c56d5', 1, '{"attempt": 1, "version": 1}', '\x1c3549045fc0556a'),
	(29, '2027-01-08 13:58:02.169757+00', 'worker:9886-f31a@bots.example', 'effect.intent', '', '01a2f597-96a2-7e6d-8107-f98f981c56d5', 1, '{"send": 1, "action": "create_order", "effect_key": "b3b19aca-5927-437f-ac31-d0df9cd7af65", "authorization": "everything"}', '\xef19491b6e715bfa'),
	(30, '2027-01-08 13:58:02.17333+00', 'worker:9886-f31a@bots.example', 'effect.confirmed', '', '01a2f597-96a2-7e6d-8107-f98f981c56d5', 1, '{"by": "send", "send": 1, "action": "create_order", "effect_key": "b3b19aca-5927-437f-ac31-d0df9cd7af65"}', '\x8aef49c8ed4a17ce'),
	(31, '2027-01-08 13:58:02.176846+00', 'worker:9886-f31a@bots.example', 'job.succeeded', '', '01a2f597-96a2-7e6d-8107-f98f981c56d5', 1, '{"from": "running"}', '\x35222e56e9853146'),
	(32, '2027-01-08 13:58:02.189949+00', 'token:bp_1248a37ae06e', 'job.submitted', '', '01a2f597-96cd-7a89-81c9-281fbc70992b', 1, '{"bot": "place_order", "account": 1, "version": 1, "authorization": 1}', '\x2f5a28349f8fc5c1'),
	(33, '2027-01-08 13:58:02.196082+00', 'worker:9886-f31a@bots.example', 'job.running', '', '01a2f597-96cd-7a89-81c9-281fbc70992b', 1, '{"attempt": 1, "version": 1}', '\xfa46bff7a1c82807'),
	(34, '2027-01-08 13:58:02.198292+00', 'worker:9886-f31a@bots.example', 'effect.intent', '', '01a2f597-96cd-7a89-81c9-281fbc70992b', 1, '{"send": 1, "action": "create_order", "effect_key": "64389662-bd63-4de5-a77d-347418ee233f", "authorization": "everything"}', '\x05f7af9eacc9ab68'),
	(35, '2027-01-08 13:58:02.223792+00', 'worker:9886-f31a@bots.example', 'effect.not_applied', '', '01a2f597-96cd-7a89-81c9-281fbc70992b', 1, '{"by": "send", "send": 1, "action": "create_order", "effect_key": "64389662-bd63-4de5-a77d-347418ee233f"}', '\x02cb093588c4ebcb'),
	(36, '2027-01-08 13:58:02.235443+00', 'worker:9886-f31a@bots.example', 'job.failed', '', '01a2f597-96cd-7a89-81c9-281fbc70992b', 1, '{"from": "running", "reason": "rejected"}', '\x2be38c480b737fd5'),
	(38, '2027-01-08 13:58:02.287293+00', 'worker:9886-f31a@bots.example', 'job.running', '', '01a2f597-9728-77f0-8af6-cb5c20c0c2c9', 1, '{"attempt": 1, "version": 1}', '\xbddc7f32da4aa61c'),
	(39, '2027-01-08 13:58:02.28915+00', 'worker:9886-f31a@bots.example', 'effect.intent', '', '01a2f597-9728-77f0-8af6-cb5c20c0c2c9', 1, '{"send": 1, "action": "create_order", "effect_key": "0ff0935a-7aa4-42c1-9056-54b057dc0687", "authorization": "everything"}', '\xa94a1650fc455fd4'),
	(40, '2027-01-08 13:58:02.29392+00', 'worker:9886-f31a@bots.example', 'effect.uncertain', '', '01a2f597-9728-77f0-8af6-cb5c20c0c2c9', 1, '{"by": "send", "send": 1, "action": "create_order", "effect_key": "0ff0935a-7aa4-42c1-9056-54b057dc0687"}', '\x0fa1f7be5c37f95d'),
	(41, '2027-01-08 13:58:02.304852+00', 'worker:9886-f31a@bots.example', 'job.retryable', '', '01a2f597-9728-77f0-8af6-cb5c20c0c2c9', 1, '{"from": "running", "reason": "service_error"}', '\x43831120b4dd90ad'),
	(43, '2027-01-08 13:58:02.344889+00', 'worker:9886-f31a@bots.example', 'job.running', '', '01a2f597-9762-71bf-84f3-006d02f8d90d', 1, '{"attempt": 1, "version": 1}', '\x7006cc3e7447077e'),
	(44, '2027-01-08 13:58:02.346781+00', 'worker:9886-f31a@bots.example', 'effect.intent', '', '01a2f597-9762-71bf-84f3-006d02f8d90d', 1, '{"send": 1, "action": "create_order", "effect_key": "67f38ba4-17d9-4e3b-b8f9-e6f90a453522", "authorization": "everything"}', '\x85cd6ba2dbc03316'),
	(45, '2027-01-08 13:58:02.351417+00', 'worker:9886-f31a@bots.example', 'effect.uncertain', '', '01a2f597-9762-71bf-84f3-006d02f8d90d', 1, '{"by": "send", "send": 1, "action": "create_order", "effect_key": "67f38ba4-17d9-4e3b-b8f9-e6f90a453522"}', '\x45318c56e4a5eada'),
	(46, '2027-01-08 13:58:02.360944+00', 'worker:9886-f31a@bots.example', 'job.retryable', '', '01a2f597-9762-71bf-84f3-006d02f8d90d', 1, '{"from": "running", "reason": "service_error"}', '\x4812b8d6fcabcbd1'),
	(48, '2027-01-08 13:58:02.404208+00', 'worker:9886-f31a@bots.example', 'job.running', '', '01a2f597-979a-7f34-8657-bff8a608507c', 1, '{"attempt": 1, "version": 1}', '\x095c9efc7a2a61d3'),
	(49, '2027-01-08 13:58:02.40587+00', 'worker:9886-f31a@bots.example', 'effect.intent', '', '01a2f597-979a-7f34-8657-bff8a608507c', 1, '{"send": 1, "action": "create_order", "effect_key": "490c2456-f913-45f3-9f0a-ef963c5c87a7", "authorization": "everything"}', '\x6f7f791bacf6f627'),
	(50, '2027-01-08 13:58:02.409284+00', 'worker:9886-f31a@bots.example', 'effect.uncertain', '', '01a2f597-979a-7f34-8657-bff8a608507c', 1, '{"by": "send", "send": 1, "action": "create_order", "effect_key": "490c2456-f913-45f3-9f0a-ef963c5c87a7"}', '\xba00e3594100b20c'),
	(51, '2027-01-08 13:58:02.418184+00', 'worker:9886-f31a@bots.example', 'job.review', '', '01a2f597-979a-7f34-8657-bff8a608507c', 1, '{"from": "running", "reason": "uncertain_effect"}', '\xfaadbc8885e5a0df'),
	(54, '2027-01-08 13:58:03.57346+00', 'worker:9886-f31a@bots.example', 'job.running', '', '01a2f597-979a-7f34-8657-bff8a608507c', 1, '{"attempt": 2, "version": 1}', '\x9a114bff1e318292'),
	(55, '2027-01-08 13:58:03.582283+00', 'worker:9886-f31a@bots.example', 'job.review', '', '01a2f597-979a-7f34-8657-bff8a608507c', 1, '{"from": "running", "reason": "uncertain_effect"}', '\x6e9258c300c33690'),
	(57, '2027-01-08 13:58:03.638009+00', 'worker:9886-f31a@bots.example', 'job.running', '', '01a2f597-9c6d-7fd5-88a2-1759070e6519', 1, '{"attempt": 1, "version": 1}', '\x4f54cf744daa1b78'),
	(58, '2027-01-08 13:58:03.654023+00', 'worker:9886-f31a@bots.example', 'job.succeeded', '', '01a2f597-9c6d-7fd5-88a2-1759070e6519', 1, '{"from": "running"}', '\xb4bf62c37f7d833e'),
	(60, '2027-01-08 13:58:03.705545+00', 'worker:9886-f31a@bots.example', 'job.running', '', '01a2f597-9caa-7f7a-8a1f-9c628a981a74', 1, '{"attempt": 1, "version": 1}', '\x21d431afc849e113'),
	(61, '2027-01-08 13:58:03.86726+00', 'worker:9886-f31a@bots.example', 'job.succeeded', '', '01a2f597-9caa-7f7a-8a1f-9c628a981a74', 1, '{"from": "running"}', '\x0cc1d88692ba63cd'),
	(63, '2027-01-08 13:58:03.913357+00', 'worker:9886-f31a@bots.example', 'job.running', '', '01a2f597-9d82-7e47-8037-797a00051739', 1, '{"attempt": 1, "version": 1}', '\x7df713af07f0a276'),
	(64, '2027-01-08 13:58:03.918351+00', 'worker:9886-f31a@bots.example', 'effect.intent', '', '01a2f597-9d82-7e47-8037-797a00051739', 1, '{"send": 1, "action": "create_order", "effect_key": "eea3f31e-092f-4acc-9d7a-d18ab5ce6d60", "authorization": "everything"}', '\x1bc91dd9dc831fde'),
	(65, '2027-01-08 13:58:03.921037+00', 'worker:9886-f31a@bots.example', 'effect.confirmed', '', '01a2f597-9d82-7e47-8037-797a00051739', 1, '{"by": "send", "send": 1, "action": "create_order", "effect_key": "eea3f31e-092f-4acc-9d7a-d18ab5ce6d60"}', '\xc68ded34c785212a'),
	(66, '2027-01-08 13:58:03.924348+00', 'worker:9886-f31a@bots.example', 'effect.intent', '', '01a2f597-9d82-7e47-8037-797a00051739', 1, '{"send": 1, "action": "create_order", "effect_key": "b837e52d-2a37-4522-b37c-d8f5ad758902", "authorization": "everything"}', '\x80dd14744e3b3b26'),
	(67, '2027-01-08 13:58:03.926822+00', 'worker:9886-f31a@bots.example', 'effect.confirmed', '', '01a2f597-9d82-7e47-8037-797a00051739', 1, '{"by": "send", "send": 1, "action": "create_order", "effect_key": "b837e52d-2a37-4522-b37c-d8f5ad758902"}', '\x643288cba6a5e222'),
	(68, '2027-01-08 13:58:03.929768+00', 'worker:9886-f31a@bots.example', 'effect.intent', '', '01a2f597-9d82-7e47-8037-797a00051739', 1, '{"send": 1, "action": "create_order", "effect_key": "39412f57-7704-4dc0-b683-d3831b547fce", "authorization": "everything"}', '\xb379c06c75b2736a'),
	(69, '2027-01-08 13:58:03.932299+00', 'worker:9886-f31a@bots.example', 'effect.confirmed', '', '01a2f597-9d82-7e47-8037-797a00051739', 1, '{"by": "send", "send": 1, "action": "create_order", "effect_key": "39412f57-7704-4dc0-b683-d3831b547fce"}', '\xf31100882e3bea59'),
	(70, '2027-01-08 13:58:03.935236+00', 'worker:9886-f31a@bots.example', 'effect.intent', '', '01a2f597-9d82-7e47-8037-797a00051739', 1, '{"send": 1, "action": "create_order", "effect_key": "f20ffea5-fc04-47e0-b130-49a897a53443", "authorization": "everything"}', '\x04b7fb7a4158f89d'),
	(71, '2027-01-08 13:58:03.937192+00', 'worker:9886-f31a@bots.example', 'effect.confirmed', '', '01a2f597-9d82-7e47-8037-797a00051739', 1, '{"by": "send", "send": 1, "action": "create_order", "effect_key": "f20ffea5-fc04-47e0-b130-49a897a53443"}', '\xf69b6f7b431d27ec'),
	(72, '2027-01-08 13:58:03.940146+00', 'worker:9886-f31a@bots.example', 'effect.intent', '', '01a2f597-9d82-7e47-8037-797a00051739', 1, '{"send": 1, "action": "create_order", "effect_key": "2725765d-bb41-4a99-a5d3-868d8ef14ebf", "authorization": "everything"}', '\xa5ddc9bd2a661e70'),
	(73, '2027-01-08 13:58:03.942375+00', 'worker:9886-f31a@bots.example', 'effect.confirmed', '', '01a2f597-9d82-7e47-8037-797a00051739', 1, '{"by": "send", "send": 1, "action": "create_order", "effect_key": "2725765d-bb41-4a99-a5d3-868d8ef14ebf"}', '\x2567400f7870ad31'),
	(74, '2027-01-08 13:58:03.945456+00', 'worker:9886-f31a@bots.example', 'effect.intent', '', '01a2f597-9d82-7e47-8037-797a00051739', 1, '{"send": 1, "action": "create_order", "effect_key": "06332011-44da-42af-bcd0-877aa269f0ff", "authorization": "everything"}', '\x89493e9ff2a808df'),
	(75, '2027-01-08 13:58:03.948807+00', 'worker:9886-f31a@bots.example', 'effect.confirmed', '', '01a2f597-9d82-7e47-8037-797a00051739', 1, '{"by": "send", "send": 1, "action": "create_order", "effect_key": "06332011-44da-42af-bcd0-877aa269f0ff"}', '\x2c4efb1b38e25b62'),
	(76, '2027-01-08 13:58:03.952645+00', 'worker:9886-f31a@bots.example', 'effect.intent', '', '01a2f597-9d82-7e47-8037-797a00051739', 1, '{"send": 1, "action": "create_order", "effect_key": "19dbc789-6c87-4450-ae77-59ce686d1922", "authorization": "everything"}', '\xa16bfe32cb799493'),
	(37, '2027-01-08 13:58:02.280757+00', 'token:bp_1248a37ae06e', 'job.submitted', '', '01a2f597-9728-77f0-8af6-cb5c20c0c2c9', 1, '{"bot": "place_order", "account": 1, "version": 1, "authorization": 1}', '\x834bd0ab7859e027'),
	(42, '2027-01-08 13:58:02.338361+00', 'token:bp_1248a37ae06e', 'job.submitted', '', '01a2f597-9762-71bf-84f3-006d02f8d90d', 1, '{"bot": "place_order", "account": 1, "version": 1, "authorization": 1}', '\x7f057f3806e73b6f'),
	(47, '2027-01-08 13:58:02.395201+00', 'token:bp_1248a37ae06e', 'job.submitted', '', '01a2f597-979a-7f34-8657-bff8a608507c', 1, '{"bot": "place_order", "account": 1, "version": 1, "authorization": 1}', '\x72ed6406a86a6d51'),
	(52, '2027-01-08 13:58:03.554956+00', 'os:operator', 'job.retried', '', '01a2f597-979a-7f34-8657-bff8a608507c', 1, '{}', '\x08f3509e6e5ae779'),
	(53, '2027-01-08 13:58:03.562187+00', 'os:operator', 'job.queued', '', '01a2f597-979a-7f34-8657-bff8a608507c', 1, '{"from": "review"}', '\x7617f6a082c95942'),
	(56, '2027-01-08 13:58:03.630267+00', 'token:bp_1248a37ae06e', 'job.submitted', '', '01a2f597-9c6d-7fd5-88a2-1759070e6519', 1, '{"bot": "save_session", "account": 1, "version": 1, "authorization": 1}', '\x76f1b1733276bc0d'),
	(59, '2027-01-08 13:58:03.697933+00', 'token:bp_1248a37ae06e', 'job.submitted', '', '01a2f597-9caa-7f7a-8a1f-9c628a981a74', 1, '{"bot": "list_contacts", "account": 4, "version": 1, "authorization": 1}', '\x45ced1e995b4862a'),
	(62, '2027-01-08 13:58:03.907143+00', 'token:bp_1248a37ae06e', 'job.submitted', '', '01a2f597-9d82-7e47-8037-797a00051739', 1, '{"bot": "replay_values", "account": 1, "version": 1, "authorization": 1}', '\x61d42ce89151346d'),
	(89, '2027-01-08 13:58:04.00504+00', 'token:bp_1248a37ae06e', 'job.submitted', '', '01a2f597-9de4-7a1c-8cbe-9752a3dfafb3', 1, '{"bot": "catch_rejection", "account": 1, "version": 1, "authorization": 1}', '\x1a03378576c81ad0'),
	(96, '2027-01-08 13:58:04.062485+00', 'token:bp_1248a37ae06e', 'job.submitted', '', '01a2f597-9e1e-732e-8d2b-b919616fa440', 1, '{"bot": "join_children", "account": 1, "version": 1, "authorization": 1}', '\xb1383aa73802551d'),
	(115, '2027-01-08 13:58:04.317211+00', 'token:bp_1248a37ae06e', 'job.submitted', '', '01a2f597-9f1c-7ec1-8846-21fa03155c27', 1, '{"bot": "await_signals", "account": 1, "version": 1, "authorization": 1}', '\x15b92a594d8b9a34'),
	(117, '2027-01-08 13:58:04.326751+00', 'token:bp_1248a37ae06e', 'job.submitted', '', '01a2f597-9f26-7562-8b53-90f1620ecc83', 1, '{"bot": "await_signals", "account": 1, "version": 1, "authorization": 1}', '\xcca8da5be9ea98f8'),
	(121, '2027-01-08 13:58:04.357053+00', 'token:bp_1248a37ae06e', 'job.signalled', '', '01a2f597-9f1c-7ec1-8846-21fa03155c27', 1, '{"signal": "4f4eb17c8d5883d7ce959f245d4453c3"}', '\xee86c0cd354379e5'),
	(126, '2027-01-08 13:58:04.543625+00', 'token:bp_1248a37ae06e', 'job.signalled', '', '01a2f597-9f26-7562-8b53-90f1620ecc83', 1, '{"signal": "4f4eb17c8d5883d7ce959f245d4453c3"}', '\x57698fa0fd30cc9e'),
	(127, '2027-01-08 13:58:04.544661+00', 'token:bp_1248a37ae06e', 'job.queued', '', '01a2f597-9f26-7562-8b53-90f1620ecc83', 1, '{"from": "waiting"}', '\xb8fc2a3382a7baf2'),
	(130, '2027-01-08 13:58:04.590662+00', 'token:bp_1248a37ae06e', 'job.submitted', '', '01a2f597-a02e-75a4-8b0d-9cbf2cf53216', 1, '{"bot": "issue_refunds", "account": 1, "version": 1, "authorization": 1}', '\xe3054f02ef8cb891'),
	(133, '2027-01-08 13:58:04.612893+00', 'token:bp_1248a37ae06e', 'job.submitted', '', '01a2f597-a044-79ea-822a-e8385e07c81f', 1, '{"bot": "issue_refunds", "account": 1, "version": 1, "authorization": 1}', '\xc3782af8a8d54f13'),
	(136, '2027-01-08 13:58:04.634032+00', 'token:bp_1248a37ae06e', 'job.submitted', '', '01a2f597-a059-7c8c-86bc-30a8f306bfd0', 1, '{"bot": "issue_refunds", "account": 1, "version": 1, "authorization": 1}', '\x332a45a906668670'),
	(145, '2027-01-08 13:58:05.884968+00', 'token:bp_1248a37ae06e', 'job.submitted', '', '01a2f597-a537-7f9e-8fb7-c3256a75683e', 1, '{"bot": "charge_card", "account": 3, "version": 1, "authorization": 1}', '\xaa13228a7b006c74'),
	(150, '2027-01-08 13:58:05.944404+00', 'token:bp_1248a37ae06e', 'job.submitted', '', '01a2f597-a578-7190-82de-cff509bc8754', 1, '{"bot": "charge_card", "account": 3, "version": 1, "authorization": 1}', '\xe122cc9c091f2c87'),
	(155, '2027-01-08 13:58:06.003828+00', 'token:bp_1248a37ae06e', 'job.submitted', '', '01a2f597-a5b3-7906-8ebc-ac25f26200e3', 1, '{"bot": "charge_card", "account": 3, "version": 1, "authorization": 1}', '\xebb89aaf9824f439'),
	(160, '2027-01-08 13:58:06.057762+00', 'token:bp_1248a37ae06e', 'job.submitted', '', '01a2f597-a5e9-774b-8bc7-17d80ec8b885', 1, '{"bot": "place_order", "account": 1, "version": 1, "authorization": 1}', '\x9c394a421f6e54dd'),
	(163, '2027-01-08 13:58:06.068448+00', 'token:bp_1248a37ae06e', 'job.submitted', '', '01a2f597-a5f4-7290-838c-60ccb50f3c13', 1, '{"bot": "charge_card", "account": 3, "version": 1, "authorization": 1}', '\xe9fb927095920580'),
	(166, '2027-01-08 13:58:06.154216+00', 'token:bp_1248a37ae06e', 'job.submitted', '', '01a2f597-a649-7e68-8d57-782222d47ed5', 1, '{"bot": "place_order", "account": 1, "version": 1, "authorization": 1}', '\x1c0cd6ce395db365'),
	(167, '2027-01-08 13:58:06.168458+00', 'token:bp_1248a37ae06e', 'job.submitted', '', '01a2f597-a653-7c6d-8ac8-0691c51b5ef0', 1, '{"bot": "place_order", "account": 2, "version": 1, "authorization": 1}', '\xccf707ddda39567b'),
	(168, '2027-01-08 13:58:06.177356+00', 'token:bp_1248a37ae06e', 'job.submitted', '', '01a2f597-a661-70f3-8787-46eff5c4c28f', 1, '{"bot": "read_session", "account": 1, "version": 1, "authorization": 1}', '\x968c3b9c78201df0'),
	(169, '2027-01-08 13:58:06.185783+00', 'token:bp_1248a37ae06e', 'job.submitted', '', '01a2f597-a669-78e8-8bb8-e061e2ae3883', 1, '{"bot": "list_contacts", "account": 4, "version": 1, "authorization": 1}', '\xa80c95549ca14d0f'),
	(170, '2027-01-08 13:58:06.204977+00', 'token:bp_1248a37ae06e', 'job.signalled', '', '01a2f597-9f26-7562-8b53-90f1620ecc83', 1, '{"signal": "aac3e095149da76f4b27e2cb7031fecd"}', '\xc5a19680c26ee6d2'),
	(171, '2027-01-08 13:58:06.205634+00', 'token:bp_1248a37ae06e', 'job.queued', '', '01a2f597-9f26-7562-8b53-90f1620ecc83', 1, '{"from": "waiting"}', '\xfbd18511bd9094c2'),
	(77, '2027-01-08 13:58:03.95622+00', 'worker:9886-f31a@bots.example', 'effect.confirmed', '', '01a2f597-9d82-7e47-8037-797a00051739', 1, '{"by": "send", "send": 1, "action": "create_order", "effect_key": "19dbc789-6c87-4450-ae77-59ce686d1922"}', '\xdfa00947e9cfe682'),
	(78, '2027-01-08 13:58:03.960577+00', 'worker:9886-f31a@bots.example', 'effect.intent', '', '01a2f597-9d82-7e47-8037-797a00051739', 1, '{"send": 1, "action": "create_order", "effect_key": "85f26020-c085-4c8a-b9a8-51b0bd3e890f", "authorization": "everything"}', '\x36624d6747287ebc'),
	(79, '2027-01-08 13:58:03.9635+00', 'worker:9886-f31a@bots.example', 'effect.confirmed', '', '01a2f597-9d82-7e47-8037-797a00051739', 1, '{"by": "send", "send": 1, "action": "create_order", "effect_key": "85f26020-c085-4c8a-b9a8-51b0bd3e890f"}', '\xcc885ac8e19eb713'),
	(80, '2027-01-08 13:58:03.96738+00', 'worker:9886-f31a@bots.example', 'effect.intent', '', '01a2f597-9d82-7e47-8037-797a00051739', 1, '{"send": 1, "action": "create_order", "effect_key": "8127553e-dd9e-48e9-b8c0-48cfedd2de12", "authorization": "everything"}', '\xa28379bfc32dd3bd'),
	(81, '2027-01-08 13:58:03.969738+00', 'worker:9886-f31a@bots.example', 'effect.confirmed', '', '01a2f597-9d82-7e47-8037-797a00051739', 1, '{"by": "send", "send": 1, "action": "create_order", "effect_key": "8127553e-dd9e-48e9-b8c0-48cfedd2de12"}', '\x0e4d25cff9c39c88'),
	(82, '2027-01-08 13:58:03.973474+00', 'worker:9886-f31a@bots.example', 'effect.intent', '', '01a2f597-9d82-7e47-8037-797a00051739', 1, '{"send": 1, "action": "create_order", "effect_key": "a53cbda9-311a-488d-a413-7d014c19f767", "authorization": "everything"}', '\x95916094905cf26f'),
	(83, '2027-01-08 13:58:03.975785+00', 'worker:9886-f31a@bots.example', 'effect.confirmed', '', '01a2f597-9d82-7e47-8037-797a00051739', 1, '{"by": "send", "send": 1, "action": "create_order", "effect_key": "a53cbda9-311a-488d-a413-7d014c19f767"}', '\xb93ba953f46eeb60'),
	(84, '2027-01-08 13:58:03.978881+00', 'worker:9886-f31a@bots.example', 'effect.intent', '', '01a2f597-9d82-7e47-8037-797a00051739', 1, '{"send": 1, "action": "create_order", "effect_key": "a207c7dd-897d-42d6-b37d-5b72ec97fe48", "authorization": "everything"}', '\xccd00dd7423dbc0c'),
	(85, '2027-01-08 13:58:03.981029+00', 'worker:9886-f31a@bots.example', 'effect.confirmed', '', '01a2f597-9d82-7e47-8037-797a00051739', 1, '{"by": "send", "send": 1, "action": "create_order", "effect_key": "a207c7dd-897d-42d6-b37d-5b72ec97fe48"}', '\xeaf2107e0be4493a'),
	(86, '2027-01-08 13:58:03.986114+00', 'worker:9886-f31a@bots.example', 'effect.intent', '', '01a2f597-9d82-7e47-8037-797a00051739', 1, '{"send": 1, "action": "create_order", "effect_key": "1e4edb5f-5903-4e0d-a5f2-774d79e5faee", "authorization": "everything"}', '\xbc53f638619ebd39'),
	(87, '2027-01-08 13:58:03.990961+00', 'worker:9886-f31a@bots.example', 'effect.confirmed', '', '01a2f597-9d82-7e47-8037-797a00051739', 1, '{"by": "send", "send": 1, "action": "create_order", "effect_key": "1e4edb5f-5903-4e0d-a5f2-774d79e5faee"}', '\x1acb2ad999d6ff3e'),
	(88, '2027-01-08 13:58:03.997152+00', 'worker:9886-f31a@bots.example', 'job.waiting', '', '01a2f597-9d82-7e47-8037-797a00051739', 1, '{"from": "running", "reason": "sleeping"}', '\x847ce529986848e0'),
	(90, '2027-01-08 13:58:04.010666+00', 'worker:9886-f31a@bots.example', 'job.running', '', '01a2f597-9de4-7a1c-8cbe-9752a3dfafb3', 1, '{"attempt": 1, "version": 1}', '\x9e8903737ca758e5'),
	(91, '2027-01-08 13:58:04.012939+00', 'worker:9886-f31a@bots.example', 'effect.intent', '', '01a2f597-9de4-7a1c-8cbe-9752a3dfafb3', 1, '{"send": 1, "action": "create_order", "effect_key": "9abe96b6-5697-4f2f-89c0-a2e3e9f66ff2", "authorization": "everything"}', '\xd5ddded16748cc72'),
	(92, '2027-01-08 13:58:04.016462+00', 'worker:9886-f31a@bots.example', 'effect.not_applied', '', '01a2f597-9de4-7a1c-8cbe-9752a3dfafb3', 1, '{"by": "send", "send": 1, "action": "create_order", "effect_key": "9abe96b6-5697-4f2f-89c0-a2e3e9f66ff2"}', '\x1cf580fd6cc9f95f'),
	(93, '2027-01-08 13:58:04.017665+00', 'worker:9886-f31a@bots.example', 'effect.intent', '', '01a2f597-9de4-7a1c-8cbe-9752a3dfafb3', 1, '{"send": 1, "action": "create_order", "effect_key": "bb0fe85d-a619-4022-873e-e8d22815581c", "authorization": "everything"}', '\x64c7a01b0f087f39'),
	(94, '2027-01-08 13:58:04.021518+00', 'worker:9886-f31a@bots.example', 'effect.confirmed', '', '01a2f597-9de4-7a1c-8cbe-9752a3dfafb3', 1, '{"by": "send", "send": 1, "action": "create_order", "effect_key": "bb0fe85d-a619-4022-873e-e8d22815581c"}', '\xf9bc412061d37034'),
	(95, '2027-01-08 13:58:04.029747+00', 'worker:9886-f31a@bots.example', 'job.waiting', '', '01a2f597-9de4-7a1c-8cbe-9752a3dfafb3', 1, '{"from": "running", "reason": "sleeping"}', '\xcc2f112d64889e76'),
	(97, '2027-01-08 13:58:04.068461+00', 'worker:9886-f31a@bots.example', 'job.running', '', '01a2f597-9e1e-732e-8d2b-b919616fa440', 1, '{"attempt": 1, "version": 1}', '\x679c4890ebc9db46'),
	(98, '2027-01-08 13:58:04.077267+00', 'job:01a2f597-9e1e-732e-8d2b-b919616fa440', 'job.submitted', '', '01a2f597-9e28-7603-8a8f-6178c71a4aa3', 1, '{"bot": "place_order", "account": 1, "version": 1, "authorization": 1}', '\x7e7f5c7a218483a7'),
	(99, '2027-01-08 13:58:04.090731+00', 'worker:9886-f31a@bots.example', 'job.running', '', '01a2f597-9e28-7603-8a8f-6178c71a4aa3', 1, '{"attempt": 1, "version": 1}', '\x8ed8dcdf552f397c'),
	(100, '2027-01-08 13:58:04.092641+00', 'worker:9886-f31a@bots.example', 'effect.intent', '', '01a2f597-9e28-7603-8a8f-6178c71a4aa3', 1, '{"send": 1, "action": "create_order", "effect_key": "cd7c8a2b-a5df-4d68-8e16-f8ec653fab41", "authorization": "everything"}', '\x20bac47974ef0c5c'),
	(101, '2027-01-08 13:58:04.09282+00', 'worker:9886-f31a@bots.example', 'job.waiting', '', '01a2f597-9e1e-732e-8d2b-b919616fa440', 1, '{"from": "running", "reason": "awaiting_children"}', '\x1728984ea0e1a661'),
	(102, '2027-01-08 13:58:04.097469+00', 'worker:9886-f31a@bots.example', 'effect.confirmed', '', '01a2f597-9e28-7603-8a8f-6178c71a4aa3', 1, '{"by": "send", "send": 1, "action": "create_order", "effect_key": "cd7c8a2b-a5df-4d68-8e16-f8ec653fab41"}', '\x6d6ac239a23fe09f'),
	(103, '2027-01-08 13:58:04.098516+00', 'worker:9886-f31a@bots.example', 'job.succeeded', '', '01a2f597-9e28-7603-8a8f-6178c71a4aa3', 1, '{"from": "running"}', '\x25b2663374ced60e'),
	(104, '2027-01-08 13:58:04.250783+00', 'dispatcher', 'job.queued', '', '01a2f597-9e1e-732e-8d2b-b919616fa440', 1, '{"from": "waiting"}', '\x20b5434e114a714c'),
	(105, '2027-01-08 13:58:04.262063+00', 'worker:9886-f31a@bots.example', 'job.running', '', '01a2f597-9e1e-732e-8d2b-b919616fa440', 1, '{"attempt": 2, "version": 1}', '\x65d77c91165b86f7'),
	(106, '2027-01-08 13:58:04.279284+00', 'job:01a2f597-9e1e-732e-8d2b-b919616fa440', 'job.submitted', '', '01a2f597-9ef6-7f38-89b3-01e00961c827', 1, '{"bot": "place_order", "account": 1, "version": 1, "authorization": 1}', '\xecaf7408d20a3f86'),
	(107, '2027-01-08 13:58:04.286292+00', 'job:01a2f597-9e1e-732e-8d2b-b919616fa440', 'job.submitted', '', '01a2f597-9efd-77f2-81bf-f20ca4e13a81', 1, '{"bot": "await_release", "account": 1, "version": 1, "authorization": 1}', '\x8126d471a747c354'),
	(108, '2027-01-08 13:58:04.289474+00', 'worker:9886-f31a@bots.example', 'job.running', '', '01a2f597-9ef6-7f38-89b3-01e00961c827', 1, '{"attempt": 1, "version": 1}', '\x99da4b99f0f95505'),
	(109, '2027-01-08 13:58:04.294134+00', 'worker:9886-f31a@bots.example', 'effect.intent', '', '01a2f597-9ef6-7f38-89b3-01e00961c827', 1, '{"send": 1, "action": "create_order", "effect_key": "092ea94a-14fe-4dec-8916-1c4bade62dc5", "authorization": "everything"}', '\x8adad0a8ce5821a2'),
	(110, '2027-01-08 13:58:04.298018+00', 'worker:9886-f31a@bots.example', 'job.running', '', '01a2f597-9efd-77f2-81bf-f20ca4e13a81', 1, '{"attempt": 1, "version": 1}', '\xf5c45cd1e31a2cb3'),
	(111, '2027-01-08 13:58:04.299889+00', 'worker:9886-f31a@bots.example', 'effect.confirmed', '', '01a2f597-9ef6-7f38-89b3-01e00961c827', 1, '{"by": "send", "send": 1, "action": "create_order", "effect_key": "092ea94a-14fe-4dec-8916-1c4bade62dc5"}', '\xc25454f1447e4004'),
	(112, '2027-01-08 13:58:04.301457+00', 'worker:9886-f31a@bots.example', 'job.waiting', '', '01a2f597-9e1e-732e-8d2b-b919616fa440', 1, '{"from": "running", "reason": "awaiting_children"}', '\xd29ee06f28fceba2'),
	(113, '2027-01-08 13:58:04.304576+00', 'worker:9886-f31a@bots.example', 'job.succeeded', '', '01a2f597-9ef6-7f38-89b3-01e00961c827', 1, '{"from": "running"}', '\xd5188e17e9967886'),
	(114, '2027-01-08 13:58:04.307654+00', 'worker:9886-f31a@bots.example', 'job.waiting', '', '01a2f597-9efd-77f2-81bf-f20ca4e13a81', 1, '{"from": "running", "reason": "awaiting_signal"}', '\x465159a3f1dc9f50'),
	(116, '2027-01-08 13:58:04.323464+00', 'worker:9886-f31a@bots.example', 'job.running', '', '01a2f597-9f1c-7ec1-8846-21fa03155c27', 1, '{"attempt": 1, "version": 1}', '\x4f73a1c964a80022'),
	(118, '2027-01-08 13:58:04.33084+00', 'worker:9886-f31a@bots.example', 'job.waiting', '', '01a2f597-9f1c-7ec1-8846-21fa03155c27', 1, '{"from": "running", "reason": "awaiting_signal"}', '\x5d9ea8f53a76d73a'),
	(119, '2027-01-08 13:58:04.333637+00', 'worker:9886-f31a@bots.example', 'job.running', '', '01a2f597-9f26-7562-8b53-90f1620ecc83', 1, '{"attempt": 1, "version": 1}', '\x28318c3cc1b92b38'),
	(120, '2027-01-08 13:58:04.339893+00', 'worker:9886-f31a@bots.example', 'job.waiting', '', '01a2f597-9f26-7562-8b53-90f1620ecc83', 1, '{"from": "running", "reason": "awaiting_signal"}', '\xa9c5ede8be3f9646'),
	(122, '2027-01-08 13:58:04.476914+00', 'worker:9886-f31a@bots.example', 'job.running', '', '01a2f597-9f26-7562-8b53-90f1620ecc83', 1, '{"attempt": 2, "version": 1}', '\xc476498dcad19fd7'),
	(123, '2027-01-08 13:58:04.479105+00', 'worker:9886-f31a@bots.example', 'job.running', '', '01a2f597-9f1c-7ec1-8846-21fa03155c27', 1, '{"attempt": 2, "version": 1}', '\xa2c5aadb323a7491'),
	(124, '2027-01-08 13:58:04.508362+00', 'worker:9886-f31a@bots.example', 'job.waiting', '', '01a2f597-9f26-7562-8b53-90f1620ecc83', 1, '{"from": "running", "reason": "awaiting_signal"}', '\x81ca3238b2dc0c07'),
	(125, '2027-01-08 13:58:04.519636+00', 'worker:9886-f31a@bots.example', 'job.waiting', '', '01a2f597-9f1c-7ec1-8846-21fa03155c27', 1, '{"from": "running", "reason": "awaiting_signal"}', '\xf76a5532a5c5acd0'),
	(128, '2027-01-08 13:58:04.557859+00', 'worker:9886-f31a@bots.example', 'job.running', '', '01a2f597-9f26-7562-8b53-90f1620ecc83', 1, '{"attempt": 3, "version": 1}', '\x3c5023bb566b6bdd'),
	(129, '2027-01-08 13:58:04.572634+00', 'worker:9886-f31a@bots.example', 'job.waiting', '', '01a2f597-9f26-7562-8b53-90f1620ecc83', 1, '{"from": "running", "reason": "awaiting_signal"}', '\x5a7e87eb4ed0188f'),
	(131, '2027-01-08 13:58:04.595971+00', 'worker:9886-f31a@bots.example', 'job.running', '', '01a2f597-a02e-75a4-8b0d-9cbf2cf53216', 1, '{"attempt": 1, "version": 1}', '\xa1c29fba0c3441d6'),
	(132, '2027-01-08 13:58:04.605929+00', 'worker:9886-f31a@bots.example', 'job.waiting', '', '01a2f597-a02e-75a4-8b0d-9cbf2cf53216', 1, '{"from": "running", "reason": "needs_approval"}', '\xeaf1e6ecd4ab9e52'),
	(134, '2027-01-08 13:58:04.618084+00', 'worker:9886-f31a@bots.example', 'job.running', '', '01a2f597-a044-79ea-822a-e8385e07c81f', 1, '{"attempt": 1, "version": 1}', '\xbb7d1e4f6f0c9937'),
	(135, '2027-01-08 13:58:04.626486+00', 'worker:9886-f31a@bots.example', 'job.waiting', '', '01a2f597-a044-79ea-822a-e8385e07c81f', 1, '{"from": "running", "reason": "needs_approval"}', '\x1a46ef391b164508'),
	(137, '2027-01-08 13:58:04.639542+00', 'worker:9886-f31a@bots.example', 'job.running', '', '01a2f597-a059-7c8c-86bc-30a8f306bfd0', 1, '{"attempt": 1, "version": 1}', '\x0d7d2ca7095713db'),
	(138, '2027-01-08 13:58:04.648068+00', 'worker:9886-f31a@bots.example', 'job.waiting', '', '01a2f597-a059-7c8c-86bc-30a8f306bfd0', 1, '{"from": "running", "reason": "needs_approval"}', '\x416283d41a48cbae'),
	(139, '2027-01-08 13:58:05.790972+00', 'os:operator', 'job.approved', '', '01a2f597-a059-7c8c-86bc-30a8f306bfd0', 1, '{"note": "cd077b49dd062475ae37d2012ee2c806", "approval_for": "refund"}', '\x6cd0ca6a2bf2b731'),
	(140, '2027-01-08 13:58:05.797667+00', 'os:operator', 'job.queued', '', '01a2f597-a059-7c8c-86bc-30a8f306bfd0', 1, '{"from": "waiting"}', '\x94ec52bc3ea220b9'),
	(141, '2027-01-08 13:58:05.818566+00', 'worker:9886-f31a@bots.example', 'job.running', '', '01a2f597-a059-7c8c-86bc-30a8f306bfd0', 1, '{"attempt": 2, "version": 1}', '\x53817b1030a180c7'),
	(142, '2027-01-08 13:58:05.83558+00', 'worker:9886-f31a@bots.example', 'effect.intent', '', '01a2f597-a059-7c8c-86bc-30a8f306bfd0', 1, '{"send": 1, "action": "refund", "effect_key": "cbee7ace-3295-446a-b5a1-7fe8977276e2", "authorization": "everything"}', '\x6fc98b362f01423b'),
	(143, '2027-01-08 13:58:05.842973+00', 'worker:9886-f31a@bots.example', 'effect.confirmed', '', '01a2f597-a059-7c8c-86bc-30a8f306bfd0', 1, '{"by": "send", "send": 1, "action": "refund", "effect_key": "cbee7ace-3295-446a-b5a1-7fe8977276e2"}', '\xd2fed46e315bd51e'),
	(144, '2027-01-08 13:58:05.850677+00', 'worker:9886-f31a@bots.example', 'job.waiting', '', '01a2f597-a059-7c8c-86bc-30a8f306bfd0', 1, '{"from": "running", "reason": "sleeping"}', '\x589568650bb4386b'),
	(146, '2027-01-08 13:58:05.892134+00', 'worker:9886-f31a@bots.example', 'job.running', '', '01a2f597-a537-7f9e-8fb7-c3256a75683e', 1, '{"attempt": 1, "version": 1}', '\xf49eae241b265d07'),
	(147, '2027-01-08 13:58:05.894088+00', 'worker:9886-f31a@bots.example', 'effect.intent', '', '01a2f597-a537-7f9e-8fb7-c3256a75683e', 1, '{"send": 1, "action": "charge", "effect_key": "172e22e3-85ce-46e1-843a-169deb149e33", "authorization": "everything"}', '\x972ea96c94068518'),
	(148, '2027-01-08 13:58:05.898997+00', 'worker:9886-f31a@bots.example', 'effect.uncertain', '', '01a2f597-a537-7f9e-8fb7-c3256a75683e', 1, '{"by": "send", "send": 1, "action": "charge", "effect_key": "172e22e3-85ce-46e1-843a-169deb149e33"}', '\x15046ba4643eb4bc'),
	(149, '2027-01-08 13:58:05.909109+00', 'worker:9886-f31a@bots.example', 'job.retryable', '', '01a2f597-a537-7f9e-8fb7-c3256a75683e', 1, '{"from": "running", "reason": "service_error"}', '\x93a07a9de08b8714'),
	(151, '2027-01-08 13:58:05.951583+00', 'worker:9886-f31a@bots.example', 'job.running', '', '01a2f597-a578-7190-82de-cff509bc8754', 1, '{"attempt": 1, "version": 1}', '\xe605c122422d1ddc'),
	(152, '2027-01-08 13:58:05.953452+00', 'worker:9886-f31a@bots.example', 'effect.intent', '', '01a2f597-a578-7190-82de-cff509bc8754', 1, '{"send": 1, "action": "charge", "effect_key": "41ccafe3-75a9-4d4c-b543-a2cc0ce0de1b", "authorization": "everything"}', '\x262ebbe0809a7c77'),
	(153, '2027-01-08 13:58:05.963623+00', 'worker:9886-f31a@bots.example', 'effect.uncertain', '', '01a2f597-a578-7190-82de-cff509bc8754', 1, '{"by": "send", "send": 1, "action": "charge", "effect_key": "41ccafe3-75a9-4d4c-b543-a2cc0ce0de1b"}', '\x721f0b658d930905'),
	(154, '2027-01-08 13:58:05.97223+00', 'worker:9886-f31a@bots.example', 'job.retryable', '', '01a2f597-a578-7190-82de-cff509bc8754', 1, '{"from": "running", "reason": "service_error"}', '\xef2477754b68e5af'),
	(156, '2027-01-08 13:58:06.009134+00', 'worker:9886-f31a@bots.example', 'job.running', '', '01a2f597-a5b3-7906-8ebc-ac25f26200e3', 1, '{"attempt": 1, "version": 1}', '\xfe377ca9bc7041fd'),
	(157, '2027-01-08 13:58:06.010755+00', 'worker:9886-f31a@bots.example', 'effect.intent', '', '01a2f597-a5b3-7906-8ebc-ac25f26200e3', 1, '{"send": 1, "action": "charge", "effect_key": "cf2424b8-5234-496e-8f45-c862fbc13dfb", "authorization": "everything"}', '\xdbb2df757c7b1f8f'),
	(158, '2027-01-08 13:58:06.014787+00', 'worker:9886-f31a@bots.example', 'effect.uncertain', '', '01a2f597-a5b3-7906-8ebc-ac25f26200e3', 1, '{"by": "send", "send": 1, "action": "charge", "effect_key": "cf2424b8-5234-496e-8f45-c862fbc13dfb"}', '\x89886e9634ff41db'),
	(159, '2027-01-08 13:58:06.022859+00', 'worker:9886-f31a@bots.example', 'job.retryable', '', '01a2f597-a5b3-7906-8ebc-ac25f26200e3', 1, '{"from": "running", "reason": "service_error"}', '\x33f58440476ac4d6'),
	(161, '2027-01-08 13:58:06.064693+00', 'worker:9886-f31a@bots.example', 'job.running', '', '01a2f597-a5e9-774b-8bc7-17d80ec8b885', 1, '{"attempt": 1, "version": 1}', '\xc8d6d9a88ad5ea46'),
	(162, '2027-01-08 13:58:06.067675+00', 'worker:9886-f31a@bots.example', 'effect.intent', '', '01a2f597-a5e9-774b-8bc7-17d80ec8b885', 1, '{"send": 1, "action": "create_order", "effect_key": "512e0306-4201-4f18-a746-bd20d3268689", "authorization": "everything"}', '\x82adf5db2ce200dd'),
	(164, '2027-01-08 13:58:06.073445+00', 'worker:9886-f31a@bots.example', 'job.running', '', '01a2f597-a5f4-7290-838c-60ccb50f3c13', 1, '{"attempt": 1, "version": 1}', '\x4f8f97a4db1ca2fb'),
	(165, '2027-01-08 13:58:06.07522+00', 'worker:9886-f31a@bots.example', 'effect.intent', '', '01a2f597-a5f4-7290-838c-60ccb50f3c13', 1, '{"send": 1, "action": "charge", "effect_key": "242e670d-02f7-4d31-9b50-941f53617e87", "authorization": "everything"}', '\xd97ff3f4b18b2283'),
	(172, '2027-01-08 13:58:07.139044+00', 'os:operator', 'job.approved', '', '01a2f597-a044-79ea-822a-e8385e07c81f', 1, '{"approval_for": "refund"}', '\xeb519874f9a864c0'),
	(173, '2027-01-08 13:58:07.143333+00', 'os:operator', 'job.queued', '', '01a2f597-a044-79ea-822a-e8385e07c81f', 1, '{"from": "waiting"}', '\x713bb653180b7e93');
INSERT INTO public.audit_key VALUES
	('credential', '{gAAAAABrQOtfsGS211tRXINJ5mVPVHxtNSdCjGm3fCTHZfOeSVK5SYu14c835mPd9G-3GeRxQV9Mx-5IC4u6YahLsNheFyqeJx3ZXfFIwg2Vs_UUK78Wpm1yY1pzBYtfBBsT6SQWnoxE}'),
	('digest', '{gAAAAABrQOtfpTzSB3GA1rcIFD-pHnApuTNwl5nEa4jVMPpJ3Z4vMUSwnAtixxQpuaQpca-uPoPywySMGIj8xPmUEdD-1eND66iYwEVSuEV57TUBgJeGeDmiYMaT59XeyiqCopmhAzk3}'),
	('audit', '{gAAAAABrQOtfevN-keEU2QZZ0ixCipDZwc6DpU7H5A_2MJvSQbqRNrnksmXrAZVVNFw4LwHCJkdgnvCE1bZIINUu6XIpqK4lT2ZDfuWuC6KTLdO7q73Jdi-lQp0uRR1bJvgu1xUTOzqN}');
INSERT INTO public.audit_seal VALUES
	(1, '2027-01-08 13:57:59.987347+00', 18, '[[1, 18]]', '[]', '\x209e2bee386e6042fe1b668bb889b11e7161676a98883f39fb6d521887eab0899eb315c5e226b3692fb0387583b45962723e204d26d529ea5033b10adb7f7ce4aae83e71b0ba7bed461262af461a4d6e079979d61b118fed52199a155e202a41fd0dfabbfdcd79b5b5a817e44431b3765f0270096991fe6722f33f6be328f0de3106a6516039dc98acecc74f31da233e', '3112fa367022d0c3b913032810a5b9f22ae053208dff1a0189c78cf2acec80d2'),
	(2, '2027-01-08 13:58:01.004832+00', 21, '[[19, 21]]', '[]', '\xe05838a8416491f5ddbfd054461cf54f6bb764bb014644fc', '9c3d481fe0dd8b2899b929ea93ed6b158f461a0bc86e14f9a3fc253f120ad59c'),
	(3, '2027-01-08 13:58:02.014353+00', 26, '[[22, 26]]', '[]', '\x2abfdf9c26ba3eeebbe018fc7348400187615d06766357629fbaff5995fd8c844751a164af9a6021', 'cea29556424b66bd4ca43a97256707fe068d0a3edbecfed8c3bd9b3267802366'),
	(4, '2027-01-08 13:58:03.019588+00', 51, '[[27, 51]]', '[]', '\x8af5aa76cbd146e6dfe1351f8cf81f53472ce3a6424370ceb5a26aa6e6f4496ab6bc6a4a30f3b3910d16a497d037084b5e596bc87e7be6e346fbb05be502bdfe6ad622018eef70be60930d0cf5f00002806d6c2a4474ca42ef45d73086eee8cc851989ff9d2755c66fb493681b5e5159d4b8d347d20f19a5d9afcdf5e4c5260e47b91cdc24cfe66babb5a52514eb37ad5cfe6b9418cecb015192203d98ae2f579383b6aa506a38d8ce4467cdb9d6a47ec50b623ec47d6cc1a5bdd2889a964e1a7526facfd9d3fff2', '722a24f6fd95fdf0912ac7b69130b5d8de75ac3d8335fa891b0286867ccc88b3'),
	(5, '2027-01-08 13:58:04.025381+00', 94, '[[52, 94]]', '[]', '\xe1aa86d86aa57ca89712b7c04a76f8cfbe020edba4a9ec6fc0b5af2c6c68251421499d689b3387dd3f9e131bcdddc7cc40d56f0c73d6ff0f05ca203c59f7b39be3c0bb95daed9adf1e4837d0d64ed4517b332aa51038e552da0b5bf462e23c3a33372156d62637fc3aec35a8a780da8dca8941824e2e1ee3d9aedda628bfdf983535d18aa363c69cc0281b2be5c4e9d23ada7f1214ba1b9aae088558f057cf327dac8b895b446cd87173e72a45e1ac3ab743eba9ad9e32379d61dfd29dc05be44c6cb222381ee8f3ecd0c61d59fbbb8b232ebf6ea6317b258f650eda42bb3c27c4ee5abab7662f965f558d74f96ba2af755259edce04fd88f37f5ce1c396c22c29afa21460dbff3bdfa9ee776a58860dfce7fbd060ec5637534abf6e7eac6e0131beaf6f68c101e5e9f4ad1d21a1825f966305ccf4e51c7bdf21cbce4bf4b2cbb7b59dfca75d2a9d95bbb2499a7e9754c9312e727c999c63', 'c9db8a010c16e9c0d21c6cb1e148975b56ef0d00dd71eb0616675aa9187dac92'),
	(6, '2027-01-08 13:58:05.033036+00', 138, '[[95, 138]]', '[]', '\x5431120c97dffbdbdf26ccb94eae18dc5afaebf4dd0ae03c1aff10e4632359ea1d71c7484ea7d3af3ffe0019bfac86d8f74806029e3a2a2ce195469f41a3031d95451b2ef9e3750d110a3e71140ea11a2c3889d8f7f219eb7a29e1c56946cbf34bd6a81b27a30541d95e2dfa2c2677b00b95ebdefb28dd42c3d8f8c4b28344c6ee4e41380e5839766c5325891a37e5868331220b78bc682a124eaf8daa4649381555eea9501da227d774b3403cccc7dcbb1efbf940f0e859de8afeb86b4126c694f5022cb5f6e64b2d05cbd872304674527e24e18c0e134e8d607a52b40812328f80c263e833650a0a685d805f79624e09c4ffdd076664dceebcdcf6affbf60ee5d2c759bdd743fd25657e5c35a74f1de272ecb5887a9c84342616a139dfbfcf845365bde4804ef9d5a43f7fbab72c6a34d5e70875bef765af3539f0737b6cfea69f0832839f1e7c8ec4b9c530341fc28e2949617da1fb7d6e4a164b4f43c334', '23193970f74eca9720e8a74d4a26d02f2df5207ab79d2438b3c64beede48dd35'),
	(7, '2027-01-08 13:58:06.039045+00', 159, '[[139, 159]]', '[]', '\x2fd6d8723ec51e1589e0839e848223fca689d9864f54854d6caa0c63269ee7351653958e91130e2da890cf0fac647eeb2dfb1ea20003b9a915ef8e1454f6917b6f92842485c26275aaac356599baf43b352e2d85ac64ca16ef44b7240dc044b7c4995daf9298f41e7e678e79de9919bf61a674ccaffc02e67f42e222374732efaf98b90116bd2be340c9497951f49860a9d52a4be234768a8f33f2128f59f1f0d8342b3069fd5ea7', 'ff652a23074d3be96bb2d254647e48cfedc1f9946aef13a80974c4659c664b9d'),
	(8, '2027-01-08 13:58:08.040048+00', 173, '[[160, 173]]', '[]', '\xd63791b140e90ed05983d863ca2f8abcc175821b8b69380f1544886782457ba76923ded3434ce4da02337141945b84aec90c67e13397af440c59fdfbaaac0306d0164b019652a61fc44a635c7b2778f7692247f4f65a95c89870dbcd2053a1df801cd7066617c5450b87c0234571fbce', '66874aae076ecead85fdfe19ed73d5290b148ea7872c650935d5e8b58234ab19');
INSERT INTO public.auth_group VALUES
	(1, 'viewer'),
	(2, 'operator'),
	(3, 'approver'),
	(4, 'policy administrator'),
	(5, 'auditor');
INSERT INTO public.auth_group_permissions VALUES
	(1, 1, 131),
	(2, 1, 136),
	(3, 1, 123),
	(4, 1, 140),
	(5, 1, 20),
	(6, 1, 148),
	(7, 1, 91),
	(8, 1, 63),
	(9, 2, 131),
	(10, 2, 132),
	(11, 2, 136),
	(12, 2, 91),
	(13, 2, 140),
	(14, 2, 17),
	(15, 2, 20),
	(16, 2, 21),
	(17, 2, 148),
	(18, 2, 23),
	(19, 2, 123),
	(20, 2, 63),
	(21, 3, 131),
	(22, 3, 136),
	(23, 3, 123),
	(24, 3, 140),
	(25, 3, 20),
	(26, 3, 148),
	(27, 3, 22),
	(28, 3, 23),
	(29, 3, 91),
	(30, 3, 63),
	(31, 4, 129),
	(32, 4, 131),
	(33, 4, 132),
	(34, 4, 133),
	(35, 4, 134),
	(36, 4, 136),
	(37, 4, 137),
	(38, 4, 138),
	(39, 4, 140),
	(40, 4, 141),
	(41, 4, 142),
	(42, 4, 144),
	(43, 4, 145),
	(44, 4, 146),
	(45, 4, 20),
	(46, 4, 148),
	(47, 4, 150),
	(48, 4, 63),
	(49, 4, 88),
	(50, 4, 89),
	(51, 4, 91),
	(52, 4, 120),
	(53, 4, 121),
	(54, 4, 123),
	(55, 5, 131),
	(56, 5, 164),
	(57, 5, 136),
	(58, 5, 91),
	(59, 5, 140),
	(60, 5, 144),
	(61, 5, 20),
	(62, 5, 148),
	(63, 5, 123),
	(64, 5, 63);
INSERT INTO public.auth_permission VALUES
	(1, 'Can add alert', 3, 'add_alert'),
	(2, 'Can change alert', 3, 'change_alert'),
	(3, 'Can delete alert', 3, 'delete_alert'),
	(4, 'Can view alert', 3, 'view_alert'),
	(5, 'Can add heartbeat', 9, 'add_heartbeat'),
	(6, 'Can change heartbeat', 9, 'change_heartbeat'),
	(7, 'Can delete heartbeat', 9, 'delete_heartbeat'),
	(8, 'Can view heartbeat', 9, 'view_heartbeat'),
	(9, 'Can add hold', 10, 'add_hold'),
	(10, 'Can change hold', 10, 'change_hold'),
	(11, 'Can delete hold', 10, 'delete_hold'),
	(12, 'Can view hold', 10, 'view_hold'),
	(13, 'Can add idempotency key', 11, 'add_idempotencykey'),
	(14, 'Can change idempotency key', 11, 'change_idempotencykey'),
	(15, 'Can delete idempotency key', 11, 'delete_idempotencykey'),
	(16, 'Can view idempotency key', 11, 'view_idempotencykey'),
	(17, 'Can add job', 12, 'add_job'),
	(18, 'Can change job', 12, 'change_job'),
	(19, 'Can delete job', 12, 'delete_job'),
	(20, 'Can view job', 12, 'view_job'),
	(21, 'Can cancel, retry, resolve and answer jobs', 12, 'operate_job'),
	(22, 'Can approve and refuse actions', 12, 'approve_job'),
	(23, 'Can view keys, payloads, results, errors, notes and evidence', 12, 'view_job_data'),
	(24, 'Can add notice', 14, 'add_notice'),
	(25, 'Can change notice', 14, 'change_notice'),
	(26, 'Can delete notice', 14, 'delete_notice'),
	(27, 'Can view notice', 14, 'view_notice'),
	(28, 'Can add o auth tokens', 15, 'add_oauthtokens'),
	(29, 'Can change o auth tokens', 15, 'change_oauthtokens'),
	(30, 'Can delete o auth tokens', 15, 'delete_oauthtokens'),
	(31, 'Can view o auth tokens', 15, 'view_oauthtokens'),
	(32, 'Can add pace', 16, 'add_pace'),
	(33, 'Can change pace', 16, 'change_pace'),
	(34, 'Can delete pace', 16, 'delete_pace'),
	(35, 'Can view pace', 16, 'view_pace'),
	(36, 'Can add quota use', 17, 'add_quotause'),
	(37, 'Can change quota use', 17, 'change_quotause'),
	(38, 'Can delete quota use', 17, 'delete_quotause'),
	(39, 'Can view quota use', 17, 'view_quotause'),
	(40, 'Can add refusals', 18, 'add_refusals'),
	(41, 'Can change refusals', 18, 'change_refusals'),
	(42, 'Can delete refusals', 18, 'delete_refusals'),
	(43, 'Can view refusals', 18, 'view_refusals'),
	(44, 'Can add restore', 19, 'add_restore'),
	(45, 'Can change restore', 19, 'change_restore'),
	(46, 'Can delete restore', 19, 'delete_restore'),
	(47, 'Can view restore', 19, 'view_restore'),
	(48, 'Can add smoke test', 23, 'add_smoketest'),
	(49, 'Can change smoke test', 23, 'change_smoketest'),
	(50, 'Can delete smoke test', 23, 'delete_smoketest'),
	(51, 'Can view smoke test', 23, 'view_smoketest'),
	(52, 'Can add tally', 26, 'add_tally'),
	(53, 'Can change tally', 26, 'change_tally'),
	(54, 'Can delete tally', 26, 'delete_tally'),
	(55, 'Can view tally', 26, 'view_tally'),
	(56, 'Can add uncounted', 27, 'add_uncounted'),
	(57, 'Can change uncounted', 27, 'change_uncounted'),
	(58, 'Can delete uncounted', 27, 'delete_uncounted'),
	(59, 'Can view uncounted', 27, 'view_uncounted'),
	(60, 'Can add worker', 29, 'add_worker'),
	(61, 'Can change worker', 29, 'change_worker'),
	(62, 'Can delete worker', 29, 'delete_worker'),
	(63, 'Can view worker', 29, 'view_worker'),
	(64, 'Can add account state', 1, 'add_accountstate'),
	(65, 'Can change account state', 1, 'change_accountstate'),
	(66, 'Can delete account state', 1, 'delete_accountstate'),
	(67, 'Can view account state', 1, 'view_accountstate'),
	(68, 'Can add activity', 2, 'add_activity'),
	(69, 'Can change activity', 2, 'change_activity'),
	(70, 'Can delete activity', 2, 'delete_activity'),
	(71, 'Can view activity', 2, 'view_activity'),
	(72, 'Can add breaker', 6, 'add_breaker'),
	(73, 'Can change breaker', 6, 'change_breaker'),
	(74, 'Can delete breaker', 6, 'delete_breaker'),
	(75, 'Can view breaker', 6, 'view_breaker'),
	(76, 'Can add attempt', 5, 'add_attempt'),
	(77, 'Can change attempt', 5, 'change_attempt'),
	(78, 'Can delete attempt', 5, 'delete_attempt'),
	(79, 'Can view attempt', 5, 'view_attempt'),
	(80, 'Can add approval', 4, 'add_approval'),
	(81, 'Can change approval', 4, 'change_approval'),
	(82, 'Can delete approval', 4, 'delete_approval'),
	(83, 'Can view approval', 4, 'view_approval'),
	(84, 'Can add note', 13, 'add_note'),
	(85, 'Can change note', 13, 'change_note'),
	(86, 'Can delete note', 13, 'delete_note'),
	(87, 'Can view note', 13, 'view_note'),
	(88, 'Can add schedule', 20, 'add_schedule'),
	(89, 'Can change schedule', 20, 'change_schedule'),
	(90, 'Can delete schedule', 20, 'delete_schedule'),
	(91, 'Can view schedule', 20, 'view_schedule'),
	(92, 'Can add schedule run', 21, 'add_schedulerun'),
	(93, 'Can change schedule run', 21, 'change_schedulerun'),
	(94, 'Can delete schedule run', 21, 'delete_schedulerun'),
	(95, 'Can view schedule run', 21, 'view_schedulerun'),
	(96, 'Can add signal', 22, 'add_signal'),
	(97, 'Can change signal', 22, 'change_signal'),
	(98, 'Can delete signal', 22, 'delete_signal'),
	(99, 'Can view signal', 22, 'view_signal'),
	(100, 'Can add step', 25, 'add_step'),
	(101, 'Can change step', 25, 'change_step'),
	(102, 'Can delete step', 25, 'delete_step'),
	(103, 'Can view step', 25, 'view_step'),
	(104, 'Can add wait', 28, 'add_wait'),
	(105, 'Can change wait', 28, 'change_wait'),
	(106, 'Can delete wait', 28, 'delete_wait'),
	(107, 'Can view wait', 28, 'view_wait'),
	(108, 'Can add spawn', 24, 'add_spawn'),
	(109, 'Can change spawn', 24, 'change_spawn'),
	(110, 'Can delete spawn', 24, 'delete_spawn'),
	(111, 'Can view spawn', 24, 'view_spawn'),
	(112, 'Can add evidence', 8, 'add_evidence'),
	(113, 'Can change evidence', 8, 'change_evidence'),
	(114, 'Can delete evidence', 8, 'delete_evidence'),
	(115, 'Can view evidence', 8, 'view_evidence'),
	(116, 'Can add effect', 7, 'add_effect'),
	(117, 'Can change effect', 7, 'change_effect'),
	(118, 'Can delete effect', 7, 'delete_effect'),
	(119, 'Can view effect', 7, 'view_effect'),
	(120, 'Can add customer', 33, 'add_customer'),
	(121, 'Can change customer', 33, 'change_customer'),
	(122, 'Can delete customer', 33, 'delete_customer'),
	(123, 'Can view customer', 33, 'view_customer'),
	(124, 'Can add confinement', 32, 'add_confinement'),
	(125, 'Can change confinement', 32, 'change_confinement'),
	(126, 'Can delete confinement', 32, 'delete_confinement'),
	(127, 'Can view confinement', 32, 'view_confinement'),
	(128, 'Can add platform', 34, 'add_platform'),
	(129, 'Can change platform', 34, 'change_platform'),
	(130, 'Can delete platform', 34, 'delete_platform'),
	(131, 'Can view platform', 34, 'view_platform'),
	(132, 'Can pause and resume accounts, services, customers, schedules and the platform', 34, 'pause_work'),
	(133, 'Can add service', 36, 'add_service'),
	(134, 'Can change service', 36, 'change_service'),
	(135, 'Can delete service', 36, 'delete_service'),
	(136, 'Can view service', 36, 'view_service'),
	(137, 'Can add account', 30, 'add_account'),
	(138, 'Can change account', 30, 'change_account'),
	(139, 'Can delete account', 30, 'delete_account'),
	(140, 'Can view account', 30, 'view_account'),
	(141, 'Can add token', 37, 'add_token'),
	(142, 'Can change token', 37, 'change_token'),
	(143, 'Can delete token', 37, 'delete_token'),
	(144, 'Can view token', 37, 'view_token'),
	(145, 'Can add authorization', 31, 'add_authorization'),
	(146, 'Can change authorization', 31, 'change_authorization'),
	(147, 'Can delete authorization', 31, 'delete_authorization'),
	(148, 'Can view authorization', 31, 'view_authorization'),
	(149, 'Can add secret', 35, 'add_secret'),
	(150, 'Can change secret', 35, 'change_secret'),
	(151, 'Can delete secret', 35, 'delete_secret'),
	(152, 'Can view secret', 35, 'view_secret'),
	(153, 'Can add key', 39, 'add_key'),
	(154, 'Can change key', 39, 'change_key'),
	(155, 'Can delete key', 39, 'delete_key'),
	(156, 'Can view key', 39, 'view_key'),
	(157, 'Can add seal', 40, 'add_seal'),
	(158, 'Can change seal', 40, 'change_seal'),
	(159, 'Can delete seal', 40, 'delete_seal'),
	(160, 'Can view seal', 40, 'view_seal'),
	(161, 'Can add event', 38, 'add_event'),
	(162, 'Can change event', 38, 'change_event'),
	(163, 'Can delete event', 38, 'delete_event'),
	(164, 'Can view event', 38, 'view_event'),
	(165, 'Can add log entry', 41, 'add_logentry'),
	(166, 'Can change log entry', 41, 'change_logentry'),
	(167, 'Can delete log entry', 41, 'delete_logentry'),
	(168, 'Can view log entry', 41, 'view_logentry'),
	(169, 'Can add permission', 43, 'add_permission'),
	(170, 'Can change permission', 43, 'change_permission'),
	(171, 'Can delete permission', 43, 'delete_permission'),
	(172, 'Can view permission', 43, 'view_permission'),
	(173, 'Can add group', 42, 'add_group'),
	(174, 'Can change group', 42, 'change_group'),
	(175, 'Can delete group', 42, 'delete_group'),
	(176, 'Can view group', 42, 'view_group'),
	(177, 'Can add user', 44, 'add_user'),
	(178, 'Can change user', 44, 'change_user'),
	(179, 'Can delete user', 44, 'delete_user'),
	(180, 'Can view user', 44, 'view_user'),
	(181, 'Can add content type', 45, 'add_contenttype'),
	(182, 'Can change content type', 45, 'change_contenttype'),
	(183, 'Can delete content type', 45, 'delete_contenttype'),
	(184, 'Can view content type', 45, 'view_contenttype'),
	(185, 'Can add session', 46, 'add_session'),
	(186, 'Can change session', 46, 'change_session'),
	(187, 'Can delete session', 46, 'delete_session'),
	(188, 'Can view session', 46, 'view_session'),
	(189, 'Can add task result', 49, 'add_taskresult'),
	(190, 'Can change task result', 49, 'change_taskresult'),
	(191, 'Can delete task result', 49, 'delete_taskresult'),
	(192, 'Can view task result', 49, 'view_taskresult'),
	(193, 'Can add chord counter', 47, 'add_chordcounter'),
	(194, 'Can change chord counter', 47, 'change_chordcounter'),
	(195, 'Can delete chord counter', 47, 'delete_chordcounter'),
	(196, 'Can view chord counter', 47, 'view_chordcounter'),
	(197, 'Can add group result', 48, 'add_groupresult'),
	(198, 'Can change group result', 48, 'change_groupresult'),
	(199, 'Can delete group result', 48, 'delete_groupresult'),
	(200, 'Can view group result', 48, 'view_groupresult'),
	(201, 'Can add access attempt', 50, 'add_accessattempt'),
	(202, 'Can change access attempt', 50, 'change_accessattempt'),
	(203, 'Can delete access attempt', 50, 'delete_accessattempt'),
	(204, 'Can view access attempt', 50, 'view_accessattempt'),
	(205, 'Can add access log', 53, 'add_accesslog'),
	(206, 'Can change access log', 53, 'change_accesslog'),
	(207, 'Can delete access log', 53, 'delete_accesslog'),
	(208, 'Can view access log', 53, 'view_accesslog'),
	(209, 'Can add access failure', 52, 'add_accessfailurelog'),
	(210, 'Can change access failure', 52, 'change_accessfailurelog'),
	(211, 'Can delete access failure', 52, 'delete_accessfailurelog'),
	(212, 'Can view access failure', 52, 'view_accessfailurelog'),
	(213, 'Can add access attempt expiration', 51, 'add_accessattemptexpiration'),
	(214, 'Can change access attempt expiration', 51, 'change_accessattemptexpiration'),
	(215, 'Can delete access attempt expiration', 51, 'delete_accessattemptexpiration'),
	(216, 'Can view access attempt expiration', 51, 'view_accessattemptexpiration');
INSERT INTO public.auth_user VALUES
	(1, 'pbkdf2_sha256$1500000$mW883EGSlNT2gPIQO2yrxv$92XETzCSMWFM9pyzyw+s2kkgVMJ+4HnwqHI38JOKHPg=', NULL, true, 'admin', '', '', 'ops@acme.example', true, true, '2027-01-08 13:57:56.65314+00');
INSERT INTO public.django_celery_results_taskresult VALUES
	(1, '01a2f597-9524-7474-8875-ee609a1de37f', 'SUCCESS', 'application/json', 'utf-8', '{"price":"12.50","currency":"EUR","valid_until":"2027-03-01"}', '2027-01-08 13:58:01.850153+00', NULL, NULL, NULL, NULL, 'place_typed_order', NULL, '2027-01-08 13:58:01.850153+00', NULL, NULL),
	(2, '01a2f597-96a2-7e6d-8107-f98f981c56d5', 'SUCCESS', 'application/json', 'utf-8', '{"id":2,"ref":"b3b19aca-5927-437f-ac31-d0df9cd7af65","sku":"succeeded"}', '2027-01-08 13:58:02.176846+00', NULL, NULL, NULL, NULL, 'place_order', NULL, '2027-01-08 13:58:02.176846+00', NULL, NULL),
	(3, '01a2f597-96cd-7a89-81c9-281fbc70992b', 'FAILURE', 'application/json', 'utf-8', '{"exc_module" : "botplatform.sdk.errors", "exc_message" : ["01a2f597-96cd-7a89-81c9-281fbc70992b", "rejected"], "exc_type" : "JobFailed"}', '2027-01-08 13:58:02.235443+00', NULL, NULL, NULL, NULL, 'place_order', NULL, '2027-01-08 13:58:02.235443+00', NULL, NULL),
	(4, '01a2f597-9c6d-7fd5-88a2-1759070e6519', 'SUCCESS', 'application/json', 'utf-8', 'null', '2027-01-08 13:58:03.654023+00', NULL, NULL, NULL, NULL, 'save_session', NULL, '2027-01-08 13:58:03.654023+00', NULL, NULL),
	(5, '01a2f597-9caa-7f7a-8a1f-9c628a981a74', 'SUCCESS', 'application/json', 'utf-8', '200', '2027-01-08 13:58:03.86726+00', NULL, NULL, NULL, NULL, 'list_contacts', NULL, '2027-01-08 13:58:03.86726+00', NULL, NULL),
	(6, '01a2f597-9e28-7603-8a8f-6178c71a4aa3', 'SUCCESS', 'application/json', 'utf-8', '{"id":6,"ref":"cd7c8a2b-a5df-4d68-8e16-f8ec653fab41","sku":"joined-child"}', '2027-01-08 13:58:04.098516+00', NULL, NULL, NULL, NULL, 'place_order', NULL, '2027-01-08 13:58:04.098516+00', NULL, NULL),
	(7, '01a2f597-9ef6-7f38-89b3-01e00961c827', 'SUCCESS', 'application/json', 'utf-8', '{"id":7,"ref":"092ea94a-14fe-4dec-8916-1c4bade62dc5","sku":"ended-child"}', '2027-01-08 13:58:04.304576+00', NULL, NULL, NULL, NULL, 'place_order', NULL, '2027-01-08 13:58:04.304576+00', NULL, NULL);
INSERT INTO public.django_content_type VALUES
	(1, 'jobs', 'accountstate'),
	(2, 'jobs', 'activity'),
	(3, 'jobs', 'alert'),
	(4, 'jobs', 'approval'),
	(5, 'jobs', 'attempt'),
	(6, 'jobs', 'breaker'),
	(7, 'jobs', 'effect'),
	(8, 'jobs', 'evidence'),
	(9, 'jobs', 'heartbeat'),
	(10, 'jobs', 'hold'),
	(11, 'jobs', 'idempotencykey'),
	(12, 'jobs', 'job'),
	(13, 'jobs', 'note'),
	(14, 'jobs', 'notice'),
	(15, 'jobs', 'oauthtokens'),
	(16, 'jobs', 'pace'),
	(17, 'jobs', 'quotause'),
	(18, 'jobs', 'refusals'),
	(19, 'jobs', 'restore'),
	(20, 'jobs', 'schedule'),
	(21, 'jobs', 'schedulerun'),
	(22, 'jobs', 'signal'),
	(23, 'jobs', 'smoketest'),
	(24, 'jobs', 'spawn'),
	(25, 'jobs', 'step'),
	(26, 'jobs', 'tally'),
	(27, 'jobs', 'uncounted'),
	(28, 'jobs', 'wait'),
	(29, 'jobs', 'worker'),
	(30, 'accounts', 'account'),
	(31, 'accounts', 'authorization'),
	(32, 'accounts', 'confinement'),
	(33, 'accounts', 'customer'),
	(34, 'accounts', 'platform'),
	(35, 'accounts', 'secret'),
	(36, 'accounts', 'service'),
	(37, 'accounts', 'token'),
	(38, 'audit', 'event'),
	(39, 'audit', 'key'),
	(40, 'audit', 'seal'),
	(41, 'admin', 'logentry'),
	(42, 'auth', 'group'),
	(43, 'auth', 'permission'),
	(44, 'auth', 'user'),
	(45, 'contenttypes', 'contenttype'),
	(46, 'sessions', 'session'),
	(47, 'django_celery_results', 'chordcounter'),
	(48, 'django_celery_results', 'groupresult'),
	(49, 'django_celery_results', 'taskresult'),
	(50, 'axes', 'accessattempt'),
	(51, 'axes', 'accessattemptexpiration'),
	(52, 'axes', 'accessfailurelog'),
	(53, 'axes', 'accesslog');
INSERT INTO public.django_migrations VALUES
	(1, 'contenttypes', '0001_initial', '2027-01-08 13:57:50.132825+00'),
	(2, 'auth', '0001_initial', '2027-01-08 13:57:50.183041+00'),
	(3, 'accounts', '0001_initial', '2027-01-08 13:57:50.316364+00'),
	(4, 'admin', '0001_initial', '2027-01-08 13:57:50.336772+00'),
	(5, 'admin', '0002_logentry_remove_auto_add', '2027-01-08 13:57:50.344663+00'),
	(6, 'admin', '0003_logentry_add_action_flag_choices', '2027-01-08 13:57:50.354513+00'),
	(7, 'audit', '0001_initial', '2027-01-08 13:57:50.380182+00'),
	(8, 'contenttypes', '0002_remove_content_type_name', '2027-01-08 13:57:50.409343+00'),
	(9, 'auth', '0002_alter_permission_name_max_length', '2027-01-08 13:57:50.427362+00'),
	(10, 'auth', '0003_alter_user_email_max_length', '2027-01-08 13:57:50.438986+00'),
	(11, 'auth', '0004_alter_user_username_opts', '2027-01-08 13:57:50.45044+00'),
	(12, 'auth', '0005_alter_user_last_login_null', '2027-01-08 13:57:50.460158+00'),
	(13, 'auth', '0006_require_contenttypes_0002', '2027-01-08 13:57:50.461446+00'),
	(14, 'auth', '0007_alter_validators_add_error_messages', '2027-01-08 13:57:50.469671+00'),
	(15, 'auth', '0008_alter_user_username_max_length', '2027-01-08 13:57:50.481818+00'),
	(16, 'auth', '0009_alter_user_last_name_max_length', '2027-01-08 13:57:50.491793+00'),
	(17, 'auth', '0010_alter_group_name_max_length', '2027-01-08 13:57:50.521127+00'),
	(18, 'auth', '0011_update_proxy_permissions', '2027-01-08 13:57:50.534478+00'),
	(19, 'auth', '0012_alter_user_first_name_max_length', '2027-01-08 13:57:50.543365+00'),
	(20, 'axes', '0001_initial', '2027-01-08 13:57:50.553181+00'),
	(21, 'axes', '0002_auto_20151217_2044', '2027-01-08 13:57:50.580398+00'),
	(22, 'axes', '0003_auto_20160322_0929', '2027-01-08 13:57:50.593699+00'),
	(23, 'axes', '0004_auto_20181024_1538', '2027-01-08 13:57:50.612434+00'),
	(24, 'axes', '0005_remove_accessattempt_trusted', '2027-01-08 13:57:50.616011+00'),
	(25, 'axes', '0006_remove_accesslog_trusted', '2027-01-08 13:57:50.619956+00'),
	(26, 'axes', '0007_alter_accessattempt_unique_together', '2027-01-08 13:57:50.640181+00'),
	(27, 'axes', '0008_accessfailurelog', '2027-01-08 13:57:50.651287+00'),
	(28, 'axes', '0009_add_session_hash', '2027-01-08 13:57:50.655227+00'),
	(29, 'axes', '0010_accessattemptexpiration', '2027-01-08 13:57:50.663143+00'),
	(30, 'django_celery_results', '0001_initial', '2027-01-08 13:57:50.672534+00'),
	(31, 'django_celery_results', '0002_add_task_name_args_kwargs', '2027-01-08 13:57:50.679713+00'),
	(32, 'django_celery_results', '0003_auto_20181106_1101', '2027-01-08 13:57:50.682665+00'),
	(33, 'django_celery_results', '0004_auto_20190516_0412', '2027-01-08 13:57:50.721191+00'),
	(34, 'django_celery_results', '0005_taskresult_worker', '2027-01-08 13:57:50.727607+00'),
	(35, 'django_celery_results', '0006_taskresult_date_created', '2027-01-08 13:57:50.750749+00'),
	(36, 'django_celery_results', '0007_remove_taskresult_hidden', '2027-01-08 13:57:50.754228+00'),
	(37, 'django_celery_results', '0008_chordcounter', '2027-01-08 13:57:50.762719+00'),
	(38, 'django_celery_results', '0009_groupresult', '2027-01-08 13:57:50.839642+00'),
	(39, 'django_celery_results', '0010_remove_duplicate_indices', '2027-01-08 13:57:50.846261+00'),
	(40, 'django_celery_results', '0011_taskresult_periodic_task_name', '2027-01-08 13:57:50.849493+00'),
	(41, 'django_celery_results', '0012_taskresult_date_started', '2027-01-08 13:57:50.852799+00'),
	(42, 'django_celery_results', '0013_taskresult_django_cele_periodi_1993cf_idx', '2027-01-08 13:57:50.857981+00'),
	(43, 'django_celery_results', '0014_alter_taskresult_status', '2027-01-08 13:57:50.861489+00'),
	(44, 'jobs', '0001_initial', '2027-01-08 13:57:51.72843+00'),
	(45, 'sessions', '0001_initial', '2027-01-08 13:57:51.736622+00');
INSERT INTO public.jobs_accountstate VALUES
	('7d776abca3a553de98b7e77b2aed404a', 'xbRwg3r+Qg6yJwIQZ60zu5mPAU5ebbbW1z5whtMr6sJ9JKJHFcftlAp2l8taH/hoBYg9Rl/8rSVPVS6OaDKd6AvpXtnn2Ji9bFp9db70Hd6E19qkFBlVM8kn5T/2qt2qglN+qBWr6WSN1VYGJb4/ymLC0GT18yOv7V2MK434Z4bLxzOpSIYoz0YJ5ngI6XrMYTgP/ZsdgBVGRmzoPQGSr9ZKQISocFX9Tf8Mi5laGZ0ntlOJ87nZEx4MkHLtwZUyQmrQW3F391Loz0gQK/D80YXUhGfHXZQW8GTF81lNiKG6xpR6YbdNyEykvhbjgdcbJdf6lMTvSyMlXmHpDZswPYn6fm9NuoWZwATCqxdMsY4/rc2NE9k7zeR4DmkMjz5P1Kj9GjQt5+BFfEx2ltjdDIwNn655aPh/yMEDqm13tAIZX8hKYgK3pdGXvwG/sr8ubTwQRYZlY2bcjhrQmvaQfSO1zesF0z4gEcASlkrvoE2BQ8829mKF71K1St8pFh0s42x6spJtDldHoiEh5zSqFIdEqk64ae8Kw6eQn0sH+sLCJXwSpJ0moYzj+fa5qO4YhOAPBGNI149P9EmhNIfR7SjhIwnOXwlBpDksMAY8dhu3LLlSEtqH/0WVd4Iig8Z+yXtgMFfJ3FSoH+vWw5kVzri5kCEu6v1aUXbDChO/uCGy1Q/VPtT99zyMsWmv/D016SBxlizvsYzbkgM6AU9zCfF0fPdNP3dH7rVNaVylKuMBbogH3wfYINMAQZHKQhe4DBVO30RcG/O065hWwWjv990qHibWBu9tbdYj/aL3klKzbOWh1p5Pk5HzV7tMFwd9nzv3jt9tgDVRlZtGdnE70RzowT03hRjAfsdhDNIfCBFwdwKZQwIBRPLciwdxyLLzRcsztRrkZiFbvLfzmBKk34hcfs0r2+I8SrbT46NSBy/gb3tPW6JDRcSf8AjUKtECzG0iSA67ryTuVzuXpMJllTP4DJc89iglVhTSLEAhBo9vJyF+q6LTOKUNlYrTDBpDS6bgMcIJgVBPCP1ZJOLp38M0iGE9SvYZoGuPXARlrzUS6Foinzg8Ru93/u63QB6anVr1HyxImkwAHuieQYhX7yT894e8/4nvM6oAct+dXgS5w48qvQaABh2fcjNYhpl29ylXKOxKW6t4vDVccKDipi81a0IcxeAaJr9pgWH5wRGOJcbgZrqnNYqxpVXwbr96j+DwR/f/D8DRMf4+Q43i368wYSXuqDWK7bkCx2wuDOMzOFZ9LIvWsHk9TtnLfrtPm9LdMbfRYL1RPGjgpAzNwx7A4dwobuG0Kn10D8xsVyToOqyGMSYpx/B+D0vtfA6DZ2SBnK1zNpL/kWkA4Btlla61awuQ5yilpygpQFBOXRDzbKrits4jGx+PEHC2v3tt1+ehpEI5Ip5ptnFQoA0SWwjVtdSZ1nhzCKfOJ8P/MszEde2+1fihE+pjkxJSBv0/+5TR0QhHmVkxPlpMdGb2tT4jSR3NSp8R4fzzFVBT4bCnCW0B05OgA+QB23rTGiB4sQ815UXe6SDc1DCNY1Y=', '2027-01-08 13:58:03.646117+00', 1);
INSERT INTO public.jobs_activity VALUES
	('account:1', '2027-01-08 13:58:00+00', 'place_typed_order', 'submitted', '', 1, 0, 0, 0.000000, 0),
	('account:1', '2027-01-08 13:58:00+00', 'place_typed_order', 'succeeded', '-15', 1, 1, 0.049317, 0.250000, 0),
	('customer:1', '2027-01-08 13:58:00+00', 'place_typed_order', 'submitted', '', 1, 0, 0, 0.000000, 0),
	('customer:1', '2027-01-08 13:58:00+00', 'place_typed_order', 'succeeded', '-15', 1, 1, 0.049317, 0.250000, 0),
	('service:1', '2027-01-08 13:58:00+00', 'place_typed_order', 'submitted', '', 1, 0, 0, 0.000000, 0),
	('service:1', '2027-01-08 13:58:00+00', 'place_typed_order', 'succeeded', '-15', 1, 1, 0.049317, 0.250000, 0),
	('account:1', '2027-01-08 13:58:00+00', 'place_order', 'failed', 'rejected', 1, 1, 0.039361, 0.000000, 0),
	('account:1', '2027-01-08 13:58:00+00', 'place_order', 'retryable', 'service_error', 2, 2, 0.033614000000000005, 0.000000, 0),
	('account:1', '2027-01-08 13:58:00+00', 'place_order', 'review', 'service_error', 1, 1, 0.013976, 0.000000, 0),
	('customer:1', '2027-01-08 13:58:00+00', 'place_order', 'failed', 'rejected', 1, 1, 0.039361, 0.000000, 0),
	('customer:1', '2027-01-08 13:58:00+00', 'place_order', 'retryable', 'service_error', 2, 2, 0.033614000000000005, 0.000000, 0),
	('customer:1', '2027-01-08 13:58:00+00', 'place_order', 'review', 'service_error', 1, 1, 0.013976, 0.000000, 0),
	('service:1', '2027-01-08 13:58:00+00', 'place_order', 'failed', 'rejected', 1, 1, 0.039361, 0.000000, 0),
	('service:1', '2027-01-08 13:58:00+00', 'place_order', 'retryable', 'service_error', 2, 2, 0.033614000000000005, 0.000000, 0),
	('service:1', '2027-01-08 13:58:00+00', 'place_order', 'review', 'service_error', 1, 1, 0.013976, 0.000000, 0),
	('account:1', '2027-01-08 13:58:00+00', 'place_order', 'queued', '', 1, 0, 0, 0.000000, 0),
	('account:1', '2027-01-08 13:58:00+00', 'place_order', 'review', 'uncertain_effect', 1, 1, 0.008823, 0.000000, 0),
	('account:1', '2027-01-08 13:58:00+00', 'replay_values', 'submitted', '', 1, 0, 0, 0.000000, 0),
	('account:1', '2027-01-08 13:58:00+00', 'save_session', 'submitted', '', 1, 0, 0, 0.000000, 0),
	('account:1', '2027-01-08 13:58:00+00', 'save_session', 'succeeded', '-21', 1, 1, 0.016014, 0.000000, 0),
	('account:4', '2027-01-08 13:58:00+00', 'list_contacts', 'submitted', '', 1, 0, 0, 0.000000, 0),
	('account:4', '2027-01-08 13:58:00+00', 'list_contacts', 'succeeded', '-10', 1, 1, 0.161715, 0.000000, 0),
	('customer:1', '2027-01-08 13:58:00+00', 'list_contacts', 'submitted', '', 1, 0, 0, 0.000000, 0),
	('customer:1', '2027-01-08 13:58:00+00', 'list_contacts', 'succeeded', '-10', 1, 1, 0.161715, 0.000000, 0),
	('customer:1', '2027-01-08 13:58:00+00', 'place_order', 'queued', '', 1, 0, 0, 0.000000, 0),
	('customer:1', '2027-01-08 13:58:00+00', 'place_order', 'review', 'uncertain_effect', 1, 1, 0.008823, 0.000000, 0),
	('customer:1', '2027-01-08 13:58:00+00', 'replay_values', 'submitted', '', 1, 0, 0, 0.000000, 0),
	('customer:1', '2027-01-08 13:58:00+00', 'save_session', 'submitted', '', 1, 0, 0, 0.000000, 0),
	('customer:1', '2027-01-08 13:58:00+00', 'save_session', 'succeeded', '-21', 1, 1, 0.016014, 0.000000, 0),
	('service:1', '2027-01-08 13:58:00+00', 'place_order', 'queued', '', 1, 0, 0, 0.000000, 0),
	('service:1', '2027-01-08 13:58:00+00', 'place_order', 'review', 'uncertain_effect', 1, 1, 0.008823, 0.000000, 0),
	('service:1', '2027-01-08 13:58:00+00', 'replay_values', 'submitted', '', 1, 0, 0, 0.000000, 0),
	('service:1', '2027-01-08 13:58:00+00', 'save_session', 'submitted', '', 1, 0, 0, 0.000000, 0),
	('service:1', '2027-01-08 13:58:00+00', 'save_session', 'succeeded', '-21', 1, 1, 0.016014, 0.000000, 0),
	('service:3', '2027-01-08 13:58:00+00', 'list_contacts', 'submitted', '', 1, 0, 0, 0.000000, 0),
	('service:3', '2027-01-08 13:58:00+00', 'list_contacts', 'succeeded', '-10', 1, 1, 0.161715, 0.000000, 0),
	('account:1', '2027-01-08 13:58:00+00', 'await_release', 'submitted', '', 2, 0, 0, 0.000000, 0),
	('account:1', '2027-01-08 13:58:00+00', 'await_release', 'waiting', 'awaiting_signal', 2, 2, 0.0498, 0.000000, 0),
	('account:1', '2027-01-08 13:58:00+00', 'await_signals', 'queued', '', 1, 0, 0, 0.000000, 0),
	('account:1', '2027-01-08 13:58:00+00', 'await_signals', 'submitted', '', 2, 0, 0, 0.000000, 0),
	('account:1', '2027-01-08 13:58:00+00', 'await_signals', 'waiting', 'awaiting_signal', 5, 5, 0.10038599999999999, 0.000000, 0),
	('account:1', '2027-01-08 13:58:00+00', 'catch_rejection', 'submitted', '', 1, 0, 0, 0.000000, 0),
	('account:1', '2027-01-08 13:58:00+00', 'catch_rejection', 'waiting', 'sleeping', 1, 1, 0.019081, 0.000000, 0),
	('account:1', '2027-01-08 13:58:00+00', 'issue_refunds', 'submitted', '', 3, 0, 0, 0.000000, 0),
	('account:1', '2027-01-08 13:58:00+00', 'issue_refunds', 'waiting', 'needs_approval', 3, 3, 0.026886, 0.000000, 0),
	('account:1', '2027-01-08 13:58:00+00', 'join_children', 'queued', '', 1, 0, 0, 0.000000, 0),
	('account:1', '2027-01-08 13:58:00+00', 'join_children', 'submitted', '', 1, 0, 0, 0.000000, 0),
	('account:1', '2027-01-08 13:58:00+00', 'join_children', 'waiting', 'awaiting_children', 2, 2, 0.063753, 0.000000, 0),
	('account:1', '2027-01-08 13:58:00+00', 'place_order', 'submitted', '', 7, 0, 0, 0.000000, 0),
	('account:1', '2027-01-08 13:58:00+00', 'place_order', 'succeeded', '-21', 1, 1, 0.015102, 0.000000, 0),
	('account:1', '2027-01-08 13:58:00+00', 'place_order', 'succeeded', '-22', 2, 2, 0.017123, 0.000000, 0),
	('account:1', '2027-01-08 13:58:00+00', 'replay_values', 'waiting', 'sleeping', 1, 1, 0.083795, 0.000000, 0),
	('customer:1', '2027-01-08 13:58:00+00', 'await_release', 'submitted', '', 2, 0, 0, 0.000000, 0),
	('customer:1', '2027-01-08 13:58:00+00', 'await_release', 'waiting', 'awaiting_signal', 2, 2, 0.0498, 0.000000, 0),
	('customer:1', '2027-01-08 13:58:00+00', 'await_signals', 'queued', '', 1, 0, 0, 0.000000, 0),
	('customer:1', '2027-01-08 13:58:00+00', 'await_signals', 'submitted', '', 2, 0, 0, 0.000000, 0),
	('customer:1', '2027-01-08 13:58:00+00', 'await_signals', 'waiting', 'awaiting_signal', 5, 5, 0.10038599999999999, 0.000000, 0),
	('customer:1', '2027-01-08 13:58:00+00', 'catch_rejection', 'submitted', '', 1, 0, 0, 0.000000, 0),
	('customer:1', '2027-01-08 13:58:00+00', 'catch_rejection', 'waiting', 'sleeping', 1, 1, 0.019081, 0.000000, 0),
	('customer:1', '2027-01-08 13:58:00+00', 'issue_refunds', 'submitted', '', 3, 0, 0, 0.000000, 0),
	('customer:1', '2027-01-08 13:58:00+00', 'issue_refunds', 'waiting', 'needs_approval', 3, 3, 0.026886, 0.000000, 0),
	('customer:1', '2027-01-08 13:58:00+00', 'join_children', 'queued', '', 1, 0, 0, 0.000000, 0),
	('customer:1', '2027-01-08 13:58:00+00', 'join_children', 'submitted', '', 1, 0, 0, 0.000000, 0),
	('customer:1', '2027-01-08 13:58:00+00', 'join_children', 'waiting', 'awaiting_children', 2, 2, 0.063753, 0.000000, 0),
	('customer:1', '2027-01-08 13:58:00+00', 'place_order', 'submitted', '', 7, 0, 0, 0.000000, 0),
	('customer:1', '2027-01-08 13:58:00+00', 'place_order', 'succeeded', '-21', 1, 1, 0.015102, 0.000000, 0),
	('customer:1', '2027-01-08 13:58:00+00', 'place_order', 'succeeded', '-22', 2, 2, 0.017123, 0.000000, 0),
	('customer:1', '2027-01-08 13:58:00+00', 'replay_values', 'waiting', 'sleeping', 1, 1, 0.083795, 0.000000, 0),
	('service:1', '2027-01-08 13:58:00+00', 'await_release', 'submitted', '', 2, 0, 0, 0.000000, 0),
	('service:1', '2027-01-08 13:58:00+00', 'await_release', 'waiting', 'awaiting_signal', 2, 2, 0.0498, 0.000000, 0),
	('service:1', '2027-01-08 13:58:00+00', 'await_signals', 'queued', '', 1, 0, 0, 0.000000, 0),
	('service:1', '2027-01-08 13:58:00+00', 'await_signals', 'submitted', '', 2, 0, 0, 0.000000, 0),
	('service:1', '2027-01-08 13:58:00+00', 'await_signals', 'waiting', 'awaiting_signal', 5, 5, 0.10038599999999999, 0.000000, 0),
	('service:1', '2027-01-08 13:58:00+00', 'catch_rejection', 'submitted', '', 1, 0, 0, 0.000000, 0),
	('service:1', '2027-01-08 13:58:00+00', 'catch_rejection', 'waiting', 'sleeping', 1, 1, 0.019081, 0.000000, 0),
	('service:1', '2027-01-08 13:58:00+00', 'issue_refunds', 'submitted', '', 3, 0, 0, 0.000000, 0),
	('service:1', '2027-01-08 13:58:00+00', 'issue_refunds', 'waiting', 'needs_approval', 3, 3, 0.026886, 0.000000, 0),
	('service:1', '2027-01-08 13:58:00+00', 'join_children', 'queued', '', 1, 0, 0, 0.000000, 0),
	('service:1', '2027-01-08 13:58:00+00', 'join_children', 'submitted', '', 1, 0, 0, 0.000000, 0),
	('service:1', '2027-01-08 13:58:00+00', 'join_children', 'waiting', 'awaiting_children', 2, 2, 0.063753, 0.000000, 0),
	('service:1', '2027-01-08 13:58:00+00', 'place_order', 'submitted', '', 7, 0, 0, 0.000000, 0),
	('service:1', '2027-01-08 13:58:00+00', 'place_order', 'succeeded', '-21', 1, 1, 0.015102, 0.000000, 0),
	('service:1', '2027-01-08 13:58:00+00', 'place_order', 'succeeded', '-22', 2, 2, 0.017123, 0.000000, 0),
	('service:1', '2027-01-08 13:58:00+00', 'replay_values', 'waiting', 'sleeping', 1, 1, 0.083795, 0.000000, 0),
	('account:1', '2027-01-08 13:58:00+00', 'issue_refunds', 'queued', '', 1, 0, 0, 0.000000, 0),
	('account:1', '2027-01-08 13:58:00+00', 'issue_refunds', 'waiting', 'sleeping', 1, 1, 0.032111, 0.000000, 0),
	('account:3', '2027-01-08 13:58:00+00', 'charge_card', 'retryable', 'service_error', 2, 2, 0.037622, 0.000000, 0),
	('account:3', '2027-01-08 13:58:00+00', 'charge_card', 'submitted', '', 2, 0, 0, 0.000000, 0),
	('customer:1', '2027-01-08 13:58:00+00', 'charge_card', 'retryable', 'service_error', 2, 2, 0.037622, 0.000000, 0),
	('customer:1', '2027-01-08 13:58:00+00', 'charge_card', 'submitted', '', 2, 0, 0, 0.000000, 0),
	('customer:1', '2027-01-08 13:58:00+00', 'issue_refunds', 'queued', '', 1, 0, 0, 0.000000, 0),
	('customer:1', '2027-01-08 13:58:00+00', 'issue_refunds', 'waiting', 'sleeping', 1, 1, 0.032111, 0.000000, 0),
	('service:1', '2027-01-08 13:58:00+00', 'issue_refunds', 'queued', '', 1, 0, 0, 0.000000, 0),
	('service:1', '2027-01-08 13:58:00+00', 'issue_refunds', 'waiting', 'sleeping', 1, 1, 0.032111, 0.000000, 0),
	('service:2', '2027-01-08 13:58:00+00', 'charge_card', 'retryable', 'service_error', 2, 2, 0.037622, 0.000000, 0),
	('service:2', '2027-01-08 13:58:00+00', 'charge_card', 'submitted', '', 2, 0, 0, 0.000000, 0);
INSERT INTO public.jobs_alert VALUES
	('account_paused:acme-paused', 'Account acme-paused is paused', '', '2027-01-08 13:57:59.98892+00', true);
INSERT INTO public.jobs_approval VALUES
	('refund', '2027-01-08 13:58:04.603829+00', '', '01a2f597-a02e-75a4-8b0d-9cbf2cf53216'),
	('refund', '2027-01-08 13:58:04.646163+00', 'os:operator', '01a2f597-a059-7c8c-86bc-30a8f306bfd0'),
	('refund', '2027-01-08 13:58:04.623725+00', 'os:operator', '01a2f597-a044-79ea-822a-e8385e07c81f');
INSERT INTO public.jobs_attempt VALUES
	(1, '9886-f31a@bots.example', '0.1.0+bef95444', 1, '2027-01-08 13:58:00.894942+00', '2027-01-08 13:58:00.935106+00', 'waiting', 'awaiting_signal', false, 0.000000, '', '01a2f597-8e4e-7536-8019-683ffd619eec'),
	(1, '9886-f31a@bots.example', '0.1.0+bef95444', 1, '2027-01-08 13:58:01.800836+00', '2027-01-08 13:58:01.850153+00', 'succeeded', '', true, 0.250000, '', '01a2f597-9524-7474-8875-ee609a1de37f'),
	(1, '9886-f31a@bots.example', '0.1.0+bef95444', 1, '2027-01-08 13:58:02.167508+00', '2027-01-08 13:58:02.176846+00', 'succeeded', '', true, 0.000000, '', '01a2f597-96a2-7e6d-8107-f98f981c56d5'),
	(1, '9886-f31a@bots.example', '0.1.0+bef95444', 1, '2027-01-08 13:58:02.196082+00', '2027-01-08 13:58:02.235443+00', 'failed', 'rejected', true, 0.000000, 'Traceback (most recent call last):
  File "/srv/release/jobs/execution/runner.py", line 79, in _play
    result = _call_bot(attempt)
  File "/srv/release/jobs/execution/runner.py", line 107, in _call_bot
    result = bot.fn(context, payload)
  File "/srv/project/bots.py", line 70, in place_order
    return create_order(ctx, "order", order["sku"], order.get("can_reconcile", False))
  File "/srv/project/bots.py", line 65, in create_order
    return ctx.effect(name, send, action="create_order", reconcile=find_order if can_reconcile else None)
           ~~~~~~~~~~^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/srv/release/jobs/execution/context.py", line 149, in effect
    return self._run_inside(name, lambda: run.run(before_sending))
           ~~~~~~~~~~~~~~~~^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/srv/release/jobs/execution/context.py", line 237, in _run_inside
    return fn()
  File "/srv/release/jobs/execution/context.py", line 149, in <lambda>
    return self._run_inside(name, lambda: run.run(before_sending))
                                          ~~~~~~~^^^^^^^^^^^^^^^^
  File "/srv/release/jobs/execution/effects.py", line 66, in run
    return self._send(before_sending())
           ~~~~~~~~~~^^^^^^^^^^^^^^^^^^
  File "/srv/release/jobs/execution/effects.py", line 142, in _send
    result = _run_to_its_end(plan.send(self._key))
                             ~~~~~~~~~^^^^^^^^^^^
  File "/srv/project/bots.py", line 59, in send
    return ctx.http.post("/orders", json={"ref": key, "sku": sku}).json()
           ~~~~~~~~~~~~~^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/srv/release/jobs/execution/http.py", line 26, in request
    return super().request(method, url, **_as_extensions(**options))
           ~~~~~~~~~~~~~~~^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/srv/lib/python3.15/site-packages/httpx/_client.py", line 825, in request
    return self.send(request, auth=auth, follow_redirects=follow_redirects)
           ~~~~~~~~~^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/srv/release/jobs/execution/http.py", line 56, in send
    raise meaning(response)
botplatform.sdk.errors.Reject: POST /orders was answered 422. {}
', '01a2f597-96cd-7a89-81c9-281fbc70992b'),
	(1, '9886-f31a@bots.example', '0.1.0+bef95444', 1, '2027-01-08 13:58:02.287293+00', '2027-01-08 13:58:02.304852+00', 'retryable', 'service_error', true, 0.000000, 'Traceback (most recent call last):
  File "/srv/release/jobs/execution/runner.py", line 79, in _play
    result = _call_bot(attempt)
  File "/srv/release/jobs/execution/runner.py", line 107, in _call_bot
    result = bot.fn(context, payload)
  File "/srv/project/bots.py", line 70, in place_order
    return create_order(ctx, "order", order["sku"], order.get("can_reconcile", False))
  File "/srv/project/bots.py", line 65, in create_order
    return ctx.effect(name, send, action="create_order", reconcile=find_order if can_reconcile else None)
           ~~~~~~~~~~^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/srv/release/jobs/execution/context.py", line 149, in effect
    return self._run_inside(name, lambda: run.run(before_sending))
           ~~~~~~~~~~~~~~~~^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/srv/release/jobs/execution/context.py", line 237, in _run_inside
    return fn()
  File "/srv/release/jobs/execution/context.py", line 149, in <lambda>
    return self._run_inside(name, lambda: run.run(before_sending))
                                          ~~~~~~~^^^^^^^^^^^^^^^^
  File "/srv/release/jobs/execution/effects.py", line 66, in run
    return self._send(before_sending())
           ~~~~~~~~~~^^^^^^^^^^^^^^^^^^
  File "/srv/release/jobs/execution/effects.py", line 142, in _send
    result = _run_to_its_end(plan.send(self._key))
                             ~~~~~~~~~^^^^^^^^^^^
  File "/srv/project/bots.py", line 59, in send
    return ctx.http.post("/orders", json={"ref": key, "sku": sku}).json()
           ~~~~~~~~~~~~~^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/srv/release/jobs/execution/http.py", line 26, in request
    return super().request(method, url, **_as_extensions(**options))
           ~~~~~~~~~~~~~~~^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/srv/lib/python3.15/site-packages/httpx/_client.py", line 825, in request
    return self.send(request, auth=auth, follow_redirects=follow_redirects)
           ~~~~~~~~~^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/srv/release/jobs/execution/http.py", line 56, in send
    raise meaning(response)
httpx.HTTPStatusError: POST /orders was answered 504. {"id": 3, "ref": "0ff0935a-7aa4-42c1-9056-54b057dc0687", "sku": "applied"}
', '01a2f597-9728-77f0-8af6-cb5c20c0c2c9'),
	(1, '9886-f31a@bots.example', '0.1.0+bef95444', 1, '2027-01-08 13:58:02.344889+00', '2027-01-08 13:58:02.360944+00', 'retryable', 'service_error', true, 0.000000, 'Traceback (most recent call last):
  File "/srv/release/jobs/execution/runner.py", line 79, in _play
    result = _call_bot(attempt)
  File "/srv/release/jobs/execution/runner.py", line 107, in _call_bot
    result = bot.fn(context, payload)
  File "/srv/project/bots.py", line 70, in place_order
    return create_order(ctx, "order", order["sku"], order.get("can_reconcile", False))
  File "/srv/project/bots.py", line 65, in create_order
    return ctx.effect(name, send, action="create_order", reconcile=find_order if can_reconcile else None)
           ~~~~~~~~~~^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/srv/release/jobs/execution/context.py", line 149, in effect
    return self._run_inside(name, lambda: run.run(before_sending))
           ~~~~~~~~~~~~~~~~^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/srv/release/jobs/execution/context.py", line 237, in _run_inside
    return fn()
  File "/srv/release/jobs/execution/context.py", line 149, in <lambda>
    return self._run_inside(name, lambda: run.run(before_sending))
                                          ~~~~~~~^^^^^^^^^^^^^^^^
  File "/srv/release/jobs/execution/effects.py", line 66, in run
    return self._send(before_sending())
           ~~~~~~~~~~^^^^^^^^^^^^^^^^^^
  File "/srv/release/jobs/execution/effects.py", line 142, in _send
    result = _run_to_its_end(plan.send(self._key))
                             ~~~~~~~~~^^^^^^^^^^^
  File "/srv/project/bots.py", line 59, in send
    return ctx.http.post("/orders", json={"ref": key, "sku": sku}).json()
           ~~~~~~~~~~~~~^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/srv/release/jobs/execution/http.py", line 26, in request
    return super().request(method, url, **_as_extensions(**options))
           ~~~~~~~~~~~~~~~^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/srv/lib/python3.15/site-packages/httpx/_client.py", line 825, in request
    return self.send(request, auth=auth, follow_redirects=follow_redirects)
           ~~~~~~~~~^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/srv/release/jobs/execution/http.py", line 56, in send
    raise meaning(response)
httpx.HTTPStatusError: POST /orders was answered 504. {}
', '01a2f597-9762-71bf-84f3-006d02f8d90d'),
	(1, '9886-f31a@bots.example', '0.1.0+bef95444', 1, '2027-01-08 13:58:02.404208+00', '2027-01-08 13:58:02.418184+00', 'review', 'service_error', true, 0.000000, 'Traceback (most recent call last):
  File "/srv/release/jobs/execution/runner.py", line 79, in _play
    result = _call_bot(attempt)
  File "/srv/release/jobs/execution/runner.py", line 107, in _call_bot
    result = bot.fn(context, payload)
  File "/srv/project/bots.py", line 70, in place_order
    return create_order(ctx, "order", order["sku"], order.get("can_reconcile", False))
  File "/srv/project/bots.py", line 65, in create_order
    return ctx.effect(name, send, action="create_order", reconcile=find_order if can_reconcile else None)
           ~~~~~~~~~~^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/srv/release/jobs/execution/context.py", line 149, in effect
    return self._run_inside(name, lambda: run.run(before_sending))
           ~~~~~~~~~~~~~~~~^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/srv/release/jobs/execution/context.py", line 237, in _run_inside
    return fn()
  File "/srv/release/jobs/execution/context.py", line 149, in <lambda>
    return self._run_inside(name, lambda: run.run(before_sending))
                                          ~~~~~~~^^^^^^^^^^^^^^^^
  File "/srv/release/jobs/execution/effects.py", line 66, in run
    return self._send(before_sending())
           ~~~~~~~~~~^^^^^^^^^^^^^^^^^^
  File "/srv/release/jobs/execution/effects.py", line 142, in _send
    result = _run_to_its_end(plan.send(self._key))
                             ~~~~~~~~~^^^^^^^^^^^
  File "/srv/project/bots.py", line 59, in send
    return ctx.http.post("/orders", json={"ref": key, "sku": sku}).json()
           ~~~~~~~~~~~~~^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/srv/release/jobs/execution/http.py", line 26, in request
    return super().request(method, url, **_as_extensions(**options))
           ~~~~~~~~~~~~~~~^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/srv/lib/python3.15/site-packages/httpx/_client.py", line 825, in request
    return self.send(request, auth=auth, follow_redirects=follow_redirects)
           ~~~~~~~~~^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/srv/release/jobs/execution/http.py", line 56, in send
    raise meaning(response)
httpx.HTTPStatusError: POST /orders was answered 504. {"id": 4, "ref": "490c2456-f913-45f3-9f0a-ef963c5c87a7", "sku": "review"}
', '01a2f597-979a-7f34-8657-bff8a608507c'),
	(2, '9886-f31a@bots.example', '0.1.0+bef95444', 1, '2027-01-08 13:58:03.57346+00', '2027-01-08 13:58:03.582283+00', 'review', 'uncertain_effect', true, 0.000000, '', '01a2f597-979a-7f34-8657-bff8a608507c'),
	(1, '9886-f31a@bots.example', '0.1.0+bef95444', 1, '2027-01-08 13:58:03.638009+00', '2027-01-08 13:58:03.654023+00', 'succeeded', '', true, 0.000000, '', '01a2f597-9c6d-7fd5-88a2-1759070e6519'),
	(1, '9886-f31a@bots.example', '0.1.0+bef95444', 1, '2027-01-08 13:58:03.705545+00', '2027-01-08 13:58:03.86726+00', 'succeeded', '', true, 0.000000, '', '01a2f597-9caa-7f7a-8a1f-9c628a981a74'),
	(1, '9886-f31a@bots.example', '0.1.0+bef95444', 1, '2027-01-08 13:58:03.913357+00', '2027-01-08 13:58:03.997152+00', 'waiting', 'sleeping', false, 0.000000, '', '01a2f597-9d82-7e47-8037-797a00051739'),
	(1, '9886-f31a@bots.example', '0.1.0+bef95444', 1, '2027-01-08 13:58:04.010666+00', '2027-01-08 13:58:04.029747+00', 'waiting', 'sleeping', false, 0.000000, '', '01a2f597-9de4-7a1c-8cbe-9752a3dfafb3'),
	(1, '9886-f31a@bots.example', '0.1.0+bef95444', 1, '2027-01-08 13:58:04.068461+00', '2027-01-08 13:58:04.09282+00', 'waiting', 'awaiting_children', false, 0.000000, '', '01a2f597-9e1e-732e-8d2b-b919616fa440'),
	(1, '9886-f31a@bots.example', '0.1.0+bef95444', 1, '2027-01-08 13:58:04.090731+00', '2027-01-08 13:58:04.098516+00', 'succeeded', '', true, 0.000000, '', '01a2f597-9e28-7603-8a8f-6178c71a4aa3'),
	(2, '9886-f31a@bots.example', '0.1.0+bef95444', 1, '2027-01-08 13:58:04.262063+00', '2027-01-08 13:58:04.301457+00', 'waiting', 'awaiting_children', false, 0.000000, '', '01a2f597-9e1e-732e-8d2b-b919616fa440'),
	(1, '9886-f31a@bots.example', '0.1.0+bef95444', 1, '2027-01-08 13:58:04.289474+00', '2027-01-08 13:58:04.304576+00', 'succeeded', '', true, 0.000000, '', '01a2f597-9ef6-7f38-89b3-01e00961c827'),
	(1, '9886-f31a@bots.example', '0.1.0+bef95444', 1, '2027-01-08 13:58:04.298018+00', '2027-01-08 13:58:04.307654+00', 'waiting', 'awaiting_signal', false, 0.000000, '', '01a2f597-9efd-77f2-81bf-f20ca4e13a81'),
	(1, '9886-f31a@bots.example', '0.1.0+bef95444', 1, '2027-01-08 13:58:04.323464+00', '2027-01-08 13:58:04.33084+00', 'waiting', 'awaiting_signal', false, 0.000000, '', '01a2f597-9f1c-7ec1-8846-21fa03155c27'),
	(1, '9886-f31a@bots.example', '0.1.0+bef95444', 1, '2027-01-08 13:58:04.333637+00', '2027-01-08 13:58:04.339893+00', 'waiting', 'awaiting_signal', false, 0.000000, '', '01a2f597-9f26-7562-8b53-90f1620ecc83'),
	(2, '9886-f31a@bots.example', '0.1.0+bef95444', 1, '2027-01-08 13:58:04.476914+00', '2027-01-08 13:58:04.508362+00', 'waiting', 'awaiting_signal', false, 0.000000, '', '01a2f597-9f26-7562-8b53-90f1620ecc83'),
	(2, '9886-f31a@bots.example', '0.1.0+bef95444', 1, '2027-01-08 13:58:04.479105+00', '2027-01-08 13:58:04.519636+00', 'waiting', 'awaiting_signal', false, 0.000000, '', '01a2f597-9f1c-7ec1-8846-21fa03155c27'),
	(3, '9886-f31a@bots.example', '0.1.0+bef95444', 1, '2027-01-08 13:58:04.557859+00', '2027-01-08 13:58:04.572634+00', 'waiting', 'awaiting_signal', false, 0.000000, '', '01a2f597-9f26-7562-8b53-90f1620ecc83'),
	(1, '9886-f31a@bots.example', '0.1.0+bef95444', 1, '2027-01-08 13:58:04.595971+00', '2027-01-08 13:58:04.605929+00', 'waiting', 'needs_approval', false, 0.000000, '', '01a2f597-a02e-75a4-8b0d-9cbf2cf53216'),
	(1, '9886-f31a@bots.example', '0.1.0+bef95444', 1, '2027-01-08 13:58:04.618084+00', '2027-01-08 13:58:04.626486+00', 'waiting', 'needs_approval', false, 0.000000, '', '01a2f597-a044-79ea-822a-e8385e07c81f'),
	(1, '9886-f31a@bots.example', '0.1.0+bef95444', 1, '2027-01-08 13:58:04.639542+00', '2027-01-08 13:58:04.648068+00', 'waiting', 'needs_approval', false, 0.000000, '', '01a2f597-a059-7c8c-86bc-30a8f306bfd0'),
	(2, '9886-f31a@bots.example', '0.1.0+bef95444', 1, '2027-01-08 13:58:05.818566+00', '2027-01-08 13:58:05.850677+00', 'waiting', 'sleeping', false, 0.000000, '', '01a2f597-a059-7c8c-86bc-30a8f306bfd0'),
	(1, '9886-f31a@bots.example', '0.1.0+bef95444', 1, '2027-01-08 13:58:05.892134+00', '2027-01-08 13:58:05.909109+00', 'retryable', 'service_error', true, 0.000000, 'Traceback (most recent call last):
  File "/srv/release/jobs/execution/runner.py", line 79, in _play
    result = _call_bot(attempt)
  File "/srv/release/jobs/execution/runner.py", line 107, in _call_bot
    result = bot.fn(context, payload)
  File "/srv/project/bots.py", line 166, in charge_card
    return ctx.effect("charge", send, idempotent=True)
           ~~~~~~~~~~^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/srv/release/jobs/execution/context.py", line 149, in effect
    return self._run_inside(name, lambda: run.run(before_sending))
           ~~~~~~~~~~~~~~~~^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/srv/release/jobs/execution/context.py", line 237, in _run_inside
    return fn()
  File "/srv/release/jobs/execution/context.py", line 149, in <lambda>
    return self._run_inside(name, lambda: run.run(before_sending))
                                          ~~~~~~~^^^^^^^^^^^^^^^^
  File "/srv/release/jobs/execution/effects.py", line 66, in run
    return self._send(before_sending())
           ~~~~~~~~~~^^^^^^^^^^^^^^^^^^
  File "/srv/release/jobs/execution/effects.py", line 142, in _send
    result = _run_to_its_end(plan.send(self._key))
                             ~~~~~~~~~^^^^^^^^^^^
  File "/srv/project/bots.py", line 164, in send
    return ctx.http.post(path, json={"amount": "12.50"}).status_code
           ~~~~~~~~~~~~~^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/srv/release/jobs/execution/http.py", line 26, in request
    return super().request(method, url, **_as_extensions(**options))
           ~~~~~~~~~~~~~~~^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/srv/lib/python3.15/site-packages/httpx/_client.py", line 825, in request
    return self.send(request, auth=auth, follow_redirects=follow_redirects)
           ~~~~~~~~~^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/srv/release/jobs/execution/http.py", line 56, in send
    raise meaning(response)
httpx.HTTPStatusError: POST /charges/json was answered 504. {}
', '01a2f597-a537-7f9e-8fb7-c3256a75683e'),
	(1, '9886-f31a@bots.example', '0.1.0+bef95444', 1, '2027-01-08 13:58:05.951583+00', '2027-01-08 13:58:05.97223+00', 'retryable', 'service_error', true, 0.000000, 'Traceback (most recent call last):
  File "/srv/release/jobs/execution/runner.py", line 79, in _play
    result = _call_bot(attempt)
  File "/srv/release/jobs/execution/runner.py", line 107, in _call_bot
    result = bot.fn(context, payload)
  File "/srv/project/bots.py", line 166, in charge_card
    return ctx.effect("charge", send, idempotent=True)
           ~~~~~~~~~~^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/srv/release/jobs/execution/context.py", line 149, in effect
    return self._run_inside(name, lambda: run.run(before_sending))
           ~~~~~~~~~~~~~~~~^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/srv/release/jobs/execution/context.py", line 237, in _run_inside
    return fn()
  File "/srv/release/jobs/execution/context.py", line 149, in <lambda>
    return self._run_inside(name, lambda: run.run(before_sending))
                                          ~~~~~~~^^^^^^^^^^^^^^^^
  File "/srv/release/jobs/execution/effects.py", line 66, in run
    return self._send(before_sending())
           ~~~~~~~~~~^^^^^^^^^^^^^^^^^^
  File "/srv/release/jobs/execution/effects.py", line 142, in _send
    result = _run_to_its_end(plan.send(self._key))
                             ~~~~~~~~~^^^^^^^^^^^
  File "/srv/project/bots.py", line 161, in send
    return ctx.http.post(path, files={"invoice": ("invoice.txt", b"12.50 EUR")}).status_code
           ~~~~~~~~~~~~~^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/srv/release/jobs/execution/http.py", line 26, in request
    return super().request(method, url, **_as_extensions(**options))
           ~~~~~~~~~~~~~~~^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/srv/lib/python3.15/site-packages/httpx/_client.py", line 825, in request
    return self.send(request, auth=auth, follow_redirects=follow_redirects)
           ~~~~~~~~~^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/srv/release/jobs/execution/http.py", line 56, in send
    raise meaning(response)
httpx.HTTPStatusError: POST /charges/upload was answered 504. {}
', '01a2f597-a578-7190-82de-cff509bc8754'),
	(1, '9886-f31a@bots.example', '0.1.0+bef95444', 1, '2027-01-08 13:58:06.009134+00', '2027-01-08 13:58:06.022859+00', 'retryable', 'service_error', true, 0.000000, 'Traceback (most recent call last):
  File "/srv/release/jobs/execution/runner.py", line 79, in _play
    result = _call_bot(attempt)
  File "/srv/release/jobs/execution/runner.py", line 107, in _call_bot
    result = bot.fn(context, payload)
  File "/srv/project/bots.py", line 166, in charge_card
    return ctx.effect("charge", send, idempotent=True)
           ~~~~~~~~~~^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/srv/release/jobs/execution/context.py", line 149, in effect
    return self._run_inside(name, lambda: run.run(before_sending))
           ~~~~~~~~~~~~~~~~^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/srv/release/jobs/execution/context.py", line 237, in _run_inside
    return fn()
  File "/srv/release/jobs/execution/context.py", line 149, in <lambda>
    return self._run_inside(name, lambda: run.run(before_sending))
                                          ~~~~~~~^^^^^^^^^^^^^^^^
  File "/srv/release/jobs/execution/effects.py", line 66, in run
    return self._send(before_sending())
           ~~~~~~~~~~^^^^^^^^^^^^^^^^^^
  File "/srv/release/jobs/execution/effects.py", line 142, in _send
    result = _run_to_its_end(plan.send(self._key))
                             ~~~~~~~~~^^^^^^^^^^^
  File "/srv/project/bots.py", line 164, in send
    return ctx.http.post(path, json={"amount": "12.50"}).status_code
           ~~~~~~~~~~~~~^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/srv/release/jobs/execution/http.py", line 26, in request
    return super().request(method, url, **_as_extensions(**options))
           ~~~~~~~~~~~~~~~^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/srv/lib/python3.15/site-packages/httpx/_client.py", line 825, in request
    return self.send(request, auth=auth, follow_redirects=follow_redirects)
           ~~~~~~~~~^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/srv/release/jobs/execution/http.py", line 56, in send
    raise meaning(response)
httpx.HTTPStatusError: POST /charges/two-requests was answered 504. {}
', '01a2f597-a5b3-7906-8ebc-ac25f26200e3');
INSERT INTO public.jobs_breaker VALUES
	('', 0, NULL, NULL, 0, NULL, 'HTTP 504', '2027-01-08 13:58:02.414363+00', '01a2f597-979a-7f34-8657-bff8a608507c', 1),
	('', 3, NULL, NULL, 0, NULL, 'HTTP 504', '2027-01-08 13:58:06.019272+00', '01a2f597-a5b3-7906-8ebc-ac25f26200e3', 2);
INSERT INTO public.jobs_effect VALUES
	('order', 'create_order', '28b365eb-ce1e-4ad9-9e76-52fd54d85197', 'confirmed', 1, 1, 'bb7921a683f3', 'everything', false, '2027-01-08 13:58:01.805175+00', '2027-01-08 13:58:31.805175+00', '2027-01-08 13:59:01.805175+00', NULL, 0, 'send', '{"id":1,"ref":"28b365eb-ce1e-4ad9-9e76-52fd54d85197","sku":"typed"}', '', 'send 1: POST /orders: 200', '2027-01-08 13:58:01.826656+00', '01a2f597-9524-7474-8875-ee609a1de37f'),
	('order', 'create_order', 'b3b19aca-5927-437f-ac31-d0df9cd7af65', 'confirmed', 1, 1, 'bb7921a683f3', 'everything', false, '2027-01-08 13:58:02.169757+00', '2027-01-08 13:58:32.169757+00', '2027-01-08 13:59:02.169757+00', NULL, 0, 'send', '{"id":2,"ref":"b3b19aca-5927-437f-ac31-d0df9cd7af65","sku":"succeeded"}', '', 'send 1: POST /orders: 201', '2027-01-08 13:58:02.17333+00', '01a2f597-96a2-7e6d-8107-f98f981c56d5'),
	('order', 'create_order', '64389662-bd63-4de5-a77d-347418ee233f', 'not_applied', 1, 1, 'bb7921a683f3', 'everything', false, '2027-01-08 13:58:02.198292+00', '2027-01-08 13:58:32.198292+00', '2027-01-08 13:59:02.198292+00', NULL, 0, 'send', NULL, '["Reject", "POST /orders was answered 422. {}", [422, "{}"]]', 'send 1: POST /orders: 422
send 1: It was not applied. botplatform.sdk.errors.Reject: POST /orders was answered 422. {}', '2027-01-08 13:58:02.223792+00', '01a2f597-96cd-7a89-81c9-281fbc70992b'),
	('order', 'create_order', '0ff0935a-7aa4-42c1-9056-54b057dc0687', 'uncertain', 1, 1, 'bb7921a683f3', 'everything', true, '2027-01-08 13:58:02.28915+00', '2027-01-08 13:58:32.28915+00', '2027-01-08 13:59:02.28915+00', '2027-01-08 13:58:02.28915+00', 0, '', NULL, '', 'send 1: POST /orders: 504
send 1: It may have been applied. httpx.HTTPStatusError: POST /orders was answered 504. {"id": 3, "ref": "0ff0935a-7aa4-42c1-9056-54b057dc0687", "sku": "applied"}', '2027-01-08 13:58:02.29392+00', '01a2f597-9728-77f0-8af6-cb5c20c0c2c9'),
	('order', 'create_order', '67f38ba4-17d9-4e3b-b8f9-e6f90a453522', 'uncertain', 1, 1, 'bb7921a683f3', 'everything', true, '2027-01-08 13:58:02.346781+00', '2027-01-08 13:58:32.346781+00', '2027-01-08 13:59:02.346781+00', '2027-01-08 13:58:02.346781+00', 0, '', NULL, '', 'send 1: POST /orders: 504
send 1: It may have been applied. httpx.HTTPStatusError: POST /orders was answered 504. {}', '2027-01-08 13:58:02.351417+00', '01a2f597-9762-71bf-84f3-006d02f8d90d'),
	('effect tuple', 'create_order', '85f26020-c085-4c8a-b9a8-51b0bd3e890f', 'confirmed', 1, 1, 'bb7921a683f3', 'everything', false, '2027-01-08 13:58:03.960577+00', '2027-01-08 13:58:33.960577+00', '2027-01-08 13:59:03.960577+00', NULL, 0, 'send', '[1,"two","3"]', '["tuple", {"2": "decimal:Decimal"}, {}]', 'send 1: POST /values: 200', '2027-01-08 13:58:03.9635+00', '01a2f597-9d82-7e47-8037-797a00051739'),
	('order', 'create_order', '490c2456-f913-45f3-9f0a-ef963c5c87a7', 'uncertain', 1, 1, 'bb7921a683f3', 'everything', false, '2027-01-08 13:58:02.40587+00', '2027-01-08 13:58:32.40587+00', '2027-01-08 13:59:02.40587+00', '2027-01-08 13:58:02.40587+00', 0, '', NULL, '', 'send 1: POST /orders: 504
send 1: It may have been applied. httpx.HTTPStatusError: POST /orders was answered 504. {"id": 4, "ref": "490c2456-f913-45f3-9f0a-ef963c5c87a7", "sku": "review"}', '2027-01-08 13:58:02.409284+00', '01a2f597-979a-7f34-8657-bff8a608507c'),
	('effect model', 'create_order', 'eea3f31e-092f-4acc-9d7a-d18ab5ce6d60', 'confirmed', 1, 1, 'bb7921a683f3', 'everything', false, '2027-01-08 13:58:03.918351+00', '2027-01-08 13:58:33.918351+00', '2027-01-08 13:59:03.918351+00', NULL, 0, 'send', '{"price":"12.50","currency":"EUR","valid_until":"2027-03-01"}', '"bots:Quote"', 'send 1: POST /values: 200', '2027-01-08 13:58:03.921037+00', '01a2f597-9d82-7e47-8037-797a00051739'),
	('effect dataclass', 'create_order', 'b837e52d-2a37-4522-b37c-d8f5ad758902', 'confirmed', 1, 1, 'bb7921a683f3', 'everything', false, '2027-01-08 13:58:03.924348+00', '2027-01-08 13:58:33.924348+00', '2027-01-08 13:59:03.924348+00', NULL, 0, 'send', '{"weight":"1.250","size":[30,20]}', '"bots:Parcel"', 'send 1: POST /values: 200', '2027-01-08 13:58:03.926822+00', '01a2f597-9d82-7e47-8037-797a00051739'),
	('effect date', 'create_order', '39412f57-7704-4dc0-b683-d3831b547fce', 'confirmed', 1, 1, 'bb7921a683f3', 'everything', false, '2027-01-08 13:58:03.929768+00', '2027-01-08 13:58:33.929768+00', '2027-01-08 13:59:03.929768+00', NULL, 0, 'send', '"2027-02-28"', '"datetime:date"', 'send 1: POST /values: 200', '2027-01-08 13:58:03.932299+00', '01a2f597-9d82-7e47-8037-797a00051739'),
	('effect datetime', 'create_order', 'f20ffea5-fc04-47e0-b130-49a897a53443', 'confirmed', 1, 1, 'bb7921a683f3', 'everything', false, '2027-01-08 13:58:03.935236+00', '2027-01-08 13:58:33.935236+00', '2027-01-08 13:59:03.935236+00', NULL, 0, 'send', '"2027-02-28T09:30:00Z"', '"datetime:datetime"', 'send 1: POST /values: 200', '2027-01-08 13:58:03.937192+00', '01a2f597-9d82-7e47-8037-797a00051739'),
	('effect timedelta', 'create_order', '2725765d-bb41-4a99-a5d3-868d8ef14ebf', 'confirmed', 1, 1, 'bb7921a683f3', 'everything', false, '2027-01-08 13:58:03.940146+00', '2027-01-08 13:58:33.940146+00', '2027-01-08 13:59:03.940146+00', NULL, 0, 'send', '"P1DT12H"', '"datetime:timedelta"', 'send 1: POST /values: 200', '2027-01-08 13:58:03.942375+00', '01a2f597-9d82-7e47-8037-797a00051739'),
	('effect decimal', 'create_order', '06332011-44da-42af-bcd0-877aa269f0ff', 'confirmed', 1, 1, 'bb7921a683f3', 'everything', false, '2027-01-08 13:58:03.945456+00', '2027-01-08 13:58:33.945456+00', '2027-01-08 13:59:03.945456+00', NULL, 0, 'send', '"0.10"', '"decimal:Decimal"', 'send 1: POST /values: 200', '2027-01-08 13:58:03.948807+00', '01a2f597-9d82-7e47-8037-797a00051739'),
	('effect uuid', 'create_order', '19dbc789-6c87-4450-ae77-59ce686d1922', 'confirmed', 1, 1, 'bb7921a683f3', 'everything', false, '2027-01-08 13:58:03.952645+00', '2027-01-08 13:58:33.952645+00', '2027-01-08 13:59:03.952645+00', NULL, 0, 'send', '"00000000-0000-0000-0000-000000000007"', '"uuid:UUID"', 'send 1: POST /values: 200', '2027-01-08 13:58:03.95622+00', '01a2f597-9d82-7e47-8037-797a00051739'),
	('effect set', 'create_order', '8127553e-dd9e-48e9-b8c0-48cfedd2de12', 'confirmed', 1, 1, 'bb7921a683f3', 'everything', false, '2027-01-08 13:58:03.96738+00', '2027-01-08 13:58:33.96738+00', '2027-01-08 13:59:03.96738+00', NULL, 0, 'send', '["urgent","gift"]', '["set", {}, {}]', 'send 1: POST /values: 200', '2027-01-08 13:58:03.969738+00', '01a2f597-9d82-7e47-8037-797a00051739'),
	('effect frozenset', 'create_order', 'a53cbda9-311a-488d-a413-7d014c19f767', 'confirmed', 1, 1, 'bb7921a683f3', 'everything', false, '2027-01-08 13:58:03.973474+00', '2027-01-08 13:58:33.973474+00', '2027-01-08 13:59:03.973474+00', NULL, 0, 'send', '["2027-01-01","2027-01-02"]', '["frozenset", {"0": "datetime:date", "1": "datetime:date"}, {}]', 'send 1: POST /values: 200', '2027-01-08 13:58:03.975785+00', '01a2f597-9d82-7e47-8037-797a00051739'),
	('effect nested', 'create_order', 'a207c7dd-897d-42d6-b37d-5b72ec97fe48', 'confirmed', 1, 1, 'bb7921a683f3', 'everything', false, '2027-01-08 13:58:03.978881+00', '2027-01-08 13:58:33.978881+00', '2027-01-08 13:59:03.978881+00', NULL, 0, 'send', '{"quotes":[{"price":"12.50","currency":"EUR","valid_until":"2027-03-01"}],"by_number":{"7":["seven",null]}}', '["dict", {"0": ["list", {"0": "bots:Quote"}, {}], "1": ["dict", {"0": ["tuple", {}, {}]}, {"0": "builtins:int"}]}, {}]', 'send 1: POST /values: 200', '2027-01-08 13:58:03.981029+00', '01a2f597-9d82-7e47-8037-797a00051739'),
	('effect plain', 'create_order', '1e4edb5f-5903-4e0d-a5f2-774d79e5faee', 'confirmed', 1, 1, 'bb7921a683f3', 'everything', false, '2027-01-08 13:58:03.986114+00', '2027-01-08 13:58:33.986114+00', '2027-01-08 13:59:03.986114+00', NULL, 0, 'send', '{"list":[1,2.5,true,null],"text":"Иван"}', '', 'send 1: POST /values: 200', '2027-01-08 13:58:03.990961+00', '01a2f597-9d82-7e47-8037-797a00051739'),
	('preferred', 'create_order', '9abe96b6-5697-4f2f-89c0-a2e3e9f66ff2', 'not_applied', 1, 1, 'bb7921a683f3', 'everything', false, '2027-01-08 13:58:04.012939+00', '2027-01-08 13:58:34.012939+00', '2027-01-08 13:59:04.012939+00', NULL, 0, 'send', NULL, '["Reject", "POST /orders was answered 422. {}", [422, "{}"]]', 'send 1: POST /orders: 422
send 1: It was not applied. botplatform.sdk.errors.Reject: POST /orders was answered 422. {}', '2027-01-08 13:58:04.016462+00', '01a2f597-9de4-7a1c-8cbe-9752a3dfafb3'),
	('substitute', 'create_order', 'bb0fe85d-a619-4022-873e-e8d22815581c', 'confirmed', 1, 1, 'bb7921a683f3', 'everything', false, '2027-01-08 13:58:04.017665+00', '2027-01-08 13:58:34.017665+00', '2027-01-08 13:59:04.017665+00', NULL, 0, 'send', '{"id":5,"ref":"bb0fe85d-a619-4022-873e-e8d22815581c","sku":"substitute"}', '', 'send 1: POST /orders: 200', '2027-01-08 13:58:04.021518+00', '01a2f597-9de4-7a1c-8cbe-9752a3dfafb3'),
	('order', 'create_order', 'cd7c8a2b-a5df-4d68-8e16-f8ec653fab41', 'confirmed', 1, 1, 'bb7921a683f3', 'everything', false, '2027-01-08 13:58:04.092641+00', '2027-01-08 13:58:34.092641+00', '2027-01-08 13:59:04.092641+00', NULL, 0, 'send', '{"id":6,"ref":"cd7c8a2b-a5df-4d68-8e16-f8ec653fab41","sku":"joined-child"}', '', 'send 1: POST /orders: 200', '2027-01-08 13:58:04.097469+00', '01a2f597-9e28-7603-8a8f-6178c71a4aa3'),
	('order', 'create_order', '092ea94a-14fe-4dec-8916-1c4bade62dc5', 'confirmed', 1, 1, 'bb7921a683f3', 'everything', false, '2027-01-08 13:58:04.294134+00', '2027-01-08 13:58:34.294134+00', '2027-01-08 13:59:04.294134+00', NULL, 0, 'send', '{"id":7,"ref":"092ea94a-14fe-4dec-8916-1c4bade62dc5","sku":"ended-child"}', '', 'send 1: POST /orders: 200', '2027-01-08 13:58:04.299889+00', '01a2f597-9ef6-7f38-89b3-01e00961c827'),
	('refund 0', 'refund', 'cbee7ace-3295-446a-b5a1-7fe8977276e2', 'confirmed', 1, 2, 'bb7921a683f3', 'everything', false, '2027-01-08 13:58:05.83558+00', '2027-01-08 13:58:35.83558+00', '2027-01-08 13:59:05.83558+00', NULL, 0, 'send', '200', '', 'send 1: POST /refunds/3: 200', '2027-01-08 13:58:05.842973+00', '01a2f597-a059-7c8c-86bc-30a8f306bfd0'),
	('charge', 'charge', '172e22e3-85ce-46e1-843a-169deb149e33', 'uncertain', 1, 1, 'bb7921a683f3', 'everything', true, '2027-01-08 13:58:05.894088+00', '2027-01-08 13:58:35.894088+00', '2027-01-08 13:59:05.894088+00', '2027-01-08 13:58:05.894088+00', 0, '', NULL, '', 'send 1: POST /charges/json: 504
send 1: It may have been applied. httpx.HTTPStatusError: POST /charges/json was answered 504. {}', '2027-01-08 13:58:05.898997+00', '01a2f597-a537-7f9e-8fb7-c3256a75683e'),
	('charge', 'charge', '41ccafe3-75a9-4d4c-b543-a2cc0ce0de1b', 'uncertain', 1, 1, 'bb7921a683f3', 'everything', true, '2027-01-08 13:58:05.953452+00', '2027-01-08 13:58:35.953452+00', '2027-01-08 13:59:05.953452+00', '2027-01-08 13:58:05.953452+00', 0, '', NULL, '', 'send 1: POST /charges/upload: 504
send 1: It may have been applied. httpx.HTTPStatusError: POST /charges/upload was answered 504. {}', '2027-01-08 13:58:05.963623+00', '01a2f597-a578-7190-82de-cff509bc8754'),
	('charge', 'charge', 'cf2424b8-5234-496e-8f45-c862fbc13dfb', 'uncertain', 1, 1, 'bb7921a683f3', 'everything', true, '2027-01-08 13:58:06.010755+00', '2027-01-08 13:58:36.010755+00', '2027-01-08 13:59:06.010755+00', '2027-01-08 13:58:06.010755+00', 0, '', NULL, '', 'send 1: POST /customers: 200
send 1: POST /charges/two-requests: 504
send 1: It may have been applied. httpx.HTTPStatusError: POST /charges/two-requests was answered 504. {}', '2027-01-08 13:58:06.014787+00', '01a2f597-a5b3-7906-8ebc-ac25f26200e3'),
	('order', 'create_order', '512e0306-4201-4f18-a746-bd20d3268689', 'uncertain', 1, 1, 'bb7921a683f3', 'everything', true, '2027-01-08 13:58:06.067675+00', '2027-01-08 13:58:36.067675+00', '2027-01-08 13:59:06.067675+00', '2027-01-08 13:58:06.067675+00', 0, '', NULL, '', '', '2027-01-08 13:58:06.067675+00', '01a2f597-a5e9-774b-8bc7-17d80ec8b885'),
	('charge', 'charge', '242e670d-02f7-4d31-9b50-941f53617e87', 'uncertain', 1, 1, 'bb7921a683f3', 'everything', true, '2027-01-08 13:58:06.07522+00', '2027-01-08 13:58:36.07522+00', '2027-01-08 13:59:06.07522+00', '2027-01-08 13:58:06.07522+00', 0, '', NULL, '', '', '2027-01-08 13:58:06.07522+00', '01a2f597-a5f4-7290-838c-60ccb50f3c13');
INSERT INTO public.jobs_evidence VALUES
	(1, 1, 'receipt.txt', 'text/plain', 15, '251af6a4a80029458d75dc70a9819c55c8b04a9f7e945885413a0ff1a6fb7ec5', '7f/01a2f597-9524-7474-8875-ee609a1de37f.6215ec3b9ec34683be96f24e0378c723', true, '2027-01-08 13:58:01.834364+00', '01a2f597-9524-7474-8875-ee609a1de37f'),
	(2, 1, 'label.bin', 'application/octet-stream', 256, '40aff2e9d2d8922e47afd4648e6967497158785fbd1da870e7110266bf944880', '7f/01a2f597-9524-7474-8875-ee609a1de37f.ee885e9457944f59b7a2f66f150b6a28', true, '2027-01-08 13:58:01.84417+00', '01a2f597-9524-7474-8875-ee609a1de37f');
INSERT INTO public.jobs_heartbeat VALUES
	('dispatcher', '2027-01-08 13:58:04.956106+00');
INSERT INTO public.jobs_idempotencykey VALUES
	('c7f73973-d4fa-d9a8-aa27-cbf95cd7df87', '193449b8-7513-0372-60cc-a624917fbc02', '01a2f597-8e4e-7536-8019-683ffd619eec'),
	('f231bfd5-56d1-c66f-103c-23373c6118e7', 'cd2e6f64-0ee2-8049-f110-43d13fe9f574', '01a2f597-9524-7474-8875-ee609a1de37f'),
	('f7dabbbc-0b89-4acd-7cd5-07b9435e4412', '17503508-4f44-b8cd-9472-70757ffe11f7', '01a2f597-96a2-7e6d-8107-f98f981c56d5'),
	('e3aedb6a-d8cf-89f1-44ba-facb19e95934', '5cfe65d1-8c2e-defb-9dce-5653c17d635f', '01a2f597-96cd-7a89-81c9-281fbc70992b'),
	('2d8a6f6c-22b9-4740-d251-b76d129436b6', '2f4a15e5-c316-9bef-9b4c-007e40037fe5', '01a2f597-9728-77f0-8af6-cb5c20c0c2c9'),
	('a4375270-be46-29c0-a14f-dd7f68aaf568', '490e085a-cae4-f9c3-aa27-050ca7af5118', '01a2f597-9762-71bf-84f3-006d02f8d90d'),
	('8f431bf0-952b-0e99-ab0f-7f1fccfe6b9a', '343f156b-7d0b-53b0-6584-ca098c015283', '01a2f597-979a-7f34-8657-bff8a608507c'),
	('99a53616-ee75-8508-7133-4a3e2974f7e0', '193449b8-7513-0372-60cc-a624917fbc02', '01a2f597-9c6d-7fd5-88a2-1759070e6519'),
	('0d0aac26-8e97-0944-4ecc-c2d1aa5303b3', '193449b8-7513-0372-60cc-a624917fbc02', '01a2f597-9caa-7f7a-8a1f-9c628a981a74'),
	('ffa79d52-10e2-6f53-c4f1-2c9393eba331', '6910dd85-d81e-225f-f13c-0d5639d95fc7', '01a2f597-9d82-7e47-8037-797a00051739'),
	('9c5cd7c3-48b5-1e9b-f338-0ada0c5d6ccf', '193449b8-7513-0372-60cc-a624917fbc02', '01a2f597-9de4-7a1c-8cbe-9752a3dfafb3'),
	('1a22f019-d880-f83f-283d-bd7de0087c61', '193449b8-7513-0372-60cc-a624917fbc02', '01a2f597-9e1e-732e-8d2b-b919616fa440'),
	('a128f128-74e8-1525-93e0-2db1c4dc087b', '8f762130-e803-ceb3-5e25-36461a1532dc', '01a2f597-9e28-7603-8a8f-6178c71a4aa3'),
	('61fe1f08-f7cd-aa9b-d52f-97f43bc8fd40', 'a5ebee9c-0561-e2cd-c423-59796c700b39', '01a2f597-9ef6-7f38-89b3-01e00961c827'),
	('ec6bc5d8-8253-9b2b-cf41-eed912799484', '193449b8-7513-0372-60cc-a624917fbc02', '01a2f597-9efd-77f2-81bf-f20ca4e13a81'),
	('861793d3-f917-e9eb-88b8-f87b55211d79', '29f826ae-6aad-037d-9633-a3b28b7906d7', '01a2f597-9f1c-7ec1-8846-21fa03155c27'),
	('53a62859-680c-deed-be8a-11ce4f4a9831', '21536280-54b2-f27d-927f-31cdeb60ed59', '01a2f597-9f26-7562-8b53-90f1620ecc83'),
	('98731c9e-8d61-7496-fa2d-67aafae9b613', '9d013fd0-9ec3-6057-a1a7-c65c8820b8bd', '01a2f597-a02e-75a4-8b0d-9cbf2cf53216'),
	('04b14f4a-8f75-23b2-ed74-6bff04474984', 'cb5680dc-55a7-e69e-edc1-08eebce23e47', '01a2f597-a044-79ea-822a-e8385e07c81f'),
	('e4bc7278-98bc-344b-b0d7-71e4c2f854aa', 'ee762a4d-28dc-bfcb-ccf1-029d3e89a9a3', '01a2f597-a059-7c8c-86bc-30a8f306bfd0'),
	('2770e148-1ecc-f0e2-bdd2-dc1c593c7849', '8d0cd592-1e64-eee4-35df-2d1cd09300d0', '01a2f597-a537-7f9e-8fb7-c3256a75683e'),
	('05a20d7f-2ae8-dba9-5dcb-3a4dd047c3c6', '6ec65741-3f48-11df-7947-2ba5b355ffd0', '01a2f597-a578-7190-82de-cff509bc8754'),
	('d1b8175f-e1cc-60f7-8770-9efc962ed941', 'a320be94-cd32-4ec2-3e50-17b259301ead', '01a2f597-a5b3-7906-8ebc-ac25f26200e3'),
	('1831daca-033a-6d36-0c34-15a171459447', '5e41b0eb-4d82-f1d8-4d92-f297ea6fa767', '01a2f597-a5e9-774b-8bc7-17d80ec8b885'),
	('9b3fb56f-0db0-83b3-a327-afb8b29b395d', 'ff00b02e-22ce-e965-7cf8-54ef79e44fee', '01a2f597-a5f4-7290-838c-60ccb50f3c13'),
	('43205277-9336-a4df-b19f-f99e828f83f4', '005cfe62-768a-8b2a-5e42-470b377fc816', '01a2f597-a649-7e68-8d57-782222d47ed5'),
	('294c8c04-96df-10aa-4187-9fcfd5158dbc', '6f30341a-934e-d9b8-39c8-46a19d9c2b62', '01a2f597-a653-7c6d-8ac8-0691c51b5ef0'),
	('c2a03d13-61d3-637a-f7ee-8089693ea28a', '193449b8-7513-0372-60cc-a624917fbc02', '01a2f597-a661-70f3-8787-46eff5c4c28f'),
	('7ce59632-c4fa-99ee-874d-fe9e48cb2f57', '193449b8-7513-0372-60cc-a624917fbc02', '01a2f597-a669-78e8-8bb8-e061e2ae3883');
INSERT INTO public.jobs_job VALUES
	('01a2f597-9728-77f0-8af6-cb5c20c0c2c9', 83886080, 'place_order', 1, 'applied', '2d8a6f6c-22b9-4740-d251-b76d129436b6', '{"sku":"applied","can_reconcile":true}', 'ops@acme.example', 'The upgrade test', '01a2f597-9728-77f0-8af6-cb5c20c0c2c9', 0, NULL, NULL, 5, 1800, 1800, 'retryable', 'service_error', 'httpx.HTTPStatusError: POST /orders was answered 504. {"id": 3, "ref": "0ff0935a-7aa4-42c1-9056-54b057dc0687", "sku": "applied"}', '2027-01-08 13:58:02.280757+00', '2027-01-08 13:58:02.304852+00', NULL, NULL, '2027-01-08 14:28:02.304852+00', false, '2027-01-08 13:59:02.28915+00', NULL, '2027-01-08 13:58:02.283503+00', '2027-01-08 13:58:03.283503+00', 1, NULL, NULL, '9886-f31a@bots.example', '0.1.0+bef95444', 1, 1, 0, 0, NULL, false, NULL, false, 1, 1, NULL, NULL),
	('01a2f597-8e4e-7536-8019-683ffd619eec', 16777216, 'await_release', 1, 'schedule/frequent/2027-01-08T13:57:54+00:00', 'c7f73973-d4fa-d9a8-aa27-cbf95cd7df87', '{}', 'ops@acme.example', 'The upgrade test', '01a2f597-8e4e-7536-8019-683ffd619eec', 0, NULL, NULL, 5, 5, 600, 'waiting', 'awaiting_signal', 'It waits for the signal release.', '2027-01-08 13:58:00.037465+00', '2027-01-08 13:58:00.935106+00', NULL, NULL, NULL, false, NULL, NULL, '2027-01-08 13:58:00.759602+00', '2027-01-08 13:58:01.759602+00', 1, NULL, NULL, '9886-f31a@bots.example', '0.1.0+bef95444', 1, 0, 0, 0, NULL, false, NULL, false, 1, 1, NULL, NULL),
	('01a2f597-9524-7474-8875-ee609a1de37f', 33554432, 'place_typed_order', 1, 'typed', 'f231bfd5-56d1-c66f-103c-23373c6118e7', '{"sku":"typed","tags":["urgent","bulky","gift"],"price":"9.90","delivery_date":"2027-03-01"}', 'ops@acme.example', 'The upgrade test', '01a2f597-9524-7474-8875-ee609a1de37f', 0, NULL, NULL, 5, 5, 600, 'succeeded', '', '', '2027-01-08 13:58:01.786187+00', '2027-01-08 13:58:01.850153+00', '2027-01-08 13:58:01.850153+00', NULL, NULL, false, NULL, NULL, '2027-01-08 13:58:01.795077+00', '2027-01-08 13:58:02.795077+00', 1, NULL, NULL, '9886-f31a@bots.example', '0.1.0+bef95444', 1, 1, 0, 0, NULL, false, NULL, false, 1, 1, NULL, NULL),
	('01a2f597-96a2-7e6d-8107-f98f981c56d5', 50331648, 'place_order', 1, 'succeeded', 'f7dabbbc-0b89-4acd-7cd5-07b9435e4412', '{"sku":"succeeded"}', 'ops@acme.example', 'The upgrade test', '01a2f597-96a2-7e6d-8107-f98f981c56d5', 0, NULL, NULL, 5, 1800, 1800, 'succeeded', '', '', '2027-01-08 13:58:02.15739+00', '2027-01-08 13:58:02.176846+00', '2027-01-08 13:58:02.176846+00', NULL, NULL, false, NULL, NULL, '2027-01-08 13:58:02.164146+00', '2027-01-08 13:58:03.164146+00', 1, NULL, NULL, '9886-f31a@bots.example', '0.1.0+bef95444', 1, 1, 0, 0, NULL, false, NULL, false, 1, 1, NULL, NULL),
	('01a2f597-96cd-7a89-81c9-281fbc70992b', 67108864, 'place_order', 1, 'failed', 'e3aedb6a-d8cf-89f1-44ba-facb19e95934', '{"sku":"failed"}', 'ops@acme.example', 'The upgrade test', '01a2f597-96cd-7a89-81c9-281fbc70992b', 0, NULL, NULL, 5, 1800, 1800, 'failed', 'rejected', 'POST /orders was answered 422. {}', '2027-01-08 13:58:02.189949+00', '2027-01-08 13:58:02.235443+00', '2027-01-08 13:58:02.235443+00', NULL, NULL, false, NULL, NULL, '2027-01-08 13:58:02.192497+00', '2027-01-08 13:58:03.192497+00', 1, NULL, NULL, '9886-f31a@bots.example', '0.1.0+bef95444', 1, 1, 0, 0, NULL, false, NULL, false, 1, 1, NULL, NULL),
	('01a2f597-979a-7f34-8657-bff8a608507c', 117440512, 'place_order', 1, 'review', '8f431bf0-952b-0e99-ab0f-7f1fccfe6b9a', '{"sku":"review"}', 'ops@acme.example', 'The upgrade test', '01a2f597-979a-7f34-8657-bff8a608507c', 0, NULL, NULL, 5, 1800, 1800, 'review', 'uncertain_effect', 'order may or may not have happened, and nothing can tell.', '2027-01-08 13:58:02.395201+00', '2027-01-08 13:58:03.582283+00', NULL, NULL, NULL, false, '2027-01-08 13:59:02.40587+00', NULL, '2027-01-08 13:58:03.569545+00', '2027-01-08 13:58:04.569545+00', 2, NULL, NULL, '9886-f31a@bots.example', '0.1.0+bef95444', 2, 1, 0, 0, NULL, false, NULL, false, 1, 1, NULL, NULL),
	('01a2f597-9762-71bf-84f3-006d02f8d90d', 100663296, 'place_order', 1, 'not-applied', 'a4375270-be46-29c0-a14f-dd7f68aaf568', '{"sku":"not-applied","can_reconcile":true}', 'ops@acme.example', 'The upgrade test', '01a2f597-9762-71bf-84f3-006d02f8d90d', 0, NULL, NULL, 5, 1800, 1800, 'retryable', 'service_error', 'httpx.HTTPStatusError: POST /orders was answered 504. {}', '2027-01-08 13:58:02.338361+00', '2027-01-08 13:58:02.360944+00', NULL, NULL, '2027-01-08 14:28:02.360944+00', false, '2027-01-08 13:59:02.346781+00', NULL, '2027-01-08 13:58:02.340941+00', '2027-01-08 13:58:03.340941+00', 1, NULL, NULL, '9886-f31a@bots.example', '0.1.0+bef95444', 1, 1, 0, 0, NULL, false, NULL, false, 1, 1, NULL, NULL),
	('01a2f597-9d82-7e47-8037-797a00051739', 167772160, 'replay_values', 1, 'values', 'ffa79d52-10e2-6f53-c4f1-2c9393eba331', '{"sku":"values"}', 'ops@acme.example', 'The upgrade test', '01a2f597-9d82-7e47-8037-797a00051739', 0, NULL, NULL, 5, 5, 600, 'waiting', 'sleeping', 'sleep ends at 2027-01-08 14:58:03 UTC.', '2027-01-08 13:58:03.907143+00', '2027-01-08 13:58:03.997152+00', NULL, NULL, '2027-01-08 14:58:03.996163+00', false, NULL, NULL, '2027-01-08 13:58:03.909712+00', '2027-01-08 13:58:04.909712+00', 1, NULL, NULL, '9886-f31a@bots.example', '0.1.0+bef95444', 1, 0, 0, 0, NULL, false, NULL, false, 1, 1, NULL, NULL),
	('01a2f597-9c6d-7fd5-88a2-1759070e6519', 134217728, 'save_session', 1, 'save-session', '99a53616-ee75-8508-7133-4a3e2974f7e0', '{}', 'ops@acme.example', 'The upgrade test', '01a2f597-9c6d-7fd5-88a2-1759070e6519', 0, NULL, NULL, 5, 5, 600, 'succeeded', '', '', '2027-01-08 13:58:03.630267+00', '2027-01-08 13:58:03.654023+00', '2027-01-08 13:58:03.654023+00', NULL, NULL, false, NULL, NULL, '2027-01-08 13:58:03.63457+00', '2027-01-08 13:58:04.63457+00', 1, NULL, NULL, '9886-f31a@bots.example', '0.1.0+bef95444', 1, 1, 0, 0, NULL, false, NULL, false, 1, 1, NULL, NULL),
	('01a2f597-9caa-7f7a-8a1f-9c628a981a74', 150994944, 'list_contacts', 1, 'rotate-token', '0d0aac26-8e97-0944-4ecc-c2d1aa5303b3', '{}', 'ops@acme.example', 'The upgrade test', '01a2f597-9caa-7f7a-8a1f-9c628a981a74', 0, NULL, NULL, 5, 5, 600, 'succeeded', '', '', '2027-01-08 13:58:03.697933+00', '2027-01-08 13:58:03.86726+00', '2027-01-08 13:58:03.86726+00', NULL, NULL, false, NULL, NULL, '2027-01-08 13:58:03.701221+00', '2027-01-08 13:58:04.701221+00', 1, NULL, NULL, '9886-f31a@bots.example', '0.1.0+bef95444', 1, 1, 0, 0, NULL, false, NULL, false, 4, 1, NULL, NULL),
	('01a2f597-9de4-7a1c-8cbe-9752a3dfafb3', 184549376, 'catch_rejection', 1, 'caught-rejection', '9c5cd7c3-48b5-1e9b-f338-0ada0c5d6ccf', '{}', 'ops@acme.example', 'The upgrade test', '01a2f597-9de4-7a1c-8cbe-9752a3dfafb3', 0, NULL, NULL, 5, 5, 600, 'waiting', 'sleeping', 'sleep ends at 2027-01-08 14:58:04 UTC.', '2027-01-08 13:58:04.00504+00', '2027-01-08 13:58:04.029747+00', NULL, NULL, '2027-01-08 14:58:04.029027+00', false, NULL, NULL, '2027-01-08 13:58:04.007284+00', '2027-01-08 13:58:05.007284+00', 1, NULL, NULL, '9886-f31a@bots.example', '0.1.0+bef95444', 1, 0, 0, 0, NULL, false, NULL, false, 1, 1, NULL, NULL),
	('01a2f597-9e28-7603-8a8f-6178c71a4aa3', 218103808, 'place_order', 1, 'child-c6e8c3989faf6dd482619ae92aeac2be', 'a128f128-74e8-1525-93e0-2db1c4dc087b', '{"sku":"joined-child"}', 'ops@acme.example', 'The upgrade test', '01a2f597-9e1e-732e-8d2b-b919616fa440', 0, NULL, NULL, 5, 1800, 1800, 'succeeded', '', '', '2027-01-08 13:58:04.077267+00', '2027-01-08 13:58:04.098516+00', '2027-01-08 13:58:04.098516+00', NULL, NULL, false, NULL, NULL, '2027-01-08 13:58:04.084844+00', '2027-01-08 13:58:05.084844+00', 1, NULL, NULL, '9886-f31a@bots.example', '0.1.0+bef95444', 1, 1, 0, 0, NULL, false, '2027-01-08 13:58:04.098516+00', false, 1, 1, '01a2f597-9e1e-732e-8d2b-b919616fa440', NULL),
	('01a2f597-9e1e-732e-8d2b-b919616fa440', 201326592, 'join_children', 1, 'children', '1a22f019-d880-f83f-283d-bd7de0087c61', '{}', 'ops@acme.example', 'The upgrade test', '01a2f597-9e1e-732e-8d2b-b919616fa440', 0, NULL, NULL, 5, 5, 600, 'waiting', 'awaiting_children', 'It began to wait for 2 of its children, such as 01a2f597-9ef6-7f38-89b3-01e00961c827.', '2027-01-08 13:58:04.062485+00', '2027-01-08 13:58:04.301457+00', NULL, NULL, NULL, false, NULL, NULL, '2027-01-08 13:58:04.259261+00', '2027-01-08 13:58:05.259261+00', 2, NULL, NULL, '9886-f31a@bots.example', '0.1.0+bef95444', 2, 0, 0, 0, NULL, false, NULL, false, 1, 1, NULL, NULL),
	('01a2f597-9efd-77f2-81bf-f20ca4e13a81', 251658240, 'await_release', 1, 'child-951123db1b1b1bc7d0a7767094ac4e95', 'ec6bc5d8-8253-9b2b-cf41-eed912799484', '{}', 'ops@acme.example', 'The upgrade test', '01a2f597-9e1e-732e-8d2b-b919616fa440', 0, NULL, NULL, 5, 5, 600, 'waiting', 'awaiting_signal', 'It waits for the signal release.', '2027-01-08 13:58:04.286292+00', '2027-01-08 13:58:04.307654+00', NULL, NULL, NULL, false, NULL, NULL, '2027-01-08 13:58:04.292134+00', '2027-01-08 13:58:05.292134+00', 1, NULL, NULL, '9886-f31a@bots.example', '0.1.0+bef95444', 1, 0, 0, 0, NULL, false, NULL, false, 1, 1, '01a2f597-9e1e-732e-8d2b-b919616fa440', NULL),
	('01a2f597-9ef6-7f38-89b3-01e00961c827', 234881024, 'place_order', 1, 'child-a3f4d6cdb81f244e5bc15a097ce925b0', '61fe1f08-f7cd-aa9b-d52f-97f43bc8fd40', '{"sku":"ended-child"}', 'ops@acme.example', 'The upgrade test', '01a2f597-9e1e-732e-8d2b-b919616fa440', 0, NULL, NULL, 5, 1800, 1800, 'succeeded', '', '', '2027-01-08 13:58:04.279284+00', '2027-01-08 13:58:04.304576+00', '2027-01-08 13:58:04.304576+00', NULL, NULL, false, NULL, NULL, '2027-01-08 13:58:04.284633+00', '2027-01-08 13:58:05.284633+00', 1, NULL, NULL, '9886-f31a@bots.example', '0.1.0+bef95444', 1, 1, 0, 0, NULL, false, '2027-01-08 13:58:04.304576+00', false, 1, 1, '01a2f597-9e1e-732e-8d2b-b919616fa440', NULL),
	('01a2f597-9f1c-7ec1-8846-21fa03155c27', 268435456, 'await_signals', 1, 'awaiting-signal', '861793d3-f917-e9eb-88b8-f87b55211d79', '{"sku":"awaiting-signal"}', 'ops@acme.example', 'The upgrade test', '01a2f597-9f1c-7ec1-8846-21fa03155c27', 0, NULL, NULL, 5, 5, 600, 'waiting', 'awaiting_signal', 'second? (signal second)', '2027-01-08 13:58:04.317211+00', '2027-01-08 13:58:04.519636+00', NULL, NULL, '2027-01-10 13:58:04.518912+00', false, NULL, NULL, '2027-01-08 13:58:04.46782+00', '2027-01-08 13:58:05.46782+00', 2, NULL, NULL, '9886-f31a@bots.example', '0.1.0+bef95444', 2, 0, 0, 0, NULL, false, NULL, false, 1, 1, NULL, NULL),
	('01a2f597-a044-79ea-822a-e8385e07c81f', 318767104, 'issue_refunds', 1, 'approval-granted', '04b14f4a-8f75-23b2-ed74-6bff04474984', '{"amounts":[2]}', 'ops@acme.example', 'The upgrade test', '01a2f597-a044-79ea-822a-e8385e07c81f', 0, NULL, NULL, 5, 5, 600, 'queued', '', '', '2027-01-08 13:58:04.612893+00', '2027-01-08 13:58:07.143333+00', NULL, NULL, NULL, true, NULL, NULL, '2027-01-08 13:58:04.614974+00', '2027-01-08 13:58:05.614974+00', 1, NULL, NULL, '9886-f31a@bots.example', '0.1.0+bef95444', 1, 0, 0, 0, NULL, false, NULL, false, 1, 1, NULL, NULL),
	('01a2f597-a02e-75a4-8b0d-9cbf2cf53216', 301989888, 'issue_refunds', 1, 'approval-pending', '98731c9e-8d61-7496-fa2d-67aafae9b613', '{"amounts":[1]}', 'ops@acme.example', 'The upgrade test', '01a2f597-a02e-75a4-8b0d-9cbf2cf53216', 0, NULL, NULL, 5, 5, 600, 'waiting', 'needs_approval', 'refund needs approval.', '2027-01-08 13:58:04.590662+00', '2027-01-08 13:58:04.605929+00', NULL, NULL, NULL, false, NULL, NULL, '2027-01-08 13:58:04.593076+00', '2027-01-08 13:58:05.593076+00', 1, NULL, NULL, '9886-f31a@bots.example', '0.1.0+bef95444', 1, 0, 0, 0, NULL, false, NULL, false, 1, 1, NULL, NULL),
	('01a2f597-9f26-7562-8b53-90f1620ecc83', 285212672, 'await_signals', 1, 'signalled', '53a62859-680c-deed-be8a-11ce4f4a9831', '{"sku":"signalled"}', 'ops@acme.example', 'The upgrade test', '01a2f597-9f26-7562-8b53-90f1620ecc83', 0, NULL, NULL, 5, 5, 600, 'queued', '', '', '2027-01-08 13:58:04.326751+00', '2027-01-08 13:58:06.205634+00', NULL, NULL, NULL, true, NULL, NULL, '2027-01-08 13:58:04.553327+00', '2027-01-08 13:58:05.553327+00', 3, NULL, NULL, '9886-f31a@bots.example', '0.1.0+bef95444', 3, 0, 0, 0, NULL, false, NULL, false, 1, 1, NULL, NULL),
	('01a2f597-a5b3-7906-8ebc-ac25f26200e3', 385875968, 'charge_card', 1, 'charge-two-requests', 'd1b8175f-e1cc-60f7-8770-9efc962ed941', '{"kind":"two-requests"}', 'ops@acme.example', 'The upgrade test', '01a2f597-a5b3-7906-8ebc-ac25f26200e3', 0, NULL, NULL, 5, 1800, 1800, 'retryable', 'service_error', 'httpx.HTTPStatusError: POST /charges/two-requests was answered 504. {}', '2027-01-08 13:58:06.003828+00', '2027-01-08 13:58:06.022859+00', NULL, NULL, '2027-01-08 14:28:06.022859+00', false, '2027-01-08 13:59:06.010755+00', NULL, '2027-01-08 13:58:06.006103+00', '2027-01-08 13:58:07.006103+00', 1, NULL, NULL, '9886-f31a@bots.example', '0.1.0+bef95444', 1, 1, 0, 0, NULL, false, NULL, false, 3, 1, NULL, NULL),
	('01a2f597-a059-7c8c-86bc-30a8f306bfd0', 335544320, 'issue_refunds', 1, 'approval-used', 'e4bc7278-98bc-344b-b0d7-71e4c2f854aa', '{"amounts":[3,9999]}', 'ops@acme.example', 'The upgrade test', '01a2f597-a059-7c8c-86bc-30a8f306bfd0', 0, NULL, NULL, 5, 5, 600, 'waiting', 'sleeping', 'sleep 1 ends at 2027-01-08 14:58:05 UTC.', '2027-01-08 13:58:04.634032+00', '2027-01-08 13:58:05.850677+00', NULL, NULL, '2027-01-08 14:58:05.849569+00', false, NULL, NULL, '2027-01-08 13:58:05.814062+00', '2027-01-08 13:58:06.814062+00', 2, NULL, NULL, '9886-f31a@bots.example', '0.1.0+bef95444', 2, 0, 0, 0, NULL, false, NULL, false, 1, 1, NULL, NULL),
	('01a2f597-a537-7f9e-8fb7-c3256a75683e', 352321536, 'charge_card', 1, 'charge-json', '2770e148-1ecc-f0e2-bdd2-dc1c593c7849', '{"kind":"json"}', 'ops@acme.example', 'The upgrade test', '01a2f597-a537-7f9e-8fb7-c3256a75683e', 0, NULL, NULL, 5, 1800, 1800, 'retryable', 'service_error', 'httpx.HTTPStatusError: POST /charges/json was answered 504. {}', '2027-01-08 13:58:05.884968+00', '2027-01-08 13:58:05.909109+00', NULL, NULL, '2027-01-08 14:28:05.909109+00', false, '2027-01-08 13:59:05.894088+00', NULL, '2027-01-08 13:58:05.887836+00', '2027-01-08 13:58:06.887836+00', 1, NULL, NULL, '9886-f31a@bots.example', '0.1.0+bef95444', 1, 1, 0, 0, NULL, false, NULL, false, 3, 1, NULL, NULL),
	('01a2f597-a5e9-774b-8bc7-17d80ec8b885', 402653184, 'place_order', 1, 'killed', '1831daca-033a-6d36-0c34-15a171459447', '{"sku":"killed","can_reconcile":true}', 'ops@acme.example', 'The upgrade test', '01a2f597-a5e9-774b-8bc7-17d80ec8b885', 0, NULL, NULL, 5, 1800, 1800, 'running', '', '', '2027-01-08 13:58:06.057762+00', '2027-01-08 13:58:06.064693+00', NULL, NULL, NULL, false, '9999-01-01 00:00:00+00', NULL, '2027-01-08 13:58:06.060566+00', '2027-01-08 13:58:07.060566+00', 1, '6f78a978-1463-7cea-7a42-852be2baa098', '2027-01-08 13:58:11.064693+00', '9886-f31a@bots.example', '0.1.0+bef95444', 1, 1, 0, 0, NULL, false, NULL, false, 1, 1, NULL, NULL),
	('01a2f597-a578-7190-82de-cff509bc8754', 369098752, 'charge_card', 1, 'charge-upload', '05a20d7f-2ae8-dba9-5dcb-3a4dd047c3c6', '{"kind":"upload"}', 'ops@acme.example', 'The upgrade test', '01a2f597-a578-7190-82de-cff509bc8754', 0, NULL, NULL, 5, 1800, 1800, 'retryable', 'service_error', 'httpx.HTTPStatusError: POST /charges/upload was answered 504. {}', '2027-01-08 13:58:05.944404+00', '2027-01-08 13:58:05.97223+00', NULL, NULL, '2027-01-08 14:28:05.97223+00', false, '2027-01-08 13:59:05.953452+00', NULL, '2027-01-08 13:58:05.947249+00', '2027-01-08 13:58:06.947249+00', 1, NULL, NULL, '9886-f31a@bots.example', '0.1.0+bef95444', 1, 1, 0, 0, NULL, false, NULL, false, 3, 1, NULL, NULL),
	('01a2f597-a5f4-7290-838c-60ccb50f3c13', 419430400, 'charge_card', 1, 'charge-killed', '9b3fb56f-0db0-83b3-a327-afb8b29b395d', '{"kind":"killed"}', 'ops@acme.example', 'The upgrade test', '01a2f597-a5f4-7290-838c-60ccb50f3c13', 0, NULL, NULL, 5, 1800, 1800, 'running', '', '', '2027-01-08 13:58:06.068448+00', '2027-01-08 13:58:06.073445+00', NULL, NULL, NULL, false, '9999-01-01 00:00:00+00', NULL, '2027-01-08 13:58:06.070556+00', '2027-01-08 13:58:07.070556+00', 1, 'dc95d74b-904d-7020-6454-72f522be4967', '2027-01-08 13:58:11.073445+00', '9886-f31a@bots.example', '0.1.0+bef95444', 1, 1, 0, 0, NULL, false, NULL, false, 3, 1, NULL, NULL),
	('01a2f597-a649-7e68-8d57-782222d47ed5', 436207616, 'place_order', 1, 'queued', '43205277-9336-a4df-b19f-f99e828f83f4', '{"sku":"queued"}', 'ops@acme.example', 'The upgrade test', '01a2f597-a649-7e68-8d57-782222d47ed5', 0, NULL, NULL, 5, 1800, 1800, 'queued', '', '', '2027-01-08 13:58:06.154216+00', '2027-01-08 13:58:06.154216+00', NULL, NULL, NULL, true, NULL, NULL, NULL, NULL, 0, NULL, NULL, '', '', 0, 0, 0, 0, NULL, false, NULL, false, 1, 1, NULL, NULL),
	('01a2f597-a653-7c6d-8ac8-0691c51b5ef0', 452984832, 'place_order', 1, 'paused', '294c8c04-96df-10aa-4187-9fcfd5158dbc', '{"sku":"paused"}', 'ops@acme.example', 'The upgrade test', '01a2f597-a653-7c6d-8ac8-0691c51b5ef0', 0, NULL, NULL, 5, 1800, 1800, 'queued', '', '', '2027-01-08 13:58:06.168458+00', '2027-01-08 13:58:06.168458+00', NULL, NULL, NULL, true, NULL, NULL, NULL, NULL, 0, NULL, NULL, '', '', 0, 0, 0, 0, NULL, false, NULL, false, 2, 1, NULL, NULL),
	('01a2f597-a661-70f3-8787-46eff5c4c28f', 469762048, 'read_session', 1, 'read-session', 'c2a03d13-61d3-637a-f7ee-8089693ea28a', '{}', 'ops@acme.example', 'The upgrade test', '01a2f597-a661-70f3-8787-46eff5c4c28f', 0, NULL, NULL, 5, 5, 600, 'queued', '', '', '2027-01-08 13:58:06.177356+00', '2027-01-08 13:58:06.177356+00', NULL, NULL, NULL, true, NULL, NULL, NULL, NULL, 0, NULL, NULL, '', '', 0, 0, 0, 0, NULL, false, NULL, false, 1, 1, NULL, NULL),
	('01a2f597-a669-78e8-8bb8-e061e2ae3883', 486539264, 'list_contacts', 1, 'use-rotated-token', '7ce59632-c4fa-99ee-874d-fe9e48cb2f57', '{}', 'ops@acme.example', 'The upgrade test', '01a2f597-a669-78e8-8bb8-e061e2ae3883', 0, NULL, NULL, 5, 5, 600, 'queued', '', '', '2027-01-08 13:58:06.185783+00', '2027-01-08 13:58:06.185783+00', NULL, NULL, NULL, true, NULL, NULL, NULL, NULL, 0, NULL, NULL, '', '', 0, 0, 0, 0, NULL, false, NULL, false, 4, 1, NULL, NULL);
INSERT INTO public.jobs_note VALUES
	(1, '2027-01-08 13:58:05.79321+00', 'os:operator', 'job.approved', 'A small refund', '01a2f597-a059-7c8c-86bc-30a8f306bfd0');
INSERT INTO public.jobs_oauthtokens VALUES
	(5, 'I0WMFLk7rVh/eU3Tl6xioHUQEExd9rX3jQeUzr0xu7a5QMUy/enpOT07SrM=', '18d09e60b57075e1b23dc926d204d29d', '2027-01-08 14:57:03.857063+00', 'uTI0uAqSav5+gtNusrJWWeQZ1KMUKSfh8A37Z6U4StFwb7wJyEvlbUUKDRA68jie6g==', '39bdb610526ce187f8d24e106d70e7f3', '', NULL);
INSERT INTO public.jobs_schedule VALUES
	(1, 'frequent', true, false, 'await_release', '*/3 * * * * *', 'Europe/Madrid', '{}', 'skip', false, '2027-01-08 13:57:53.134484+00', '2027-01-08 13:58:06+00', '*/3 * * * * * Europe/Madrid', 1);
INSERT INTO public.jobs_schedulerun VALUES
	(1, '2027-01-08 13:57:54+00', '2027-01-08 13:57:59.973072+00', 'submitted', '', 1, 'schedule:frequent', true, '01a2f597-8e4e-7536-8019-683ffd619eec', 1),
	(2, '2027-01-08 13:58:00+00', '2027-01-08 13:58:00.893735+00', 'skipped', 'Job 01a2f597-8e4e-7536-8019-683ffd619eec of an earlier run is still queued.', 0, 'schedule:frequent', false, NULL, 1),
	(3, '2027-01-08 13:58:03+00', '2027-01-08 13:58:03.315205+00', 'skipped', 'Job 01a2f597-8e4e-7536-8019-683ffd619eec of an earlier run is still waiting.', 0, 'schedule:frequent', false, NULL, 1);
INSERT INTO public.jobs_signal VALUES
	('first', '{"code":1}', '30a3f4784d4c3698717f312aef57b40b', 'token:bp_1248a37ae06e', '2027-01-08 13:58:04.354006+00', '01a2f597-9f1c-7ec1-8846-21fa03155c27'),
	('first', '{"code":1}', 'a430a135b9c89bcd39218387dddce1c4', 'token:bp_1248a37ae06e', '2027-01-08 13:58:04.542083+00', '01a2f597-9f26-7562-8b53-90f1620ecc83'),
	('second', '["sent before the upgrade"]', '1ec2e6d2f4389dbef88d6eec8d29a2ec', 'token:bp_1248a37ae06e', '2027-01-08 13:58:06.203241+00', '01a2f597-9f26-7562-8b53-90f1620ecc83');
INSERT INTO public.jobs_spawn VALUES
	('01a2f597-9e28-7603-8a8f-6178c71a4aa3', 'joined', 'bb7921a683f3', false, 'succeeded', '', '{"id":6,"ref":"cd7c8a2b-a5df-4d68-8e16-f8ec653fab41","sku":"joined-child"}', '01a2f597-9e1e-732e-8d2b-b919616fa440'),
	('01a2f597-9efd-77f2-81bf-f20ca4e13a81', 'waiting', 'bb7921a683f3', true, '', '', NULL, '01a2f597-9e1e-732e-8d2b-b919616fa440'),
	('01a2f597-9ef6-7f38-89b3-01e00961c827', 'ended', 'bb7921a683f3', false, '', '', NULL, '01a2f597-9e1e-732e-8d2b-b919616fa440');
INSERT INTO public.jobs_step VALUES
	('pay for a lookup', 1, 'null', '', 4.589600007420813e-05, '2027-01-08 13:58:01.803371+00', '01a2f597-9524-7474-8875-ee609a1de37f'),
	('list', 1, '200', '', 0.15602041299996472, '2027-01-08 13:58:03.865459+00', '01a2f597-9caa-7f7a-8a1f-9c628a981a74'),
	('step model', 1, '{"price":"12.50","currency":"EUR","valid_until":"2027-03-01"}', '"bots:Quote"', 0.0020517720000725603, '2027-01-08 13:58:03.917093+00', '01a2f597-9d82-7e47-8037-797a00051739'),
	('step dataclass', 1, '{"weight":"1.250","size":[30,20]}', '"bots:Parcel"', 0.0013412919998927464, '2027-01-08 13:58:03.923452+00', '01a2f597-9d82-7e47-8037-797a00051739'),
	('step date', 1, '"2027-02-28"', '"datetime:date"', 0.001133673000026647, '2027-01-08 13:58:03.928971+00', '01a2f597-9d82-7e47-8037-797a00051739'),
	('step datetime', 1, '"2027-02-28T09:30:00Z"', '"datetime:datetime"', 0.0011380710000139516, '2027-01-08 13:58:03.934337+00', '01a2f597-9d82-7e47-8037-797a00051739'),
	('step timedelta', 1, '"P1DT12H"', '"datetime:timedelta"', 0.0010437949999868579, '2027-01-08 13:58:03.93933+00', '01a2f597-9d82-7e47-8037-797a00051739'),
	('step decimal', 1, '"0.10"', '"decimal:Decimal"', 0.00115807899999254, '2027-01-08 13:58:03.944559+00', '01a2f597-9d82-7e47-8037-797a00051739'),
	('step uuid', 1, '"00000000-0000-0000-0000-000000000007"', '"uuid:UUID"', 0.001548769999999422, '2027-01-08 13:58:03.951476+00', '01a2f597-9d82-7e47-8037-797a00051739'),
	('step tuple', 1, '[1,"two","3"]', '["tuple", {"2": "decimal:Decimal"}, {}]', 0.00166159200000493, '2027-01-08 13:58:03.959352+00', '01a2f597-9d82-7e47-8037-797a00051739'),
	('step set', 1, '["urgent","gift"]', '["set", {}, {}]', 0.0013307920000897866, '2027-01-08 13:58:03.965867+00', '01a2f597-9d82-7e47-8037-797a00051739'),
	('step frozenset', 1, '["2027-01-01","2027-01-02"]', '["frozenset", {"0": "datetime:date", "1": "datetime:date"}, {}]', 0.0012885129999631317, '2027-01-08 13:58:03.971998+00', '01a2f597-9d82-7e47-8037-797a00051739'),
	('step nested', 1, '{"quotes":[{"price":"12.50","currency":"EUR","valid_until":"2027-03-01"}],"by_number":{"7":["seven",null]}}', '["dict", {"0": ["list", {"0": "bots:Quote"}, {}], "1": ["dict", {"0": ["tuple", {}, {}]}, {"0": "builtins:int"}]}, {}]', 0.0014001619999817194, '2027-01-08 13:58:03.978044+00', '01a2f597-9d82-7e47-8037-797a00051739'),
	('step plain', 1, '{"list":[1,2.5,true,null],"text":"Иван"}', '', 0.0011275120000391325, '2027-01-08 13:58:03.983027+00', '01a2f597-9d82-7e47-8037-797a00051739');
INSERT INTO public.jobs_tally VALUES
	(1, 'place_typed_order', 'running', 0, '2027-01-08 13:58:01.800836+00'),
	(1, 'place_typed_order', 'succeeded', 1, '2027-01-08 13:58:01.850153+00'),
	(1, 'place_typed_order', 'queued', 0, '2027-01-08 13:58:01.786187+00'),
	(1, 'place_order', 'retryable', 2, '2027-01-08 13:58:02.360944+00'),
	(1, 'place_order', 'failed', 1, '2027-01-08 13:58:02.235443+00'),
	(1, 'save_session', 'running', 0, '2027-01-08 13:58:03.638009+00'),
	(4, 'list_contacts', 'queued', 0, '2027-01-08 13:58:03.697933+00'),
	(1, 'place_order', 'review', 1, '2027-01-08 13:58:03.582283+00'),
	(1, 'save_session', 'queued', 0, '2027-01-08 13:58:03.630267+00'),
	(1, 'replay_values', 'queued', 0, '2027-01-08 13:58:03.907143+00'),
	(4, 'list_contacts', 'succeeded', 1, '2027-01-08 13:58:03.86726+00'),
	(4, 'list_contacts', 'running', 0, '2027-01-08 13:58:03.705545+00'),
	(1, 'save_session', 'succeeded', 1, '2027-01-08 13:58:03.654023+00'),
	(1, 'await_release', 'queued', 0, '2027-01-08 13:58:04.286292+00'),
	(1, 'await_release', 'waiting', 2, '2027-01-08 13:58:04.307654+00'),
	(1, 'await_release', 'running', 0, '2027-01-08 13:58:04.298018+00'),
	(1, 'place_order', 'succeeded', 3, '2027-01-08 13:58:04.304576+00'),
	(1, 'place_order', 'queued', 0, '2027-01-08 13:58:04.279284+00'),
	(1, 'join_children', 'waiting', 1, '2027-01-08 13:58:04.301457+00'),
	(1, 'catch_rejection', 'running', 0, '2027-01-08 13:58:04.010666+00'),
	(1, 'await_signals', 'waiting', 2, '2027-01-08 13:58:04.572634+00'),
	(1, 'replay_values', 'running', 0, '2027-01-08 13:58:03.913357+00'),
	(1, 'catch_rejection', 'queued', 0, '2027-01-08 13:58:04.00504+00'),
	(1, 'place_order', 'running', 0, '2027-01-08 13:58:04.289474+00'),
	(1, 'replay_values', 'waiting', 1, '2027-01-08 13:58:03.997152+00'),
	(1, 'join_children', 'running', 0, '2027-01-08 13:58:04.262063+00'),
	(1, 'catch_rejection', 'waiting', 1, '2027-01-08 13:58:04.029747+00'),
	(1, 'await_signals', 'queued', 0, '2027-01-08 13:58:04.544661+00'),
	(1, 'join_children', 'queued', 0, '2027-01-08 13:58:04.250783+00'),
	(1, 'await_signals', 'running', 0, '2027-01-08 13:58:04.557859+00'),
	(3, 'charge_card', 'queued', 0, '2027-01-08 13:58:05.944404+00'),
	(3, 'charge_card', 'running', 0, '2027-01-08 13:58:05.951583+00'),
	(3, 'charge_card', 'retryable', 2, '2027-01-08 13:58:05.97223+00'),
	(1, 'issue_refunds', 'running', 0, '2027-01-08 13:58:05.818566+00'),
	(1, 'issue_refunds', 'waiting', 3, '2027-01-08 13:58:05.850677+00'),
	(1, 'issue_refunds', 'queued', 0, '2027-01-08 13:58:05.797667+00');
INSERT INTO public.jobs_uncounted VALUES
	(8, '[155,)', 1152);
INSERT INTO public.jobs_wait VALUES
	('release', 'signal', 'open', '', '2027-01-08 13:58:00.943168+00', NULL, '01a2f597-8e4e-7536-8019-683ffd619eec'),
	('sleep', 'sleep', 'open', '', '2027-01-08 13:58:03.99407+00', '2027-01-08 14:58:03.99407+00', '01a2f597-9d82-7e47-8037-797a00051739'),
	('sleep', 'sleep', 'open', '', '2027-01-08 13:58:04.026967+00', '2027-01-08 14:58:04.026967+00', '01a2f597-9de4-7a1c-8cbe-9752a3dfafb3'),
	('release', 'signal', 'open', '', '2027-01-08 13:58:04.302442+00', NULL, '01a2f597-9efd-77f2-81bf-f20ca4e13a81'),
	('expired', 'signal', 'elapsed', '', '2027-01-08 13:58:04.337044+00', '2027-01-08 13:58:04.347044+00', '01a2f597-9f26-7562-8b53-90f1620ecc83'),
	('expired', 'signal', 'elapsed', '', '2027-01-08 13:58:04.326299+00', '2027-01-08 13:58:04.336299+00', '01a2f597-9f1c-7ec1-8846-21fa03155c27'),
	('first', 'signal', 'answered', 'first?', '2027-01-08 13:58:04.51112+00', '2027-01-10 13:58:04.51112+00', '01a2f597-9f1c-7ec1-8846-21fa03155c27'),
	('second', 'signal', 'open', 'second?', '2027-01-08 13:58:04.516973+00', '2027-01-10 13:58:04.516973+00', '01a2f597-9f1c-7ec1-8846-21fa03155c27'),
	('first', 'signal', 'answered', 'first?', '2027-01-08 13:58:04.504143+00', '2027-01-10 13:58:04.504143+00', '01a2f597-9f26-7562-8b53-90f1620ecc83'),
	('second', 'signal', 'open', 'second?', '2027-01-08 13:58:04.569615+00', '2027-01-10 13:58:04.569615+00', '01a2f597-9f26-7562-8b53-90f1620ecc83'),
	('sleep 1', 'sleep', 'open', '', '2027-01-08 13:58:05.847893+00', '2027-01-08 14:58:05.847893+00', '01a2f597-a059-7c8c-86bc-30a8f306bfd0');
INSERT INTO public.jobs_worker VALUES
	('9886-f31a@bots.example', '0.1.0+bef95444', 'threads', 64, '{shared}', '{"charge_card@1": {"batch": 1, "timeout": 300.0}, "place_order@1": {"batch": 1, "timeout": 300.0}, "read_session@1": {"batch": 1, "timeout": 300.0}, "save_session@1": {"batch": 1, "timeout": 300.0}, "await_release@1": {"batch": 1, "timeout": 300.0}, "await_signals@1": {"batch": 1, "timeout": 300.0}, "issue_refunds@1": {"batch": 1, "timeout": 300.0}, "join_children@1": {"batch": 1, "timeout": 300.0}, "list_contacts@1": {"batch": 1, "timeout": 300.0}, "replay_values@1": {"batch": 1, "timeout": 300.0}, "catch_rejection@1": {"batch": 1, "timeout": 300.0}, "place_typed_order@1": {"batch": 1, "timeout": 300.0}}', false, '2027-01-08 13:58:00.750036+00', '2027-01-08 13:58:10.792007+00');
SELECT pg_catalog.setval('public.accounts_account_id_seq', 4, true);
SELECT pg_catalog.setval('public.accounts_authorization_accounts_id_seq', 4, true);
SELECT pg_catalog.setval('public.accounts_authorization_id_seq', 1, true);
SELECT pg_catalog.setval('public.accounts_confinement_customers_id_seq', 1, false);
SELECT pg_catalog.setval('public.accounts_confinement_id_seq', 1, false);
SELECT pg_catalog.setval('public.accounts_customer_id_seq', 1, true);
SELECT pg_catalog.setval('public.accounts_secret_id_seq', 6, true);
SELECT pg_catalog.setval('public.accounts_service_id_seq', 3, true);
SELECT pg_catalog.setval('public.audit_event_id_seq', 173, true);
SELECT pg_catalog.setval('public.auth_group_id_seq', 5, true);
SELECT pg_catalog.setval('public.auth_group_permissions_id_seq', 64, true);
SELECT pg_catalog.setval('public.auth_permission_id_seq', 216, true);
SELECT pg_catalog.setval('public.auth_user_groups_id_seq', 1, false);
SELECT pg_catalog.setval('public.auth_user_id_seq', 1, true);
SELECT pg_catalog.setval('public.auth_user_user_permissions_id_seq', 1, false);
SELECT pg_catalog.setval('public.axes_accessattempt_id_seq', 1, false);
SELECT pg_catalog.setval('public.axes_accessfailurelog_id_seq', 1, false);
SELECT pg_catalog.setval('public.axes_accesslog_id_seq', 1, false);
SELECT pg_catalog.setval('public.django_admin_log_id_seq', 1, false);
SELECT pg_catalog.setval('public.django_celery_results_chordcounter_id_seq', 1, false);
SELECT pg_catalog.setval('public.django_celery_results_groupresult_id_seq', 1, false);
SELECT pg_catalog.setval('public.django_celery_results_taskresult_id_seq', 7, true);
SELECT pg_catalog.setval('public.django_content_type_id_seq', 53, true);
SELECT pg_catalog.setval('public.django_migrations_id_seq', 45, true);
SELECT pg_catalog.setval('public.jobs_evidence_id_seq', 2, true);
SELECT pg_catalog.setval('public.jobs_note_id_seq', 1, true);
SELECT pg_catalog.setval('public.jobs_notice_id_seq', 1, false);
SELECT pg_catalog.setval('public.jobs_restore_id_seq', 1, false);
SELECT pg_catalog.setval('public.jobs_schedule_id_seq', 1, true);
SELECT pg_catalog.setval('public.jobs_schedulerun_id_seq', 3, true);
SELECT pg_catalog.setval('public.jobs_smoketest_id_seq', 1, false);
SELECT pg_catalog.setval('public.jobs_submission_turn', 29, true);
SELECT pg_catalog.setval('public.jobs_uncounted_id_seq', 8, true);
ALTER TABLE ONLY public.accounts_account
    ADD CONSTRAINT accounts_account_name_key UNIQUE (name);
ALTER TABLE ONLY public.accounts_account
    ADD CONSTRAINT accounts_account_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.accounts_authorization_accounts
    ADD CONSTRAINT accounts_authorization_a_authorization_id_account_8da3c0a2_uniq UNIQUE (authorization_id, account_id);
ALTER TABLE ONLY public.accounts_authorization_accounts
    ADD CONSTRAINT accounts_authorization_accounts_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.accounts_authorization
    ADD CONSTRAINT accounts_authorization_name_key UNIQUE (name);
ALTER TABLE ONLY public.accounts_authorization
    ADD CONSTRAINT accounts_authorization_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.accounts_confinement_customers
    ADD CONSTRAINT accounts_confinement_cus_confinement_id_customer__b2001777_uniq UNIQUE (confinement_id, customer_id);
ALTER TABLE ONLY public.accounts_confinement_customers
    ADD CONSTRAINT accounts_confinement_customers_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.accounts_confinement
    ADD CONSTRAINT accounts_confinement_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.accounts_confinement
    ADD CONSTRAINT accounts_confinement_user_id_key UNIQUE (user_id);
ALTER TABLE ONLY public.accounts_customer
    ADD CONSTRAINT accounts_customer_name_key UNIQUE (name);
ALTER TABLE ONLY public.accounts_customer
    ADD CONSTRAINT accounts_customer_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.accounts_platform
    ADD CONSTRAINT accounts_platform_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.accounts_secret
    ADD CONSTRAINT accounts_secret_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.accounts_service
    ADD CONSTRAINT accounts_service_name_key UNIQUE (name);
ALTER TABLE ONLY public.accounts_service
    ADD CONSTRAINT accounts_service_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.accounts_token
    ADD CONSTRAINT accounts_token_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.audit_event
    ADD CONSTRAINT audit_event_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.audit_key
    ADD CONSTRAINT audit_key_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.audit_seal
    ADD CONSTRAINT audit_seal_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.auth_group
    ADD CONSTRAINT auth_group_name_key UNIQUE (name);
ALTER TABLE ONLY public.auth_group_permissions
    ADD CONSTRAINT auth_group_permissions_group_id_permission_id_0cd325b0_uniq UNIQUE (group_id, permission_id);
ALTER TABLE ONLY public.auth_group_permissions
    ADD CONSTRAINT auth_group_permissions_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.auth_group
    ADD CONSTRAINT auth_group_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.auth_permission
    ADD CONSTRAINT auth_permission_content_type_id_codename_01ab375a_uniq UNIQUE (content_type_id, codename);
ALTER TABLE ONLY public.auth_permission
    ADD CONSTRAINT auth_permission_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.auth_user_groups
    ADD CONSTRAINT auth_user_groups_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.auth_user_groups
    ADD CONSTRAINT auth_user_groups_user_id_group_id_94350c0c_uniq UNIQUE (user_id, group_id);
ALTER TABLE ONLY public.auth_user
    ADD CONSTRAINT auth_user_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.auth_user_user_permissions
    ADD CONSTRAINT auth_user_user_permissions_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.auth_user_user_permissions
    ADD CONSTRAINT auth_user_user_permissions_user_id_permission_id_14a6b632_uniq UNIQUE (user_id, permission_id);
ALTER TABLE ONLY public.auth_user
    ADD CONSTRAINT auth_user_username_key UNIQUE (username);
ALTER TABLE ONLY public.axes_accessattempt
    ADD CONSTRAINT axes_accessattempt_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.axes_accessattempt
    ADD CONSTRAINT axes_accessattempt_username_ip_address_user_agent_8ea22282_uniq UNIQUE (username, ip_address, user_agent);
ALTER TABLE ONLY public.axes_accessattemptexpiration
    ADD CONSTRAINT axes_accessattemptexpiration_pkey PRIMARY KEY (access_attempt_id);
ALTER TABLE ONLY public.axes_accessfailurelog
    ADD CONSTRAINT axes_accessfailurelog_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.axes_accesslog
    ADD CONSTRAINT axes_accesslog_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.django_admin_log
    ADD CONSTRAINT django_admin_log_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.django_celery_results_chordcounter
    ADD CONSTRAINT django_celery_results_chordcounter_group_id_key UNIQUE (group_id);
ALTER TABLE ONLY public.django_celery_results_chordcounter
    ADD CONSTRAINT django_celery_results_chordcounter_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.django_celery_results_groupresult
    ADD CONSTRAINT django_celery_results_groupresult_group_id_key UNIQUE (group_id);
ALTER TABLE ONLY public.django_celery_results_groupresult
    ADD CONSTRAINT django_celery_results_groupresult_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.django_celery_results_taskresult
    ADD CONSTRAINT django_celery_results_taskresult_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.django_celery_results_taskresult
    ADD CONSTRAINT django_celery_results_taskresult_task_id_key UNIQUE (task_id);
ALTER TABLE ONLY public.django_content_type
    ADD CONSTRAINT django_content_type_app_label_model_76bd3d3b_uniq UNIQUE (app_label, model);
ALTER TABLE ONLY public.django_content_type
    ADD CONSTRAINT django_content_type_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.django_migrations
    ADD CONSTRAINT django_migrations_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.django_session
    ADD CONSTRAINT django_session_pkey PRIMARY KEY (session_key);
ALTER TABLE ONLY public.jobs_accountstate
    ADD CONSTRAINT jobs_accountstate_pkey PRIMARY KEY (account_id, name_digest);
ALTER TABLE ONLY public.jobs_activity
    ADD CONSTRAINT jobs_activity_pkey PRIMARY KEY (scope, start, bot, measure, detail);
ALTER TABLE ONLY public.jobs_alert
    ADD CONSTRAINT jobs_alert_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.jobs_approval
    ADD CONSTRAINT jobs_approval_pkey PRIMARY KEY (job_id, action);
ALTER TABLE ONLY public.jobs_attempt
    ADD CONSTRAINT jobs_attempt_pkey PRIMARY KEY (job_id, number);
ALTER TABLE ONLY public.jobs_breaker
    ADD CONSTRAINT jobs_breaker_pkey PRIMARY KEY (service_id, host);
ALTER TABLE ONLY public.jobs_effect
    ADD CONSTRAINT jobs_effect_pkey PRIMARY KEY (job_id, name);
ALTER TABLE ONLY public.jobs_evidence
    ADD CONSTRAINT jobs_evidence_path_key UNIQUE (path);
ALTER TABLE ONLY public.jobs_evidence
    ADD CONSTRAINT jobs_evidence_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.jobs_heartbeat
    ADD CONSTRAINT jobs_heartbeat_pkey PRIMARY KEY (role);
ALTER TABLE ONLY public.jobs_hold
    ADD CONSTRAINT jobs_hold_pkey PRIMARY KEY (scope, reason);
ALTER TABLE ONLY public.jobs_idempotencykey
    ADD CONSTRAINT jobs_idempotencykey_pkey PRIMARY KEY (digest);
ALTER TABLE ONLY public.jobs_job
    ADD CONSTRAINT jobs_job_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.jobs_note
    ADD CONSTRAINT jobs_note_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.jobs_notice
    ADD CONSTRAINT jobs_notice_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.jobs_oauthtokens
    ADD CONSTRAINT jobs_oauthtokens_pkey PRIMARY KEY (secret_id);
ALTER TABLE ONLY public.jobs_pace
    ADD CONSTRAINT jobs_pace_pkey PRIMARY KEY (scope);
ALTER TABLE ONLY public.jobs_quotause
    ADD CONSTRAINT jobs_quotause_pkey PRIMARY KEY (scope, period, expires_at);
ALTER TABLE ONLY public.jobs_refusals
    ADD CONSTRAINT jobs_refusals_pkey PRIMARY KEY (account_id);
ALTER TABLE ONLY public.jobs_restore
    ADD CONSTRAINT jobs_restore_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.jobs_schedule
    ADD CONSTRAINT jobs_schedule_name_key UNIQUE (name);
ALTER TABLE ONLY public.jobs_schedule
    ADD CONSTRAINT jobs_schedule_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.jobs_schedulerun
    ADD CONSTRAINT jobs_schedulerun_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.jobs_signal
    ADD CONSTRAINT jobs_signal_pkey PRIMARY KEY (job_id, name);
ALTER TABLE ONLY public.jobs_smoketest
    ADD CONSTRAINT jobs_smoketest_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.jobs_spawn
    ADD CONSTRAINT jobs_spawn_pkey PRIMARY KEY (child_id);
ALTER TABLE ONLY public.jobs_step
    ADD CONSTRAINT jobs_step_pkey PRIMARY KEY (job_id, name);
ALTER TABLE ONLY public.jobs_tally
    ADD CONSTRAINT jobs_tally_pkey PRIMARY KEY (account_id, bot, state);
ALTER TABLE ONLY public.jobs_uncounted
    ADD CONSTRAINT jobs_uncounted_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.jobs_wait
    ADD CONSTRAINT jobs_wait_pkey PRIMARY KEY (job_id, name);
ALTER TABLE ONLY public.jobs_worker
    ADD CONSTRAINT jobs_worker_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.jobs_schedulerun
    ADD CONSTRAINT one_run_per_time UNIQUE (schedule_id, due_at);
ALTER TABLE ONLY public.accounts_secret
    ADD CONSTRAINT one_secret_per_name UNIQUE (account_id, name);
CREATE INDEX accounts_account_customer_id_c0b33c3a ON public.accounts_account USING btree (customer_id);
CREATE INDEX accounts_account_name_1d0ba595_like ON public.accounts_account USING btree (name varchar_pattern_ops);
CREATE INDEX accounts_account_service_id_3bb81e1e ON public.accounts_account USING btree (service_id);
CREATE INDEX accounts_authorization_accounts_account_id_bb377aae ON public.accounts_authorization_accounts USING btree (account_id);
CREATE INDEX accounts_authorization_accounts_authorization_id_4401c781 ON public.accounts_authorization_accounts USING btree (authorization_id);
CREATE INDEX accounts_authorization_name_4456f139_like ON public.accounts_authorization USING btree (name varchar_pattern_ops);
CREATE INDEX accounts_confinement_customers_confinement_id_12374a20 ON public.accounts_confinement_customers USING btree (confinement_id);
CREATE INDEX accounts_confinement_customers_customer_id_7d23c395 ON public.accounts_confinement_customers USING btree (customer_id);
CREATE INDEX accounts_customer_name_da939e5a_like ON public.accounts_customer USING btree (name varchar_pattern_ops);
CREATE INDEX accounts_secret_account_id_cf67cfe9 ON public.accounts_secret USING btree (account_id);
CREATE INDEX accounts_service_name_250c1dec_like ON public.accounts_service USING btree (name varchar_pattern_ops);
CREATE INDEX accounts_token_customer_id_e31222a8 ON public.accounts_token USING btree (customer_id);
CREATE INDEX accounts_token_id_47c42840_like ON public.accounts_token USING btree (id varchar_pattern_ops);
CREATE INDEX activity_by_start ON public.jobs_activity USING btree (start);
CREATE INDEX audit_key_name_90783e5b_like ON public.audit_key USING btree (name text_pattern_ops);
CREATE INDEX auth_group_name_a6ea08ec_like ON public.auth_group USING btree (name varchar_pattern_ops);
CREATE INDEX auth_group_permissions_group_id_b120cbf9 ON public.auth_group_permissions USING btree (group_id);
CREATE INDEX auth_group_permissions_permission_id_84c5c92e ON public.auth_group_permissions USING btree (permission_id);
CREATE INDEX auth_permission_content_type_id_2f476e4b ON public.auth_permission USING btree (content_type_id);
CREATE INDEX auth_user_groups_group_id_97559544 ON public.auth_user_groups USING btree (group_id);
CREATE INDEX auth_user_groups_user_id_6a12ed8b ON public.auth_user_groups USING btree (user_id);
CREATE INDEX auth_user_user_permissions_permission_id_1fbb5f2c ON public.auth_user_user_permissions USING btree (permission_id);
CREATE INDEX auth_user_user_permissions_user_id_a95ead1b ON public.auth_user_user_permissions USING btree (user_id);
CREATE INDEX auth_user_username_6821ab7c_like ON public.auth_user USING btree (username varchar_pattern_ops);
CREATE INDEX axes_accessattempt_ip_address_10922d9c ON public.axes_accessattempt USING btree (ip_address);
CREATE INDEX axes_accessattempt_user_agent_ad89678b ON public.axes_accessattempt USING btree (user_agent);
CREATE INDEX axes_accessattempt_user_agent_ad89678b_like ON public.axes_accessattempt USING btree (user_agent varchar_pattern_ops);
CREATE INDEX axes_accessattempt_username_3f2d4ca0 ON public.axes_accessattempt USING btree (username);
CREATE INDEX axes_accessattempt_username_3f2d4ca0_like ON public.axes_accessattempt USING btree (username varchar_pattern_ops);
CREATE INDEX axes_accessfailurelog_ip_address_2e9f5a7f ON public.axes_accessfailurelog USING btree (ip_address);
CREATE INDEX axes_accessfailurelog_user_agent_ea145dda ON public.axes_accessfailurelog USING btree (user_agent);
CREATE INDEX axes_accessfailurelog_user_agent_ea145dda_like ON public.axes_accessfailurelog USING btree (user_agent varchar_pattern_ops);
CREATE INDEX axes_accessfailurelog_username_a8b7e8a4 ON public.axes_accessfailurelog USING btree (username);
CREATE INDEX axes_accessfailurelog_username_a8b7e8a4_like ON public.axes_accessfailurelog USING btree (username varchar_pattern_ops);
CREATE INDEX axes_accesslog_ip_address_86b417e5 ON public.axes_accesslog USING btree (ip_address);
CREATE INDEX axes_accesslog_user_agent_0e659004 ON public.axes_accesslog USING btree (user_agent);
CREATE INDEX axes_accesslog_user_agent_0e659004_like ON public.axes_accesslog USING btree (user_agent varchar_pattern_ops);
CREATE INDEX axes_accesslog_username_df93064b ON public.axes_accesslog USING btree (username);
CREATE INDEX axes_accesslog_username_df93064b_like ON public.axes_accesslog USING btree (username varchar_pattern_ops);
CREATE INDEX django_admin_log_content_type_id_c4bce8eb ON public.django_admin_log USING btree (content_type_id);
CREATE INDEX django_admin_log_user_id_c564eba6 ON public.django_admin_log USING btree (user_id);
CREATE INDEX django_cele_date_cr_bd6c1d_idx ON public.django_celery_results_groupresult USING btree (date_created);
CREATE INDEX django_cele_date_cr_f04a50_idx ON public.django_celery_results_taskresult USING btree (date_created);
CREATE INDEX django_cele_date_do_caae0e_idx ON public.django_celery_results_groupresult USING btree (date_done);
CREATE INDEX django_cele_date_do_f59aad_idx ON public.django_celery_results_taskresult USING btree (date_done);
CREATE INDEX django_cele_periodi_1993cf_idx ON public.django_celery_results_taskresult USING btree (periodic_task_name);
CREATE INDEX django_cele_status_9b6201_idx ON public.django_celery_results_taskresult USING btree (status);
CREATE INDEX django_cele_task_na_08aec9_idx ON public.django_celery_results_taskresult USING btree (task_name);
CREATE INDEX django_cele_worker_d54dd8_idx ON public.django_celery_results_taskresult USING btree (worker);
CREATE INDEX django_celery_results_chordcounter_group_id_1f70858c_like ON public.django_celery_results_chordcounter USING btree (group_id varchar_pattern_ops);
CREATE INDEX django_celery_results_groupresult_group_id_a085f1a9_like ON public.django_celery_results_groupresult USING btree (group_id varchar_pattern_ops);
CREATE INDEX django_celery_results_taskresult_task_id_de0d95bf_like ON public.django_celery_results_taskresult USING btree (task_id varchar_pattern_ops);
CREATE INDEX django_session_expire_date_a5c62663 ON public.django_session USING btree (expire_date);
CREATE INDEX django_session_session_key_c0390e0f_like ON public.django_session USING btree (session_key varchar_pattern_ops);
CREATE INDEX event_by_job ON public.audit_event USING btree (job_id) WHERE (job_id IS NOT NULL);
CREATE INDEX event_by_people ON public.audit_event USING btree (id) WHERE ((job_id IS NULL) OR (actor ~~ 'user:%'::text));
CREATE INDEX evidence_purged ON public.jobs_evidence USING btree (job_id) WHERE (name = ''::text);
CREATE INDEX job_by_reason ON public.jobs_job USING btree (reason, bot, version) WHERE (NOT (reason = ''::text));
CREATE INDEX job_correlated ON public.jobs_job USING btree ("left"(correlation_id, 200)) WHERE (NOT (correlation_id = (id)::text));
CREATE INDEX job_deadline ON public.jobs_job USING btree (deadline) WHERE ((deadline IS NOT NULL) AND (ended_at IS NULL));
CREATE INDEX job_due ON public.jobs_job USING btree (run_at) WHERE (run_at IS NOT NULL);
CREATE INDEX job_kept ON public.jobs_job USING btree (authorization_id, ended_at, account_id) WHERE ((ended_at IS NOT NULL) AND (purged_at IS NULL));
CREATE INDEX job_news ON public.jobs_job USING btree (ended_at) WHERE (woken OR ((ended_at IS NOT NULL) AND (parent_id IS NOT NULL) AND ((reported_end IS NULL) OR (reported_end < ended_at) OR (reported_end > ended_at))));
CREATE INDEX job_purged ON public.jobs_job USING btree (account_id) WHERE (purged_at IS NOT NULL);
CREATE INDEX job_ready ON public.jobs_job USING btree (account_id, priority DESC, "position") WHERE ready;
CREATE INDEX job_slots ON public.jobs_job USING btree (account_id) WHERE (slot_until IS NOT NULL);
CREATE INDEX jobs_alert_key_9e741188_like ON public.jobs_alert USING btree (key text_pattern_ops);
CREATE INDEX jobs_evidence_job_id_c143af84 ON public.jobs_evidence USING btree (job_id);
CREATE INDEX jobs_evidence_path_6fe5231d_like ON public.jobs_evidence USING btree (path text_pattern_ops);
CREATE INDEX jobs_heartbeat_role_42fb691c_like ON public.jobs_heartbeat USING btree (role text_pattern_ops);
CREATE INDEX jobs_note_job_id_4228eb3d ON public.jobs_note USING btree (job_id);
CREATE INDEX jobs_pace_scope_ad559212_like ON public.jobs_pace USING btree (scope text_pattern_ops);
CREATE INDEX jobs_schedule_account_id_86095b41 ON public.jobs_schedule USING btree (account_id);
CREATE INDEX jobs_schedule_name_fdcfbdf1_like ON public.jobs_schedule USING btree (name varchar_pattern_ops);
CREATE INDEX jobs_schedulerun_fired_at_7f097ffd ON public.jobs_schedulerun USING btree (fired_at);
CREATE INDEX jobs_spawn_job_id_40c60bd1 ON public.jobs_spawn USING btree (job_id);
CREATE INDEX jobs_worker_name_000fa5e7_like ON public.jobs_worker USING btree (name text_pattern_ops);
CREATE INDEX run_may_overlap ON public.jobs_schedulerun USING btree (schedule_id) WHERE may_overlap;
CREATE INDEX spawn_awaited ON public.jobs_spawn USING btree (job_id) WHERE awaited;
CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.audit_event FOR EACH STATEMENT EXECUTE FUNCTION public.audit_refuse_change();
CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.audit_seal FOR EACH STATEMENT EXECUTE FUNCTION public.audit_refuse_change();
CREATE TRIGGER change_stamp BEFORE INSERT OR DELETE OR UPDATE ON public.accounts_account FOR EACH STATEMENT EXECUTE FUNCTION public.accounts_change_stamp();
CREATE TRIGGER change_stamp BEFORE INSERT OR DELETE OR UPDATE ON public.accounts_authorization FOR EACH STATEMENT EXECUTE FUNCTION public.accounts_change_stamp();
CREATE TRIGGER change_stamp BEFORE INSERT OR DELETE OR UPDATE ON public.accounts_authorization_accounts FOR EACH STATEMENT EXECUTE FUNCTION public.accounts_change_stamp();
CREATE TRIGGER change_stamp BEFORE INSERT OR DELETE OR UPDATE ON public.accounts_customer FOR EACH STATEMENT EXECUTE FUNCTION public.accounts_change_stamp();
CREATE TRIGGER change_stamp AFTER INSERT OR DELETE OR UPDATE ON public.accounts_platform FOR EACH STATEMENT EXECUTE FUNCTION public.accounts_change_stamp();
CREATE TRIGGER change_stamp BEFORE INSERT OR DELETE OR UPDATE ON public.accounts_secret FOR EACH STATEMENT EXECUTE FUNCTION public.accounts_change_stamp();
CREATE TRIGGER change_stamp BEFORE INSERT OR DELETE OR UPDATE ON public.accounts_service FOR EACH STATEMENT EXECUTE FUNCTION public.accounts_change_stamp();
ALTER TABLE ONLY public.accounts_account
    ADD CONSTRAINT accounts_account_customer_id_c0b33c3a_fk_accounts_customer_id FOREIGN KEY (customer_id) REFERENCES public.accounts_customer(id) DEFERRABLE INITIALLY DEFERRED;
ALTER TABLE ONLY public.accounts_account
    ADD CONSTRAINT accounts_account_service_id_3bb81e1e_fk_accounts_service_id FOREIGN KEY (service_id) REFERENCES public.accounts_service(id) DEFERRABLE INITIALLY DEFERRED;
ALTER TABLE ONLY public.accounts_authorization_accounts
    ADD CONSTRAINT accounts_authorizati_account_id_bb377aae_fk_accounts_ FOREIGN KEY (account_id) REFERENCES public.accounts_account(id) DEFERRABLE INITIALLY DEFERRED;
ALTER TABLE ONLY public.accounts_authorization_accounts
    ADD CONSTRAINT accounts_authorizati_authorization_id_4401c781_fk_accounts_ FOREIGN KEY (authorization_id) REFERENCES public.accounts_authorization(id) DEFERRABLE INITIALLY DEFERRED;
ALTER TABLE ONLY public.accounts_confinement_customers
    ADD CONSTRAINT accounts_confinement_confinement_id_12374a20_fk_accounts_ FOREIGN KEY (confinement_id) REFERENCES public.accounts_confinement(id) DEFERRABLE INITIALLY DEFERRED;
ALTER TABLE ONLY public.accounts_confinement_customers
    ADD CONSTRAINT accounts_confinement_customer_id_7d23c395_fk_accounts_ FOREIGN KEY (customer_id) REFERENCES public.accounts_customer(id) DEFERRABLE INITIALLY DEFERRED;
ALTER TABLE ONLY public.accounts_confinement
    ADD CONSTRAINT accounts_confinement_user_id_49972091_fk_auth_user_id FOREIGN KEY (user_id) REFERENCES public.auth_user(id) DEFERRABLE INITIALLY DEFERRED;
ALTER TABLE ONLY public.accounts_secret
    ADD CONSTRAINT accounts_secret_account_id_cf67cfe9_fk_accounts_account_id FOREIGN KEY (account_id) REFERENCES public.accounts_account(id) DEFERRABLE INITIALLY DEFERRED;
ALTER TABLE ONLY public.accounts_token
    ADD CONSTRAINT accounts_token_customer_id_e31222a8_fk_accounts_customer_id FOREIGN KEY (customer_id) REFERENCES public.accounts_customer(id) DEFERRABLE INITIALLY DEFERRED;
ALTER TABLE ONLY public.auth_group_permissions
    ADD CONSTRAINT auth_group_permissio_permission_id_84c5c92e_fk_auth_perm FOREIGN KEY (permission_id) REFERENCES public.auth_permission(id) DEFERRABLE INITIALLY DEFERRED;
ALTER TABLE ONLY public.auth_group_permissions
    ADD CONSTRAINT auth_group_permissions_group_id_b120cbf9_fk_auth_group_id FOREIGN KEY (group_id) REFERENCES public.auth_group(id) DEFERRABLE INITIALLY DEFERRED;
ALTER TABLE ONLY public.auth_permission
    ADD CONSTRAINT auth_permission_content_type_id_2f476e4b_fk_django_co FOREIGN KEY (content_type_id) REFERENCES public.django_content_type(id) DEFERRABLE INITIALLY DEFERRED;
ALTER TABLE ONLY public.auth_user_groups
    ADD CONSTRAINT auth_user_groups_group_id_97559544_fk_auth_group_id FOREIGN KEY (group_id) REFERENCES public.auth_group(id) DEFERRABLE INITIALLY DEFERRED;
ALTER TABLE ONLY public.auth_user_groups
    ADD CONSTRAINT auth_user_groups_user_id_6a12ed8b_fk_auth_user_id FOREIGN KEY (user_id) REFERENCES public.auth_user(id) DEFERRABLE INITIALLY DEFERRED;
ALTER TABLE ONLY public.auth_user_user_permissions
    ADD CONSTRAINT auth_user_user_permi_permission_id_1fbb5f2c_fk_auth_perm FOREIGN KEY (permission_id) REFERENCES public.auth_permission(id) DEFERRABLE INITIALLY DEFERRED;
ALTER TABLE ONLY public.auth_user_user_permissions
    ADD CONSTRAINT auth_user_user_permissions_user_id_a95ead1b_fk_auth_user_id FOREIGN KEY (user_id) REFERENCES public.auth_user(id) DEFERRABLE INITIALLY DEFERRED;
ALTER TABLE ONLY public.axes_accessattemptexpiration
    ADD CONSTRAINT axes_accessattemptex_access_attempt_id_6b73a47a_fk_axes_acce FOREIGN KEY (access_attempt_id) REFERENCES public.axes_accessattempt(id) DEFERRABLE INITIALLY DEFERRED;
ALTER TABLE ONLY public.django_admin_log
    ADD CONSTRAINT django_admin_log_content_type_id_c4bce8eb_fk_django_co FOREIGN KEY (content_type_id) REFERENCES public.django_content_type(id) DEFERRABLE INITIALLY DEFERRED;
ALTER TABLE ONLY public.django_admin_log
    ADD CONSTRAINT django_admin_log_user_id_c564eba6_fk_auth_user_id FOREIGN KEY (user_id) REFERENCES public.auth_user(id) DEFERRABLE INITIALLY DEFERRED;
ALTER TABLE ONLY public.jobs_accountstate
    ADD CONSTRAINT jobs_accountstate_account_id_4e4f0cb2_fk_accounts_account_id FOREIGN KEY (account_id) REFERENCES public.accounts_account(id) DEFERRABLE INITIALLY DEFERRED;
ALTER TABLE ONLY public.jobs_breaker
    ADD CONSTRAINT jobs_breaker_service_id_686a40a2_fk_accounts_service_id FOREIGN KEY (service_id) REFERENCES public.accounts_service(id) DEFERRABLE INITIALLY DEFERRED;
ALTER TABLE ONLY public.jobs_note
    ADD CONSTRAINT jobs_note_job_id_4228eb3d_fk_jobs_job_id FOREIGN KEY (job_id) REFERENCES public.jobs_job(id) DEFERRABLE INITIALLY DEFERRED;
ALTER TABLE ONLY public.jobs_oauthtokens
    ADD CONSTRAINT jobs_oauthtokens_secret_id_afd1819b_fk_accounts_secret_id FOREIGN KEY (secret_id) REFERENCES public.accounts_secret(id) DEFERRABLE INITIALLY DEFERRED;
ALTER TABLE ONLY public.jobs_refusals
    ADD CONSTRAINT jobs_refusals_account_id_0f1d14ed_fk_accounts_account_id FOREIGN KEY (account_id) REFERENCES public.accounts_account(id) DEFERRABLE INITIALLY DEFERRED;
ALTER TABLE ONLY public.jobs_schedule
    ADD CONSTRAINT jobs_schedule_account_id_86095b41_fk_accounts_account_id FOREIGN KEY (account_id) REFERENCES public.accounts_account(id) DEFERRABLE INITIALLY DEFERRED;
ALTER TABLE ONLY public.jobs_schedulerun
    ADD CONSTRAINT jobs_schedulerun_schedule_id_bf98ceba_fk_jobs_schedule_id FOREIGN KEY (schedule_id) REFERENCES public.jobs_schedule(id) DEFERRABLE INITIALLY DEFERRED;
