import bz2
import gzip
import io
import json
import lzma
import zipfile
from datetime import datetime

import polars as pl
import pyarrow.parquet as pq
import pyogrio
import pytest
import shapely
import xlsxwriter

import landpulse
from landpulse_ingest.formats.files import read
from landpulse_ingest.formats.sources import Source, sources
from landpulse_ingest.formats.text import encoding_of
from landpulse_shared.errors import InputError, TooLarge
from tests.unit.ingest.samples import PLACES, batches, rejected, rows, write

CSV = PLACES.write_csv()
RECORDS = PLACES.to_dicts()
FEATURES = [
    {
        "type": "Feature",
        "id": place["id"],
        "geometry": {"type": "Point", "coordinates": [place["lon"], place["lat"], 12]},
        "properties": {"name": place["name"], "category": place["category"]},
    }
    for place in RECORDS
]


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def parquet(frame):
    buffer = io.BytesIO()
    frame.write_parquet(buffer)
    return buffer.getvalue()


def workbook(**sheets):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"default_date_format": "dd/mm/yyyy hh:mm"}) as book:
        for name, table in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(table):
                sheet.write_row(number, 0, row)
    return buffer.getvalue()


def geographic(path, frame, shapes, crs="EPSG:4326", **settings):
    table = frame.with_columns(geometry=pl.Series(list(shapely.to_wkb(shapes)))).to_arrow(
        compat_level=pl.CompatLevel.oldest()
    )
    pyogrio.write_arrow(
        table,
        path,
        geometry_name="geometry",
        geometry_type=shapes[0].geom_type,
        crs=crs,
        **settings,
    )
    return path


SAVED_AS = {
    "csv": CSV,
    "gzip": gzip.compress(CSV.encode()),
    "xz": lzma.compress(CSV.encode()),
    "zipped workbook": zipped({"a.xlsx": workbook(Data=[PLACES.columns, *PLACES.rows()])}),
    "bzip2": bz2.compress(CSV.encode()),
    "bzip2 at its fastest": bz2.compress(CSV.encode(), 1),
    "zip with notes": zipped({"a/places.csv": CSV, "README.txt": "hi", "codes.csv": "a,b\n1,2\n"}),
    "tabs": PLACES.write_csv(separator="\t", quote_style="never"),
    "decimal commas": PLACES.write_csv(separator=";", decimal_comma=True),
    "quoted decimal commas": PLACES.write_csv(decimal_comma=True),
    "windows": CSV.replace("\n", "\r\n").encode("cp1252"),
    "old mac line ends": CSV.replace("\n", "\r"),
    "byte order mark": CSV.encode("utf-8-sig"),
    "utf-16": PLACES.write_csv(separator="\t").encode("utf-16"),
    "title and gaps": "My places, 2024\n\n" + CSV.replace("\n", "\n,,,,\n\n"),
    "separator hint": "sep=|\n" + PLACES.write_csv(separator="|"),
    "header repeated": CSV + CSV.split("\n")[0],
    "other names": CSV.replace("id,name,category,lat,lon", "Venue ID,NAME,Type,Latitude (°),LNG"),
    "wkt": PLACES.select(
        "id", "name", "category", WKT=pl.format("POINT ({} {})", "lon", "lat")
    ).write_csv(),
    "json": json.dumps(RECORDS, indent=1),
    "json envelope": json.dumps({"meta": {"code": 200}, "response": {"venues": RECORDS}}),
    "json under any name": json.dumps({"count": 3, "shops": RECORDS}),
    "json by column": PLACES.to_pandas().to_json(),
    "ndjson": PLACES.write_ndjson(),
    "a reply on each line": "".join(json.dumps({"results": [r]}) + "\n" for r in RECORDS),
    "geojson": json.dumps({"type": "FeatureCollection", "features": FEATURES}),
    "esri json": json.dumps(
        {
            "features": [
                {"attributes": r, "geometry": {"x": r["lon"], "y": r["lat"]}} for r in RECORDS
            ]
        }
    ),
    "geojson sequence": "".join(f"\x1e{json.dumps(feature)}\n" for feature in FEATURES),
    "parquet": parquet(PLACES),
    "gzipped parquet": gzip.compress(parquet(PLACES)),
    "workbook": workbook(
        Notes=[["Made in 2024"]], Data=[["Title"], [], PLACES.columns, *PLACES.rows()]
    ),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "é\n",
        "id,name\n1,\xa0½ §§§\n",
        "€ id,name\n1,Café\n",
        'site,lat,rent\nHomes,50.0054,"€1,100"\nShops,50.0054,€900\n',
    ],
)
def test_odd_text_is_decoded_as_it_was_saved(tmp_path, text, encoding):
    (path := tmp_path / "a.csv").write_bytes(text.encode(encoding))
    assert path.read_bytes().decode(encoding_of(Source("a.csv", path))) == text


