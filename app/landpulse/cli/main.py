"""The `landpulse` command: finds the subcommands, and turns errors into messages."""

import atexit
import gc
import importlib
import os
import pkgutil
from typing import Any

import click

from landpulse.cli import commands
from landpulse.cli.terminal import log_to_terminal
from landpulse.notes import printable
from landpulse_shared.errors import LandpulseError


class Commands(click.Group):
    """Every module of `landpulse.cli.commands` holds one command, named `command`."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [found.name.replace("_", "-") for found in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return importlib.import_module(f"{commands.__name__}.{cmd_name.replace('-', '_')}").command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (LandpulseError, OSError) as error:
            raise click.ClickException(printable(str(error))) from None
        except Exception as error:
            from redis import RedisError  # too slow to import for every command

            if isinstance(error, RedisError):
                raise click.ClickException(f"Redis cannot be used: {error}") from None
            raise


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="landpulse")
def main() -> None:
    """A live map of what each part of a city is used for."""
    # Idle maths threads would otherwise spin, and double the CPU that a live change costs.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    atexit.register(gc.freeze)  # or leaving would walk every object of every library
    log_to_terminal()
