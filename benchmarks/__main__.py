"""`make bench`: times each feature beside its baseline, and prints a Markdown table."""

import importlib
import os
import time
from pathlib import Path

import click

from benchmarks.harness import PeakMemory, Row

SUITES = (
    "startup",
    "kernels",
    "scoring",
    "osm",
    "labelling",
    "matching",
    "sources",
    "exports",
    "walking",
    "serving",
    "ingestion",
    "posting",
    "raw_topics",
    "libraries",
    "live",
    "live_kafka",
    "tenfold",
    "scaling",
)
LONG_SUITES = ("soak",)


@click.command()
@click.argument("suites", nargs=-1, type=click.Choice(SUITES + LONG_SUITES))
def main(suites: tuple[str, ...]) -> None:
    """Run SUITES, or all but `soak`, which takes 20 minutes."""
    if not (data := os.environ.get("LANDPULSE_DATA")):
        raise click.ClickException("set LANDPULSE_DATA to the folder of real data")
    print("| What | Landpulse | Baseline | Times better | Target |\n|---|---|---|---|---|")
    for name in suites or SUITES:
        started = time.monotonic()
        with PeakMemory(os.getpid()) as memory:
            for row in importlib.import_module(f"benchmarks.{name}").run(Path(data).resolve()):
                print(_line(row), flush=True)
        took = f"{time.monotonic() - started:.0f} s, peak {memory.gigabytes:.1f} GB with baselines"
        click.echo(f"({name}: {took})", err=True)


def _line(row: Row) -> str:
    baseline = f"{_number(row.baseline)}, {row.baseline_name}" if row.baseline else ""
    ratio = _number(row.ratio) if row.ratio else ""
    columns = row.what, f"{_number(row.ours)} {row.unit}", baseline, ratio, str(row.target or "")
    return f"| {' | '.join(columns)} |"


def _number(value: float) -> str:
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if rounded >= 100 else f"{rounded:g}"


main()