@pytest.mark.parametrize("name", ["Caffè Nero", "Señor Taco", "£1 Shop", "Joe’s Diner", "Åhléns"])
def test_a_few_accents_are_not_taken_for_another_script(tmp_path, name):
    lines = (f"{n},{f'Shop {n}' if n % 10 else name},Cafe,40.{n},-73.9\n" for n in range(30))
    path = write(tmp_path, ("id,name,category,lat,lon\n" + "".join(lines)).encode("cp1252"))
    assert rows(path)["name"][0] == name


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("東京、新宿", "shift_jis"), ("甲店餐饮", "gbk"), ("Аптека", "cp1251"), ("Świat", "cp1250")],
)
def test_another_encoding_is_asked_for_and_then_heeded(tmp_path, name, encoding):
    path = write(tmp_path, f"name,category,lat,lon\n{name},Bar,35.7,139.7\n".encode(encoding))
    try:
        said = landpulse.inspect(path)["notes"][0]
    except InputError as error:
        said = str(error)
    assert "--encoding" in said
    assert rows(path, encoding=encoding)["name"].to_list() == [name]


def test_a_guessed_encoding_names_the_option_that_overrules_it(tmp_path):
    text = "name,category,lat,lon\nCrêperie à côté,Bar,48.85,2.35\n"
    path = write(tmp_path, text.encode("cp1252"))
    assert "--encoding" in landpulse.inspect(path)["notes"][0]
    assert landpulse.inspect(path, encoding="cp1252")["notes"] == []
    assert landpulse.inspect(write(tmp_path, text))["notes"] == []


@pytest.mark.parametrize("before", ["```json\n", "// a\n/* b\n c */", "var places = ", "callback("])
def test_json_behind_other_text_is_refused_as_json(tmp_path, before):
    with pytest.raises(InputError, match="not valid JSON: remove"):
        rows(write(tmp_path, before + json.dumps(RECORDS)))


@pytest.mark.parametrize("form", SAVED_AS)
def test_however_places_are_saved_they_read_the_same(tmp_path, form):
    path = write(tmp_path, SAVED_AS[form])
    assert rows(path).select(PLACES.columns).rows() == PLACES.rows()
    assert rejected(path) == {}


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "shp.zip", "fgb"])
def test_geographic_files_are_reprojected(tmp_path, suffix):
    shapes = [shapely.Point(-8238310.24, 4970071.58)]
    path = geographic(tmp_path / f"a.{suffix}", PLACES[:1, :3], shapes, "EPSG:3857")
    assert rows(path).select("name", "lon", "lat").row(0) == pytest.approx(
        ("Café Müller", -74.006, 40.7128)
    )


def test_each_layer_of_a_geopackage_is_read_as_what_it_is(tmp_path):
    path, block = tmp_path / "city.gpkg", shapely.box(11.57, 48.13, 11.58, 48.14)
    line = shapely.LineString(block.exterior.coords[:2])
    geographic(
        path, pl.DataFrame({"highway": ["motorway", "footway"]}), [line, line.reverse()], layer="a"
    )
    geographic(path, pl.DataFrame({"floors": [3]}), [block], layer="b")
    geographic(path, pl.DataFrame({"land_use": ["Park"]}), [block], layer="c")
    geographic(path, pl.DataFrame({"category": ["Mall"]}), [block], layer="d")
    assert rows(path, "streets").select("kind", "walkable").rows() == [
        ("motorway", False),
        ("footway", True),
    ]
    assert rows(path, "buildings")["levels"].to_list() == [3]
    assert rows(path, "labels")["land_use"].to_list() == ["Park"]
    assert shapely.from_wkb(rows(path)["footprint"][0]).equals(block)
    assert [batch.kind for batch in batches(path, layer="c")] == ["labels"]


def test_a_workbooks_dates_numbers_and_row_numbers(tmp_path):
    table = [[], ["user", "place_id", "time"], [7, 12, datetime(2024, 3, 4, 18, 5)], [7, 12, "?"]]
    path = write(tmp_path, workbook(Visits=table))
    assert rows(path, "checkins")[:, :5].rows() == [(3, "12", "7", 1709575500_000_000, True)]
    assert list(rejected(path)) == [4]


def test_rejected_rows_keep_their_line_numbers(tmp_path):
    text = (
        "id,name,category,lat,lon\n"
        'a,"two\nlines",Bar,40.7,-74\n'
        "\n"
        "b,x,Bar,north,-74\n"
        'c,"Open quote,Bar,40.7,-74\n'
        "d,one, two,Bar,40.7,-74\n"
        "e,x,Bar,40.7,-74\n"
        "f,x,Bar,40"
    )
    path = write(tmp_path, text)
    assert rows(path).select("line", "name").rows() == [
        (2, "two\nlines"),
        (6, '"Open quote'),
        (8, "x"),
    ]
    found = rejected(path)
    assert list(found) == [5, 7, 9]
    assert "'north'" in found[5] and "more than 5 fields" in found[7] and "truncated" in found[9]


