"""The literal strings to search for in order to find a secret. Escape sequences are handled by audit.escapes."""

import base64
import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from audit.escapes import BACKSLASH_SYNTAX

MIN_SUBSTRING_LENGTH = 4  # A shorter secret matches only as a whole word, or it would mask parts of ids and numbers.
MIN_LINE_LENGTH = 16
FRAGMENT_LENGTH = 16

_TOKEN_CHARACTER = r"[A-Za-z0-9_+/=.~-]"
_LONG_TOKEN = re.compile(rf"{_TOKEN_CHARACTER}{{24,}}")
_TOKEN_RUN = re.compile(rf"{_TOKEN_CHARACTER}*")
_BASE64_CHARACTER = re.compile(r"[A-Za-z0-9_+/-]")
_BASE64_END = re.compile(rf"{_BASE64_CHARACTER.pattern}?={{0,2}}")
_PADDING = re.compile("={0,2}")
_URL_SAFE = str.maketrans("+/", "-_")


class MatchEdge(Enum):
    """How one end of a match relates to the adjacent text."""

    EXACT = auto()
    WORD = auto()  # The adjacent character must not be alphanumeric.
    PADDED_WORD = auto()  # As WORD, and base64 padding is included.
    SHARED_BITS = auto()  # The adjacent base64 character holds bits of the secret, and is included with any padding.
    TRUNCATED = auto()  # The match extends to the end of the token, since more of the secret may be adjacent.

    __hash__ = object.__hash__  # Enum's own is written in Python, and dominates the cost of registering a secret.


class SecretVariant(NamedTuple):
    text: str
    left: MatchEdge = MatchEdge.EXACT
    right: MatchEdge = MatchEdge.EXACT

    def find_spans(self, text: str) -> Iterator[tuple[int, int]]:
        start = text.find(self.text)
        while start >= 0:
            end = start + len(self.text)
            starts_inside_word = self.left is MatchEdge.WORD and text[start - 1 : start].isalnum()
            ends_inside_word = self.right in (MatchEdge.WORD, MatchEdge.PADDED_WORD) and text[end : end + 1].isalnum()
            if starts_inside_word or ends_inside_word:
                end = start + 1
            else:
                start, end = self._extend_start(text, start), self._extend_end(text, end)
                yield start, end
            start = text.find(self.text, end)

    def _extend_start(self, text: str, start: int) -> int:
        if self.left is MatchEdge.SHARED_BITS and start and _BASE64_CHARACTER.match(text, start - 1):
            return start - 1
        if self.left is MatchEdge.TRUNCATED:
            return start - _match_end(_TOKEN_RUN, text[:start][::-1], 0)
        return start

    def _extend_end(self, text: str, end: int) -> int:
        pattern = _END_PATTERNS.get(self.right)
        return _match_end(pattern, text, end) if pattern else end


_END_PATTERNS = {MatchEdge.PADDED_WORD: _PADDING, MatchEdge.SHARED_BITS: _BASE64_END, MatchEdge.TRUNCATED: _TOKEN_RUN}


def _match_end(pattern: re.Pattern[str], text: str, start: int) -> int:
    match = pattern.match(text, start)
    return match.end() if match else start


def build_variants(secret: str) -> set[SecretVariant]:
    # A header value is sent stripped, and a key of several lines may be printed one line at a time.
    parts = {secret, secret.strip(), *(line for line in secret.splitlines() if len(line) >= MIN_LINE_LENGTH)}
    return {variant for part in parts if part for variant in _encode_part(part)}


def build_fragments(secret: str) -> set[SecretVariant]:
    """The prefix and suffix of a long token, which remain if a service, a library or a bot truncates it."""
    if not _LONG_TOKEN.fullmatch(secret):
        return set()
    prefix, suffix = secret[:FRAGMENT_LENGTH], secret[-FRAGMENT_LENGTH:]
    return {SecretVariant(prefix, right=MatchEdge.TRUNCATED), SecretVariant(suffix, left=MatchEdge.TRUNCATED)}


def _encode_part(secret: str) -> Iterator[SecretVariant]:
    data = secret.encode(errors="surrogatepass")
    is_short = len(secret) < MIN_SUBSTRING_LENGTH
    edge = MatchEdge.WORD if is_short else MatchEdge.EXACT
    # Form encoding writes a space as "+". Latin-1 is how HTTP servers read a header that holds UTF-8.
    for text in (secret, secret.replace(" ", "+"), data.decode("latin-1"), data.hex(), data.hex().upper()):
        yield SecretVariant(text, edge, edge)
    if not secret.isascii():  # `ascii` writes "Ã©" as \xc3\xa9, which decodes as the UTF-8 bytes of "é".
        yield SecretVariant(BACKSLASH_SYNTAX.decode(ascii(secret)[1:-1]), edge, edge)
    for variant in _encode_short_base64(data) if is_short else _encode_base64(data):
        yield variant
        yield SecretVariant(variant.text.translate(_URL_SAFE), variant.left, variant.right)


def _encode_base64(data: bytes) -> Iterator[SecretVariant]:
    """For each of the three alignments, the characters that depend on `data` alone."""
    for offset in range(3):
        end, shared_bit_count = divmod((offset + len(data)) * 8, 6)
        text = _encode_aligned(data, offset)[: end - (0, 2, 3)[offset]]
        if len(text) >= MIN_SUBSTRING_LENGTH:
            left = MatchEdge.SHARED_BITS if offset else MatchEdge.EXACT
            yield SecretVariant(text, left, MatchEdge.SHARED_BITS if shared_bit_count else MatchEdge.EXACT)


def _encode_short_base64(data: bytes) -> Iterator[SecretVariant]:
    """Too few characters depend on `data` alone, so these also use its position in `user:password`."""
    yield SecretVariant(_encode_aligned(data, 0), MatchEdge.WORD, MatchEdge.PADDED_WORD)
    yield from _encode_base64(data)
    yield from _encode_base64(data + b":")
    for offset in range(3):
        if len(text := _encode_aligned(b":" + data, offset)) >= 3:
            yield SecretVariant(text, MatchEdge.EXACT, MatchEdge.PADDED_WORD)


def _encode_aligned(data: bytes, offset: int) -> str:
    """Unpadded base64 of `data` after `offset` other bytes, without the characters that depend on those bytes."""
    return base64.b64encode(bytes(offset) + data).decode().rstrip("=")[(0, 2, 3)[offset] :]
