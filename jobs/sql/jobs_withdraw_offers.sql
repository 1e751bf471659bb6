-- Withdraws offers that this transaction has locked. `delays` is {job id: seconds until the job is ready again}.
CREATE FUNCTION jobs_withdraw_offers(delays jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    now timestamptz := clock_timestamp();
BEGIN
    UPDATE jobs_job job SET
        offer_token = NULL, ready = withdrawal.delay::float8 = 0,
        run_at = CASE WHEN withdrawal.delay::float8 > 0 THEN now + make_interval(secs => withdrawal.delay::float8) END,
        slot_until = (
            SELECT max(settles_at) FROM jobs_effect
            WHERE job_id = job.id AND status = 'uncertain' AND settles_at > now)
    FROM jsonb_each_text(delays) AS withdrawal(id, delay) WHERE job.id = withdrawal.id::uuid;
END $$;
