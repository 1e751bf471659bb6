"""Alerts, metrics, status reports and health checks."""
