"""An order service that ignores idempotency keys, and logs each call: `python -m chaos.fake_service FD LEDGER`.

Bots call /quote, /orders and /search. The runner calls /inject-faults and /wait-for-call. No request has a body.
"""

import asyncio
import json
import random
import socket
import sys
import time
from collections import defaultdict, deque
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, TextIO
from urllib.parse import parse_qsl

from chaos import constants

LATENCY_RANGE_SECONDS = (0.005, 0.03)
LATE_APPLY_SECONDS = constants.SETTLE_SECONDS / 3
RESPONSE_DELAY_SECONDS = 0.4
CALL_WAIT_TIMEOUT_SECONDS = 3

Response = tuple[int, Any] | None  # None closes the connection.


class Call(NamedTuple):
    path: str
    job_id: str
    execution_number: int
    account: str
    sender: str
    arrived_at: float
    order_id: int = 0  # The order that this call created, or 0.
    applied_at: float = 0


def read_ledger(ledger_path: Path) -> list[Call]:
    with ledger_path.open() as lines:
        return [Call(*json.loads(line)) for line in lines]


class FakeService:
    def __init__(self, ledger: TextIO) -> None:
        self._ledger = ledger
        self._order_ids = count(1)
        self._orders: dict[str, list[Call]] = defaultdict(list)
        self._pending_faults: deque[str] = deque()
        self._call_waiters: dict[asyncio.Future[str], dict[str, str]] = {}

    async def handle_connection(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while response := await self._handle_request((await reader.readuntil(b"\r\n\r\n")).decode()):
                status, data = response
                body = json.dumps(data)
                writer.write(f"HTTP/1.1 {status} -\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
        writer.close()

    async def _handle_request(self, request_head: str) -> Response:
        path, _, query = request_head.split(" ", 2)[1].partition("?")
        parameters = dict(parse_qsl(query))
        if path == "/inject-faults":
            self._pending_faults.extend(parameters["faults"].split(","))
            return 200, None
        if path == "/wait-for-call":
            return 200, await self._wait_for_call(parameters)

        call = Call(
            path,
            parameters["job"],
            int(parameters["execution"]),
            parameters["account"],
            parameters["sender"],
            time.time(),
        )
        if constants.EXPIRED_TOKEN in request_head:
            self._record_call(call)
            return 401, None
        if path == "/orders":
            return await self._create_order(call, parameters["key"])
        self._record_call(call)
        order_ids = [
            order.order_id
            for order in self._orders.get(parameters.get("key", ""), ())
            if order.applied_at <= time.time()
        ]
        await asyncio.sleep(self._notify_waiters(call))
        return 200, order_ids

    async def _create_order(self, call: Call, key: str) -> Response:
        fault = self._pending_faults.popleft() if self._pending_faults else ""
        if fault == "lose":
            self._record_call(call)
            return None
        latency = LATE_APPLY_SECONDS if fault == "late" else random.uniform(*LATENCY_RANGE_SECONDS)
        call = call._replace(order_id=next(self._order_ids), applied_at=call.arrived_at + latency)
        self._record_call(call)
        self._orders[key].append(call)
        if fault == "late":
            return None
        delay = latency + self._notify_waiters(call)
        if fault == "hang":
            delay += constants.SEND_TIMEOUT_SECONDS
        await asyncio.sleep(delay)
        return {"drop": None, "error": (503, None)}.get(fault, (200, call.order_id))

    async def _wait_for_call(self, expected_fields: dict[str, str]) -> str | None:
        """Return the job id of the next call whose fields equal `expected_fields`, or None on timeout."""
        waiter = asyncio.get_running_loop().create_future()
        self._call_waiters[waiter] = expected_fields
        await asyncio.wait([waiter], timeout=CALL_WAIT_TIMEOUT_SECONDS)
        del self._call_waiters[waiter]
        return waiter.result() if waiter.done() else None

    def _notify_waiters(self, call: Call) -> float:
        """Return the seconds to delay the response, so that a fault injected into the sender occurs during the call."""
        delay = 0.0
        for waiter, expected_fields in self._call_waiters.items():
            if not waiter.done() and all(getattr(call, name) == value for name, value in expected_fields.items()):
                waiter.set_result(call.job_id)
                if "path" in expected_fields:
                    delay = RESPONSE_DELAY_SECONDS
        return delay

    def _record_call(self, call: Call) -> None:
        print(json.dumps(call), file=self._ledger, flush=True)


async def run_server(descriptor: str, ledger_path: str) -> None:
    with Path(ledger_path).open("a") as file:
        server = await asyncio.start_server(
            FakeService(file).handle_connection, sock=socket.socket(fileno=int(descriptor))
        )
        await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(run_server(*sys.argv[1:]))
