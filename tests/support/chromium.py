"""Finds the browser that the tests drive. Run as a module, by `make test`, it installs one if there is none."""

import os
import shutil
import subprocess
import sys

from playwright.sync_api import Error, sync_playwright

EXECUTABLE_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
MISSING_BROWSER_MESSAGE = (
    "The console's tests need a browser. Put Chromium or Chrome on PATH, or run `make test`, which installs one."
)


def launch_browser(playwright):
    """Launch the first browser that works: Ubuntu's may be a stub, and Playwright's may lack its libraries."""
    failures = []
    for path in [*filter(None, map(shutil.which, EXECUTABLE_NAMES)), None]:
        try:
            return playwright.chromium.launch(executable_path=path)
        except Error as error:
            failures.append(error.message.splitlines()[0])
    raise RuntimeError("\n".join([MISSING_BROWSER_MESSAGE, *failures]))


def is_available():
    with sync_playwright() as playwright:
        try:
            launch_browser(playwright).close()
        except RuntimeError:
            return False
    return True


def iterate_install_commands():
    playwright = [sys.executable, "-m", "playwright"]
    if os.geteuid() == 0 and shutil.which("apt-get"):
        yield [["apt-get", "update", "-qq"], ["apt-get", "install", "-qq", "--no-install-recommends", "chromium"]]
        yield [[*playwright, "install", "--with-deps", "--only-shell", "chromium"]]
    else:
        yield [[*playwright, "install", "--only-shell", "chromium"]]


def install_browser():
    for commands in iterate_install_commands():
        if is_available():
            return
        for command in commands:
            print("Installing a browser for the tests:", *command, flush=True)
            subprocess.run(command, env=os.environ | {"DEBIAN_FRONTEND": "noninteractive"}, stdin=subprocess.DEVNULL)
    if not is_available():
        sys.exit("No browser could be installed. Put Chromium or Chrome on PATH, and run `make test` again.")


if __name__ == "__main__":
    install_browser()
