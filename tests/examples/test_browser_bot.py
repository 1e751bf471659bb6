import threading
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest import mock
from urllib.parse import parse_qsl

import pytest
from playwright.sync_api import sync_playwright

from botplatform.local.processes import is_alive, kill_process_trees
from botplatform.testing import run_bot
from jobs.models import Effect, Evidence
from tests.support import chromium, engine
from tests.support.polling import wait_for_state, wait_until

LOGIN = {"user": "ada", "password": "correct horse"}
CLAIM = {"description": "Train to Lyon", "amount": "84.50"}


def render_form(action, button, *fields):
    inputs = "".join(f"<label>{name.title()} <input name={name}></label>" for name in fields)
    return f"<form method=post action={action}>{inputs}<button>{button}</button></form>"


class ExpensesSiteHandler(BaseHTTPRequestHandler):
    """An expenses site that does not deduplicate claims."""

    def do_GET(self):
        if self.headers.get("Cookie") != "session=open":
            self.send_html(render_form("/login", "Log in", *LOGIN))
        elif self.path == "/claims/new":
            self.send_html(render_form("/claims", "Submit", *CLAIM, "reference"))
        else:
            rows = (f"<tr><td>C-{n}<td>{escape(claim['reference'])}" for n, claim in enumerate(self.server.claims, 1))
            self.send_html(f"<h1>Your claims</h1><table><tr><th>Number<th>Reference{''.join(rows)}</table>")

    def do_POST(self):
        form_data = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        if self.path == "/login":
            self.server.login_count += 1
            return self.send_html("Welcome", cookie="open" if form_data == LOGIN else "closed")
        self.server.claims.append(form_data)
        self.server.response_allowed.wait()
        self.send_html(f"<p id=claim-number>C-{len(self.server.claims)}</p>")

    def send_html(self, html, cookie=None):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        if cookie:
            self.send_header("Set-Cookie", f"session={cookie}")
        self.end_headers()
        self.wfile.write(html.encode())


@pytest.fixture
def site():
    with ThreadingHTTPServer(("127.0.0.1", 0), ExpensesSiteHandler) as server:
        server.claims, server.login_count, server.response_allowed = [], 0, threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.response_allowed.set()
        server.shutdown()


@pytest.fixture(scope="module")
def config():
    """The account config that selects the same browser executable as the other tests."""
    with sync_playwright() as playwright:
        spy = mock.Mock(wraps=playwright)
        chromium.launch_browser(spy).close()
    path = spy.chromium.launch.call_args.kwargs["executable_path"]
    return {"chromium": path} if path else {}


@pytest.fixture
def bot(example, site, config):
    return example("browser", LOGIN, base_url=site.url, config=config)


def test_kill_after_submit_files_one_claim_and_leaves_no_browser_process(bot, site, cluster):
    def start_worker():
        options = ("--queue", "browsers", "--concurrency", "1")
        return cluster.start_worker(*options, pool="prefork", BOTPLATFORM_BOTS="examples.browser.bots")

    cluster.start_dispatcher()
    first_worker = start_worker()
    job = bot.delay(CLAIM, account="acme-expenses", key="claim-1")
    wait_until(lambda: site.claims, 90, first_worker.output_path.read_text)
    process_tree = first_worker.list_process_tree()
    assert any("chrom" in process.name() or "headless" in process.name() for process in process_tree)

    first_worker.kill()
    try:
        wait_until(
            lambda: not any(map(is_alive, process_tree)), describe_failure=lambda: list(filter(is_alive, process_tree))
        )
    finally:
        kill_process_trees(filter(is_alive, process_tree))
    site.response_allowed.set()
    engine.advance_time(60)  # The effect's timeout and settle.
    second_worker = start_worker()
    wait_for_state(job, "succeeded", timeout=90)

    assert job.get() == "C-1"
    assert site.claims == [CLAIM | {"reference": job.id}]
    assert site.login_count == 1
    assert Effect.objects.get().decided_by == "reconcile"
    assert Evidence.objects.get().name == "form.png"
    wait_until(
        lambda: not any("chrom" in process.name() for process in second_worker.list_process_tree() if is_alive(process))
    )


def test_crash_before_submit_fills_the_form_again(bot, site, config):
    site.response_allowed.set()
    run = run_bot(bot, CLAIM, crash_at="before_send", base_url=site.url, secrets=LOGIN, config=config)

    assert (run.result, len(site.claims), site.login_count) == ("C-1", 1, 1)
    assert run.evidence["form.png"].startswith(b"\x89PNG")


def test_a_wrong_password_is_tried_once(bot, site, config):
    run = run_bot(bot, CLAIM, base_url=site.url, secrets=LOGIN | {"password": "wrong"}, config=config)

    assert (run.state, site.login_count, site.claims) == ("waiting", 1, [])
