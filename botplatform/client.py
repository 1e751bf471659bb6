"""Calls the platform through its HTTP API. Importing this loads no Django."""

import asyncio
import random
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields
from functools import partial
from typing import Any, Self, Unpack
from urllib.parse import quote
from uuid import UUID

import httpx

from botplatform.sdk import codec, http_protocol, request_json, serialization
from botplatform.sdk.batching import iterate_batches
from botplatform.sdk.durations import to_utc_datetime
from botplatform.sdk.errors import (
    BotplatformError,
    ConfigurationError,
    InvalidPayload,
    JobNotFound,
    PlatformUnavailable,
)
from botplatform.sdk.job_handle import Job, JobSnapshot, iter_poll_intervals
from botplatform.submission import Bot, JobKey, SubmitOptions

_RETRYABLE_STATUSES = (408, 429, 500, 502, 503, 504)
_ENVELOPE_BYTES = 2000


class Client:
    """Safe to share between threads. A request that fails with a transient error is retried `retries` times."""

    def __init__(self, url: str, token: str, *, timeout: float = 30, retries: int = 5, **httpx_options: Any) -> None:
        if not url.startswith(("http://", "https://")):
            raise ConfigurationError("The platform's address must start with http:// or https://.")
        token = token.strip()
        if not (token and token.isascii() and token.isprintable()):
            raise ConfigurationError("That is not a token. `botplatform token create CUSTOMER` prints one.")
        self._timeout, self._retries = timeout, retries
        self._http = httpx.Client(base_url=url.rstrip("/").removesuffix("/api") + "/api", **httpx_options)
        self._http.headers.update({"Authorization": f"Bearer {token}", "Content-Type": "application/json"})

    def submit[R](
        self, bot: str | Bot[Any, R], payload: Any, *, account: str, key: JobKey, **options: Unpack[SubmitOptions]
    ) -> Job[R]:
        """Submit a job to the newest version of a bot. The same account and key again return the first job."""
        body = _encode_job(
            bot, {"bot": _get_bot_name(bot), "payload": payload, "account": account, "key": key, **options}
        )
        return self._build_job_handle(bot, self._send_request("POST", "/jobs", body))

    def submit_many[R](self, bot: str | Bot[Any, R], jobs: Iterable[Mapping[str, Any]]) -> list[Job[R]]:
        """Each request, of up to 5,000 jobs and 8 MiB, is accepted whole or not at all. Repeating the call is safe."""
        handles: list[Job[R]] = []
        for batch in _iterate_batches([_encode_job(bot, job) for job in jobs]):
            body = b'{"bot":%b,"jobs":[%b]}' % (_encode_json(_get_bot_name(bot)), b",".join(batch))
            try:
                handles += [
                    self._build_job_handle(bot, job) for job in self._send_request("POST", "/jobs/batch", body)["jobs"]
                ]
            except BotplatformError as error:
                if handles:
                    error.args = (f"The first {len(handles)} jobs were submitted. Of those after them: {error}",)
                    if error.index is not None:
                        error.index += len(handles)
                raise
        return handles

    async def asubmit[R](
        self, bot: str | Bot[Any, R], payload: Any, *, account: str, key: JobKey, **options: Unpack[SubmitOptions]
    ) -> Job[R]:
        return await asyncio.to_thread(lambda: self.submit(bot, payload, account=account, key=key, **options))

    def get_job(self, job_id: str | UUID) -> Job[Any]:
        try:
            job: Job[Any] = RemoteJob(self, str(UUID(str(job_id).strip())))
        except ValueError:
            raise JobNotFound(f"There is no job {str(job_id)[:100]!r}.") from None
        job.snapshot()
        return job

    def jobs(self, *, state: str = "", bot: str = "", account: str = "") -> Iterator[Job[Any]]:
        """The customer's jobs, newest first, fetched a page at a time."""
        query: dict[str, Any] = {
            name: value for name, value in {"state": state, "bot": bot, "account": account}.items() if value
        }
        while True:
            page = self._send_request("GET", "/jobs", **query)
            yield from (RemoteJob(self, job["id"]) for job in page["jobs"])
            if page["next"] is None:
                return
            query["before"] = page["next"]

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _build_job_handle[R](self, bot: str | Bot[Any, R], response_data: dict[str, Any]) -> Job[R]:
        # A server's response never causes an import.
        read_result = partial(bot._result_reader.read_result, may_import=False) if isinstance(bot, Bot) else None
        return RemoteJob(self, response_data["id"], response_data["created"], read_result)

    def _send_request(self, method: str, path: str, body: bytes = b"", /, **query: Any) -> dict[str, Any]:
        """Every request is safe to retry, because job keys and signal names make it idempotent."""
        for retry_count in range(self._retries + 1):
            if retry_count:
                time.sleep(random.uniform(0.5, 1) * min(0.25 * 2**retry_count, 5))
            try:
                timeout = self._timeout + query.get("wait", 0)
                response = self._http.request(method, path, content=body, params=query, timeout=timeout)
            except httpx.TransportError as error:
                cause = f"{type(error).__name__}: {error}"
            else:
                if response.status_code not in _RETRYABLE_STATUSES:
                    return _parse_response(response)
                cause = f"HTTP status {response.status_code}"
        raise PlatformUnavailable(
            f"The platform at {self._http.base_url.host} is not available ({cause}). Check its address, and that "
            "`botplatform web` is running. Repeating a submission with the same key is safe."
        )


