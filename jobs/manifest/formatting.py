"""Formats an `ApplyReport` as lines. A table would take many seconds to render for 10,000 accounts."""

import json
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from accounts.policy_changes import ApplyReport, PolicyChange
from botplatform.sdk.formatting import format_truncated_list

_LINE_WIDTH = 120
_ACTION_SYMBOLS = {"created": "+", "updated": "~", "enabled": "+", "disabled": "-"}


def format_report_lines(report: ApplyReport) -> Iterator[str]:
    for (action, kind, details), names in _group_changes(report.changes).items():
        suffix = f" ({action})" if action in ("enabled", "disabled") else ""
        heading = f"{_ACTION_SYMBOLS[action]} {kind} {', '.join(names)}".rstrip() + suffix
        yield from textwrap.wrap(
            heading, _LINE_WIDTH, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
        )
        yield from details
    for subject in report.undeclared:
        yield f"? {subject} is not in the file; --prune would disable it"
    for warning in report.warnings:
        yield f"Notice: {warning}"
    action_counts = Counter(change.action for change in report.changes)
    summary = ", ".join(f"{count:,} {action}" for action, count in action_counts.items())
    if not summary:
        yield "No changes."
    elif report.dry_run:
        yield f"Dry run, nothing applied. Would be: {summary}."
    else:
        yield f"Applied: {summary}."


def _group_changes(changes: list[PolicyChange]) -> dict[tuple[str, str, tuple[str, ...]], list[str]]:
    """Return the names of the rows that have the same action, kind and field differences."""
    names = defaultdict(list)
    for change in changes:
        display_diff = change.get_display_diff()
        if change.action == "created" and change.name.endswith(f".{display_diff.get('account', {}).get('to')}"):
            del display_diff["account"]  # An expanded schedule's name already ends with its account.
        details = tuple(f"    {name}: {_format_difference(difference)}" for name, difference in display_diff.items())
        names[str(change.action), change.kind, details].append(change.name)
    return names


def _format_difference(difference: dict[str, Any]) -> str:
    if "added" in difference:
        return "; ".join(f"{verb} {format_truncated_list(names)}" for verb, names in difference.items() if names)
    values = ("none" if value is None else json.dumps(value, ensure_ascii=False) for value in difference.values())
    return " -> ".join(values) or "(not shown)"
