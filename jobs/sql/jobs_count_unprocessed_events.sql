-- Counts the events that jobs_aggregate_events has not processed, up to `max_count`. Takes no lock and writes nothing.
CREATE FUNCTION jobs_count_unprocessed_events(max_count integer) RETURNS json LANGUAGE plpgsql AS $$
BEGIN
    RETURN to_json(count(*)) FROM (
        SELECT FROM jobs_list_unprocessed_ranges() id_range, LATERAL (
            SELECT FROM audit_event WHERE id >= id_range.first_id AND id <= id_range.last_id ORDER BY id LIMIT max_count
        ) batch LIMIT max_count
    ) unprocessed;
END $$;
