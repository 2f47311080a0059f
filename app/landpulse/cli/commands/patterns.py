import click

from landpulse.cli.options import Inputs, input_options
from landpulse.maps.client import Client, client_options

_PATTERN = click.argument("name", metavar="PATTERN")


@click.group("patterns")
def command() -> None:
    """Read, check and add the patterns that describe what an area is for."""


@command.command("list")
def list_patterns() -> None:
    """List the built-in patterns."""
    from landpulse_patterns.language.library import builtin_patterns

    for pattern in builtin_patterns():
        parts = f"{len(pattern.components)} components, {len(pattern.functions)} functions"
        click.echo(f"{pattern.name:<20}{pattern.title:<20}{parts}")


@command.command()
@_PATTERN
def show(name: str) -> None:
    """Print a built-in pattern, to read or to start your own from."""
    from landpulse_patterns.language.library import read_pattern

    click.echo(read_pattern(name).text, nl=False)


@command.command()
@_PATTERN
@input_options
def check(name: str, inputs: Inputs) -> None:
    """Check a pattern file for mistakes and, given FILEs, count what it finds in them."""
    from landpulse_patterns.language.library import read_pattern

    pattern = read_pattern(name)
    parts = f"{len(pattern.components)} components and {len(pattern.functions)} functions"
    click.echo(f"{pattern.name} is valid, with {parts}.")
    if not (inputs.files or inputs.city):
        return

    from landpulse.cli.terminal import say, working
    from landpulse.studies.city import survey_inputs
    from landpulse_patterns.scoring.matches import count_matches

    with working() as progress:
        city = survey_inputs(inputs, progress).city
        found = count_matches(pattern, city)
    click.echo("\n   found  component")
    for component, count in found.components.items():
        click.echo(f"{count:>8,}  {component.name}")
    click.echo(f"\n   holds  function, in the {found.scoring:,} cells that score")
    for function, count in found.functions.items():
        click.echo(f"{count:>8,}  {function}")
    for component in (c for c, count in found.components.items() if not count):
        absent = sorted(s for s in component.sources if not len(getattr(city, s)))
        why = f"; it has no {' or '.join(absent)}, so rules about them are unknown" * bool(absent)
        say(f"Warning: line {component.line}: {component.name} matches nothing in the data{why}.")
    if not found.seeds:
        say("Warning: the seeds match no place, so there will be no topic score and no regions.")


@command.command()
@_PATTERN
@client_options
def add(name: str, client: Client) -> None:
    """Add a pattern to a running map, or replace the one of the same name."""
    from landpulse_patterns.language.library import read_pattern

    pattern = read_pattern(name)
    client.request("PUT", f"/v1/patterns/{pattern.name}", content=pattern.text.encode())
    click.echo(f"Added {pattern.name}. The map is being scored again.")
