"""A script of the same user. It submits a model directly, and prints what the handle gives."""

import json
from datetime import date
from decimal import Decimal

from bots import QUOTE, TypedOrder, place_typed_order

order = TypedOrder(sku="typed", tags={"gift", "urgent", "bulky"}, price=Decimal("9.90"), delivery_date=date(2027, 3, 1))
job = place_typed_order.delay(order, account="acme-shop", key="typed")
print(json.dumps({"id": job.id, "created": job.created, "is_expected_result": job.get(timeout=60) == QUOTE}))
