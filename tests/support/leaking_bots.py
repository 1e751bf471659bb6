"""Bots that write their secret and their payload to every output that could leak them."""

import ctypes
import logging
import os
import signal
import subprocess
import sys
import time

from pydantic import BaseModel

from botplatform import NeedsReview, Reject, Throttled, bot

stderr_logger = logging.getLogger("leaking_bot")
stderr_logger.addHandler(logging.StreamHandler(sys.stderr))


class CountModel(BaseModel):
    count: int


def write_value_everywhere(ctx, value):
    ctx.step(f"look-up-{value}", lambda: ctx.http.get(f"/people/{value}", params={"q": value}).status_code and value)
    order = {"ref": value}
    ctx.effect(
        f"order-{value}", lambda _: ctx.http.post(f"/orders?for={value}", json=order).json(), action="create_order"
    )
    ctx.evidence(f"{value}.txt", value.encode(), "text/plain")


def store_payload_value(ctx, payload: dict):
    write_value_everywhere(ctx, payload["value"])
    error_classes = {"review": NeedsReview, "raise": RuntimeError}
    if payload.get("path"):
        raise error_classes[payload["path"]](payload["value"])
    return payload["value"]


def emit_sensitive_data(ctx, payload):
    token, value = ctx.secret("token"), payload["value"]
    logging.getLogger().setLevel(logging.INFO)
    write_value_everywhere(ctx, value)
    ctx.state.set(f"cookie-{value}", token)  # Not the value: state is scrubbed, which would mask a leak.
    print("printed", token)
    print(*token, sep="", file=sys.stderr)
    sys.stdout.buffer.write(f"bytes {token}\n".encode())
    subprocess.run(["sh", "-c", 'echo "program $0"; echo "complaint $0" >&2', token], check=True)
    os.system(f"echo shell {token}")
    ctypes.CDLL(None).dprintf(2, b"library %s\n", token.encode())
    stderr_logger.warning("logged %s", token)
    ctx.log.info("bound", headers={"Authorization": token})
    return f"{token} {value}"


def emit_and_finish(ctx, payload: dict):
    sensitive_text = emit_sensitive_data(ctx, payload)
    match payload["path"]:
        case "raise":
            try:
                CountModel(count=sensitive_text)
            except ValueError as error:
                ctx.log.exception("about to fail")
                raise RuntimeError(sensitive_text) from error
        case "reject":
            raise Reject(sensitive_text)
        case "refused":
            ctx.http.get("/echo")
        case "throttled" if not ctx.state.get("throttled"):
            ctx.state.set("throttled", True)
            raise Throttled(0.1)
    return payload["value"]


def emit_and_kill_process(ctx, payload: dict):
    emit_sensitive_data(ctx, payload)
    os.kill(os.getpid(), signal.SIGKILL)


def emit_and_exceed_timeout(ctx, payload: dict):
    emit_sensitive_data(ctx, payload)
    time.sleep(600)


def register_bots():
    """Register the bots on demand, not at import, so that other tests do not see them."""
    bot(name="leak", max_attempts=2, backoff=(0.1, 0.2))(emit_and_finish)
    bot(name="killed", max_attempts=1)(emit_and_kill_process)
    bot(name="slow", max_attempts=1, timeout=2)(emit_and_exceed_timeout)
