from dataclasses import dataclass
from functools import cached_property

from django.db.models import Model, Q, QuerySet

from accounts.models import Account, Service


@dataclass(frozen=True)
class ReportFilter:
    """Selects the jobs that a report covers. The default selects all."""

    customer_scope: list[int] | None = None  # The ids of the customers that the user may see. None: all.
    customer: int | None = None
    service: int | None = None
    account: int | None = None
    bot: str = ""

    @property
    def is_customer_scoped(self) -> bool:
        return self.customer_scope is not None

    @property
    def includes_all_accounts(self) -> bool:
        return not (self.is_customer_scoped or self.customer or self.service or self.account)

    def get_accounts(self) -> QuerySet[Account]:
        lookups = {"customer": self.customer, "service": self.service, "pk": self.account}
        accounts = Account.objects.filter(**{field: pk for field, pk in lookups.items() if pk})
        return accounts if self.customer_scope is None else accounts.filter(customer__in=self.customer_scope)

    def get_services(self) -> QuerySet[Service]:
        if self.includes_all_accounts:
            return Service.objects.all()
        return Service.objects.filter(pk__in=self.get_accounts().values("service"))

    def filter_queryset[M: Model](self, queryset: QuerySet[M]) -> QuerySet[M]:
        """For a model with `account_id` and `bot`."""
        if not self.includes_all_accounts:
            queryset = queryset.filter(account_id__in=self.get_accounts().values("pk"))
        return queryset.filter(bot=self.bot) if self.bot else queryset

    def matches_job(self, account_id: int, bot: str) -> bool:
        return self.bot in ("", bot) and (self.includes_all_accounts or account_id in self._account_ids)

    def build_activity_filter(self) -> Q:
        """Match the fewest Activity rows that count each selected job exactly once."""
        if self.account or (self.service and (self.customer or self.is_customer_scoped)):
            return self.build_account_activity_filter()
        if self.customer_scope is not None:
            scopes = [f"customer:{pk}" for pk in self.customer_scope if self.customer in (None, pk)]
        elif self.customer or self.service:
            scopes = [f"customer:{self.customer}" if self.customer else f"service:{self.service}"]
        else:
            scopes = [f"service:{pk}" for pk in Service.objects.values_list("pk", flat=True)]
        return self._build_scope_condition(scopes)

    def build_account_activity_filter(self) -> Q:
        return self._build_scope_condition([f"account:{pk}" for pk in self._account_ids])

    def _build_scope_condition(self, scopes: list[str]) -> Q:
        return Q(scope__in=scopes, bot=self.bot) if self.bot else Q(scope__in=scopes)

    @cached_property
    def _account_ids(self) -> set[int]:
        return set(self.get_accounts().values_list("pk", flat=True))
