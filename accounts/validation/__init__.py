"""Validates one row of policy, whether it comes from platform.toml or from a form."""
