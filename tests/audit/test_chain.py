import json
import os
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from django.db import IntegrityError, connection
from hypothesis import given, settings
from hypothesis import strategies as st

from audit import event_mac, hash_chain, sealing
from audit.models import Event, Seal
from audit.verification import TamperingError, verify_audit_trail
from botplatform.sdk.errors import BotplatformError
from tests.support.polling import wait_until

pytestmark = pytest.mark.django_db(transaction=True)

INSERT = """INSERT INTO audit_event (actor, action) SELECT 'test', random()
FROM set_config('botplatform.mark', %s, true), generate_series(1, %s) RETURNING id"""


@pytest.fixture
def other_session():
    with psycopg.connect(os.environ["DATABASE_URL"]) as session:
        yield session
        session.rollback()


def insert_events(count=1, session=connection):
    with session.cursor() as cursor:
        cursor.execute(INSERT, [event_mac.get_mac_key(), count])
        return [event_id for (event_id,) in cursor.fetchall()]


def execute_without_triggers(sql):
    with connection.cursor() as cursor:
        cursor.execute(f"BEGIN; SET LOCAL session_replication_role = replica; {sql}; COMMIT")


def forge_event(event_id):
    execute_without_triggers(
        f"INSERT INTO audit_event (id, actor, action) VALUES ({event_id}, 'nobody', 'job.approved')"
    )


@pytest.fixture
def event_ids():
    """Nine events under three seals."""
    inserted_ids = []
    for _ in range(3):
        inserted_ids += insert_events(3)
        sealing.seal_all_events()
    return inserted_ids


@pytest.mark.parametrize("table", ["audit_event", "audit_seal"])
def test_postgresql_refuses_edits(event_ids, table):
    for statement in (f"UPDATE {table} SET at = now()", f"DELETE FROM {table}", f"TRUNCATE {table}"):
        with pytest.raises(IntegrityError, match="append-only"), connection.cursor() as cursor:
            cursor.execute(statement)
    assert (verify_audit_trail().events, verify_audit_trail().fault) == (9, None)


def test_change_to_any_column_is_reported(event_ids):
    edits = ["at = at + '1 microsecond'", "actor = 'x'", "action = 'x'", "subject = 'x'", "job_id = gen_random_uuid()"]
    edits += ["customer_id = 1", """data = '{"a": 1}'""", "mark = NULL"]
    assert len(edits) == len(Event._meta.fields) - 1
    for event_id, edit in zip(reversed(event_ids), edits, strict=False):
        execute_without_triggers(f"UPDATE audit_event SET {edit} WHERE id = {event_id}")
        assert verify_audit_trail().fault == TamperingError("event", event_id, "changed")


def test_removed_event_is_reported(event_ids):
    for event_id in (event_ids[-1], event_ids[4], event_ids[0]):
        execute_without_triggers(f"DELETE FROM audit_event WHERE id = {event_id}")
        assert verify_audit_trail().fault == TamperingError("event", event_id, "removed")


def test_reordered_events_are_reported(event_ids):
    id_changes = [(event_ids[3], -1), (event_ids[4], event_ids[3]), (-1, event_ids[4])]
    execute_without_triggers(
        "; ".join(f"UPDATE audit_event SET id = {new} WHERE id = {old}" for old, new in id_changes)
    )
    assert verify_audit_trail().fault == TamperingError("event", event_ids[3], "changed")


def test_inserted_event_is_reported_and_never_sealed(event_ids, other_session):
    [rolled_back] = insert_events(session=other_session)
    sealing.seal_all_events()
    other_session.rollback()
    sealing.seal_all_events()
    for event_id in (rolled_back + 1000, rolled_back, 0):
        forge_event(event_id)
        insert_events()
        sealing.seal_all_events()
        assert verify_audit_trail().fault == TamperingError("event", event_id, "inserted")


@pytest.mark.parametrize("is_sealed", [False, True])
@pytest.mark.parametrize("columns", ["actor, action", "at, actor, action, data, mark"])
def test_event_appended_by_anyone_else_is_reported(event_ids, columns, is_sealed):
    execute_without_triggers(f"INSERT INTO audit_event ({columns}) SELECT {columns} FROM audit_event LIMIT 1")
    insert_events()
    if is_sealed:
        sealing.seal_all_events()
    assert verify_audit_trail().fault == TamperingError("event", event_ids[-1] + 1, "inserted")


def test_temporarily_altered_seal_cannot_admit_a_forged_event(other_session):
    [rolled_back] = insert_events(session=other_session)
    other_session.rollback()
    sealing.seal_all_events()
    forge_event(rolled_back)
    execute_without_triggers(f"UPDATE audit_seal SET awaited = '[[{rolled_back}, {rolled_back}]]'")
    sealing.seal_all_events()
    execute_without_triggers("UPDATE audit_seal SET awaited = '[]'")
    assert verify_audit_trail().fault


def test_changed_or_removed_seal_is_reported(event_ids):
    execute_without_triggers("UPDATE audit_seal SET tags = substr(tags, 9) WHERE number = 2")
    assert verify_audit_trail().fault == TamperingError("seal", 2, "changed")
    execute_without_triggers("DELETE FROM audit_seal WHERE number = 2")
    assert (verify_audit_trail().fault, verify_audit_trail().events) == (TamperingError("seal", 2, "removed"), 3)


