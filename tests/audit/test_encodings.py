"""A secret is masked in every ordinary encoding, and the text around it is unchanged."""

import base64
import html
import json
import re
import textwrap
from html.entities import codepoint2name
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from audit import log_setup, redaction, sentry
from jobs.execution.attempt import sanitize_text
from tests.audit.test_streams import run_and_capture_output

MASK = redaction.MASK
SECRET = 'wJal/rX+Ut?>>~ "n&F<é\\🔑%41K7'
TOKEN = "sk_live_4eC39HqLyjWDarjtT1zdp7dcQm8Zx0Vb"


def encode_unicode_escapes(text, template="\\u{:04x}"):
    data = text.encode("utf-16-be")
    return "".join(template.format(int.from_bytes(data[index : index + 2])) for index in range(0, len(data), 2))


def encode_alternate_characters(encode, escape_character):
    return lambda text: "".join(
        encode(character) if index % 2 or character == escape_character else character
        for index, character in enumerate(text)
    )


def encode_named_entity(character):
    return f"&{codepoint2name[ord(character)]};" if ord(character) in codepoint2name else character


ESCAPES = {
    "json": lambda text: json.dumps(text)[1:-1],
    "json_php": lambda text: json.dumps(text)[1:-1].replace("/", "\\/"),
    "json_utf8": lambda text: json.dumps(text, ensure_ascii=False)[1:-1],
    "unicode_lower": encode_unicode_escapes,
    "unicode_upper": encode_alternate_characters(lambda text: encode_unicode_escapes(text, "\\u{:04X}"), "\\"),
    "repr": lambda text: repr(text)[1:-1],
    "ascii": lambda text: ascii(text)[1:-1],
    "repr_bytes": lambda text: repr(text.encode())[2:-1],
    "html": html.escape,
    "html_named": lambda text: "".join(map(encode_named_entity, text)),
    "xml_decimal": encode_alternate_characters(lambda character: f"&#{ord(character):03};", "&"),
    "xml_hex": encode_alternate_characters(lambda character: f"&#x{ord(character):X};", "&"),
    "percent": quote,
    "percent_plus": quote_plus,
    "percent_lower": lambda text: re.sub("%..", lambda match: match[0].lower(), quote(text, safe="")),
    "percent_partial": encode_alternate_characters(lambda character: "%" + character.encode().hex("%"), "%"),
}
ENCODINGS = {
    "plain": lambda data: data.decode(),
    "hex": bytes.hex,
    "hex_upper": lambda data: data.hex().upper(),
    "base64": lambda data: base64.b64encode(data).decode(),
    "base64_unpadded": lambda data: base64.b64encode(data).decode().rstrip("="),
    "base64_url": lambda data: base64.urlsafe_b64encode(data).decode(),
}
secrets = st.text(st.characters(codec="utf-8") | st.sampled_from("\\%&;#+ /\"'\nu0x41amp"), min_size=4, max_size=40)


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("other_secret_count", [0, 100])
def test_each_encoding_is_masked_under_each_escape(encoding, other_secret_count):
    redaction.register_static_secrets([SECRET, *(f"other-{index}" for index in range(other_secret_count))])
    encoded = ENCODINGS[encoding](SECRET.encode())
    scrubbed = {name: redaction.scrub_text(f"é (%20 {escape(encoded)} &lt;)") for name, escape in ESCAPES.items()}
    assert scrubbed == dict.fromkeys(ESCAPES, f"é (%20 {MASK} &lt;)")


@settings(derandomize=True, database=None, max_examples=400, deadline=None)
@given(secrets, st.sampled_from(list(ENCODINGS)), st.lists(st.sampled_from(list(ESCAPES)), max_size=3))
@example("00Ã©", "plain", ["ascii"])
def test_generated_secret_is_masked_under_nested_escapes(secret, encoding, escapes):
    encoded = ENCODINGS[encoding](secret.encode())
    for name in escapes:
        encoded = ESCAPES[name](encoded)
    assert redaction.build_account_scrubber(0, [secret])(f"«{encoded}»") == f"«{MASK}»"


@settings(derandomize=True, database=None, max_examples=200, deadline=None)
@given(
    secrets,
    st.binary(max_size=80),
    st.binary(max_size=5),
    st.sampled_from([base64.b64encode, base64.urlsafe_b64encode]),
    st.sampled_from(["", "\n", "\r\n", "\n    ", "\\n", "&#13;\n"]),
)
def test_generated_secret_is_masked_inside_wrapped_base64(secret, prefix, suffix, encode, separator):
    encoded = encode(prefix + secret.encode() + suffix).decode()
    wrapped = separator.join(encoded[index : index + 64] for index in range(0, len(encoded), 64))
    before, *_, after = redaction.build_account_scrubber(0, [secret])(wrapped).replace(separator, "").split(MASK)
    assert len(before) * 6 <= len(prefix) * 8
    assert len(after.rstrip("=")) * 6 <= len(suffix) * 8 + 4


