-- Stores the maximum queue age of each minute. `samples` is [{account, bot, age}].
CREATE FUNCTION jobs_sample_queue_age(samples jsonb) RETURNS void LANGUAGE plpgsql AS $$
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
