-- Sends `notifications`, which is [[channel, payload]]; see jobs.database.notifications.
CREATE FUNCTION jobs_notify(notifications jsonb) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_notify(notification ->> 0, notification ->> 1)
    FROM jsonb_array_elements(notifications) notification;
END $$;
