"""Classes whose instances change if they are rebuilt by validating their JSON."""

import enum
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from typing import Any, NamedTuple
from uuid import UUID, uuid4
from zoneinfo import ZoneInfo

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PrivateAttr,
    RootModel,
    computed_field,
    field_serializer,
    field_validator,
    model_validator,
)

MADRID_MORNING = datetime(2027, 3, 27, 9, tzinfo=ZoneInfo("Europe/Madrid"))


class Charge(BaseModel):
    amount: float

    @field_validator("amount")
    @classmethod
    def convert_cents(cls, amount):
        return amount / 100


class Refund(Charge):
    cause: str


class Invoice(BaseModel):
    is_paid: bool = Field(False, validation_alias="isPaid")


class Booking(BaseModel):
    when: datetime


class Order(BaseModel):
    sku: str = "A1"
    tags: set[str] = set()
    reference: UUID = Field(default_factory=uuid4)


class Line(BaseModel):
    sku: str
    line_id: UUID = Field(default_factory=uuid4)


class Basket(BaseModel):
    lines: list[Line]
    token: str = ""

    @model_validator(mode="after")
    def generate_token(self):
        self.token = uuid4().hex
        return self


class Statement(BaseModel):
    model_config = ConfigDict(extra="allow")

    charge: Charge
    value: Any = None
    total: Decimal | int | str = Field(0, serialization_alias="grandTotal")
    card: str = ""
    margin: int = Field(0, exclude=True)
    _revision: int = PrivateAttr(0)

    def model_post_init(self, context):
        self._revision += 1

    @field_serializer("card")
    def mask_card(self, card):
        return f"****{card[-4:]}"

    @computed_field
    @property
    def card_length(self) -> int:
        return len(self.card)


class Page[T](BaseModel):
    items: list[T]


class Batch(RootModel[list[Any]]):
    pass


@dataclass(frozen=True, slots=True)
class Weight:
    grams: int
    value: Any = None
    label: str = field(init=False)

    def __post_init__(self):
        object.__setattr__(self, "grams", self.grams * 1000)
        object.__setattr__(self, "label", f"{self.grams} g")


@dataclass
class Parcel:
    value: Any


class Pair(NamedTuple):
    left: Any
    right: Any = None


class Status(enum.Enum):
    OPEN = "open"
    RANGE = (1, 2)


class Permission(enum.IntFlag):
    READ = 1
    WRITE = 2


class Sku(str):
    def __new__(cls, text):
        return super().__new__(cls, f"SKU-{text}")


class Cents(int):
    pass


class Rows(list):
    def __init__(self, rows, source="file"):
        super().__init__(rows)
        self.source = source


class Headers(dict):
    def __setitem__(self, name, value):
        super().__setitem__(f"x-{name}", value)


class Labels(frozenset):
    pass
