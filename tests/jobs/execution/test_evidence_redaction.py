"""Text evidence is redacted in its own encoding. Binary evidence is stored byte for byte."""

import pytest

from audit.redaction import MASK
from jobs.models import Evidence
from jobs.retention import evidence_storage
from tests.conftest import ACCOUNT_TOKEN

COOKIE = "session-0123456789abcdef"
UNKNOWN_TYPE = "application/octet-stream"


def read_evidence():
    with evidence_storage.open_file(Evidence.objects.get()) as file:
        return file.read()


@pytest.mark.parametrize(
    ("encoding", "content_type"),
    [
        ("utf-16", "text/html; charset=utf-16"),
        ("utf-16", "text/html"),
        ("utf-16", UNKNOWN_TYPE),
        ("utf-16-be", "text/html; charset=utf-16"),
        ("utf-16-be", UNKNOWN_TYPE),
        ("utf-16-le", "application/xml"),
        ("utf-32", UNKNOWN_TYPE),
        ("utf-32-be", "text/plain"),
        ("latin-1", UNKNOWN_TYPE),
        ("latin-1", "message/rfc822"),
        ("cp500", 'text/plain; charset="IBM500"'),
        ("utf-8", "text/html; charset=utf-16"),
        ("utf-8", "text/html; charset=unknown"),
    ],
)
def test_secret_is_masked_in_the_encoding_of_the_text(run_script, encoding, content_type):
    run_script(lambda ctx: ctx.evidence("page", f"<p>é {ACCOUNT_TOKEN}</p>".encode(encoding), content_type))
    assert read_evidence() == f"<p>é {MASK}</p>".encode(encoding)


def test_secret_is_masked_in_truncated_utf16_that_is_mostly_not_ascii(run_script):
    def encode_page(value):
        return f"{'注文' * 5000} {value} 🔑".encode("utf-16-be")[:-1]

    run_script(lambda ctx: ctx.evidence("page", encode_page(ACCOUNT_TOKEN), "text/html; charset=UTF-16BE"))
    assert read_evidence() == encode_page(MASK)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_state_value_is_masked(run_script, encoding):
    cookie = f"é€{COOKIE}"
    run_script(lambda ctx: ctx.state.set("session", {"cookies": [cookie]}))
    run_script(
        lambda ctx: ctx.evidence("request", f"Cookie: {ctx.state.get('session')['cookies'][0]}".encode(encoding))
    )
    assert read_evidence() == f"Cookie: {MASK}".encode(encoding)


@pytest.mark.parametrize(
    ("header", "content_type"),
    [
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", UNKNOWN_TYPE),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "image/png"),
        (b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n", UNKNOWN_TYPE),
        (b"%PDF-1.4\n", "application/pdf"),
        (b"PK\x03\x04\x14\0\0\0", UNKNOWN_TYPE),
        (b"\xff\xfe\x01\0\x02\0", UNKNOWN_TYPE),
    ],
)
def test_binary_file_is_unchanged(run_script, header, content_type):
    data = header + ACCOUNT_TOKEN.encode()
    run_script(lambda ctx: ctx.evidence("file", data, content_type))
    assert read_evidence() == data
