"""The demo's fake service. It is not idempotent: it applies every action that it receives, including duplicates."""

import json
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

EXPIRED_PASSWORD_ACCOUNT, RENEWED_PASSWORD = "initech-shop", "renewed"
DISCONTINUED_SKU, FLAKY_SKU_PREFIX, THROTTLED_SKU_PREFIX = "DISCONTINUED", "FLAKY", "POPULAR"


@dataclass(frozen=True)
class ResponseBarrier:
    request_received: threading.Event = field(default_factory=threading.Event)
    released: threading.Event = field(default_factory=threading.Event)


class DemoService(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, password: str) -> None:
        super().__init__(("127.0.0.1", 0), _RequestHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.applied_actions: list[dict[str, Any]] = []
        self._password = password
        self._barriers: dict[tuple[str, str], ResponseBarrier] = {}
        self._price_request_counts: Counter[str] = Counter()
        self._lock = threading.Lock()

    @contextmanager
    def serve_in_background(self) -> Iterator[DemoService]:
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        with self:
            try:
                yield self
            finally:
                self.shutdown()

    def add_response_barrier(self, account: str, route: str) -> ResponseBarrier:
        """The next request of `account` to `route` is applied, but its response blocks until `released` is set."""
        return self._barriers.setdefault((account, route), ResponseBarrier())

    def build_response(self, credential: str, method: str, path: str, data: dict[str, Any]) -> tuple[int, object]:
        account, _, password = credential.partition(" ")
        if password != (RENEWED_PASSWORD if account == EXPIRED_PASSWORD_ACCOUNT else self._password):
            return 401, {"error": "This password has expired."}
        with self._lock:
            response = self._apply_action(account, data) if method == "POST" else self._handle_query(path, data)
        if barrier := self._barriers.pop((account, f"{method} {path}"), None):
            barrier.request_received.set()
            barrier.released.wait()
        return response

    def handle_error(self, request: object, client_address: object) -> None:
        """Suppresses the tracebacks of connection resets, which are expected when the worker is killed."""

    def _apply_action(self, account: str, action: dict[str, Any]) -> tuple[int, object]:
        if action.get("sku") == DISCONTINUED_SKU:
            return 422, {"error": "This product is discontinued."}
        self.applied_actions.append({"id": len(self.applied_actions) + 1, "account": account, **action})
        return 201, self.applied_actions[-1]

    def _handle_query(self, path: str, query: dict[str, Any]) -> tuple[int, object]:
        if "ref" in query:
            return 200, [action for action in self.applied_actions if action["ref"] == query["ref"]]
        if path != "/prices":
            return 200, {}
        sku = query["sku"]
        self._price_request_counts[sku] += 1
        if self._price_request_counts[sku] == 1:
            if sku.startswith(FLAKY_SKU_PREFIX):
                return 503, {"error": "Try again."}
            if sku.startswith(THROTTLED_SKU_PREFIX):
                return 429, {"error": "Slow down."}
        return 200, {"sku": sku, "price": 5 + sum(sku.encode()) % 40}


class _RequestHandler(BaseHTTPRequestHandler):
    server: DemoService

    def do_GET(self) -> None:
        self._send_json_response(dict(parse_qsl(urlsplit(self.path).query)))

    def do_POST(self) -> None:
        self._send_json_response(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

    def _send_json_response(self, data: dict[str, Any]) -> None:
        status, body = self.server.build_response(
            self.headers.get("X-Login", ""), self.command, urlsplit(self.path).path, data
        )
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, format: str, *args: object) -> None:
        pass
