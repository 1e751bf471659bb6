"""Imports jobs and secrets from CSV files, workbooks and JSON Lines, and exports job results."""
