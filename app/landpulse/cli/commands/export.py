"""`landpulse export`: a running system's map, to a file."""

import io
import json
from typing import Any
from urllib.parse import urlsplit

import click

from landpulse.cli.terminal import say
from landpulse.cli.writing import Outputs, output_options
from landpulse.maps.client import Client, client_options

__all__ = ["command"]

_PAGE = 1000


@click.command("export")
@output_options
@client_options
def command(outputs: Outputs, client: Client) -> None:
    """Write a running system's map to a file."""
    import polars as pl

    from landpulse_shared.grid import Grid

    outputs.check()
    settled = client.request("GET", "/v1/status").json()["settled"]
    extras = {"counts": outputs.counts, "probabilities": outputs.probabilities}
    content = client.request("GET", "/v1/export", params=extras).content
    about = json.loads(pl.read_parquet_metadata(io.BytesIO(content))["landpulse"])
    grid = Grid(**about["grid"]) if about["grid"] else None
    regions = _regions(client) if outputs.needs_regions else []
    outputs.write(pl.read_parquet(content), grid, about["attribution"], regions)
    if not settled:
        say("The system is still at work, so this is the map as it stood a moment ago.")


def _regions(client: Client) -> list[dict[str, Any]]:
    found, query = {}, f"limit={_PAGE}"
    while query:
        page = client.request("GET", f"/v1/regions?{query}").json()
        # Ranks may shift between pages, and bring a region twice.
        found.update({feature["id"]: feature for feature in page["features"]})
        # Only the query is followed: behind a proxy, the link may name another host.
        query = urlsplit(page.get("next") or "").query
    return list(found.values())
