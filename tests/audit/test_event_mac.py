"""An event's MAC covers its content as soon as it is inserted."""

import pytest

from audit import event_mac, sealing
from audit.models import build_id_mac_sql
from audit.verification import TamperingError, verify_audit_trail
from tests.audit.test_chain import execute_without_triggers, insert_events

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.mark.parametrize(
    "assignment",
    [
        "at = at + '1 microsecond'",
        "actor = 'x'",
        "action = 'x'",
        "subject = 'x'",
        "job_id = gen_random_uuid()",
        "customer_id = 1",
        """data = '{"a": 1}'""",
    ],
)
def test_event_edited_before_sealing_is_reported(assignment):
    _, event_id, _ = insert_events(3)
    execute_without_triggers(f"UPDATE audit_event SET {assignment} WHERE id = {event_id}")
    assert verify_audit_trail().fault == TamperingError("event", event_id, "changed")
    sealing.seal_all_events()
    assert verify_audit_trail().fault == TamperingError("event", event_id, "changed")


@pytest.mark.parametrize("mac_sql", ["NULL", "substr(mark, 1, 8)"])
def test_edit_is_not_concealed_by_a_truncated_mac(mac_sql):
    [event_id] = insert_events()
    execute_without_triggers(f"UPDATE audit_event SET actor = 'x', mark = {mac_sql}")
    assert verify_audit_trail().fault.id == event_id


def test_event_with_a_mac_of_the_first_release_verifies():
    insert_events(2)
    execute_without_triggers(f"UPDATE audit_event SET mark = {build_id_mac_sql(repr(event_mac.get_mac_key()), 'id')}")
    insert_events()
    sealing.seal_all_events()
    assert (verify_audit_trail().events, verify_audit_trail().fault) == (3, None)
