"""Seals and verifies a long audit trail."""

import argparse
import json
import time

from benchmarks.commands import measure_command
from benchmarks.harness import start_harness

INSERT_EVENTS_SQL = """
INSERT INTO audit_event (actor, action, job_id, customer_id, data)
SELECT 'worker:1234-host', 'job.running', gen_random_uuid(), 1, '{"attempt": 1, "version": 1}'
FROM set_config('botplatform.mark', %s, true), generate_series(1, %s)
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1_000_000)
    max_event_count = parser.parse_args().events
    with start_harness():
        from django.db import connection

        from audit import event_mac, sealing

        inserted_count = 0
        for event_count in (max_event_count // 10, max_event_count):  # Two sizes, to show whether memory grows.
            with connection.cursor() as cursor:
                cursor.execute(INSERT_EVENTS_SQL, [event_mac.get_mac_key(), event_count - inserted_count])
            started_at = time.perf_counter()
            sealing.seal_all_events()
            event_microseconds = (time.perf_counter() - started_at) * 1e6 / (event_count - inserted_count)
            inserted_count = event_count
            measurement = measure_command("audit", "verify", "--json")
            assert json.loads(measurement.output)["events"] == event_count
            print(f"{event_count:,} events: sealed in {event_microseconds:.1f} µs each; verified in {measurement}")


if __name__ == "__main__":
    main()
