"""Fixtures for a real Chromium and a running console."""

import socket

import httpx
import pytest

from tests.support.polling import wait_until

PASSWORD = "a password for the tests"


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.fixture
def browser(transactional_db, monkeypatch):
    """Not shared between tests: Playwright keeps an event loop running in this thread for as long as it lives."""
    from playwright.sync_api import sync_playwright

    from tests.support import chromium

    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
    with sync_playwright() as playwright:
        chromium_browser = chromium.launch_browser(playwright)
        yield chromium_browser
        chromium_browser.close()


@pytest.fixture
def console_url(cluster, monkeypatch):
    """The address of a real `botplatform web`. `cluster.start("flower")` puts Flower behind it."""
    monkeypatch.setenv("BOTPLATFORM_FLOWER_PORT", str(find_free_port()))
    port = find_free_port()
    web_process = cluster.start("web", "--port", str(port))
    url = f"http://127.0.0.1:{port}"

    def is_responding():
        try:
            return httpx.get(f"{url}/admin/login/", trust_env=False, timeout=30).is_success
        except httpx.TransportError:
            return False

    wait_until(is_responding, 90, web_process.output_path.read_text)
    return url


@pytest.fixture
def page(browser, console_url):
    """A console page. The test fails if it logs an error, opens a dialog or sends a request to another host."""
    console_page = browser.new_page(
        base_url=console_url, viewport={"width": 1440, "height": 900}
    )  # Wide, for the sidebar.
    console_page.set_default_timeout(45_000)
    errors = []

    def on_console(message):
        if message.type == "error":
            errors.append(f"{message.text} {message.location}")

    def on_dialog(dialog):
        errors.append(dialog.message)
        dialog.dismiss()

    def on_request(request):
        if not request.url.startswith((console_url, "data:")):
            errors.append(request.url)

    console_page.on("console", on_console)
    console_page.on("pageerror", errors.append)
    console_page.on("dialog", on_dialog)
    console_page.on("request", on_request)
    yield console_page
    assert errors == []


@pytest.fixture
def make_user(db, django_user_model):
    """make_user("operator", customers=["acme"]) is a console user with that role, scoped to that customer."""
    from django.contrib.auth.models import Group

    from accounts.models import Confinement, Customer

    def create_user(*roles, customers=None, **fields):
        name = f"user{django_user_model.objects.count() + 1}"
        user = django_user_model.objects.create_user(name, is_staff=True, **fields)
        user.groups.set(Group.objects.get(name=role) for role in roles)
        if customers is not None:
            Confinement.objects.create(user=user).customers.set(Customer.objects.filter(name__in=customers))
        return user

    return create_user


def log_in(page, user):
    user.set_password(PASSWORD)
    user.save()
    page.goto("/admin/login/?next=/admin/")
    page.fill("[name=username]", user.username)
    page.fill("[name=password]", PASSWORD)
    page.click("button[type=submit]")
    page.wait_for_url(lambda url: "/login/" not in url)
