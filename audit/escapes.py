"""Decodes escape sequences, so that a secret is found however many of its characters are escaped, and how often.

Each step decodes one layer of one syntax, and every intermediate text is searched. Decoding all syntaxes together would
miss a secret that itself contains something like `%41`.
"""

import re
from bisect import bisect_right
from collections.abc import Callable
from functools import lru_cache
from html.entities import html5
from typing import NamedTuple

MAX_DECODED_TEXTS = 128  # Breadth first, so this covers at least three layers in any order, and usually many more.

type TextSpan = tuple[int, int]

_CONTROL_CHARACTERS = {"a": "\a", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}


class EscapeSyntax(NamedTuple):
    marker: str  # Occurs in every sequence.
    pattern: re.Pattern[str]  # Has one group, which is the whole sequence.
    decode_sequence: Callable[[str], str]

    def decode(self, text: str) -> str:
        parts = self.pattern.split(text)
        parts[1::2] = map(self.decode_sequence, parts[1::2])
        return "".join(parts)

    def map_spans(self, text: str, spans: list[TextSpan]) -> list[TextSpan]:
        """Convert spans of `self.decode(text)` to spans of `text`."""
        decoded_starts, sequences, removed_count = [], [], 0
        for match in self.pattern.finditer(text):
            length = len(self.decode_sequence(match[0]))
            decoded_starts.append(match.start() - removed_count)
            sequences.append((length, *match.span()))
            removed_count += len(match[0]) - length

        def map_character(position: int) -> TextSpan:
            if (index := bisect_right(decoded_starts, position) - 1) < 0:
                return position, position + 1
            length, start, end = sequences[index]
            distance = position - decoded_starts[index] - length
            return (start, end) if distance < 0 else (end + distance, end + distance + 1)

        return [(map_character(start)[0], map_character(end - 1)[1]) for start, end in spans]


def _build_bytes_pattern(prefix: str) -> str:
    """After `prefix`: the hex bytes of one UTF-8 character, or else any one byte."""
    continuation = rf"(?:{prefix}[89abAB]H)"
    pattern = rf"[cdCD]H{continuation}|[eE]H{continuation}{{2}}|[fF][0-4]{continuation}{{3}}|HH"
    return pattern.replace("H", "[0-9a-fA-F]")


def _decode_bytes(digits: str) -> str:
    data = bytes.fromhex(digits)
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("latin-1")


def _decode_code_point(sequence: str, code_point: int) -> str:
    return chr(code_point) if code_point <= 0x10FFFF else sequence


@lru_cache(4096)
def _decode_backslash(sequence: str) -> str:
    kind = sequence[1]
    if kind == "x":
        return _decode_bytes(sequence.replace("\\x", ""))
    if kind == "u":
        return bytes.fromhex(sequence.replace("\\u", "")).decode("utf-16-be", "surrogatepass")
    if kind == "U":
        return _decode_code_point(sequence, int(sequence[2:], 16))
    return _CONTROL_CHARACTERS.get(kind, kind)


@lru_cache(4096)
def _decode_percent(sequence: str) -> str:
    return _decode_bytes(sequence.replace("%", ""))


@lru_cache(4096)
def _decode_entity(sequence: str) -> str:
    # Not html.unescape, which drops or remaps control characters.
    if sequence[1] != "#":
        return html5.get(sequence[1:], sequence)
    return _decode_code_point(sequence, int(sequence[3:-1], 16) if sequence[2] in "xX" else int(sequence[2:-1]))


_BACKSLASH_PATTERN = (
    r"(\\(?:[abfnrtv -/:-@\[-`{-~]|u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|u[0-9a-fA-F]{4}"
    r"|U[0-9a-fA-F]{8}|x(?:" + _build_bytes_pattern(r"\\x") + ")))"
)
BACKSLASH_SYNTAX = EscapeSyntax("\\", re.compile(_BACKSLASH_PATTERN), _decode_backslash)
_SYNTAXES = (
    BACKSLASH_SYNTAX,
    EscapeSyntax("%", re.compile(f"(%(?:{_build_bytes_pattern('%')}))"), _decode_percent),
    EscapeSyntax(
        "&", re.compile(r"(&(?:#[0-9]{1,8}|#[xX][0-9a-fA-F]{1,8}|[A-Za-z][A-Za-z0-9]{1,31});)"), _decode_entity
    ),
)
_BACKSLASH_WITHOUT_QUOTE = re.compile(r'\\[^"]')
# Line breaks inside wrapped base64 or hex, with the next line's indentation.
_LINE_WRAP = EscapeSyntax("\n", re.compile(r"(\r?\n[ \t]*)"), lambda _: "")
_WRAPPED_LINE_END = re.compile(r"\n(?:(?<=[\w+/-]{16}\n)|(?<=[\w+/-]{16}\r\n))", re.ASCII)


def needs_decoding(text: str, *, include_quotes: bool) -> bool:
    """A fast pre-check. `\\"` is the usual escape in a log line, and matters only to a secret that has a quote."""
    if "%" in text or "\n" in text or ("&" in text and ";" in text):
        return True
    return "\\" in text and (include_quotes or _BACKSLASH_WITHOUT_QUOTE.search(text, text.find("\\")) is not None)


def find_decoded_spans(text: str, find_spans: Callable[[str], list[TextSpan]]) -> list[TextSpan]:
    """The spans of `text` in which `find_spans` matches, either directly or after decoding."""
    spans = find_spans(text)
    # For each decoded text: the text that it was decoded from, and the syntax.
    sources: dict[str, tuple[str, EscapeSyntax]] = {}
    queue = [text]
    for source in queue:
        is_wrapped = "\n" in source and _WRAPPED_LINE_END.search(source)
        for syntax in (*_SYNTAXES, _LINE_WRAP) if is_wrapped else _SYNTAXES:
            if syntax.marker not in source or (decoded := syntax.decode(source)) == source or decoded in sources:
                continue
            sources[decoded] = source, syntax
            if len(sources) < MAX_DECODED_TEXTS:
                queue.append(decoded)
            if decoded_spans := find_spans(decoded):
                while decoded in sources:
                    decoded, source_syntax = sources[decoded]
                    decoded_spans = source_syntax.map_spans(decoded, decoded_spans)
                spans += decoded_spans
    return spans
