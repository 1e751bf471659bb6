-- Returns the rows of jobs_unprocessedeventrange. Before the first aggregation it is empty: every id is unprocessed.
CREATE FUNCTION jobs_list_unprocessed_ranges()
RETURNS TABLE (id bigint, ids int8range, first_id bigint, last_id bigint) LANGUAGE plpgsql STABLE ROWS 2 AS $$
BEGIN
    RETURN QUERY
    SELECT id_range.id, id_range.ids, lower(id_range.ids), coalesce(upper(id_range.ids) - 1, 9223372036854775807)
    FROM jobs_unprocessedeventrange id_range WHERE id_range.id > 0;
    IF NOT FOUND THEN
        RETURN QUERY SELECT 0::bigint, '[0,)'::int8range, 0::bigint, 9223372036854775807;
    END IF;
END $$;
