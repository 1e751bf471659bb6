import pytest

from accounts import rates


@pytest.mark.parametrize(
    ("text", "calls", "period", "is_quota"),
    [
        ("5/s", 5, 1, False),
        ("100/10s", 100, 10, False),
        (" 30 / Minute ", 30, 60, False),
        ("2/61s", 2, 61, True),
        ("250000/day", 250_000, 86_400, True),
    ],
)
def test_rate_is_parsed(text, calls, period, is_quota):
    rate = rates.parse_rate(text)
    assert (rate.call_count, rate.period_seconds, rate.is_quota) == (calls, period, is_quota)


@pytest.mark.parametrize("text", ["0/s", "5/0s", "-1/s", "1.5/s", "ten per second", "5", "5/ms", "1/999day", ""])
def test_invalid_rate_is_rejected_with_an_example(text):
    with pytest.raises(ValueError, match='"100/10s"'):
        rates.parse_rate(text)
