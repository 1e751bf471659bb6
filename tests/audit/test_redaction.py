import base64
import json
from urllib.parse import quote_plus

import orjson
import pytest
from pydantic import TypeAdapter, ValidationError

from audit import redaction
from audit.matching import VariantIndex

SECRET = 'pä"ss\\word/+ ' + "0123456789" * 6


@pytest.fixture(autouse=True)
def reset_registered_secrets(monkeypatch):
    monkeypatch.setattr(redaction, "_variant_index", VariantIndex())
    monkeypatch.setattr(redaction, "_static_secrets", set())
    monkeypatch.setattr(redaction, "_rotating_secrets", {})
    redaction.register_static_secrets([SECRET])


@pytest.mark.parametrize(
    "encoded",
    [
        SECRET,
        repr(SECRET),
        repr(SECRET.encode()),
        json.dumps(SECRET),
        orjson.dumps(SECRET).decode(),
        orjson.dumps(repr(SECRET)).decode(),
        quote_plus(SECRET),
        base64.b64encode(SECRET.encode()).decode(),
    ],
)
def test_secret_is_masked_in_each_encoding(encoded):
    assert redaction.scrub_text(f"sent {encoded}").translate(dict.fromkeys(b"b\"'")) == "sent [hidden]"


def test_one_line_of_a_longer_key_is_masked():
    redaction.register_static_secrets(["first line of the key\nsecond line of the key"])
    assert redaction.scrub_text("> second line of the key") == "> [hidden]"


def test_value_that_pydantic_shortened_is_masked():
    with pytest.raises(ValidationError, match="0123456789") as raised:
        TypeAdapter(int).validate_python(SECRET)
    assert "0123456789" not in redaction.scrub_text(str(raised.value))


def test_keys_in_urls_are_masked_even_if_unknown():
    line = '{"a":"https://me:pw@shop.example/x?api_key=k&page=2","b":"https://shop.example","c":"me@shop.example"}'
    assert redaction.scrub_text(line) == line.replace("me:pw", "[hidden]").replace("=k&", "=[hidden]&")


def test_replaced_tokens_are_evicted_unless_still_in_use():
    tokens = [f"eyJhbGciOi.{index:04}" for index in range(100)]
    redaction.register_rotating_secrets(2, [tokens[1]])
    redaction.register_rotating_secrets(1, [SECRET])
    for token in tokens:
        redaction.register_rotating_secrets(1, [token, "reused refresh token", ""])

    masked_tokens = [token for token in tokens if redaction.scrub_text(token) == "[hidden]"]
    assert masked_tokens == [tokens[1], *tokens[1 - redaction.MAX_ROTATING_SECRETS :]]
    assert redaction.scrub_text(f"{SECRET}, reused refresh token") == "[hidden], [hidden]"
