"""The rules that a row must meet, whether it came from a file, a request or a topic."""

from functools import cache, lru_cache

import polars as pl

from landpulse_ingest.records.batch import REJECTED, SCHEMAS, Batch, RecordKind
from landpulse_ingest.records.limits import MAX_CATEGORY_DEPTH, MAX_ID_CHARS, MAX_TEXT_CHARS
from landpulse_shared.store.rules import Provider

__all__ = ["NULL_ISLAND", "validated"]

NULL_ISLAND = "the position is 0,0, which stands for a missing one"
_RECORD = ("id", "place_id", "lon", "lat", "category", "category_id", "name", "brand", "closed")
_NO_ROWS = pl.DataFrame(schema=REJECTED)
_Rule = tuple[pl.Expr, pl.Expr | str]

_lon, _lat, _open = pl.col("lon"), pl.col("lat"), ~pl.col("closed")


def validated(kind: RecordKind, fields: pl.DataFrame, provider: Provider | None = None) -> Batch:
    """Sorts typed rows into good and rejected. A `problem` column holds what is already known."""
    schema = SCHEMAS[kind]
    completion, broken = _plan(kind, frozenset(fields.columns))
    rows = fields.with_columns(completion)
    bad = rows.select(broken).to_series()
    if not bad.any():
        return Batch(kind, rows[list(schema)], _NO_ROWS, provider)
    return Batch(
        kind, rows.filter(~bad)[list(schema)], rows.filter(bad).select(_rejection(kind)), provider
    )


@lru_cache(maxsize=256)
def _plan(kind: RecordKind, given: frozenset[str]) -> tuple[list[pl.Expr], pl.Expr]:
    """What fills the columns that are not given, and which rows break a rule."""
    completion = []
    notes = dict.fromkeys(("problem", "unread_time", "unread_closed"), pl.String())
    for name, dtype in {"line": pl.Int64(), **notes, **SCHEMAS[kind]}.items():
        if name not in given:
            completion.append(pl.lit(False if dtype == pl.Boolean else None, dtype).alias(name))
        elif dtype == pl.Boolean:
            completion.append(pl.col(name).fill_null(False))
    # A rule on columns that are not given is broken by every row or by none.
    blank = pl.DataFrame(schema=SCHEMAS[kind]).clear(1).with_columns(completion)
    tests = [
        test
        for test, _ in _rules(kind)
        if not given.isdisjoint(test.meta.root_names()) or blank.select(test).item()
    ]
    return completion, pl.any_horizontal(tests).fill_null(False)


@cache
def _rejection(kind: RecordKind) -> list[pl.Expr]:
    schema = SCHEMAS[kind]
    reasons = (
        pl.when(test).then(pl.lit(why) if isinstance(why, str) else why)
        for test, why in _rules(kind)
    )
    # Where a line's fields have slipped, any of them could hold the user's id.
    slipped = pl.col("problem").str.contains("fields").fill_null(False)
    record = pl.when(slipped).then(pl.lit("{}")).otherwise(_record(schema))
    user = (
        pl.col("user_id").str.head(MAX_ID_CHARS) if "user_id" in schema else pl.lit(None, pl.String)
    )
    return [
        pl.col("line"),
        pl.coalesce(reasons).alias("reason"),
        record.alias("record"),
        user.alias("user_id"),
    ]


def _rules(kind: RecordKind) -> list[_Rule]:
    known: _Rule = (pl.col("problem").is_not_null(), pl.col("problem"))
    uncategorised = pl.col("category").is_null() & pl.col("category_id").is_null()
    if kind == "places":
        return [
            known,
            (_open & _lon.is_null() & _lat.is_null(), "no position: lon and lat are missing"),
            *((_open & test, why) for test, why in _position()),
            (_open & uncategorised, "no category"),
            *_identifier("id"),
            *_text("category", "category_id", "name", "brand"),
        ]
    if kind == "checkins":
        return [
            known,
            *_identifier("place_id"),
            *_identifier("user_id"),
            (pl.col("time").is_null(), "no time"),
            *_position(),
            *_text("category", "category_id"),
        ]
    rules: list[_Rule] = [known, (_open & pl.col("geometry").is_null(), "no usable geometry")]
    if kind == "labels":
        rules.append((_open & pl.col("land_use").is_null(), "no land use"))
        rules.append((pl.col("land_use").str.len_chars() > MAX_ID_CHARS, "land use is too long"))
    return [*rules, *_identifier("id")]


def _position() -> list[_Rule]:
    at = pl.format("lon {}, lat {}", _lon, _lat)
    return [
        (_lon.is_null() & _lat.is_not_null(), "no lon"),
        (_lat.is_null() & _lon.is_not_null(), "no lat"),
        ((_lon == 0) & (_lat == 0), NULL_ISLAND),
        (
            _lat.abs().is_between(90, 180, "right") & (_lon.abs() <= 90),
            at + " is out of range: latitude and longitude look swapped",
        ),
        ((_lat.abs() > 90) | (_lon.abs() > 180), at + " is out of range for degrees"),
    ]


def _identifier(name: str) -> list[_Rule]:
    value = pl.col(name)
    return [
        (value.is_null(), f"no {name}"),
        (value.str.len_bytes() > MAX_ID_CHARS, f"{name} is longer than {MAX_ID_CHARS} bytes"),
        (value.str.contains(r"^\d[.,]\d+E\+\d+$"), f"{name} was rounded by a spreadsheet"),
    ]


def _text(*names: str) -> list[_Rule]:
    deep = pl.col("category").str.count_matches(">", literal=True) >= MAX_CATEGORY_DEPTH
    return [
        *(
            (
                pl.col(name).str.len_chars() > MAX_TEXT_CHARS,
                f"{name} is longer than {MAX_TEXT_CHARS} characters",
            )
            for name in names
        ),
        (deep, f"category has more than {MAX_CATEGORY_DEPTH} levels"),
    ]


def _record(schema: pl.Schema) -> pl.Expr:
    fields = [
        pl.col(name).str.head(MAX_TEXT_CHARS) if schema[name] == pl.String else pl.col(name)
        for name in _RECORD
        if name in schema
    ]
    stamp = pl.col("time").cast(pl.Datetime("us")).dt.to_string("%Y-%m-%dT%H:%M:%S%.f")
    zone = (
        pl.when("local").then(pl.lit("")).otherwise(pl.lit("Z"))
        if "local" in schema
        else pl.lit("Z")
    )
    record = pl.struct(*fields, time=pl.coalesce(stamp + zone, "unread_time"))
    unclear = record.struct.with_fields(closed="unread_closed").struct.json_encode()
    return (
        pl.when(pl.col("unread_closed").is_null())
        .then(record.struct.json_encode())
        .otherwise(unclear)
    )
