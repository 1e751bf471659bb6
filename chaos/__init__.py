"""Runs the platform under random faults, and checks its guarantees against a fake service's request ledger."""
