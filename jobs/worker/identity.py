import hashlib
import mmap
import os
import re
import secrets
import socket
from dataclasses import dataclass, field
from importlib.metadata import version

from botplatform.sdk import registry


@dataclass(frozen=True)
class WorkerIdentity:
    """The configuration and drain flag that all of a worker's processes share."""

    name: str
    release: str
    pool: str
    slots: int
    grace_seconds: float
    _drain_flag: mmap.mmap = field(default_factory=lambda: mmap.mmap(-1, 1))  # Shared with forked children.

    @classmethod
    def from_options(cls, pool: str, slots: int, grace_seconds: float) -> WorkerIdentity:
        hostname = re.sub(r"[^\w.-]", "-", socket.gethostname())[:60]
        fingerprints = sorted(bot.code_fingerprint for bot in registry.list_bots())
        code_digest = hashlib.sha256("".join(fingerprints).encode()).hexdigest()[:8]
        release = os.environ.get("BOTPLATFORM_RELEASE") or f"{version('botplatform')}+{code_digest}"
        return cls(f"{os.getpid()}-{secrets.token_hex(2)}@{hostname}", release, pool, slots, grace_seconds)

    def start_draining(self) -> None:
        self._drain_flag[0] = 1

    def is_draining(self) -> bool:
        return self._drain_flag[0] == 1
