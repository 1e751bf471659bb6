"""The unsafe requests of one effect, over all of its sends. It assigns idempotency keys, and decides on a resend."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from jobs.execution.http.request_fingerprint import RequestFingerprint
from jobs.models import Effect, EffectRequest

Status = EffectRequest.Status
Tracking = Effect.RequestTracking

EXTERNAL_NUMBER = 0  # The one record for all calls of the bot's own clients.
POSSIBLY_APPLIED = frozenset({Status.UNCERTAIN, Status.ACCEPTED})
_STATUS_PRECEDENCE: list[str] = [Status.REJECTED, Status.CLEARED, Status.UNCERTAIN, Status.ACCEPTED]
_NO_FINGERPRINT = RequestFingerprint("", "", "", "", has_key=False)


class UnsafeResend(Exception):
    """Sending this request could apply it twice. The message completes "The effect may have happened, and ..."."""


@dataclass(eq=False)
class RequestRecord:
    """An `EffectRequest`, with what the current send has added to it."""

    number: int
    fingerprint: RequestFingerprint = _NO_FINGERPRINT
    has_key: bool | None = None
    earlier_status: str = Status.REJECTED
    call_statuses: dict[int, str] = field(default_factory=dict)  # By the call's index in the current send.
    is_completed: bool = False  # The bot saw it succeed, so an identical request is a second one, not a retry.
    is_reassigned: bool = False  # The current send gave its key to a request with another random value.

    @property
    def status(self) -> str:
        return max([self.earlier_status, *self.call_statuses.values()], key=_STATUS_PRECEDENCE.index)

    def build_row(self, effect_name: str) -> dict[str, Any]:
        identity = {"effect": effect_name, "number": self.number}
        return vars(self.fingerprint) | identity | {"status": self.status, "has_key": self.has_key}


class RequestLog:
    def __init__(self, rows: Iterable[EffectRequest], tracking: str) -> None:
        self.tracking = tracking  # Of the earlier sends that are still uncertain.
        self._records: dict[int, RequestRecord] = {}
        self._records_by_digest: dict[str, list[RequestRecord]] = defaultdict(list)
        self._earlier_records_by_route: dict[str, list[RequestRecord]] = defaultdict(list)
        self._last_number = 0
        self._previous_record: RequestRecord | None = None  # Of the current send's last request.
        for row in rows:
            digests = (row.route, row.digest, row.digest_without_clock, row.digest_without_nonces)
            record = RequestRecord(row.number, RequestFingerprint(*digests, has_key=False), row.has_key, row.status)
            self._add_record(record)
            self._earlier_records_by_route[row.route].append(record)

    @property
    def has_accepted_request(self) -> bool:
        return any(record.status == Status.ACCEPTED for record in self._records.values())

    def clear_uncertainty(self) -> list[RequestRecord]:
        """Call when the effect is known not applied. Returns the records that changed."""
        self.tracking = Tracking.COMPLETE
        records = [record for record in self._records.values() if record.earlier_status in POSSIBLY_APPLIED]
        for record in records:
            record.earlier_status = Status.CLEARED
        return records

    def find_resend_blocker(self, *, send_uses_key: bool, has_idempotency_header: bool) -> str | None:
        """Why the service could not recognise a resend. None if every request that may be applied had the key."""
        if self.tracking == Tracking.OFF:
            return "its idempotency key was not recorded when it was sent"
        key_evidence = {record.has_key for record in self._records.values() if record.status in POSSIBLY_APPLIED}
        if False in key_evidence or not (key_evidence or send_uses_key or has_idempotency_header):
            return "it was sent without its key; put `key` in each request, or set the service's idempotency_header"
        # If `send` uses ctx.http too, its use of `key` does not show which client received it.
        if None in key_evidence and not (send_uses_key and self._last_number == 0):
            return "nothing shows that the bot's own client sent its key"
        return None

    def get_external_record(self) -> RequestRecord:
        return self._records.setdefault(EXTERNAL_NUMBER, RequestRecord(EXTERNAL_NUMBER))

    def create_record(self, fingerprint: RequestFingerprint = _NO_FINGERPRINT) -> RequestRecord:
        record = RequestRecord(self._last_number + 1, fingerprint, fingerprint.has_key)
        self._add_record(record)
        return record

    def select_record(
        self, fingerprint: RequestFingerprint, *, relies_on_key: bool, assigns_keys: bool, may_have_branched: bool
    ) -> RequestRecord:
        """The record whose key this request gets. Raises UnsafeResend only if the effect `relies_on_key`.

        `assigns_keys`: the service has an idempotency_header. `may_have_branched`: `send` has had input that could make
        it skip a request.
        """
        record = self._find_repeated_record(fingerprint)
        unmatched_records = [] if record else self._list_unmatched_records(fingerprint.route)
        candidates = [record] if record else unmatched_records
        may_repeat = any(candidate.earlier_status in POSSIBLY_APPLIED for candidate in candidates)
        if relies_on_key and not fingerprint.has_key and (may_repeat or self.tracking == Tracking.UNKNOWN):
            raise UnsafeResend("the request that would repeat it does not contain its key")
        if (
            unmatched_records
            and not may_have_branched
            and self._is_next_but_for_nonces(unmatched_records[0], fingerprint)
        ):
            record = unmatched_records[0]
            record.is_reassigned = True
            self._index_record(record, fingerprint)
        if record is None and relies_on_key and assigns_keys:
            self._check_new_key(fingerprint, may_repeat)
        record = self._previous_record = record or self.create_record(fingerprint)
        record.has_key = fingerprint.has_key
        return record

    def _find_repeated_record(self, fingerprint: RequestFingerprint) -> RequestRecord | None:
        for digest in (fingerprint.digest, fingerprint.digest_without_clock):
            for record in self._records_by_digest.get(digest, ()):
                original = record.fingerprint
                if record.is_reassigned and digest in (original.digest, original.digest_without_clock):
                    raise UnsafeResend("this attempt has given the key of one request to another")
                # A service may remember the body that it rejected, and refuse another under the same key.
                if not record.is_completed and (digest == fingerprint.digest or record.status != Status.REJECTED):
                    return record
        return None

    def _list_unmatched_records(self, route: str) -> list[RequestRecord]:
        """Requests to this route that an earlier send made, and that the current one has not repeated."""
        records = self._earlier_records_by_route.get(route, ())
        return [record for record in records if not record.call_statuses and record.earlier_status != Status.REJECTED]

    def _is_next_but_for_nonces(self, record: RequestRecord, fingerprint: RequestFingerprint) -> bool:
        expected_number = self._previous_record.number + 1 if self._previous_record else 1
        is_similar = record.fingerprint.digest_without_nonces == fingerprint.digest_without_nonces
        return is_similar and record.number == expected_number

    def _check_new_key(self, fingerprint: RequestFingerprint, may_repeat_earlier_send: bool) -> None:
        """A new key would apply a repeat twice, and an old one would make the service drop a new request."""
        previous = self._previous_record
        may_be_retry = (
            previous is not None
            and previous.status == Status.UNCERTAIN
            and not previous.is_completed
            and previous.fingerprint.digest_without_nonces == fingerprint.digest_without_nonces
        )
        if may_repeat_earlier_send or may_be_retry:
            raise UnsafeResend("this request differs from an earlier one to its path, so it may be new or a repeat")
        # Release 0.1.0 did not count a rejected request when it numbered keys.
        if self.tracking == Tracking.UNKNOWN and previous and not previous.is_completed:
            raise UnsafeResend("the keys of its earlier requests are not on record")

    def _add_record(self, record: RequestRecord) -> None:
        self._records[record.number] = record
        self._last_number = max(self._last_number, record.number)
        self._index_record(record, record.fingerprint)

    def _index_record(self, record: RequestRecord, fingerprint: RequestFingerprint) -> None:
        for digest in {fingerprint.digest, fingerprint.digest_without_clock} - {""}:
            self._records_by_digest[digest].append(record)
