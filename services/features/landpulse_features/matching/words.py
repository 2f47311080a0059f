"""Names and addresses in any script, as lower-case Latin words."""

import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import polars as pl
from anyascii import anyascii

__all__ = ["kind_bits", "letters", "scripts", "sounds", "words"]

LONGEST = 120  # characters of a text that are compared

_IS_SHORT = pl.col("word").str.len_bytes() == 1
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]"
_UNSPOKEN = r"[\p{So}\p{Cf}\u064b-\u0652\u0640]"  # symbols, and Arabic's optional marks
_SCRIPTS = ("Han", "Katakana", "Hiragana", "Hangul", "Cyrillic", "Arabic", "Greek", "Hebrew")
# Letters that transliterations exchange. Arabic has no p or v, and Japanese no l.
_SOUNDS = {
    **{"ph": "f", "ck": "k", "kh": "", "x": "ks", "c": "k", "q": "k", "g": "k", "j": "k"},
    **{"z": "s", "p": "b", "v": "f", "l": "r", "d": "t"},
    **dict.fromkeys("aeiouywh", ""),
}


@dataclass(frozen=True)
class _Vocabulary:
    unspaced: dict[str, str]  # a word of a script without spaces: what stands in for it
    ignored: list[str]
    spellings: dict[str, str]
    kinds: dict[str, int]  # a word: the bit of its kind
    bits: dict[str, int]  # a kind: its bit


def letters(texts: pl.Series) -> pl.Series:
    """Texts in lower-case Latin letters, without apostrophes."""
    return _plain(texts, _vocabulary().unspaced)


def words(plain: pl.Series) -> pl.DataFrame:
    """Each `word` of each `row`, in order, with the bit of its `kind`; 0 for a word of its own.

    >>> words(letters(pl.Series(["The Café Müller's", None, "Ромашка"])))["word"].to_list()
    ['cafe', 'muller', 'romashka']
    """
    known = _vocabulary()
    found = _split(plain)
    # A letter at the end is no article, as in `Building A`.
    last = pl.col("row").ne_missing(pl.col("row").shift(-1))
    found = found.filter(~pl.col("word").is_in(known.ignored) | (last & _IS_SHORT))
    word = pl.col("word").replace(known.spellings)
    return found.with_columns(word).with_columns(
        kind=pl.col("word").replace_strict(known.kinds, default=0, return_dtype=pl.UInt64)
    )


def kind_bits(*kinds: str) -> int:
    return sum(_vocabulary().bits[kind] for kind in kinds)


def sounds(found: pl.DataFrame) -> pl.DataFrame:
    """Words as their consonants, which is what a name keeps from one script to another.

    >>> names = letters(pl.Series(["Starbucks", "Старбакс", "ستاربكس"]))
    >>> sounds(words(names))["word"].to_list()
    ['strbk', 'strbk', 'strbk']
    """
    bare = pl.col("word").str.replace_many(_SOUNDS, leftmost=True)
    single = bare.str.replace_many({letter * 2: letter for letter in "bfkmnrst"})
    stem = single.str.replace(r"(..)s$", "$1")
    return found.with_columns(word=pl.when(stem != "").then(stem).otherwise("word"))


def scripts(texts: pl.Series) -> pl.Series:
    """A number for the script of each text, which is 0 for Latin."""
    numbers = pl.zeros(len(texts), pl.UInt8, eager=True)
    foreign = _beyond_ascii(texts)
    foreign = foreign.filter(texts.gather(foreign).str.contains(r"[\p{L}--\p{Latin}]"))
    if foreign.is_empty():
        return numbers
    text = pl.lit(texts.gather(foreign))
    tests = (
        pl.when(text.str.contains(rf"\p{{{script}}}")).then(number)
        for number, script in enumerate(_SCRIPTS, 2)
    )
    return numbers.scatter(foreign, pl.select(pl.coalesce(*tests, 1)).to_series())


def _plain(texts: pl.Series, unspaced: dict[str, str]) -> pl.Series:
    latin = _latin(texts.cast(pl.String).str.head(LONGEST), unspaced)
    return latin.str.to_lowercase().str.replace_all("['`]", "")


def _split(plain: pl.Series) -> pl.DataFrame:
    found = (
        pl.DataFrame({"word": plain.str.extract_all("[a-z0-9]+")})
        .with_row_index("row")
        .explode("word")
        .drop_nulls()
    )
    word = pl.col("word")
    singular = pl.when(word.str.len_bytes() > 3).then(word.str.strip_suffix("s")).otherwise(word)
    ordinal = word.str.contains(r"^\d+(st|nd|rd|th)$")
    return found.with_columns(word=pl.when(ordinal).then(word.str.head(-2)).otherwise(singular))


def _beyond_ascii(texts: pl.Series) -> pl.Series:
    return (texts.str.len_bytes() != texts.str.len_chars()).fill_null(False).arg_true()


def _latin(texts: pl.Series, unspaced: dict[str, str]) -> pl.Series:
    rows = _beyond_ascii(texts)
    if rows.is_empty():
        return texts
    foreign = texts.gather(rows).str.replace_all(_UNSPOKEN, "").str.normalize("NFKC")
    foreign = foreign.str.replace_all("(^| )ال([^ ]{2})", "$1$2")  # the Arabic article
    if unspaced and foreign.str.contains(_UNSPACED).any():
        # Brackets hold the branch, as in 星巴克(国贸店), which a mall's shops have in common.
        foreign = foreign.str.replace_all(rf"(.)\([^)]*{_UNSPACED}\)", "$1")
        foreign = foreign.str.replace_many(unspaced, leftmost=True)
        foreign = foreign.str.replace_all(f"({_UNSPACED}[ー{_UNSPACED[1:]}*)", " $1 ")
    # AnyAscii goes letter by letter in Python, so it is asked about each distinct one once.
    if beyond := [letter for letter in set(foreign.str.join("").item()) if not letter.isascii()]:
        foreign = foreign.str.replace_many(beyond, list(map(anyascii, beyond)))
    return texts.clone().scatter(rows, foreign)


@cache
def _vocabulary() -> _Vocabulary:
    given = tomllib.loads(files(__package__).joinpath("vocabulary.toml").read_text("utf-8"))
    entries = [(head, word) for head, line in given["kinds"].items() for word in line.split()]
    entries += [("", word) for word in given["ignored"].split()]
    listed = pl.DataFrame(entries, ["head", "text"], orient="row")
    joined = listed["text"].str.contains(_UNSPACED)
    longest_first = listed.filter(joined).sort(-pl.col("text").str.len_chars().cast(int), "text")
    spaced = listed.filter(~joined)
    found = _split(_plain(spaced["text"], {}))
    heads = dict(zip(found["word"], spaced["head"].gather(found["row"]), strict=True))
    bits = {kind: 1 << number for number, kind in enumerate(given["kinds"])}
    heads |= dict(zip(_split(pl.Series(list(bits)))["word"], bits, strict=True))
    spellings = {
        word.removesuffix("s"): head
        for head, line in given["spellings"].items()
        for word in line.split()
    }
    return _Vocabulary(
        unspaced={text: f" {head} " for head, text in longest_first.iter_rows()},
        ignored=[word for word, head in heads.items() if not head],
        spellings=spellings,
        kinds={word: bits[head] for word, head in heads.items() if head},
        bits=bits,
    )
