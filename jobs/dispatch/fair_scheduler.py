"""Two-level round-robin scheduling: across customers, then across each customer's accounts."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from itertools import count

from jobs.limits.capacity import Capacity
from jobs.limits.topology import AccountRoute


class FairScheduler:
    """Holds the accounts that may have ready jobs, and allocates slots to the least recently served first."""

    def __init__(self) -> None:
        self._routes_by_customer: dict[int, dict[int, AccountRoute]] = {}
        # Retained while an account has no ready jobs, so that an idle one does not wait for a full round.
        self._customer_last_served: defaultdict[int, int] = defaultdict(int)
        self._account_last_served: defaultdict[int, int] = defaultdict(int)
        self._allocation_counter = count(1)

    def __bool__(self) -> bool:
        return bool(self._routes_by_customer)

    def __iter__(self) -> Iterator[AccountRoute]:
        return (route for accounts in self._routes_by_customer.values() for route in accounts.values())

    def add_account(self, route: AccountRoute) -> None:
        self._routes_by_customer.setdefault(route.customer_id, {})[route.account_id] = route

    def remove_account(self, route: AccountRoute) -> None:
        accounts = self._routes_by_customer.get(route.customer_id)
        if accounts and accounts.pop(route.account_id, None) and not accounts:
            del self._routes_by_customer[route.customer_id]

    def clear_accounts(self) -> None:
        self._routes_by_customer.clear()

    def allocate_slots(self, capacity: Capacity) -> list[AccountRoute]:
        """Acquire slots from `capacity` until no account can take another. Return the account of each, in order."""
        allocations: list[AccountRoute] = []
        customers = _RoundRobinQueue(
            _RoundRobinQueue(_iter_least_recently_served(accounts, self._account_last_served))
            for accounts in _iter_least_recently_served(self._routes_by_customer, self._customer_last_served)
        )
        while capacity.has_free_workers and (accounts := customers.pop_next()):
            while route := accounts.pop_next():
                if capacity.acquire_slot(route):
                    allocations.append(route)
                    accounts.append(route)
                    customers.append(accounts)
                    break
        for route in allocations:
            sequence_number = next(self._allocation_counter)
            self._customer_last_served[route.customer_id] = sequence_number
            self._account_last_served[route.account_id] = sequence_number
        return allocations

    def remove_drained_accounts(self, allocations: list[AccountRoute], offer_counts: Counter[int]) -> bool:
        """Remove the accounts that had fewer ready jobs than allocated slots. Return True if there were any."""
        allocation_counts = Counter(route.account_id for route in allocations)
        drained_routes = {
            route.account_id: route
            for route in allocations
            if offer_counts[route.account_id] < allocation_counts[route.account_id]
        }
        for route in drained_routes.values():
            self.remove_account(route)
        return bool(drained_routes)


class _RoundRobinQueue[T]:
    """A FIFO queue that consumes its initial items lazily."""

    def __init__(self, first_round: Iterator[T]) -> None:
        self._first_round, self._later_rounds = first_round, deque[T]()
        self.append = self._later_rounds.append

    def pop_next(self) -> T | None:
        return next(self._first_round, None) or (self._later_rounds.popleft() if self._later_rounds else None)


def _iter_least_recently_served[T](members: dict[int, T], last_served: defaultdict[int, int]) -> Iterator[T]:
    return map(members.__getitem__, sorted(members, key=last_served.__getitem__))