def test_a_field_that_first_appears_late_in_a_json_file_counts(tmp_path):
    records = [RECORDS[2]] * 25_000 + [{"id": "p3", "closed": True}]
    assert rows(write(tmp_path, json.dumps(records)))["closed"].arg_true().to_list() == [25_000]


@pytest.mark.parametrize(
    ("text", "refusal"),
    [
        ('[\n{"id": 1},\n{"id": SECRET}]', "not valid JSON on line 3: invalid char in json text$"),
        ('[{"id": ' + "[" * 100_000, "nested more than 64 deep"),
        ('{"data": ' * 100_000, "nested more than 64 deep"),
        ('[{"id": "' + "ab" * 10_000_000 + '"}]', "longer than 16 MB"),
        ('[{"id": ' + "9" * 100_000 + "}]", "number"),
    ],
    ids=["a bare word", "deep lists", "deep objects", "a long text", "a long number"],
)
def test_a_json_document_that_cannot_be_read_says_why(tmp_path, text, refusal):
    with pytest.raises(InputError, match=refusal):
        rows(write(tmp_path, text))


def test_one_bad_ndjson_line_spoils_no_other(tmp_path):
    path = write(tmp_path, '{"id": \n' + PLACES.write_ndjson() + "[]\n")
    assert rows(path)["line"].to_list() == [2, 3, 4]
    assert list(rejected(path)) == [1, 5]


@pytest.mark.parametrize(
    "form", ["gzip", "bzip2", "zip with notes", "json", "geojson", "parquet", "workbook"]
)
def test_a_truncated_download_is_named(tmp_path, form):
    with pytest.raises(InputError, match=r"^input: .*truncated"):
        batches(write(tmp_path, SAVED_AS[form][: len(SAVED_AS[form]) * 2 // 3]))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("zoning,wkt\nR1,POINT (east north)\n", "no valid WKT"),
        ("<!DOCTYPE html><html>Not found</html>", "not data"),
        (b"\x89PNG\r\n\x1a\n" + bytes(100), "not a format"),
        ("id,lat,lon\n1,40,-74\n", "no category column.*--column category="),
        ('[{"id": 1},\n{"id" 2},\n' + '{"id": 3},' * 9 + "]", "line 2"),
    ],
)
def test_what_cannot_be_read_says_why(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        batches(write(tmp_path, content))


@pytest.mark.parametrize(
    "make",
    [
        lambda: "[" * 100_000,
        lambda: '{"data":' * 100,
        lambda: "id,lat,lon,category\n" + "x" * (25 << 20),
        lambda: '[{"id": "' + "x" * (20 << 20),
        lambda: "id,lat,lon," + ",".join(f"c{i}" for i in range(5000)),
        lambda: zipped({"a.csv": bytes(70 << 20)}),
    ],
)
def test_input_past_a_limit_is_refused(tmp_path, make):
    with pytest.raises(TooLarge):
        batches(write(tmp_path, make()))


@pytest.mark.parametrize(
    "make",
    [
        lambda depth: "010700000001000000" * depth + shapely.Point(11.5, 48.1).wkb_hex,
        lambda depth: "GEOMETRYCOLLECTION (" * depth + "POINT (11.5 48.1)" + ")" * depth,
    ],
)
def test_a_shape_nested_past_the_limit_is_rejected(tmp_path, make):
    path = write(tmp_path, f"category,geometry\nBar,{make(2)}\nBar,{make(100_000)}\n")
    assert (rows(path)["lat"].to_list(), list(rejected(path))) == ([48.1], [3])


def test_a_box_reads_only_the_parquet_row_groups_that_it_needs(tmp_path):
    path = tmp_path / "country.parquet"
    pq.write_table(PLACES.to_arrow(), path, row_group_size=1)
    content = bytearray(path.read_bytes())
    start = pq.read_metadata(path).row_group(0).column(0).dictionary_page_offset
    content[start : start + 20] = bytes(20)
    path.write_bytes(content)
    assert rows(path, bbox=(-74, 40.735, -73, 41)).select("line", "id").rows() == [(3, "p3")]
    with pytest.raises(InputError, match="damaged"):
        rows(path)


def test_the_first_batch_does_not_need_the_end_of_the_file(tmp_path):
    whole = gzip.compress(
        (CSV + "".join(f"{i},Some name,Shop,40.7,-74.0\n" for i in range(900_000))).encode(), 1
    )
    found = read(next(sources([write(tmp_path, whole[:-100])])))
    assert 0 < next(found).rows.height < 300_000
    with pytest.raises(InputError, match="truncated"):
        list(found)


def test_a_folder_gives_its_data_files_and_a_missing_file_is_named(tmp_path):
    for name in ("b.csv", "a.geojson.gz", ".hidden.csv", "README.txt", "c.csv.part", "d.dbf"):
        write(tmp_path, name, name)
    found = list(sources([tmp_path]))
    assert [source.path.name for source in found] == ["a.geojson.gz", "b.csv"]
    assert found[0].digest() != found[1].digest()
    with pytest.raises(InputError, match=r"nowhere\.csv: no such file"):
        list(sources(["nowhere.csv"]))
