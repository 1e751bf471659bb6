import httpx
import pytest

from accounts import api_tokens
from accounts.models import Customer
from botplatform.client import Client
from botplatform.wsgi import application

BASE_URL = "http://localhost"


@pytest.fixture
def api_token(apply_manifest):
    """A token of the customer acme. The customer rival has the account rival-shop."""
    apply_manifest(customers={"rival": {}}, accounts={"rival-shop": {"customer": "rival"}})
    return api_tokens.create_token(Customer.objects.get(name="acme"), actor="test")


@pytest.fixture
def wsgi_transport():
    return httpx.WSGITransport(application)


@pytest.fixture
def http_client(api_token, wsgi_transport):
    return httpx.Client(
        transport=wsgi_transport, base_url=f"{BASE_URL}/api", headers={"Authorization": f"Bearer {api_token}"}
    )


@pytest.fixture
def api_client(api_token, wsgi_transport):
    return Client(BASE_URL, api_token, transport=wsgi_transport)
