import json
from collections.abc import Iterator
from typing import Any

import click

import landpulse
from landpulse.cli.reading import reading_options
from landpulse.notes import printable

_COUNTS = {
    "places": "Places",
    "checkins": "Check-ins",
    "streets": "Streets",
    "buildings": "Buildings",
    "localities": "Localities",
    "labels": "Labels",
    "taxonomy_nodes": "Nodes",
}
_SHARES = {"categories": "Categories", "unknown_categories": "Unknown", "land_uses": "Land uses"}


@click.command("inspect")
@click.argument("files", nargs=-1, required=True)
@click.option("--taxonomy", metavar="FILE", help="Check the categories against this hierarchy.")
@click.option("--timezone", metavar="ZONE", help="The zone of times with none, as in Asia/Tokyo.")
@click.option("--json", "as_json", is_flag=True, help="Print the whole report as JSON.")
@reading_options
def command(files: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Show what Landpulse understands in FILES.

    Each is a file, a folder, a URL, or - for standard input.
    """
    report = landpulse.inspect(*files, **options)
    if as_json:
        click.echo(json.dumps(report, indent=2))
        return
    for heading, text in _lines(report):
        click.echo(f"{click.style(heading.ljust(11), bold=True)} {printable(text)}")


def _lines(report: dict[str, Any]) -> Iterator[tuple[str, str]]:
    from landpulse_ingest.loading.reports import described

    for account in report["accounts"]:
        yield "File", account["file"]
        yield from described([t for t in report["files"] if t["input"] == account["file"]], account)
    yield "Kind", report["kind"] or "nothing usable"
    yield from ((heading, f"{report[key]:,}") for key, heading in _COUNTS.items() if report[key])
    if report["extent"]:
        yield "Extent", ",".join(map(str, report["extent"])) + f" ({report['timezone']})"
    if report["first_time"]:
        yield "Times", f"{report['first_time']} to {report['last_time']}"
    if report["as_of"]:
        yield "Snapshot", report["as_of"]
    for key, heading in _SHARES.items():
        if counts := [f"{name} {count:,}" for name, count in report[key].items()]:
            rest = f" and {len(counts) - 8:,} more" if len(counts) > 8 else ""
            yield heading, ", ".join(counts[:8]) + rest
    for row in report["rejected_rows"][: 10 if report["rejected"] <= 10 else 5]:
        where = [row["file"]] * (len(report["accounts"]) > 1) + [f"line {row['line']}"] * bool(
            row["line"]
        )
        yield "Rejected", ": ".join([*where, row["reason"]])
    yield from (("Note", note) for note in report["notes"])
