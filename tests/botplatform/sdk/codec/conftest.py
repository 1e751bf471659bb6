import httpx
import pytest

from accounts import api_tokens
from accounts.models import Customer
from botplatform import bot
from botplatform.client import Client
from botplatform.wsgi import application

AUTHORIZED_FIELDS = [
    "amount",
    "is_paid",
    "isPaid",
    "when",
    "sku",
    "tags",
    "lines.sku",
    "value",
    "count",
    "charge",
    "password",
]


@pytest.fixture
def define_bot(apply_manifest):
    """Defines and authorizes a bot. Its `payloads` lists the payload of each attempt. With no body, attempts fail."""

    def define_test_bot(payload_type, body=None, *, name="under_test", version=1, fields=(), returns=None):
        payloads = []

        def run(ctx, payload):
            payloads.append(payload)
            if body is None:
                raise RuntimeError
            return body(ctx, payload)

        run.__annotations__ = {"payload": payload_type} | ({"return": returns} if returns else {})
        defined = bot(name=name, version=version, max_attempts=20)(run)
        defined.payloads = payloads
        apply_manifest(authorization={"fields": [*AUTHORIZED_FIELDS, *fields]})
        return defined

    return define_test_bot


@pytest.fixture
def api_client(apply_manifest):
    apply_manifest()
    token = api_tokens.create_token(Customer.objects.get(name="acme"), actor="test")
    return Client("http://localhost", token, transport=httpx.WSGITransport(application))
