"""Reads a taxonomy: ids with parents, paths, a column for each level, or nested JSON."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from landpulse.categories import SEPARATOR
from landpulse.errors import InputError, TooLarge
from landpulse.taxonomy import Taxonomy, fold, tidy_path
from landpulse_ingest.cells import texts
from landpulse_ingest.columns import plain
from landpulse_ingest.formats.delimited import sniff
from landpulse_ingest.formats.detection import files_in, tables
from landpulse_ingest.formats.objects import Unreadable, decode, decode_lines
from landpulse_ingest.formats.text import encoding_of, opened
from landpulse_ingest.limits import MAX_BODY_BYTES, MAX_CATEGORY_DEPTH, MAX_TAXONOMY_NODES
from landpulse_ingest.options import ReadOptions
from landpulse_ingest.osm_tree import osm_taxonomy
from landpulse_ingest.sources import Source, naming, sources

__all__ = ["read_taxonomy"]

_NAMES = {
    "path": "newprimaryhierarchy overturetaxonomy categorylabel path categorypath hierarchy",
    "id": "newprimarycategory id categoryid categorycode code key",
    "name": "name categoryname category label title child",
    "parent": "parentid parent parentcategoryid parentcategory parentcode parentname",
    "former": "oldprimarycategory",
    "successor": "pcredirectto",
}
_LEVEL = re.compile(
    r"(level|l|tier)\d+(category)?(name)?|(main|top|sub)*category\d?|group|subgroup"
)
_CHILDREN = ("categories", "children", "subcategories")
_Row = dict[str, str]
_Rows = list[tuple[int, list[str]]]


def read_taxonomy(name: str | Path | Source, guess: bool = True) -> Taxonomy:
    """The taxonomy in a file; the name `osm` stands for Landpulse's own tree.

    Unless `guess`, the file must clearly be one: with parents, or with paths under a header.
    """
    if name == "osm":
        return osm_taxonomy()
    source = name if isinstance(name, Source) else next(sources([name]))
    with naming(source.name):
        files = files_in(source)
        file, form = next(files)
        taxonomy = (
            _from_json(_text(file)) if form == "json" else _from_rows(_rows(file, form), guess)
        )
        if not taxonomy.paths or (form == "json" and not (guess or taxonomy.ids)):
            raise InputError("no categories in the file")
        if len(taxonomy) > MAX_TAXONOMY_NODES:
            raise TooLarge(f"the taxonomy has more than {MAX_TAXONOMY_NODES:,} categories")
        return taxonomy


def _text(source: Source) -> str:
    with opened(source, encoding_of(source)) as stream:
        text = stream.read(MAX_BODY_BYTES + 1)
    if len(text) > MAX_BODY_BYTES:
        raise TooLarge(f"a taxonomy may have {MAX_BODY_BYTES >> 20} MB at most")
    return text


def _rows(source: Source, form: str) -> _Rows:
    """Numbered rows, with the header among them if there is one."""
    if form == "delimited":
        text = _text(source)
        reader = csv.reader(
            text.splitlines(True),
            delimiter=sniff(text[:65536], " ".join(_NAMES.values()).split()).separator,
            skipinitialspace=True,
        )
        try:
            return [(reader.line_num, row) for row in reader]
        except csv.Error as error:
            raise InputError(f"line {reader.line_num}: {error}") from None
    if form == "workbook":
        from landpulse_ingest.formats.binary import workbook_tables

        table, rows = next(workbook_tables(source.path, ReadOptions(), (), raw=True), None), []
    else:
        table = next(tables(source, form, ReadOptions()))
        rows = [table.columns]
    for chunk in table.chunks(table.columns) if table else ():
        cells = (texts(chunk[name], markers=False).fill_null("") for name in table.columns)  # type: ignore[union-attr]
        rows += map(list, zip(*cells, strict=True))
        if len(rows) > MAX_TAXONOMY_NODES:
            raise TooLarge(f"the taxonomy has more than {MAX_TAXONOMY_NODES:,} categories")
    return list(enumerate(rows, 1))


def _header(cells: list[str]) -> dict[str, int]:
    """The position of each field, or of each level, in a row that is a header."""
    names = [plain(cell) for cell in cells]
    found = {
        field: names.index(name)
        for field, usual in _NAMES.items()
        for name in reversed(usual.split())
        if name in names
    }
    levels = [i for i, name in enumerate(names) if _LEVEL.fullmatch(name)]
    if "path" not in found and "parent" not in found and len(levels) > 1:
        if "name" in found and found["name"] not in levels:
            levels.append(found["name"])
        return {f"level {i}": i for i in levels} | {
            key: found[key] for key in found.keys() & {"id"}
        }
    return found


def _from_rows(rows: _Rows, guess: bool = True) -> Taxonomy:
    rows = [
        (line, [_tidy(cell) for cell in cells]) for line, cells in rows if "".join(cells).strip()
    ]
    headers = [_header(cells) for _, cells in rows[:12]]
    fields = max(headers, key=len, default={})
    if len(fields) > 1 or "path" in fields or (fields and fields is headers[0]):
        (_, header), *rows = rows[headers.index(fields) :]
        rows = _whole_lines(rows) if len(header) == 1 else rows
    else:
        rows, fields = _headerless(rows)
    if not guess and "parent" not in fields and ("path" not in fields or not any(headers)):
        raise InputError("not clearly a taxonomy")
    records = [
        {"line": str(line)}
        | {field: cells[i] for field, i in fields.items() if i < len(cells) and cells[i]}
        for line, cells in rows
    ]
    if "parent" in fields and "path" not in fields:
        return _from_parents(records)
    return _from_paths(records)


def _headerless(rows: _Rows) -> tuple[_Rows, dict[str, int]]:
    """Paths, perhaps after an id; or id, name and parent; or name and parent; or levels."""
    width = max((i + 1 for _, cells in rows for i, cell in enumerate(cells) if cell), default=0)
    columns = [
        {cells[i] for _, cells in rows if i < len(cells)} - {""} for i in range(min(width, 20))
    ]
    for i, values in enumerate(columns):
        if any(">" in value for value in values):
            return (rows, {"path": i, "id": 0}) if i else (_whole_lines(rows), {"path": 0})
    for i, values in enumerate(columns[1:3], 1):
        if len(values & columns[0]) * 2 > len(values):
            titled = next(n for n, (_, cells) in enumerate(rows) if any(cells[1:]) or i == 1)
            return rows[titled:], {"id": 0, "parent": i} | ({"name": 3 - i} if width > 2 else {})
    if width > MAX_CATEGORY_DEPTH or any(all(map(str.isdecimal, values)) for values in columns):
        raise InputError(
            "not a taxonomy: it needs the columns id, name and parent, or a column path"
        )
    return rows, {f"level {i}": i for i in range(width)}


def _tidy(cell: str) -> str:
    """pandas writes a column of whole numbers with gaps as 1.0, 2.0, ..."""
    return re.sub(r"^(\d+)[.,]0$", r"\1", cell.strip().strip("\0\x1a"))


def _whole_lines(rows: _Rows) -> _Rows:
    """In a file of one column, a comma does not start another."""
    return [(line, [", ".join(filter(None, cells))]) for line, cells in rows]


def _checked(path: str, where: str) -> str:
    if path.count(">") >= MAX_CATEGORY_DEPTH:
        raise TooLarge(f"{where} lies more than {MAX_CATEGORY_DEPTH} levels deep")
    return tidy_path(path)


def _from_paths(records: list[_Row]) -> Taxonomy:
    paths, ids = [], {}
    for record in records:
        levels = (name for field, name in record.items() if field.startswith("level"))
        path = record.get("path") or record.get("name") or SEPARATOR.join(levels)
        if path.startswith("["):  # Overture's [eat_and_drink,restaurant]
            path = path.strip("[]").replace(",", ">")
        if path := _checked(path, f"line {record['line']}"):
            paths.append(path)
            if "id" in record:
                ids[record["id"]] = path
    # Overture's table also says what became of each category of its old tree.
    former: dict[str, str] = {}
    moved: dict[str, str] = {}
    for record in records:
        now = ids.get(record.get("successor", "")) or ids.get(record.get("id", ""))
        if now and "former" in record:
            (moved if "successor" in record else former)[record["former"]] = now
    return Taxonomy.of(paths, former | ids | moved)


def _from_parents(records: list[_Row]) -> Taxonomy:
    nodes: dict[str, _Row] = {}
    for record in records:
        key = record.get("id") or record.get("name")
        if key is None:
            raise InputError(f"line {record['line']} has no id or name")
        first = nodes.setdefault(key, record)
        if any(first.get(field) != record.get(field) for field in ("name", "parent")):
            raise InputError(
                f"{key!r} is defined twice, on lines {first['line']} and {record['line']}"
            )
    spelled = {fold(node.get("name", key)): key for key, node in nodes.items()}
    spelled |= {fold(key): key for key in nodes}
    paths = {}
    for key in nodes:
        chain = [key]
        while parent := _parent(nodes[chain[-1]], nodes, spelled):
            if parent in chain:
                cycle = (
                    nodes[step].get("name", step)
                    for step in (*chain[chain.index(parent) :], parent)
                )
                raise InputError(
                    f"line {nodes[parent]['line']}: the parents form a cycle: {' -> '.join(cycle)}"
                )
            chain.append(parent)
            if len(chain) > 100:
                break
        names = (nodes[step].get("name", step).replace(">", " ") for step in reversed(chain))
        paths[key] = _checked(SEPARATOR.join(names), f"line {nodes[key]['line']}")
    return Taxonomy.of((), paths)


def _parent(node: _Row, nodes: dict[str, _Row], spelled: dict[str, str]) -> str | None:
    parent = node.get("parent", "")
    found = parent if parent in nodes else spelled.get(fold(parent))
    if found or fold(parent) in (
        "",
        "0",
        "-1",
        "-",
        "null",
        "none",
        "nan",
        "na",
        "n/a",
        "#n/a",
        "\\n",
        "root",
    ):
        return found
    name = node.get("name") or node.get("id")
    raise InputError(
        f"line {node['line']}: the parent {parent!r} of {name!r} is missing from the file"
    )


def _from_json(text: str) -> Taxonomy:
    tree = decode(text)
    if type(tree) is Unreadable:
        lines, _ = decode_lines(text.split("\n"), 1)
        if not all(type(line) is dict for line in lines):
            raise InputError(tree)
        tree = lines
    while (
        isinstance(tree, dict)
        and "name" not in tree
        and (key := tree.keys() & {"response", *_CHILDREN})
    ):
        tree = tree[min(key)]
    flat = isinstance(tree, list) and all(
        isinstance(n, dict) and n.keys().isdisjoint(_CHILDREN) for n in tree
    )
    if flat:
        keys = list(dict.fromkeys(key for node in tree for key in node))[:100]
        return _from_rows(
            list(enumerate([keys, *([_cell(node.get(key)) for key in keys] for node in tree)]))
        )
    found = list(_nested(tree, ""))
    return Taxonomy.of((path for path, _ in found), {key: path for path, key in found if key})


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return SEPARATOR.join(_cell(item) for item in value if not isinstance(item, list))
    return (
        ""
        if value is None or isinstance(value, dict)
        else str(value).encode(errors="replace").decode()
    )


def _nested(node: Any, above: str) -> Iterator[tuple[str, str]]:
    """The path and id of each node under `above`."""

    def under(name: Any) -> str:
        return _checked(above + SEPARATOR + _cell(name), repr(_cell(name)[:40]))

    for item in node if isinstance(node, list) else [node]:
        if isinstance(item, dict) and "name" in item:
            yield under(item["name"]), _cell(item.get("id"))
            for key in item.keys() & _CHILDREN:
                yield from _nested(item[key], under(item["name"]))
        elif isinstance(item, dict):
            for name, children in item.items():
                yield under(name), ""
                yield from _nested(children, under(name or "?"))
        elif item is not None:
            yield under(item), ""
