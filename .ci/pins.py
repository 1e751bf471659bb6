"""Checks that requirements.txt pins exactly what pyproject.toml needs; with --write, pins what is installed."""

import sys
import tomllib
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

HEADER = "# Written by `make pins` from pyproject.toml, development tools included.\n"
# Fixed, so that every machine computes the same list. pip adds whatever another platform needs.
MARKER_ENVIRONMENT = {
    "python_version": "3.15",
    "python_full_version": "3.15.1",
    "sys_platform": "linux",
    "platform_system": "Linux",
    "platform_machine": "x86_64",
}


def collect_installed_pins() -> set[str]:
    project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
    requirements = [Requirement(line) for line in project["dependencies"] + project["optional-dependencies"]["dev"]]
    pending = [requirement for requirement in requirements if matches_markers(requirement, "")]
    pins, visited = set(), set()
    while pending:
        requirement = pending.pop()
        name = canonicalize_name(requirement.name)
        try:
            distribution = metadata.distribution(name)
        except metadata.PackageNotFoundError:
            sys.exit(f"pyproject.toml needs {requirement}, which is not pinned. Run `make pins`.")
        if not requirement.specifier.contains(distribution.version, prereleases=True):
            sys.exit(f"pyproject.toml needs {requirement}, but {distribution.version} is pinned. Run `make pins`.")
        pins.add(f"{name}=={distribution.version}")
        for extra in {"", *requirement.extras}:
            if (name, extra) not in visited:
                visited.add((name, extra))
                pending += [
                    dependency
                    for dependency in map(Requirement, distribution.requires or [])
                    if matches_markers(dependency, extra)
                ]
    return pins


def matches_markers(requirement: Requirement, extra: str) -> bool:
    return requirement.marker is None or requirement.marker.evaluate({**MARKER_ENVIRONMENT, "extra": extra})


def main() -> None:
    requirements_path, required_pins = Path("requirements.txt"), collect_installed_pins()
    if "--write" in sys.argv:
        requirements_path.write_text(
            HEADER + "".join(f"{pin}\n" for pin in sorted(required_pins, key=lambda pin: pin.split("==")))
        )
        return
    current_pins = {line for line in requirements_path.read_text().splitlines() if line and not line.startswith("#")}
    if current_pins != required_pins:
        differences = [f"  missing: {pin}" for pin in sorted(required_pins - current_pins)]
        differences += [f"  not needed: {pin}" for pin in sorted(current_pins - required_pins)]
        sys.exit("\n".join(["requirements.txt and pyproject.toml disagree. Run `make pins`.", *differences]))


if __name__ == "__main__":
    main()
