"""Masks secrets in an evidence file that is text, in that file's own encoding. Binary files are never changed."""

import re
from collections.abc import Callable
from contextlib import suppress

_SAMPLE_BYTES = 4096
_WIDE_ENCODINGS = {"utf-32-le": 4, "utf-32-be": 4, "utf-16-le": 2, "utf-16-be": 2}  # Bytes per code unit.
_PDF_SIGNATURE = b"%PDF-"  # A PDF can be valid UTF-8, but masking would invalidate its byte offsets.

_TEXT_TYPE = re.compile(r"text/|[^;]*[/+](json|xml|x-www-form-urlencoded)\b", re.IGNORECASE)
_BINARY_TYPE = re.compile(r"(image|audio|video|font)/|[^;]*[/+](pdf|zip|gzip)\b", re.IGNORECASE)
_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE)
_WIDE_CHARSET = re.compile(r"utf[-_]?(16|32)|ucs[-_]?[24]", re.IGNORECASE)
# The control characters that text does not contain: all below U+0020 except whitespace and ESC.
_BINARY_CHARACTER = re.compile("[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")
_BINARY_BYTE = re.compile(_BINARY_CHARACTER.pattern.encode())

type Scrubber = Callable[[str], str]


def redact_content(content: bytes, content_type: str, scrub: Scrubber) -> bytes:
    """Applies `scrub` if `content_type` or the bytes show that `content` is text. All other bytes are preserved."""
    is_declared_text = bool(_TEXT_TYPE.match(content_type))
    is_declared_binary = not is_declared_text and bool(_BINARY_TYPE.match(content_type))
    if content.startswith(_PDF_SIGNATURE) and not is_declared_text:
        return content
    charset = match[1] if (match := _CHARSET.search(content_type)) else ""

    if not is_declared_binary and (encoding := _detect_wide_encoding(content, charset, is_declared_text)):
        end = len(content) - len(content) % _WIDE_ENCODINGS[encoding]  # A truncated file may end inside a code unit.
        with suppress(UnicodeError):
            return _scrub_encoded(content[:end], encoding, scrub, "surrogatepass") + content[end:]

    is_utf8 = b"\0" not in content and _is_valid_utf8(content)
    if not (is_declared_text or is_utf8) and (is_declared_binary or _BINARY_BYTE.search(content)):
        return content
    # The declared charset may be wrong or unknown, so UTF-8 is always searched. Windows-1252 also covers Latin-1.
    encodings = ["utf-8"] if is_utf8 else ["utf-8", "cp1252"]
    if charset and not _WIDE_CHARSET.match(charset):
        encodings.insert(0, charset.lower())
    for encoding in dict.fromkeys(encodings):
        with suppress(LookupError, UnicodeError):
            content = _scrub_encoded(content, encoding, scrub, "surrogateescape")
    return content


def _detect_wide_encoding(content: bytes, charset: str, is_declared_text: bool) -> str | None:
    """The UTF-16 or UTF-32 codec of `content`, or None. The codec keeps a byte order mark as a character."""
    sample = content[:_SAMPLE_BYTES]
    encoding = next((name for name in _WIDE_ENCODINGS if sample.startswith("\ufeff".encode(name))), None)
    if encoding is None:
        if _WIDE_CHARSET.match(charset) and b"\0" in content:
            # The charset may omit the byte order. The correct order decodes the most ASCII characters.
            return max(_WIDE_ENCODINGS, key=lambda name: _count_ascii_characters(content, name))
        encoding = max(_WIDE_ENCODINGS, key=lambda name: _count_ascii_characters(sample, name))
        if _count_ascii_characters(sample, encoding) * _WIDE_ENCODINGS[encoding] * 2 <= len(sample):
            return None
    return encoding if is_declared_text or not _BINARY_CHARACTER.search(sample.decode(encoding, "ignore")) else None


def _count_ascii_characters(data: bytes, encoding: str) -> int:
    return len(data.decode(encoding, "ignore").encode("ascii", "ignore").replace(b"\0", b""))


def _is_valid_utf8(content: bytes) -> bool:
    try:
        content.decode()
    except UnicodeDecodeError:
        return False
    return True


def _scrub_encoded(content: bytes, encoding: str, scrub: Scrubber, errors: str) -> bytes:
    text = content.decode(encoding, errors)
    # Encode only after a change: some codecs do not reproduce the original bytes.
    return content if (scrubbed := scrub(text)) == text else scrubbed.encode(encoding, errors)
