"""A table in PostGIS, named by a URL: `postgresql://user@host/database?table=schema.name`.

The URL may hold a password, so no message repeats it.
"""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import unquote

import polars as pl
import polars.selectors as cs

from landpulse.options import File
from landpulse.outputs.formats import Table, flat
from landpulse.outputs.geometry import Shapes
from landpulse_shared.errors import Conflict, InputError, LandpulseError, Unavailable
from landpulse_shared.results.columns import distinct

if TYPE_CHECKING:
    from psycopg import Connection, sql

__all__ = ["PostgisTable", "names_database"]

_SCHEME = r"(?i)postgres(?:ql)?(?:\+\w+)?:"
# An @ or / in a password would make part of it pass for the host or the database.
_URL = re.compile(_SCHEME + r"//((?:[^@/?#]*@)?[^@/?]*(?:/[^@?]*)?)(?:\?([^@]*))?")
_FORM = (
    "write postgresql://USER@HOST/DATABASE?table=NAME, with any @, / or ? in a password as "
    "%40, %2F or %3F"
)
_NAME_BYTES = 63
_SYSTEM_COLUMNS = ("tableoid", "xmin", "cmin", "xmax", "cmax", "ctid")
_TYPES = (
    (cs.by_dtype(pl.UInt64) | cs.decimal(), "numeric"),
    (cs.integer(), "bigint"),
    (cs.float(), "double precision"),
    (cs.boolean(), "boolean"),
    (cs.date(), "date"),
    (cs.datetime(time_zone="*"), "timestamp with time zone"),
    (cs.datetime(time_zone=None), "timestamp without time zone"),
)
_COLUMNS = """SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute
    WHERE attrelid = to_regclass(%s) AND attnum > 0 AND NOT attisdropped ORDER BY attnum"""


def names_database(destination: File) -> bool:
    """GDAL's `PG:` counts too, so that it is refused without being repeated."""
    return bool(re.match(f"{_SCHEME}|pg:", str(destination)))