@pytest.mark.parametrize("secret", ["7", "é", "x9", "737", "a/b"])
def test_short_secret_is_masked_as_a_whole_word(secret):
    redaction.register_static_secrets([secret])
    for encoded in (secret, quote(secret, safe=""), *(encode(secret.encode()) for encode in ENCODINGS.values())):
        assert redaction.scrub_text(f'pin={encoded}&"\\n{encoded}"') == f'pin={MASK}&"\\n{MASK}"'
    assert redaction.scrub_text(f"id0{secret}1") == f"id0{secret}1"


@pytest.mark.parametrize("user", ["ana", "anna", "annie"])
@pytest.mark.parametrize("secret", ["x9", "737"])
def test_short_password_is_masked_in_basic_credentials(user, secret):
    redaction.register_static_secrets([secret])
    assert redaction.scrub_text(base64.b64encode(f"{user}:{secret}".encode()).decode()).endswith(MASK)


def test_secret_is_masked_after_stripping_or_decoding_as_latin1():
    redaction.register_static_secrets([" contraseña\n"])
    assert redaction.scrub_text("(contraseña) (contraseÃ±a) (contrase%F1a)") == f"({MASK}) ({MASK}) ({MASK})"


def test_overlapping_secrets_are_masked_together():
    redaction.register_static_secrets(["abcd-1234", "1234-wxyz"])
    assert redaction.scrub_text("(abcd-1234-wxyz)") == f"({MASK})"


def test_token_that_a_service_or_bot_truncated_is_masked():
    redaction.register_static_secrets([TOKEN])
    assert redaction.scrub_text(f"({TOKEN[:20]}) ({TOKEN[-30:]}) a={TOKEN}-b") == f"({MASK}) ({MASK}) a={MASK}-b"


def test_stored_error_is_scrubbed_before_it_is_truncated():
    secret = "pass phrase " * 250 + "end"
    redaction.register_static_secrets([secret])
    assert "phrase" not in sanitize_text(f"{secret};" * 400)


def test_secret_is_masked_at_every_offset_of_a_long_text():
    redaction.register_static_secrets([SECRET])
    assert redaction.scrub_text(f"{quote(SECRET)}, " * 5000) == f"{MASK}, " * 5000


def test_log_line_stays_valid_json_when_a_number_is_masked():
    redaction.register_static_secrets(["4711", '{"key":"value"}'])
    line = log_setup._scrub_line(None, "info", '{"pin":4711,"login":{"key":"value"},"attempt":1}')
    assert json.loads(line) == {"pin": MASK, "login": MASK, "attempt": 1}


def test_sentry_event_is_scrubbed():
    redaction.register_static_secrets([SECRET])
    event = {"message": f"refused {quote(SECRET)}", "extra": {"headers": [SECRET]}}
    assert sentry._sanitize_event(event, None) == {"message": f"refused {MASK}", "extra": {"headers": [MASK]}}


@pytest.mark.parametrize("write", ["print(text, end='')", "os.write(1, text.encode())"])
def test_secret_is_masked_across_the_line_length_limit(write):
    script = f"""
        output_redaction.install_stream_redaction()
        for text in ["." * (1024 * 1024 - 3) + "known-", "before\\n"]:
            {write}
    """
    assert run_and_capture_output(script)[0].lstrip(".") == f"{MASK}\n"


@pytest.mark.parametrize(
    "write",
    [
        "print('\\n'.join(lines))",
        "[print(line) for line in lines]",
        "[(os.write(1, line.encode() + b'\\n'), time.sleep(0.02)) for line in lines]",
    ],
)
def test_wrapped_base64_is_masked_in_printed_output(write):
    lines = textwrap.wrap(base64.b64encode(b"\0" * 51 + b"known-before").decode(), 76)
    script = f"""
        import time
        output_redaction.install_stream_redaction()
        time.sleep(0.1)
        lines = {lines}
        {write}
    """
    assert run_and_capture_output(script)[0] == "A" * 68 + f"{MASK}\n"


def test_line_that_resembles_wrapped_base64_is_not_lost():
    script = """
        output_redaction.install_stream_redaction()
        threading.Thread(target=print, args=["f" * 64]).start()
    """
    assert run_and_capture_output(script)[0] == "f" * 64 + "\n"
