"""The command `mixlab`: one module per subcommand, each importing its heavy parts on use."""

import atexit
import gc
from typing import Any

import click

from mixcode.cli.lab.files.command import explain
from mixcode.cli.lab.flips.command import coins
from mixcode.cli.lab.regression.fit import fit
from mixcode.cli.lab.regression.restore import restore
from mixcode.cli.lab.tables.command import table
from mixcode.errors import MixcodeError

_COMMANDS = fit, restore, coins, explain, table


class _Lab(click.Group):
    """Reports the errors that a user can cause in one line, without a traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly on a closed pipe
        except MixcodeError as error:
            raise click.ClickException(str(error)) from error
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(place + (error.strerror or str(error))) from error


@click.group(cls=_Lab, commands=_COMMANDS, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="mixcode")
def main() -> None:
    """Experiments in description length, measured on messages that decode."""
    atexit.register(gc.freeze)  # or Python would search all of Numba for cycles as it ends
