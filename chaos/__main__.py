"""python -m chaos: see docs/chaos.md."""

import json
import random
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from benchmarks.harness import start_harness
from chaos.guard_removal import GUARDS

MAX_VIOLATIONS_SHOWN = 5


def main(
    jobs: Annotated[int, typer.Option(min=1)] = 100_000,
    faults: Annotated[int, typer.Option(min=1)] = 300,
    seed: Annotated[int | None, typer.Option(help="Default: a new one, which is printed.")] = None,
    only: Annotated[list[str] | None, typer.Option(help="Inject only this kind of fault. Repeatable.")] = None,
    without: Annotated[str | None, typer.Option(help=f"Remove a guard: {' or '.join(GUARDS)}.")] = None,
    keep: Annotated[Path | None, typer.Option(help="A new directory for the logs and the request ledger.")] = None,
    as_json: Annotated[bool, typer.Option("--json")] = False,
) -> None:
    """Run jobs under random faults, and check the guarantees. Exits with 1 if one was violated."""
    if without and without not in GUARDS:
        raise typer.BadParameter(f"Expected one of {', '.join(GUARDS)}, got {without!r}.", param_hint="--without")
    if keep and keep.exists():
        raise typer.BadParameter(f"{keep} already exists; expected a new directory.", param_hint="--keep")
    seed = random.randrange(1_000_000) if seed is None else seed
    print(f"Seed {seed}", file=sys.stderr)
    with start_harness("chaos.bots") as harness:
        from chaos.faults import FAULTS
        from chaos.runner import run_chaos

        if unknown_kinds := sorted(set(only or ()) - FAULTS.keys()):
            raise typer.BadParameter(f"Expected one of {', '.join(FAULTS)}, got {unknown_kinds}.", param_hint="--only")
        if without:
            GUARDS[without]()
        output_directory = (keep or harness.directory / "run").resolve()
        output_directory.mkdir(parents=True)
        report = run_chaos(harness, output_directory, jobs, faults, seed, only or list(FAULTS))
    print(json.dumps(report) if as_json else _format_report(report))
    raise typer.Exit(int(any(report["breaches"].values())))


def _format_report(report: dict[str, Any]) -> str:
    lines = [f"{name:<28}{value}" for name, value in report.items() if name != "breaches"]
    lines.append("")
    for name, violations in report["breaches"].items():
        lines.append(f"{name:<28}{len(violations) or 'none'}")
        lines += [f"    {violation}" for violation in violations[:MAX_VIOLATIONS_SHOWN]]
    return "\n".join(lines)


if __name__ == "__main__":
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(main)
    app()
