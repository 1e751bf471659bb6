"""Request and response schemas. Their class names and descriptions are published in the OpenAPI document."""

from datetime import datetime
from typing import Annotated, Any
from uuid import UUID

from pydantic import AwareDatetime, BaseModel, BeforeValidator, ConfigDict, Field, StrictInt

from botplatform.sdk import http_protocol
from botplatform.sdk.states import State
from jobs.lifecycle import validation


def _require_iso_string(value: object) -> object:
    """By default, pydantic accepts a number such as 60 as a Unix timestamp."""
    if not isinstance(value, str) or "T" not in value.upper():
        raise ValueError("expected an ISO 8601 time with an offset, such as 2027-03-04T09:00:00Z")
    return value


Text = Annotated[str, Field(min_length=1, max_length=validation.MAX_TEXT_LENGTH, pattern=r"^[^\x00]*$")]
Timestamp = Annotated[AwareDatetime, BeforeValidator(_require_iso_string)]


class Work(BaseModel):
    model_config = ConfigDict(extra="forbid")

    account: Text
    key: Annotated[str, Field(min_length=1, max_length=validation.MAX_KEY_LENGTH)] | StrictInt = Field(
        description="The idempotency key. Repeating a bot, account and key returns the existing job."
    )
    payload: dict[str, Any] = Field(description="It must match the bot's schema.")
    run_at: Timestamp | None = None
    deadline: Timestamp | None = Field(None, description="After it no new action starts, and the job fails.")
    priority: StrictInt = Field(0, gt=-(2**31), lt=2**31, description="Higher runs first.")
    owner: Text | None = None
    purpose: Text | None = None
    correlation_id: Text | None = None
    generated_fields: list[list[str | StrictInt]] | None = Field(
        None, description="Paths of payload values that a `default_factory` produced. A known key ignores them."
    )


class Submission(Work):
    bot: Text


class Batch(BaseModel):
    model_config = ConfigDict(extra="forbid")

    bot: Text
    jobs: list[Work] = Field(max_length=http_protocol.MAX_BATCH_SIZE, fail_fast=True)


class Receipt(BaseModel):
    id: UUID
    created: bool = Field(description="False if the key had been used before.")


class Receipts(BaseModel):
    jobs: list[Receipt] = Field(description="In the order of the request.")


class JobSummary(BaseModel):
    id: UUID
    bot: str
    account: str
    key: str
    state: State
    reason: str = Field(description="The reason code for the job's state.")
    created_at: datetime
    ended_at: datetime | None


class JobDetail(JobSummary):
    detail: str = Field(description="A description of the reason.")
    result: Any = Field(description="Null until the job has succeeded, and once it is purged.")
    purged: bool = Field(description="Its data has been erased.")


class JobWithMetadata(JobDetail):
    result_metadata: str = Field("", description="With `metadata=true`: opaque text for the Python client.")


class SubmittedJob(JobDetail, Receipt):
    pass


class CancelledJob(JobDetail):
    accepted: bool = Field(description="False if the job had already ended.")


class Page(BaseModel):
    jobs: list[JobSummary] = Field(description="Newest first.")
    next: UUID | None = Field(description="The `before` of the next page; null on the last.")


class Problem(BaseModel):
    error: str = Field(description="A machine-readable error code.")
    detail: str = Field(description="A human-readable cause and suggested action.")
    index: int | None = Field(None, description="In a batch, the zero-based index of the job that caused the error.")
