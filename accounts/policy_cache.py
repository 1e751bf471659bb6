"""This process's copies of account policies, for enqueueing and for execution.

A copy may be outdated. Whoever acts on one passes its `version` to the database, which rejects the write if it is.
"""

from collections.abc import Collection

from accounts.policy import AccountPolicy, load_policies

POLICY_BATCH_SIZE = 128


class PolicyCache:
    def __init__(self) -> None:
        self._policies_by_id: dict[int, AccountPolicy] = {}
        self._policies_by_name: dict[str, AccountPolicy] = {}

    def find_by_id(self, account_id: int, policy_version: str) -> AccountPolicy | None:
        policy = self._policies_by_id.get(account_id)
        return policy if policy and policy.version == policy_version else None

    def find_by_names(self, account_names: Collection[str]) -> dict[str, AccountPolicy] | None:
        """None unless every one is cached, at the same version."""
        policies = {name: policy for name in account_names if (policy := self._policies_by_name.get(name))}
        is_complete = len(policies) == len(account_names)
        return policies if is_complete and len({policy.version for policy in policies.values()}) == 1 else None

    def load_by_id(self, account_id: int) -> AccountPolicy:
        """Also loads the accounts with neighbouring ids, so that many accounts need few queries."""
        first_id = account_id - account_id % POLICY_BATCH_SIZE
        self._store_policies(load_policies(pk__gte=first_id, pk__lt=first_id + POLICY_BATCH_SIZE))
        return self._policies_by_id[account_id]

    def load_by_names(self, account_names: Collection[str]) -> dict[str, AccountPolicy]:
        """Names that no account has are left out."""
        return self._store_policies(load_policies(name__in=account_names))

    def invalidate_names(self) -> None:
        """Lookups by id name their version, and so need no invalidation."""
        self._policies_by_name.clear()

    def _store_policies(self, policies: list[AccountPolicy]) -> dict[str, AccountPolicy]:
        policies_by_name = {policy.account.name: policy for policy in policies}
        self._policies_by_id.update({policy.account.pk: policy for policy in policies})
        self._policies_by_name.update(policies_by_name)
        return policies_by_name


policy_cache = PolicyCache()
