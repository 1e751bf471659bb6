"""Searches text for many secrets at once, in time that does not grow with their number."""

from collections.abc import Iterable
from typing import Any

from audit.escapes import TextSpan
from audit.variants import MatchEdge, SecretVariant

MAX_LINEAR_SEARCH_COUNT = 64  # Up to this many variants, a substring search for each is faster than the hash lookup.

# A variant's key is its last 8 bytes of UTF-8, or fewer if it is shorter. Tokens often share their first: eyJh, sk_l.
_KEY_FORMATS: dict[int, Any] = {8: "Q", 4: "I", 2: "H", 1: "B"}


class VariantIndex:
    """A multiset of variants. Writers need a lock. Readers need none: each collection is read in one atomic call."""

    def __init__(self, variants: Iterable[SecretVariant] = ()) -> None:
        self.counts: dict[SecretVariant, int] = {}  # Two secrets may share a variant.
        self._buckets_by_key_size: dict[int, dict[int, tuple[SecretVariant, ...]]] = {size: {} for size in _KEY_FORMATS}
        self._linear_search_texts: tuple[str, ...] | None = ()
        self.max_length = 0
        self.has_quotes = False
        self.add(variants)

    def add(self, variants: Iterable[SecretVariant]) -> None:
        for variant in variants:
            self.counts[variant] = count = self.counts.get(variant, 0) + 1
            if count == 1:
                buckets, key = self._locate_bucket(variant)
                buckets[key] = (*buckets.get(key, ()), variant)
                self.max_length = max(self.max_length, len(variant.text))
                self.has_quotes |= '"' in variant.text
        self._update_linear_search_texts()

    def remove(self, variants: Iterable[SecretVariant]) -> None:
        for variant in variants:
            self.counts[variant] -= 1
            if not self.counts[variant]:
                del self.counts[variant]
                buckets, key = self._locate_bucket(variant)
                buckets[key] = tuple(other for other in buckets[key] if other != variant)
                if not buckets[key]:
                    del buckets[key]
        self._update_linear_search_texts()

    def find_spans(self, text: str) -> list[TextSpan]:
        if (variant_texts := self._linear_search_texts) is None:
            candidates = self._find_candidates(text)
        else:
            for variant_text in variant_texts:
                if variant_text in text:
                    break
            else:
                return []
            candidates = list(self.counts)
        spans: list[TextSpan] = []
        fragments = []
        for variant in candidates:
            if variant.text not in text:
                continue
            if MatchEdge.TRUNCATED in (variant.left, variant.right):
                fragments.append(variant)
            else:
                spans += variant.find_spans(text)
        if fragments:  # A fragment inside a complete match must not extend into the adjacent text.
            remainder = _blank_spans(text, spans)
            spans += (span for fragment in fragments for span in fragment.find_spans(remainder))
        return spans

    def _find_candidates(self, text: str) -> list[SecretVariant]:
        data = text.encode(errors="surrogatepass")
        data += b"\0" * (1 - len(data) % 2)
        candidates: list[SecretVariant] = []
        for size, buckets in self._buckets_by_key_size.items():
            if buckets:
                # The length is odd, so among `size` copies there is an aligned word for every byte offset.
                for key in buckets.keys() & memoryview(data * size).cast(_KEY_FORMATS[size]):
                    candidates += buckets.get(key, ())
        return candidates

    def _locate_bucket(self, variant: SecretVariant) -> tuple[dict[int, tuple[SecretVariant, ...]], int]:
        data = variant.text[-8:].encode(errors="surrogatepass")
        size = min(1 << len(data).bit_length() - 1, 8)
        return self._buckets_by_key_size[size], memoryview(data[-size:]).cast(_KEY_FORMATS[size])[0]

    def _update_linear_search_texts(self) -> None:
        is_small = len(self.counts) <= MAX_LINEAR_SEARCH_COUNT
        self._linear_search_texts = tuple(variant.text for variant in self.counts) if is_small else None


def merge_spans(spans: Iterable[TextSpan]) -> list[TextSpan]:
    """Sorted, with overlapping spans joined."""
    merged: list[TextSpan] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def _blank_spans(text: str, spans: list[TextSpan]) -> str:
    parts: list[str] = []
    position = 0
    for start, end in merge_spans(spans):
        parts += text[position:start], " " * (end - start)
        position = end
    return "".join(parts) + text[position:]
