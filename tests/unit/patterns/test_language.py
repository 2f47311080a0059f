import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from landpulse_patterns.language.library import builtin_patterns
from landpulse_patterns.language.parser import MAX_CHARACTERS, parse_pattern
from landpulse_patterns.scoring.scorer import Scorer
from landpulse_shared.errors import InputError, TooLarge
from tests.unit.patterns.scenes import CELL, cells_around, town

HEAD = 'pattern: p\ncomponent A: type("bar")\n'
CORE = "core function f: count(A) >= 1\n"


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("", 1, "at least one core function"),
        ('title: "x"', 1, "expected 'pattern'"),
        ("pattern: Plaza", 1, "a-z"),
        (HEAD + "function f: count(A) >= 1", 3, "at least one core function"),
        (HEAD + "componet B: A", 3, "did you mean 'component'"),
        (HEAD + "component A: A", 3, "defined twice"),
        (HEAD + "component B: B", 3, "defined above"),
        (HEAD + "component and: A", 3, "word of the language"),
        (HEAD + 'component B: type("bar)', 3, "must close"),
        (HEAD + "component B: type('bar')", 3, "double quotes"),
        (HEAD + 'component B: type("b*r")', 3, "is no term"),
        (HEAD + "component B: A and streets", 3, "use 'or'"),
        (HEAD + "component B: A where walkable is yes", 3, "only streets"),
        (HEAD + "radius: 5 km", 3, "25 m to 2000 m"),
        (HEAD + "radius: 300", 3, "'m' or 'km'"),
        (HEAD + "seeds: streets", 3, "only places"),
        (HEAD + "outline: 2.5 A", 3, "whole numbers"),
        (HEAD + CORE + "tolerance: 5 m", 4, "before the first function"),
        (HEAD + "core function f weight 2: count(A) > 0", 3, "no weight"),
        (HEAD + "core function f:\ncount(A) > 0", 3, "indent a line"),
        (HEAD + "core function f:\n\n  # why\n  count(A) > 0\n  and cuont(A) > 0", 7, "'count'"),
        (HEAD + "core function f: count(A) between 3 and 1", 3, "smaller number first"),
        (HEAD + "core function f: f", 3, "function defined above"),
        (HEAD + "core function f: __import__('os')", 3, "double quotes"),
        (HEAD + "core function f: count(A) > 1e999", 3, "end of the statement"),
    ],
)
def test_a_mistake_is_named_with_its_line(text, line, said):
    with pytest.raises(InputError, match=rf"^line {line}: .*{re.escape(said)}"):
        parse_pattern(text)


def test_a_file_as_word_processors_save_it_is_read_the_same():
    text = "\ufeff" + (HEAD + CORE).replace('"bar"', "“bar”").replace("\n", "\r\n")
    assert parse_pattern(text).kinds[0].terms == {"bar"}


def test_the_example_in_the_manual_is_valid(pytestconfig):
    manual = (pytestconfig.rootpath / "docs/patterns.md").read_text(encoding="utf-8")
    assert parse_pattern(manual.split("```")[1]).title == "Café quarter"


def test_units_are_converted():
    assert parse_pattern(HEAD + "radius: 1000 ft\n" + CORE).radius == pytest.approx(304.8)


CHAIN = "".join(f"component A{i + 1}: A{i} or A{i}\n" for i in range(99)).replace("A0", "A")


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("component B: " + "(" * 9000 + "A", "nest"),
        ("core function f: " + "not " * 9000 + "count(A) > 0", "nest"),
        ("component B: A" + " where area > 1 m2" * 900, "nest"),
        (CHAIN, "nest"),
        ("component B: A" + " or A" * 2000, "at most 1000"),
        ("".join(f"function f{i}: count(A) > 0\n" for i in range(51)), "at most 50"),
    ],
    ids=["brackets", "negations", "filters", "names", "parts", "functions"],
)
def test_a_pattern_past_a_limit_is_refused(body, said):
    with pytest.raises(InputError, match=said):
        parse_pattern(HEAD + body)


def test_a_long_text_is_refused_unread():
    with pytest.raises(TooLarge):
        parse_pattern("#" * (MAX_CHARACTERS + 1))


def parsed_or_refused(text):
    try:
        return parse_pattern(text)
    except InputError as error:
        line = int(re.match(r"line (\d+): ", str(error))[1])
        assert 1 <= line <= len(re.split(r"\r\n?|\n", text))
        str(error).encode()
        return None


@given(st.text(st.characters()), st.sampled_from(["", HEAD, HEAD + "component B: type("]))
def test_any_text_is_parsed_or_refused_by_line(text, head):
    parsed_or_refused(head + text)


EVERYTHING = """pattern: everything
radius: 300 m
tolerance: 0.01 km
component A: type("* store", "bar *", "a > b") where area between 0 m2 and 1 ha or streets("path")
component B: places where visitors >= 2 where name is ("place *") except A and places
component C: buildings where levels > 1 or streets where walkable is no where length < 1 mi
seeds: B
outline: 2 B, with places where shape is area
function f "F" in "G" weight 0.5: not contains(A, B) or share(A, B, 20 m) >= 10 %
core function g: f and (ratio(A, B) < 3 or dispersed(A, C, 0 m)) and linked(B, 50 m) = 2
function h: g and distance(A, A) between 5 m and 50 m or disjoint(C, B) and clustered(B, A)
"""
ODD = [
    "0",
    "999999999",
    "-1",
    "(",
    ")",
    "not",
    "\n",
    '"',
    '""',
    "\x00",
    "\ud800",
    "é",
    "²",
    "\u2028",
]


def mutants(count, seed=0):
    """Patterns with some words dropped, repeated, swapped or replaced."""
    chance = random.Random(seed)
    texts = [EVERYTHING] * 10 + [pattern.text for pattern in builtin_patterns()[1:]]
    for _ in range(count):
        words = re.findall(r'"[^"]*"|\w+|\s+|.', chance.choice(texts))
        for _ in range(chance.randint(1, 2)):
            at = chance.randrange(len(words))
            alike = [w for w in words if w.istitle() == words[at].istitle() and w.isalnum()]
            new = chance.choice([[], [words[at]] * 2, *([chance.choice(c)] for c in (alike, ODD))])
            words[at : at + 1] = new
        yield "".join(words)


def test_a_mutated_pattern_is_refused_by_line_or_else_scores_and_explains():
    city, accepted = town(each=15), 0
    for pattern in filter(None, map(parsed_or_refused, mutants(800))):
        scorer, accepted = Scorer([pattern], None), accepted + 1
        scores = scorer.score(city, cells_around(city, 0))
        column = scores[f"{pattern.name}_pattern"]
        assert column.drop_nulls().is_between(0, 1).all()
        cell = scores["cell"][0] if len(scores) else CELL
        assert scorer.explain(city, cell)[pattern.name]["score"] == column.first()
    assert accepted > 60
