import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.providers.question import Dialect, Question, number_pattern, numbers, spelled

TITLES = ("York", "York City", "Red meat", "Red Meat", '"Weird Al" Yankovic', "Łódź", "Apple Inc.", "007")


@pytest.mark.parametrize(
    ("text", "option"),
    [
        ('{"link": "10"}', "10"),
        ('{"link": 10}', "10"),
        ('```json\n{"link": "1"}\n```', "1"),
        ('<think>{"link": "2"}?</think>{"link": "3"}', "3"),
        (" 7.\n", "7"),
        ("**7**", "7"),
        ('{"link": "13"}', None),
        ('{"link": "0"}', None),
        ('{"link": 1.5}', None),
        ('{"link": "1', None),
        ('{"link": "1"} or {"link": "2"}', None),
        ("Not 3, because of 4", None),
        ("", None),
    ],
)
def test_reading_a_number(text, option):
    assert Question("", numbers(12)).read(text) == option


@pytest.mark.parametrize(
    ("text", "option"),
    [
        ('{"link": "york city"}', "York City"),
        ('{"link": "Red Meat"}', "Red Meat"),
        ('{"link": "RED MEAT"}', None),
        ('{"link": "\\"Weird Al\\" Yankovic"}', '"Weird Al" Yankovic'),
        ('{"link": "”Weird Al” Yankovic"}', '"Weird Al" Yankovic'),
        ('{"link": "\\u0141o\\u0301d\\u017a"}', "Łódź"),
        ("Apple Inc.", "Apple Inc."),
        ("7", None),
        ("Yor", None),
    ],
)
def test_reading_a_title(text, option):
    assert Question("", TITLES).read(text) == option


@given(st.integers(1, 3000), st.sampled_from([0, 1]))
def test_the_pattern_matches_exactly_the_numbers(count, first):
    pattern = re.compile(number_pattern(count, first))
    assert [n for n in range(3200) if pattern.search(str(n))] == list(range(first, count + 1))
    assert not pattern.search("01")


@given(st.lists(st.text('a"”\\*', min_size=1, max_size=3), unique=True, min_size=1).map(tuple))
def test_spellings_are_safe_and_lead_back(options):
    spellings = spelled(options)
    assert not any('"' in spelling or "\\" in spelling for spelling in spellings)
    assert [Question("", options).read(f'{{"link": "{spelling}"}}') for spelling in spellings] == list(
        options
    )


def test_the_schema_fits_the_size_and_the_dialect():
    def value(options, dialect=Dialect()):  # noqa: B008
        schema = Question("", options).schema(dialect)
        return schema and schema["properties"]["link"]

    assert value(numbers(2)) == {"type": "string", "enum": ["1", "2"]}
    assert set(value(numbers(2000))) == {"type", "pattern"}
    assert value(numbers(101), Dialect(many_numbers="range")) == {
        "type": "integer",
        "minimum": 1,
        "maximum": 101,
    }
    assert value(tuple(f"Page {n}" for n in range(101))) is None
    assert value(()) is None
