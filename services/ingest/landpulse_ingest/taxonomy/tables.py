"""A taxonomy from a table's rows: ids with parents, paths, or a column for each level."""

import re

from landpulse_ingest.records.limits import MAX_CATEGORY_DEPTH
from landpulse_ingest.tables.columns import plain
from landpulse_shared.categories import SEPARATOR, fold, tidy_path
from landpulse_shared.errors import InputError, TooLarge
from landpulse_shared.taxonomy import Taxonomy

__all__ = ["COLUMN_NAMES", "Rows", "checked_path", "from_rows"]

_NAMES = {
    "path": "newprimaryhierarchy overturetaxonomy categorylabel path categorypath hierarchy",
    "id": "newprimarycategory newtype typecode id categoryid categorycode code key",
    "name": "name categoryname category label title child",
    "parent": "parentid parent parentcategoryid parentcategory parentcode parentname",
    "former": "oldprimarycategory",
    "successor": "pcredirectto",
}
_LEVEL = re.compile(
    r"(level|l|tier)\d+(category)?(name)?|(main|top|sub)*category\d?|group|subgroup"
    r"|(big|max|mid|med|small|min)(category|type)|[大中小]类|[一二三]级(行业)?分类"
)
COLUMN_NAMES = " ".join(_NAMES.values()).split()
_Row = dict[str, str]
Rows = list[tuple[int, list[str]]]  # each with its line number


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
    levels = [i for i in levels if not names[i].isascii()] or levels  # Amap's has two languages
    if "path" not in found and "parent" not in found and len(levels) > 1:
        if "name" in found and found["name"] not in levels:
            levels.append(found["name"])
        return {f"level {i}": i for i in levels} | {
            key: found[key] for key in found.keys() & {"id"}
        }
    return found


def from_rows(rows: Rows, guess: bool = True) -> Taxonomy:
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


def _headerless(rows: Rows) -> tuple[Rows, dict[str, int]]:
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


def _whole_lines(rows: Rows) -> Rows:
    """In a file of one column, a comma does not start another."""
    return [(line, [", ".join(filter(None, cells))]) for line, cells in rows]


def checked_path(path: str, where: str) -> str:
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
        if path := checked_path(path, f"line {record['line']}"):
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
        paths[key] = checked_path(SEPARATOR.join(names), f"line {nodes[key]['line']}")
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
