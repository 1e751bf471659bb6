"""Options that several commands share, and their conversion to a scope, a timestamp or a JobFilter."""

from datetime import UTC, datetime
from typing import Annotated

from typer import Argument, Option

from accounts.models import Account, Customer, Platform, Service
from accounts.pausing import PauseTarget
from botplatform.sdk.errors import BotplatformError
from botplatform.sdk.serialization import to_storable_text
from botplatform.sdk.suggestions import format_suggestion
from jobs.queries.job_filter import JobFilter, parse_since

TargetArguments = Annotated[
    list[str] | None,
    Argument(metavar="[KIND] [NAME]", help="A name, optionally preceded by account, service or customer."),
]
# These are lists, since a repeated scalar option would silently keep only its last value.
AccountsOption = Annotated[list[str] | None, Option("--account", metavar="NAME", help="One account.")]
ServicesOption = Annotated[list[str] | None, Option("--service", metavar="NAME", help="Every account of a service.")]
CustomersOption = Annotated[list[str] | None, Option("--customer", metavar="NAME", help="Every account of a customer.")]
AllScopesOption = Annotated[bool, Option("--all", help="The whole platform.")]
PauseNoteOption = Annotated[str, Option("--note", help="The reason. The audit trail stores only its digest.")]
JsonOption = Annotated[bool, Option("--json", help="Print JSON.")]

_SCOPE_MODELS: dict[str, type[Account | Service | Customer]] = {
    "account": Account,
    "service": Service,
    "customer": Customer,
}
_TARGET_REQUIRED_MESSAGE = "Name one target: --account NAME, --service NAME, --customer NAME or --all."


def resolve_target(
    arguments: TargetArguments,
    accounts: AccountsOption,
    services: ServicesOption,
    customers: CustomersOption,
    all_scopes: bool,
) -> PauseTarget:
    options = zip(_SCOPE_MODELS, (accounts, services, customers), strict=True)
    targets = [[kind, name] for kind, names in options for name in names or ()] + (
        [list(arguments)] if arguments else []
    )
    match targets, all_scopes:
        case [], True:
            return Platform.objects.get()
        case [[name]], False:
            return _find_scope(name, list(_SCOPE_MODELS))
        case [[kind, name]], False if kind in _SCOPE_MODELS:
            return _find_scope(name, [kind])
    raise BotplatformError(_TARGET_REQUIRED_MESSAGE)


def find_account(name: str) -> Account:
    account = _find_scope(name, ["account"])
    assert isinstance(account, Account)
    return account


def find_customer(name: str) -> Customer:
    customer = _find_scope(name, ["customer"])
    assert isinstance(customer, Customer)
    return customer


def parse_timestamp_option(text: str, option: str) -> datetime:
    """A value without an offset is in UTC."""
    try:
        timestamp = datetime.fromisoformat(text)
    except ValueError:
        raise BotplatformError(f"{option} takes a date or a time, like 2027-01-31 or 2027-01-31T09:00+01:00.") from None
    return timestamp if timestamp.tzinfo else timestamp.replace(tzinfo=UTC)


def format_target_option(target: PauseTarget) -> str:
    return "--all" if isinstance(target, Platform) else f"--{target._meta.model_name} {target.name}"


def format_resume_command(target: PauseTarget) -> str:
    return f"botplatform resume {format_target_option(target)}"


def _find_scope(name: str, kinds: list[str]) -> PauseTarget:
    scopes = [row for kind in kinds for row in _SCOPE_MODELS[kind].objects.filter(name=to_storable_text(name))]
    if len(scopes) > 1:
        raise BotplatformError(f"{name!r} is ambiguous. Write {' or '.join(map(format_target_option, scopes))}.")
    if not scopes:
        known_names = [
            known_name for kind in kinds for known_name in _SCOPE_MODELS[kind].objects.values_list("name", flat=True)
        ]
        hint = _TARGET_REQUIRED_MESSAGE if len(kinds) > 1 else "Names come from platform.toml, once it is applied."
        raise BotplatformError(
            f"There is no {' or '.join(kinds)} named {name!r}.{format_suggestion(name, known_names)} {hint}"
        )
    return scopes[0]


JobIdArgument = Annotated[str, Argument(metavar="ID", help="The job's id.")]
JobIdOrKeyArgument = Annotated[str, Argument(metavar="ID", help="The job's id, or its key if no other job has it.")]
OptionalJobIdArgument = Annotated[
    str | None, Argument(metavar="[ID]", help="One job. If omitted, the filter options select the jobs.")
]
StatesOption = Annotated[list[str] | None, Option("--state", metavar="STATE", help="Such as failed or review.")]
ReasonsOption = Annotated[
    list[str] | None, Option("--reason", metavar="REASON", help="A reason code, as in `job list`.")
]
BotsOption = Annotated[list[str] | None, Option("--bot", metavar="NAME", help="The jobs of one bot.")]
SinceOption = Annotated[
    str | None, Option("--since", metavar="TIME", help="Submitted since: 30m, 2h, 7d or an ISO time.")
]
DryRunOption = Annotated[bool, Option("--dry-run", help="Show the jobs that would be affected, and change nothing.")]
JobNoteOption = Annotated[str, Option("--note", metavar="TEXT", help="The reason. It is stored with the job.")]


def build_job_filter(
    states: StatesOption,
    reasons: ReasonsOption,
    accounts: AccountsOption,
    services: ServicesOption,
    customers: CustomersOption,
    bots: BotsOption,
    since: SinceOption,
    search: str | None = None,
) -> JobFilter:
    if search == "":
        raise BotplatformError("--search is empty. Give a job's id, key or correlation id.")
    return JobFilter(
        states=states or (),
        reasons=reasons or (),
        accounts=_find_scope_ids("account", accounts),
        services=_find_scope_ids("service", services),
        customers=_find_scope_ids("customer", customers),
        bots=[to_storable_text(bot) for bot in bots or ()],
        since=None if since is None else parse_since(since),
        search=to_storable_text(search or ""),
    )


def _find_scope_ids(kind: str, names: list[str] | None) -> list[int]:
    return [_find_scope(name, [kind]).pk for name in names or ()]