class RemoteJob[R](Job[R]):
    def __init__(self, client: Client, id: str, created: bool = False, read_result: Any = None) -> None:
        super().__init__(id, created, read_result)
        self._client = client

    def snapshot(self) -> JobSnapshot:
        return self._fetch_snapshot()

    def cancel(self) -> bool:
        return self._client._send_request("POST", f"/jobs/{self.id}/cancel")["accepted"]

    def signal(self, name: str, data: Any = None) -> None:
        serialization.validate_name(name, "a signal", InvalidPayload)
        path = f"/jobs/{self.id}/signals/{quote(name, safe='').replace('.', '%2E')}"
        try:
            request_json.require_plain(data)
        except serialization.SerializationError as error:
            raise InvalidPayload(f"The signal's data cannot be sent: {error}.") from None
        self._client._send_request("POST", path, _encode_json(data))

    def wait(self, timeout: float) -> JobSnapshot:
        deadline, poll_intervals = time.monotonic() + timeout, iter_poll_intervals()
        while (remaining_seconds := deadline - time.monotonic()) > 0:
            next_poll_at = time.monotonic() + min(next(poll_intervals), remaining_seconds)
            try:
                snapshot = self._fetch_snapshot(wait=round(min(remaining_seconds, http_protocol.MAX_WAIT_SECONDS), 3))
                if snapshot.is_terminal_or_in_review:
                    return snapshot
            except PlatformUnavailable:
                if time.monotonic() >= deadline:
                    raise
            time.sleep(max(next_poll_at - time.monotonic(), 0))  # A busy server responds without waiting.
        return self.snapshot()

    def _fetch_snapshot(self, **query: Any) -> JobSnapshot:
        if self._read_result:
            query["metadata"] = True
        response_data = self._client._send_request("GET", f"/jobs/{self.id}", **query)
        return JobSnapshot(
            **{field.name: response_data[field.name] for field in fields(JobSnapshot) if field.name in response_data}
        )


def _get_bot_name(bot: str | Bot[Any, Any]) -> str:
    return bot.name if isinstance(bot, Bot) else bot


def _encode_job(bot: str | Bot[Any, Any], job: Mapping[str, Any]) -> bytes:
    """Durations are converted to timestamps once, so that a retried request has the same body."""
    members = {name: value for name, value in job.items() if value is not None}
    for name in members.keys() & {"run_at", "deadline"}:
        try:
            members[name] = to_utc_datetime(members[name], name)
        except ValueError as error:
            raise InvalidPayload(str(error)) from None
    if "payload" in members:
        try:
            definition = bot.definition if isinstance(bot, Bot) else None
            members["payload"] = request_json.build_payload_data(job["payload"], definition)
            if generated_paths := request_json.list_generated_paths(job["payload"], members["payload"]):
                members["generated_fields"] = generated_paths
        except serialization.SerializationError as error:
            raise InvalidPayload(f"The payload cannot be sent: {error}.") from None
    return b"{%b}" % b",".join(_encode_json(name) + b":" + _encode_json(value) for name, value in members.items())


def _encode_json(value: object) -> bytes:
    try:
        return codec.encode_value(value).text.encode()
    except serialization.SerializationError as error:
        raise InvalidPayload(f"The request cannot be serialized: {error}.") from None


def _iterate_batches(jobs: list[bytes]) -> Iterator[list[bytes]]:
    max_size = http_protocol.MAX_BODY_BYTES - _ENVELOPE_BYTES
    # Each job takes one more byte, for its comma.
    return iterate_batches(
        jobs, max_count=http_protocol.MAX_BATCH_SIZE, max_size=max_size, get_size=lambda job: len(job) + 1
    )


def _parse_response(response: httpx.Response) -> dict[str, Any]:
    try:
        response_data = response.json()
        if response.is_success:
            return response_data
        _, error_class = http_protocol.ERRORS_BY_CODE.get(response_data["error"], (0, InvalidPayload))
        error = error_class(response_data["detail"])
    except ValueError, KeyError, TypeError:
        redirect_text = f", pointing to {response.headers['Location']}" if response.has_redirect_location else ""
        raise ConfigurationError(
            f"{response.url.host} answered {response.status_code}{redirect_text}, and not as the API does. "
            "Check the address, which should be the platform's BOTPLATFORM_URL."
        ) from None
    error.index = response_data.get("index")
    raise error
