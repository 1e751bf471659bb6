"""The limits and error codes that the HTTP API and its client share."""

from botplatform.sdk import errors

MAX_BODY_BYTES = 8 * 1024 * 1024
MAX_BATCH_SIZE = 5000
MAX_WAIT_SECONDS = 25

# Each error code, with its HTTP status and exception class. A subclass comes before its base.
ERRORS_BY_CODE: dict[str, tuple[int, type[errors.BotplatformError]]] = {
    "invalid_token": (401, errors.InvalidToken),
    "unknown_bot": (403, errors.UnknownBot),
    "not_authorized": (403, errors.NotAuthorized),
    "job_not_found": (404, errors.JobNotFound),
    "key_conflict": (409, errors.KeyConflict),
    "wrong_state": (409, errors.WrongState),
    "invalid": (422, errors.InvalidPayload),
    "unavailable": (503, errors.DatabaseUnavailable),
}
