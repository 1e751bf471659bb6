"""A bot for each feature that benchmarks.wide times, and a service for them to call."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from botplatform import Context, bot


@bot
def run_steps(ctx: Context, payload: dict) -> int:
    return sum(ctx.step(f"step-{n}", lambda: 1) for n in range(payload["n"]))


@bot
def run_effects(ctx: Context, payload: dict) -> int:
    def send_request(key: str) -> bool:
        return ctx.http.post("/").is_success

    return sum(ctx.effect(f"act-{n}", send_request, action="act") for n in range(payload["n"]))


@bot
def call_pace(ctx: Context, payload: dict) -> int:
    return len([ctx.pace() for _ in range(payload["n"])])


@bot
def write_state(ctx: Context, payload: dict) -> int:
    for n in range(payload["n"]):
        ctx.state.set("cursor", n + 1)
    return ctx.state.get("cursor")


@bot
def save_evidence(ctx: Context, payload: dict) -> int:
    data = bytes(payload["n"])
    ctx.evidence("receipt", data)
    return len(data)


@bot
def echo(ctx: Context, payload: dict) -> dict:
    return payload


@bot
def wait_for_signal(ctx: Context, payload: dict) -> int:
    return ctx.wait_for("go", timeout=60)


@bot
def join_children(ctx: Context, payload: dict) -> int:
    children = [ctx.spawn(f"child-{n}", run_steps, {"n": 1}) for n in range(payload["n"])]
    return sum(outcome.result for outcome in ctx.join(children))


class _RequestHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b'{"access_token": "for-measuring", "expires_in": 3600}' if self.path == "/token" else b""
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def run_fake_service() -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), _RequestHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
