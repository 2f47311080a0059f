"""CSV and its relatives. Polars splits the fields; this module keeps each row's line number."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from statistics import median_low

import polars as pl

from landpulse_ingest.formats.sources import Source
from landpulse_ingest.formats.text import blocks
from landpulse_ingest.records.limits import MAX_RECORD_CHARS
from landpulse_ingest.tables.header import HEAD_ROWS, find_header, header_scores
from landpulse_ingest.tables.table import LINE, PROBLEM, Table

__all__ = ["Dialect", "delimited_table", "sniff", "split_rows"]

_MAX_RECORD_LINES = 200
_SPARE = " spare"
_CUT = "the last line has too few fields; is the file truncated?"
csv.field_size_limit(MAX_RECORD_CHARS)


@dataclass(frozen=True)
class Dialect:
    separator: str
    columns: list[str]
    skip: int  # lines before the data


def delimited_table(source: Source, encoding: str, named: Collection[str]) -> Table:
    start = next(blocks(source, encoding, 1 << 18), "")
    dialect = sniff(start, named)
    return Table(
        dialect.columns,
        lambda wanted: split_rows(blocks(source, encoding), dialect, wanted),
        encoding=encoding,
        head=lambda wanted: split_rows([start], dialect, wanted),
        more=lambda text, line, wanted: split_rows([text], dialect, wanted, line),
    )


def sniff(head: str, named: Collection[str] = ()) -> Dialect:
    """The separator and header of a text that starts with `head`."""
    lines = head.replace("\0", "").split("\n", HEAD_ROWS)[:HEAD_ROWS]
    if hint := re.fullmatch(r'"?sep=([\t;|,])"?', lines[0]):
        lines[0] = ""
    options = []
    for separator in hint[1] if hint else "\t;|,":
        rows = [
            next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines
        ]
        widths = [len(row) for row in rows if row] or [0]
        width = median_low(widths)
        # Decimal commas can outnumber the true separator, but they never split the header.
        names = max(header_scores(rows, named), default=0)
        fit = (names if names > 1 else 0, width > 1, widths.count(width), separator != ",", width)
        options.append((fit, separator, rows))
    _, separator, rows = max(options, key=lambda option: option[0])
    if not any(len(row) > 1 for row in rows):
        separator = ","
    return Dialect(separator, *find_header(rows, named))


def split_rows(
    texts: Iterable[str], dialect: Dialect, wanted: Collection[str] | None = None, line: int = 1
) -> Iterator[pl.DataFrame]:
    """The rows in runs of whole lines, the first of which is line `line` of its file."""
    texts = iter(texts)
    text = next(texts, None)
    while text is not None:
        if line <= dialect.skip:
            *skipped, text = text.split("\n", dialect.skip - line + 1)
            line += len(skipped)
        following = next(texts, None)
        ended = text if text.endswith("\n") or not text else text + "\n"
        frame, held = _block(ended, dialect, wanted, line, last=following is None)
        if ended != text and _is_cut(text, dialect):
            final = pl.int_range(pl.len()) == frame.height - 1
            frame = frame.with_columns(
                pl.when(final).then(pl.lit(_CUT)).otherwise(PROBLEM).alias(PROBLEM)
            )
        line += text.count("\n") - held.count("\n") if '"' in text else frame.height
        if frame.height:
            yield frame
        text = None if following is None else held + following


def _is_cut(text: str, dialect: Dialect) -> bool:
    """Whether the last line, which has no line end, stops short of the fields of the one before."""
    *before, last = text[-65536:].split("\n")
    needed = len(dialect.columns) - 1
    whole = (
        bool(before)
        and before[-1].count(dialect.separator) >= needed
        and before[-1].count('"') % 2 == 0
    )
    return whole and bool(last.strip("\x1a \t")) and last.count(dialect.separator) < needed


def _block(
    text: str, dialect: Dialect, wanted: Collection[str] | None, line: int, last: bool
) -> tuple[pl.DataFrame, str]:
    """The rows of a block, and the start of a quoted record that the next block may finish."""
    names = [*dialect.columns, _SPARE]
    numbers, held = None, ""
    text = text.replace("\0", "").replace("\x1a", "")  # padding, and DOS's end of file
    if '"' in text:
        text, numbers, held = _requoted(text, dialect, last)
    kept = [name for name in dialect.columns if wanted is None or name in wanted]
    # The header line sets the width, and makes Polars keep leading blank lines.
    header = dialect.separator.join(map(str, range(len(names))))
    frame = pl.read_csv(
        f"{header}\n{text}".encode(),
        separator=dialect.separator,
        columns=[names.index(name) for name in (*kept, _SPARE)],
        infer_schema=False,
        truncate_ragged_lines=True,
    )
    frame.columns = [*kept, _SPARE]
    offsets = pl.int_range(pl.len()) if numbers is None else pl.lit(numbers)
    crowded = f"more than {len(dialect.columns)} fields; is a {dialect.separator!r} unquoted?"
    frame = frame.with_columns(
        (offsets.cast(pl.Int64) + line).alias(LINE),
        pl.when(pl.col(_SPARE).str.strip_chars() != "").then(pl.lit(crowded)).alias(PROBLEM),
    )
    return frame.drop(_SPARE), held


def _requoted(text: str, dialect: Dialect, last: bool) -> tuple[str, pl.Series | None, str]:
    """Text whose quoting is regular, and the line on which each of its records starts."""
    lines = text.split("\n")[:-1]
    separator = re.escape(dialect.separator).replace("\\\t", r"\t")
    field = f'(?:"(?:[^"]|"")*"|[^"{separator}]*)'
    regular = pl.Series(lines, dtype=pl.String).str.contains(f"^{field}(?:{separator}{field})*$")
    if regular.all():
        return text, None, ""
    records: list[str | None] = list(lines)
    held, done = "", 0
    for start in (~regular).arg_true():
        if start < done:
            continue
        if not last and len(lines) - start < _MAX_RECORD_LINES:
            held = "\n".join(lines[start:]) + "\n"
            del records[start:]
            break
        fields, used = _record(lines[start : start + _MAX_RECORD_LINES], dialect)
        written = io.StringIO()
        csv.writer(written, delimiter=dialect.separator, lineterminator="\n").writerow(fields)
        done = start + used
        records[start:done] = [written.getvalue()[:-1], *[None] * (used - 1)]
    starts = pl.Series(
        [i for i, record in enumerate(records) if record is not None], dtype=pl.Int64
    )
    return "".join(f"{record}\n" for record in records if record is not None), starts, held


def _record(lines: list[str], dialect: Dialect) -> tuple[list[str], int]:
    """The first record and the lines it takes: a quote either spans lines, or is just text."""
    separator, width = dialect.separator, len(dialect.columns)
    whole_rows = width > 1 and all(line.count(separator) >= width - 1 for line in islice(lines, 2))
    ended = (f"{line}\n" for line in (lines[:1] if whole_rows else lines))
    reader = csv.reader(ended, delimiter=separator, strict=True, skipinitialspace=True)
    with suppress(csv.Error):
        fields = next(reader)
        if reader.line_num == 1 or (len(fields) >= width and not any(fields[width:])):
            return fields, reader.line_num
    return lines[0].split(separator), 1
