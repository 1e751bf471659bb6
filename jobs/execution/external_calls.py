"""Evidence about the bot's own clients, which do not pass through ctx.http.

Python's audit events report name lookups, new connections, subprocesses, and the data of the standard library's
protocol clients, on which requests and most SDKs are built. They do not report another library's write to a connection
that is already open. Only `ctx.pace` declares that, or a call from a thread that `send` did not start.
"""

import dis
import inspect
import re
import socket
import sys
import threading
from annotationlib import Format
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from enum import IntEnum
from functools import cache, partial
from typing import Any
from weakref import WeakKeyDictionary

_DATA_EVENTS = frozenset({"http.client.send", "smtplib.send", "imaplib.send", "ftplib.sendcmd", "poplib.putline"})
_PROCESS_EVENTS = frozenset({"subprocess.Popen", "os.system"})
_THREAD_EVENT = "_thread.start_joinable_thread"
_EVENTS = _DATA_EVENTS | _PROCESS_EVENTS | {"socket.getaddrinfo", "socket.connect", _THREAD_EVENT}
_REQUEST_START = re.compile(rb"(?!CONNECT)([A-Z]+) \S+ HTTP/1|(?i:mail from:)")
_READ_METHODS = (b"GET", b"HEAD", b"OPTIONS")


class Phase(IntEnum):
    """The stages of one call, in order."""

    DECLARED = 0  # By ctx.pace; nothing has been observed yet.
    LOOKUP = 1
    CONNECTION = 2
    DATA = 3  # A greeting, a login, or the rest of a request.
    REQUEST = 4  # An HTTP request line, the start of an SMTP transaction, or the start of a process.


@dataclass(frozen=True)
class ExternalEvent:
    phase: Phase
    file_descriptor: int | None = None  # Of its socket.
    address: Any = None  # Only for a connection.
    data: bytes = b""
    is_read: bool = False  # It is the request line of a safe method.

    def continues_call(self, previous: ExternalEvent, call_phase: Phase) -> bool:
        """Whether this event belongs to the call that has reached `call_phase`, and whose last event is `previous`."""
        if call_phase == Phase.DECLARED:
            return True
        if self.phase == Phase.CONNECTION:
            # A client tries each address of a host in turn, on the same port.
            has_ports = isinstance(self.address, tuple) and isinstance(previous.address, tuple)
            is_next_address = has_ports and self.address != previous.address and self.address[1] == previous.address[1]
            return call_phase == Phase.LOOKUP or is_next_address
        is_same_socket = self.file_descriptor is not None and self.file_descriptor == previous.file_descriptor
        return is_same_socket and not self.phase == call_phase == Phase.REQUEST


@dataclass
class _Subscription:
    listener: Callable[[ExternalEvent], None] | None


_subscription: ContextVar[_Subscription | None] = ContextVar("external_call_subscription", default=None)
# A new thread does not inherit context variables.
_subscriptions_by_thread: WeakKeyDictionary[threading.Thread, _Subscription] = WeakKeyDictionary()


@contextmanager
def report_external_calls(listener: Callable[[ExternalEvent], None] | None) -> Iterator[None]:
    """Report this thread's calls, and those of threads that it starts. Pass None around the platform's own I/O."""
    _install_audit_hook()
    subscription = _Subscription(listener)
    token = _subscription.set(subscription)
    try:
        yield
    finally:
        subscription.listener = None  # A thread may outlive the block.
        _subscription.reset(token)


def uses_first_parameter(function: Callable[..., Any]) -> bool:
    """False only if the function's bytecode never uses that parameter."""
    with suppress(AttributeError, StopIteration, TypeError, ValueError):
        name = next(iter(inspect.signature(function, annotation_format=Format.FORWARDREF).parameters))
        function = inspect.unwrap(function)
        code = inspect.unwrap(function.func if isinstance(function, partial) else function).__code__
        operands = [
            instruction.argval for instruction in dis.get_instructions(code) if instruction.opcode in dis.haslocal
        ]
        return name in code.co_cellvars or any(
            name in operand if isinstance(operand, tuple) else name == operand for operand in operands
        )
    return True


@cache
def _install_audit_hook() -> None:
    sys.addaudithook(_handle_audit_event)


def _handle_audit_event(name: str, arguments: tuple[Any, ...]) -> None:
    if name not in _EVENTS:
        return
    subscription = _subscription.get() or _subscriptions_by_thread.get(threading.current_thread())
    if subscription is None or (listener := subscription.listener) is None:
        return
    if name == _THREAD_EVENT:
        if isinstance(thread := getattr(arguments[0], "__self__", None), threading.Thread):
            _subscriptions_by_thread[thread] = subscription
    elif event := _parse_audit_event(name, arguments):
        listener(event)


def _parse_audit_event(name: str, arguments: tuple[Any, ...]) -> ExternalEvent | None:
    """None for UDP, which carries name lookups, logs and metrics."""
    if name in _PROCESS_EVENTS:
        return ExternalEvent(Phase.REQUEST)
    if name == "socket.getaddrinfo":
        return None if arguments[3] == socket.SOCK_DGRAM else ExternalEvent(Phase.LOOKUP)
    if name == "socket.connect":
        sock, address = arguments
        return ExternalEvent(Phase.CONNECTION, sock.fileno(), address) if sock.type == socket.SOCK_STREAM else None
    client, content = arguments
    data = content.encode(errors="replace") if isinstance(content, str) else content
    if not isinstance(data, bytes):  # http.client also sends files and iterables.
        data = b""
    request_start = _REQUEST_START.match(data)
    return ExternalEvent(
        Phase.REQUEST if request_start else Phase.DATA,
        client.sock.fileno() if isinstance(getattr(client, "sock", None), socket.socket) else None,
        data=data,
        is_read=bool(request_start and request_start[1] in _READ_METHODS),
    )
