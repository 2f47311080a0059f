from typing import Any

import click

import landpulse
from landpulse.cli.options import (
    connected,
    input_options,
    url_options,
)
from landpulse.cli.terminal import working

_PATTERN = click.argument("name", metavar="PATTERN")


@click.group("patterns")
def command() -> None:
    """Read, check, add and remove the patterns that describe what an area is for."""


@command.command("list")
def list_patterns() -> None:
    """List the built-in patterns."""
    for pattern in landpulse.patterns().values():
        parts = f"{len(pattern.components)} components, {len(pattern.functions)} functions"
        click.echo(f"{pattern.name:<20}{pattern.title:<20}{parts}")


@command.command()
@_PATTERN
def show(name: str) -> None:
    """Print a built-in pattern, to read or to start your own from."""
    click.echo(landpulse.check_pattern(name).pattern.text, nl=False)


@command.command()
@_PATTERN
@input_options
def check(name: str, files: tuple[str, ...], **options: Any) -> None:
    """Check a pattern file for mistakes and, given FILEs, count what it finds in them."""
    with working() as progress:
        found = landpulse.check_pattern(name, *files, progress=progress, **options)
    pattern = found.pattern
    parts = f"{len(pattern.components)} components and {len(pattern.functions)} functions"
    click.echo(f"{pattern.name} is valid, with {parts}.")
    if found.scoring is None:
        return
    click.echo("\n   found  component")
    for component, count in found.components.items():
        click.echo(f"{count:>8,}  {component}")
    click.echo(f"\n   holds  function, in the {found.scoring:,} cells that score")
    for function, count in found.functions.items():
        click.echo(f"{count:>8,}  {function}")


@command.command()
@_PATTERN
@url_options
def add(name: str, url: str, token: str | None) -> None:
    """Add a pattern to a running map, or replace the one of the same name."""
    with connected(url, token) as city:
        added = city.add_pattern(name)
    click.echo(f"Added {added}. The map is being scored again.")


@command.command()
@click.argument("name")
@url_options
def remove(name: str, url: str, token: str | None) -> None:
    """Remove a pattern that was added to a running map, by its NAME."""
    with connected(url, token) as city:
        city.remove_pattern(name)
    click.echo(f"Removed {name}.")
