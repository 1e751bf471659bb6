"""A real HTTP service that is not idempotent, records every request, and returns scripted responses."""

import json
import socket
import threading
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from tests.support.polling import wait_until


@dataclass
class RecordedRequest:
    method: str
    path: str
    query: dict
    headers: object
    body: bytes
    received_at: float = field(default_factory=time.monotonic)
    responded_at: float | None = None


@dataclass
class FakeResponse:
    status: int = 200
    body: object = None
    headers: dict = field(default_factory=dict)
    apply: bool = False  # Create the order, whatever the status.
    drop: bool = False  # Close the connection without a response.
    hold: threading.Event | None = None  # Respond only after this event is set.
    delay: float = 0


class FakeService:
    """POST /orders creates an order, GET /orders?ref= finds it, and any other request gets 200."""

    def __init__(self):
        self.requests = []
        self.orders = []
        self.deduplicates_orders = False
        # A function from RecordedRequest to FakeResponse or None, called when the route has no queued response.
        self.request_handler = None
        self._queued_responses = defaultdict(list)
        self._release_events = []
        self._lock = threading.Lock()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.fake_service = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def enqueue_responses(self, route, *responses):
        """Queue `responses` for a route such as "POST /orders". An int is a status code with the default body."""
        self._queued_responses[route] += [
            FakeResponse(response) if isinstance(response, int) else response for response in responses
        ]

    def block_responses(self, route, times=1, **response_fields):
        """The next requests to the route hang until the returned event is set."""
        self._release_events.append(threading.Event())
        self.enqueue_responses(route, *[FakeResponse(hold=self._release_events[-1], **response_fields)] * times)
        return self._release_events[-1]

    def get_requests(self, route):
        return [request for request in self.requests if f"{request.method} {request.path}" == route]

    def wait_for_requests(self, route, times=1):
        wait_until(
            lambda: len(self.get_requests(route)) >= times, describe_failure=lambda: f"{times} requests to {route}"
        )

    def get_max_concurrency(self, requests=None):
        requests = self.requests if requests is None else requests
        return max(
            sum(other.received_at <= request.received_at < (other.responded_at or float("inf")) for other in requests)
            for request in requests
        )

    def close(self):
        for hold in self._release_events:
            hold.set()
        self._server.shutdown()
        self._server.server_close()

    def handle_request(self, request):
        route = f"{request.method} {request.path}"
        with self._lock:
            self.requests.append(request)
            queued_response = self._queued_responses[route].pop(0) if self._queued_responses[route] else None
        response = queued_response or (self.request_handler and self.request_handler(request)) or FakeResponse()
        body = {}
        if route == "POST /orders" and (response.apply or response.status < 300):
            body = self._create_order(json.loads(request.body))
        if route == "GET /orders":
            body = [order for order in self.orders if order["ref"] == request.query.get("ref")]
        if response.hold:
            response.hold.wait()
        time.sleep(response.delay)
        request.responded_at = time.monotonic()
        return response, body if response.body is None else response.body

    def _create_order(self, order):
        with self._lock:
            if self.deduplicates_orders:
                for existing_order in self.orders:
                    if existing_order["ref"] == order["ref"]:
                        return existing_order
            self.orders.append({"id": len(self.orders) + 1, **order})
            return self.orders[-1]


class _Server(ThreadingHTTPServer):
    request_queue_size = 512

    def handle_error(self, request, client_address):
        """Ignore errors: killed workers reset their connections."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve_request(self):
        url = urlsplit(self.path)
        request_body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = RecordedRequest(self.command, url.path, dict(parse_qsl(url.query)), self.headers, request_body)
        request.client_port = self.client_address[1]
        response, body = self.server.fake_service.handle_request(request)
        if response.drop:
            self.close_connection = True
            with suppress(OSError):
                self.connection.shutdown(socket.SHUT_RDWR)
            return
        encoded = json.dumps(body).encode()
        self.send_response(response.status)
        for name, value in {"Content-Length": str(len(encoded)), **response.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(encoded)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve_request

    def log_message(self, *_):
        pass
