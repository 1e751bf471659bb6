-- Extends the offers that expired unclaimed, and returns them in jobs_offer's format to be published again.
-- The token does not change: a new one would invalidate the message that a slow queue is about to deliver.
CREATE FUNCTION jobs_republish_offers(max_delay_seconds float8) RETURNS json LANGUAGE plpgsql AS $$
DECLARE
    now timestamptz := clock_timestamp();
    offer_rows json;
BEGIN
    WITH offer AS (
        UPDATE jobs_job job SET
            offers = offers + 1,
            offer_expires_at = now + least(now - offered_at, make_interval(secs => max_delay_seconds))
        WHERE id = ANY (ARRAY(
            SELECT id FROM jobs_job WHERE slot_until > now AND offer_token IS NOT NULL AND offer_expires_at < now
            FOR NO KEY UPDATE SKIP LOCKED))
        RETURNING position, json_build_array(
            id, offer_token, offers, account_id, bot, version, lost_leases, max_attempts - attempts, false) AS fields
    )
    SELECT coalesce(json_agg(fields ORDER BY position), '[]') INTO offer_rows FROM offer;
    RETURN offer_rows;
END $$;
