"""The CPU time to scrub one log line, by the number of known secrets."""

import json
import random
import string
import time
import timeit
from functools import partial

from audit import redaction

_ENTRY = {
    "job": "0194a3f2-7c1e-7a3b-8d2f-5e6a7b8c9d0e",
    "correlation_id": "0194a3f2-7c1e-7a3b-8d2f-5e6a7b8c9d0e",
    "bot": "place_order",
    "version": 1,
    "account": 17,
    "worker": "worker-1.example-4211",
    "state": "succeeded",
    "steps": {"quote": 0.0123, "create_order": 0.0456},
    "event": "attempt_ended",
    "timestamp": "2027-01-08T13:53:51.123456Z",
}
LINES = {
    "plain": json.dumps(_ENTRY),
    "URL": json.dumps(_ENTRY | {"url": "https://shop.example/orders?page=2&q=red%20shoes"}),
    "nested JSON": json.dumps(_ENTRY | {"body": json.dumps({"error": "not found", "sku": "A1"})}),
}

generator = random.Random(0)
known_count = 0
for secret_count in (1, 100, 10_000):
    alphabet = string.ascii_letters + string.digits + "+/"
    redaction.register_static_secrets(
        "".join(generator.choices(alphabet, k=40)) for _ in range(secret_count - known_count)
    )
    known_count = secret_count
    for name, line in LINES.items():
        seconds = min(
            timeit.repeat(partial(redaction.scrub_text, line), timer=time.process_time, number=500, repeat=15)
        )
        print(f"{secret_count:>6,} secrets, {name} line of {len(line)} characters: {seconds / 500 * 1e6:.1f} µs")
