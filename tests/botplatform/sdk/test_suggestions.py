import pytest

from botplatform.sdk.suggestions import find_closest_name


@pytest.mark.parametrize(
    ("word", "expected"),
    [("LEDS", "leeds"), ("pin", "PIN"), ("Yorkk", "York"), ("yorkk", "york"), ("bristol", ""), ("", "")],
)
def test_the_closest_name_is_matched_case_insensitively_and_keeps_its_case(word, expected):
    assert find_closest_name(word, iter(["leeds", "PIN", "york", "York"])) == expected
