import pytest

from accounts.models import Account, Customer, Service


@pytest.fixture
def account(db):
    customer, service = Customer.objects.create(name="acme"), Service.objects.create(name="shop")
    return Account.objects.create(name="acme-shop", customer=customer, service=service)
