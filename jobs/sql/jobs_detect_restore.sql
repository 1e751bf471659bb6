-- Compares this database with the stored jobs_databaseidentity row, and begins a restore if commits may be missing.
-- Call it before trusting a lease, an offer token or the absence of an effect's row.
-- With `is_acknowledged` it only stores the new identity: the caller begins the restore itself.
CREATE FUNCTION jobs_detect_restore(is_acknowledged boolean DEFAULT false)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    current_database_oid bigint := (SELECT oid FROM pg_database WHERE datname = current_database());
    current_table_oid bigint := 'jobs_job'::regclass::oid;
    current_system_identifier bigint;
    current_timeline text;
    stored record;
    cause text;
    is_locked boolean := false;
BEGIN
    -- The system identifier and the timeline cannot differ on the postmaster that stored them.
    PERFORM FROM jobs_databaseidentity
    WHERE id = 1 AND server_started_at = pg_postmaster_start_time()
      AND database_oid = current_database_oid AND table_oid = current_table_oid;
    IF FOUND OR pg_is_in_recovery() THEN  -- On a standby, the caller's own write fails.
        RETURN;
    END IF;

    BEGIN
        current_system_identifier := (pg_control_system()).system_identifier;
        -- A WAL file's name starts with the insertion timeline. pg_control_checkpoint() lags a promotion.
        current_timeline := left(pg_walfile_name(pg_current_wal_lsn()), 8);
    EXCEPTION WHEN insufficient_privilege OR feature_not_supported OR object_not_in_prerequisite_state THEN
        NULL;  -- Some hosting providers deny access to these functions. Any restart may then be a failover.
    END;

    LOOP
        SELECT * INTO stored FROM jobs_databaseidentity WHERE id = 1;
        cause := CASE WHEN NOT FOUND THEN NULL
                      WHEN stored.system_identifier <> current_system_identifier THEN 'system_identifier'
                      WHEN (stored.database_oid, stored.table_oid) <> (current_database_oid, current_table_oid)
                      THEN 'database'
                      WHEN stored.timeline <> current_timeline THEN 'timeline'
                      WHEN (stored.timeline = current_timeline) IS NULL
                           AND stored.server_started_at <> pg_postmaster_start_time() THEN 'restart' END;
        EXIT WHEN cause IS NULL OR is_locked;
        -- Concurrent callers wait here, then read the identity that the first one stored.
        PERFORM FROM jobs_databaseidentity WHERE id = 1 FOR NO KEY UPDATE;
        is_locked := true;
    END LOOP;

    IF stored.id IS NULL THEN
        INSERT INTO jobs_databaseidentity (id, server_started_at, system_identifier, timeline, database_oid, table_oid)
        VALUES (1, pg_postmaster_start_time(), current_system_identifier, current_timeline, current_database_oid,
                current_table_oid)
        ON CONFLICT DO NOTHING;
        RETURN;
    END IF;
    -- SKIP LOCKED: after a plain restart, no worker waits for another caller's open transaction.
    UPDATE jobs_databaseidentity SET
        server_started_at = pg_postmaster_start_time(), system_identifier = current_system_identifier,
        timeline = current_timeline, database_oid = current_database_oid, table_oid = current_table_oid,
        planned_move_until = CASE WHEN cause IS NULL THEN planned_move_until END
    WHERE id = (SELECT id FROM jobs_databaseidentity WHERE id = 1 FOR NO KEY UPDATE SKIP LOCKED);

    IF cause IS NULL OR is_acknowledged THEN
        RETURN;
    END IF;
    -- A point-in-time recovery also starts a timeline, but it has streamed no WAL.
    IF stored.planned_move_until > clock_timestamp() OR (stored.is_standby_synchronous AND CASE cause
        WHEN 'timeline' THEN pg_last_wal_receive_lsn() IS NOT NULL ELSE cause = 'restart' END)
    THEN
        INSERT INTO audit_event (actor, action, subject, data)
        VALUES ('platform', 'platform.moved', 'platform', jsonb_build_object('cause', cause));
    ELSE
        PERFORM jobs_begin_restore('platform', stored.verified_at, cause);
    END IF;
END $$;
