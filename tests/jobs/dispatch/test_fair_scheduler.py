"""Property tests of slot allocation, over random accounts and limits."""

from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from accounts.models import Account, Customer, Platform, Service
from jobs.database.functions import SlotUsage
from jobs.dispatch.fair_scheduler import FairScheduler
from jobs.limits.capacity import Capacity
from jobs.limits.topology import Topology, _build_account_route
from jobs.models import Worker

CONCURRENCY_LIMITS = st.none() | st.integers(1, 8)
RARELY_TRUE = st.sampled_from([False] * 5 + [True])
deterministic = settings(derandomize=True, database=None, deadline=None, max_examples=150)


def build_topology(accounts, platform, slots):
    topology = Topology()
    topology.routes = {account.pk: _build_account_route(account, platform) for account in accounts}
    topology.workers = {queue: Worker(name=queue, slots=count) for queue, count in slots.items()}
    topology.worker_groups = {queue: (queue,) for queue in slots}
    return topology


def build_capacity(topology, running=()):
    slots = [[account.pk, account.queue, count, 0, None] for account, count in running]
    return Capacity(topology, SlotUsage(now=0, policy_version="", slots=slots, throttle_reasons={}, breakers=[]), {})


def build_scheduler(topology):
    scheduler = FairScheduler()
    for route in topology.routes.values():
        scheduler.add_account(route)
    return scheduler


@st.composite
def generate_platform(draw):
    def generate_rows(model):
        return [
            model(pk=pk, concurrency=draw(CONCURRENCY_LIMITS), paused=draw(RARELY_TRUE))
            for pk in range(draw(st.integers(1, 3)))
        ]

    customers, services = st.sampled_from(generate_rows(Customer)), st.sampled_from(generate_rows(Service))
    accounts = [
        Account(
            pk=pk,
            customer=draw(customers),
            service=draw(services),
            concurrency=draw(CONCURRENCY_LIMITS),
            paused=draw(RARELY_TRUE),
            queue=draw(st.sampled_from(["shared", "shared", "pool", "unserved"])),
        )
        for pk in range(draw(st.integers(1, 8)))
    ]
    running = [(account, draw(st.integers(0, 2))) for account in accounts]
    slots = {queue: draw(st.integers(1, 20)) for queue in ("shared", "pool")}
    return accounts, Platform(concurrency=draw(st.none() | st.integers(1, 30))), slots, running


@deterministic
@given(generate_platform())
def test_a_pass_exceeds_no_limit_and_uses_all_capacity(generated):
    accounts, platform, slots, running = generated
    topology = build_topology(accounts, platform, slots)

    allocation_counts = Counter(
        route.account_id for route in build_scheduler(topology).allocate_slots(build_capacity(topology, running))
    )

    def list_scopes(account):
        return [account, account.service, account.customer, platform]

    used_slots = Counter()
    for account, count in running:
        for scope in [*list_scopes(account), account.queue]:
            used_slots[scope] += count + allocation_counts[account.pk]
    for account in accounts:
        free_slots = [scope.concurrency - used_slots[scope] for scope in list_scopes(account) if scope.concurrency]
        min_free_slots = min([*free_slots, slots.get(account.queue, 0) - used_slots[account.queue]])
        if any(scope.paused for scope in list_scopes(account)):
            assert not allocation_counts[account.pk]
        else:
            assert min_free_slots == 0 if allocation_counts[account.pk] else min_free_slots <= 0


@deterministic
@given(st.lists(st.integers(1, 6), min_size=1, max_size=5), st.lists(st.integers(1, 9), min_size=1, max_size=20))
def test_allocations_are_even_across_customers_then_accounts_for_any_capacity(account_counts, free_slot_counts):
    customers = [Customer(pk=pk) for pk, account_count in enumerate(account_counts) for _ in range(account_count)]
    accounts = [
        Account(pk=pk, customer=customer, service=Service(pk=1), concurrency=None)
        for pk, customer in enumerate(customers)
    ]
    scheduler, allocation_counts = build_scheduler(build_topology(accounts, Platform(), {})), Counter()

    for free_slot_count in free_slot_counts:
        allocation_counts.update(
            route.account_id
            for route in scheduler.allocate_slots(
                build_capacity(build_topology(accounts, Platform(), {"shared": free_slot_count}))
            )
        )

        shares = [
            [allocation_counts[account.pk] for account in accounts if account.customer.pk == pk]
            for pk in range(len(account_counts))
        ]
        for counts in [*shares, list(map(sum, shares))]:
            assert max(counts) - min(counts) <= 1
    assert allocation_counts.total() == sum(free_slot_counts)


@pytest.mark.parametrize("customer_count", [1, 10])
def test_an_idle_account_goes_first_but_gains_nothing_by_removal_and_readdition(customer_count):
    accounts = [
        Account(pk=pk, customer=Customer(pk=pk % customer_count), service=Service(pk=1), concurrency=None)
        for pk in range(10)
    ]
    topology = build_topology(accounts, Platform(), {"shared": 1})
    scheduler, idle_route = build_scheduler(topology), topology.routes[9]

    def allocate_slots_singly(count):
        return [route.account_id for _ in range(count) for route in scheduler.allocate_slots(build_capacity(topology))]

    scheduler.remove_account(idle_route)
    assert allocate_slots_singly(9) == [0, 1, 2, 3, 4, 5, 6, 7, 8]
    scheduler.add_account(idle_route)
    assert allocate_slots_singly(3) == [9, 0, 1]
    scheduler.remove_account(idle_route)
    scheduler.add_account(idle_route)
    assert allocate_slots_singly(8) == [2, 3, 4, 5, 6, 7, 8, 9]
