"""Tests bots on the real engine, with a throwaway database and no waiting. See docs/testing-bots.md."""

from botplatform.testing.crash_safety import check_crash_safety
from botplatform.testing.results import CRASH_POINTS, CrashPoint, EffectRecord, Run
from botplatform.testing.runner import run_bot

__all__ = ["CRASH_POINTS", "CrashPoint", "EffectRecord", "Run", "check_crash_safety", "run_bot"]
