-- Records that commits after `lost_since` may be missing, marks the jobs that may have sent an effect since, and
-- revokes every lease and offer. `detected_cause` is empty if an operator reported the restore.
-- Returns the number of jobs marked.
CREATE FUNCTION jobs_begin_restore(actor text, lost_since timestamptz, detected_cause text)
RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    marked_count bigint;
BEGIN
    -- jobs_offer holds this lock shared, so each offer is either revoked below or created with the restore visible.
    PERFORM pg_advisory_xact_lock(hashtext('botplatform restore'));
    -- A job may not have reached its effects since an earlier restore, whose interval then still applies to it.
    lost_since := least(lost_since, (
        SELECT min(since) FROM jobs_restore
        WHERE is_open OR id = ANY (ARRAY(
            SELECT DISTINCT restore_id FROM jobs_job WHERE restore_id IS NOT NULL AND ended_at IS NULL)) IS TRUE));
    INSERT INTO jobs_restore (since, at, is_open, cause) VALUES (lost_since, clock_timestamp(), true, detected_cause);
    marked_count := jobs_mark_restored(NULL);
    INSERT INTO audit_event (actor, action, subject, data)
    VALUES (actor, 'platform.restored', 'platform', jsonb_strip_nulls(jsonb_build_object(
        'since', lost_since, 'jobs', marked_count, 'cause', nullif(detected_cause, ''))));

    -- A token may have been used, and a lease given to another worker, in the lost interval.
    PERFORM jobs_withdraw_offers((SELECT jsonb_object_agg(id, 0) FROM (
        SELECT id FROM jobs_job WHERE slot_until IS NOT NULL AND offer_token IS NOT NULL FOR NO KEY UPDATE) offered));
    PERFORM jobs_apply_transitions(actor, (
        SELECT jsonb_agg(jsonb_build_object(
            'id', id, 'state', 'queued', 'reason', 'released', 'is_uncounted', true, 'abandoned', true,
            'detail', 'The database may have lost commits, so its lease was revoked.'))
        FROM (SELECT id FROM jobs_job WHERE slot_until IS NOT NULL AND state = 'running' FOR NO KEY UPDATE) running));
    -- The approval may have been given and used. The job reconciles first, and requests another only if it must send.
    PERFORM jobs_apply_transitions(actor, (
        SELECT jsonb_agg(jsonb_build_object('id', id, 'state', 'queued'))
        FROM (
            SELECT id FROM jobs_job WHERE reason = 'needs_approval' AND state = 'waiting' FOR NO KEY UPDATE
        ) unapproved));
    RETURN marked_count;
END $$;