@dataclass(frozen=True)
class PostgisTable:
    settings: dict[str, Any] = field(repr=False)  # libpq's
    parts: tuple[str, ...]  # the name, after its schema if one is given
    replace: bool

    @classmethod
    def parse(cls, url: File) -> Self:
        if not find_spec("psycopg"):
            raise InputError("writing to PostGIS needs an extra: pip install 'landpulse[postgis]'")
        from psycopg import Error, conninfo

        if not (match := _URL.fullmatch(str(url))):
            raise InputError(f"the database's URL cannot be read; {_FORM}")
        query = dict(pair.partition("=")[::2] for pair in (match[2] or "").split("&") if pair)
        parts = tuple(unquote(query.pop("table", "")).split("."))
        if len(parts) > 2 or not all(0 < len(part.encode()) <= _NAME_BYTES for part in parts):
            raise InputError(f"name the table as NAME or SCHEMA.NAME, of up to 63 letters; {_FORM}")
        if (existing := query.pop("if_exists", "fail")) not in ("fail", "replace"):
            raise InputError("if_exists is fail or replace")
        rest = "&".join(f"{name}={value}" for name, value in query.items())
        try:
            settings = conninfo.conninfo_to_dict(f"postgresql://{match[1]}?{rest}")
        except (Error, UnicodeError):
            raise InputError(f"the database's URL has an unknown or broken part; {_FORM}") from None
        return cls({"connect_timeout": 10, **settings}, parts, existing == "replace")

    def __str__(self) -> str:
        database = self.settings.get("dbname")
        return f"the table {'.'.join(self.parts)}" + (f" of {database}" if database else "")

    def check(self) -> None:
        """Refuse what `write` would, by trying it on an empty table and taking that back."""
        with self._connected() as connection, connection.transaction(force_rollback=True):
            if not self._present(connection, name := self._name(connection)):
                connection.execute(_sql("CREATE TABLE {} ()", name))

    def write(self, table: Table) -> None:
        """In one transaction, so that a failure leaves any old table as it was."""
        rows, columns = _columns(table)
        with self._connected() as connection, connection.transaction():
            self._make_empty(connection, name := self._name(connection), columns)
            names = _sql(", ".join(["{}"] * rows.width), *map(_identifier, rows.columns))
            statement = _sql("COPY {} ({}) FROM STDIN (FORMAT csv)", name, names)
            with connection.cursor().copy(statement) as copy:
                for part in rows.iter_slices(20_000):
                    part.write_csv(text := io.BytesIO(), include_header=False)
                    copy.write(text.getvalue())
            connection.execute(_sql("COMMENT ON TABLE {} IS {}", name, table.credit or None))
            connection.execute(_sql("ANALYZE {}", name))

    def _make_empty(
        self, connection: "Connection", name: "sql.Identifier", columns: dict[str, str]
    ) -> None:
        """A table with the same columns is emptied, and so keeps its views and grants."""
        if self._present(connection, name):
            had = connection.execute(_COLUMNS, [name.as_string(connection)]).fetchall()
            if dict(had) == columns:
                connection.execute(_sql("TRUNCATE ONLY {} RESTART IDENTITY", name))
                return
            connection.execute(_sql("DROP TABLE {}", name))  # refused if anything depends on it
        key, *_, last = columns
        kinds = columns | {key: "bigint GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY"}
        listed = _sql(
            ", ".join(f"{{}} {kind}" for kind in kinds.values()), *map(_identifier, kinds)
        )
        connection.execute(_sql("CREATE TABLE {} ({})", name, listed))
        if columns[last].startswith("geometry"):
            connection.execute(_sql("CREATE INDEX ON {} USING gist ({})", name, _identifier(last)))

    def _name(self, connection: "Connection") -> "sql.Identifier":
        """With its schema: a bare name could find a table further along the search path."""
        (schema,) = connection.execute("SELECT current_schema()").fetchall()[0]
        return _identifier(*(schema or "public", *self.parts)[-2:])

    def _present(self, connection: "Connection", name: "sql.Identifier") -> bool:
        question = "SELECT to_regtype('geometry') IS NOT NULL, to_regclass(%s) IS NOT NULL"
        spatial, present = connection.execute(question, [name.as_string(connection)]).fetchall()[0]
        if not spatial:
            raise InputError(f"cannot write {self}: run CREATE EXTENSION postgis there first")
        if present and not self.replace:
            raise Conflict(f"{self} exists; choose another, or add &if_exists=replace to the URL")
        return present

    @contextmanager
    def _connected(self) -> Iterator["Connection"]:
        import psycopg

        try:
            settings: dict[str, Any] = self.settings | {"client_encoding": "utf8"}
            with psycopg.connect(**settings, autocommit=True) as connection:
                connection.execute("SET lock_timeout = '30s'")
                yield connection
        except psycopg.Error as error:
            why = error.diag.message_primary or " ".join(str(error).split())
            kind = Unavailable if isinstance(error, psycopg.OperationalError) else LandpulseError
            raise kind(f"cannot write {self}: {why}") from None


def _sql(text: Any, *parts: Any) -> "sql.Composed":
    from psycopg import sql

    return sql.SQL(text).format(*parts)


def _identifier(*parts: str) -> "sql.Identifier":
    from psycopg import sql

    return sql.Identifier(*parts)


def _columns(table: Table) -> tuple[pl.DataFrame, dict[str, str]]:
    """The rows to copy, and the table's types: a key, the rows' own, and last the geometry."""
    rows = flat(table.rows).with_columns(cs.duration().dt.to_string("iso"))
    rows = rows.with_columns(cs.string().str.replace_all("\0", "", literal=True))
    # Room is left for the number that tells apart names which are alike once cut.
    cut = (
        n.replace("\0", "").encode()[: _NAME_BYTES - 5].decode(errors="ignore")
        for n in rows.columns
    )
    rows.columns = distinct(cut, taken=_SYSTEM_COLUMNS)
    key, shape = distinct(["fid", "geom"], taken=rows.columns)
    columns = {key: "bigint"} | dict.fromkeys(rows.columns, "text")
    for chosen, kind in reversed(_TYPES):
        columns |= dict.fromkeys(cs.expand_selector(rows, chosen), kind)
    if geometry := table.geometry:
        geometry = geometry.uniform() if isinstance(geometry, Shapes) else geometry
        kind = types[0] if len(types := geometry.types()) == 1 else "Geometry"
        rows = rows.with_columns(geometry.wkb().bin.encode("hex").alias(shape))
        columns[shape] = f"geometry({kind},4326)"
    return rows, columns