def test_saved_head_detects_truncation(event_ids, run_management_command):
    head = run_management_command("audit", "head").strip()
    assert verify_audit_trail(head).fault is None
    execute_without_triggers(
        f"DELETE FROM audit_seal WHERE number = 3; DELETE FROM audit_event WHERE id > {event_ids[6]}"
    )
    assert verify_audit_trail(head).fault == TamperingError("seal", 3, "removed")
    sealing.seal_all_events()
    assert verify_audit_trail(head).fault == TamperingError("seal", 3, "replaced")
    with pytest.raises(BotplatformError, match="not a head"):
        verify_audit_trail("")


def test_open_transaction_delays_only_its_own_events(other_session, monkeypatch):
    monkeypatch.setattr(sealing, "SEAL_BATCH_SIZE", 4)
    insert_events(10, other_session)
    for sealed in (5, 10):
        insert_events(5)
        insert_events(1, other_session)
        sealing.seal_all_events()
        assert (verify_audit_trail().events, verify_audit_trail().unsealed) == (sealed, 0)
    other_session.commit()
    assert (verify_audit_trail().unsealed, verify_audit_trail().fault) == (12, None)
    sealing.seal_all_events()
    assert (verify_audit_trail().events, verify_audit_trail().fault, hash_chain.get_head_seal().awaited) == (
        22,
        None,
        [],
    )


def test_sealed_events_next_to_a_pending_id_are_not_pending(other_session):
    insert_events(2, other_session)
    sealing.seal_all_events()
    other_session.commit()
    insert_events(3)
    [still_open] = insert_events(session=other_session)
    sealing.seal_all_events()
    assert [id_range[:2] for id_range in hash_chain.get_head_seal().awaited] == [[still_open, still_open]]
    assert (verify_audit_trail().events, verify_audit_trail().fault) == (5, None)


@settings(derandomize=True, database=None)
@given(st.lists(st.sets(st.integers(0, 30)), min_size=3, max_size=3))
def test_range_subtraction_matches_set_difference(sets):
    first_ids, second_ids, gaps = sets
    ranges = sorted(
        hash_chain.group_into_ranges(sorted(first_ids)) + hash_chain.group_into_ranges(sorted(second_ids - first_ids))
    )
    remaining = hash_chain.subtract_ranges(ranges, hash_chain.group_into_ranges(sorted(gaps)))
    assert [event_id for first, last in remaining for event_id in range(first, last + 1)] == sorted(
        (first_ids | second_ids) - gaps
    )


def test_long_snapshot_keeps_no_id_open(other_session):
    other_session.execute(
        "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT txid_current(), count(*) FROM audit_event"
    )
    with connection.cursor() as cursor:
        cursor.execute("SELECT nextval('audit_event_id_seq')")
    insert_events()
    sealing.seal_all_events()
    assert (verify_audit_trail().events, hash_chain.get_head_seal().awaited) == (1, [])


def test_racing_writers_and_sealers_lose_nothing():
    def write_events():
        with psycopg.connect(os.environ["DATABASE_URL"]) as session:
            for index in range(150):
                insert_events(2, session)
                session.rollback() if index % 3 == 0 else session.commit()

    def seal_until_writers_finish():
        while not all(writer.done() for writer in writers):
            sealing.seal_next_batch()
        connection.close()

    with ThreadPoolExecutor(6) as pool:
        writers = [pool.submit(write_events) for _ in range(4)]
        for task in [*writers, pool.submit(seal_until_writers_finish), pool.submit(seal_until_writers_finish)]:
            task.result()
    sealing.seal_all_events()
    assert (verify_audit_trail().events, verify_audit_trail().unsealed, verify_audit_trail().fault) == (800, 0, None)


def test_idle_sealer_makes_one_query(event_ids, django_assert_num_queries):
    with django_assert_num_queries(1):
        sealing.Sealer()()
    assert Seal.objects.count() == 3


def test_dispatcher_seals_and_logs_the_head(cluster):
    insert_events(3)
    dispatcher = cluster.start_dispatcher()
    [logged] = wait_until(lambda: dispatcher.find_log_events("audit_head"))
    assert (verify_audit_trail(logged["head"]).events, verify_audit_trail(logged["head"]).fault) == (3, None)


def test_command_reports_and_fails(event_ids, run_management_command, capsys):
    assert "intact: 9 sealed events" in run_management_command("audit", "verify")
    execute_without_triggers(f"DELETE FROM audit_event WHERE id = {event_ids[2]}")
    with pytest.raises(SystemExit, match="1"):
        run_management_command("audit", "verify", "--json")
    assert json.loads(capsys.readouterr().out)["fault"] == {"table": "event", "id": event_ids[2], "change": "removed"}


def test_verify_command_seals_unsealed_events(run_management_command):
    [event_id] = insert_events()
    with connection.cursor() as cursor:
        cursor.execute("SET default_transaction_read_only = on")
        try:
            assert "Not checked: 1 " in run_management_command("audit", "verify")
        finally:
            cursor.execute("RESET default_transaction_read_only")
    assert "Not checked: 1 " in run_management_command("audit", "verify")
    execute_without_triggers("UPDATE audit_event SET actor = 'x'")
    assert verify_audit_trail().fault == TamperingError("event", event_id, "changed")
