"""The `bandsweep` command. Each subcommand imports what it needs, so that `--help` is quick."""

import signal
import sys
from collections import Counter
from typing import Any

import click

from ..search.scheduling.signals import terminations
from ..trainers.errors import InputError, StoreError
from .authoring import catalog, new, plan
from .inspecting import export, show, train
from .running import delete, run, serve, status, stop, submit
from .showing import dashboard, report, table

# In the order of `--help`.
_COMMANDS = [run, plan, new, catalog, status, table, report, dashboard, show, train, export]
_COMMANDS += [submit, serve, stop, delete]


class _CommandGroup(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        for number in terminations():
            signal.signal(number, signal.default_int_handler)
        try:
            return super().invoke(ctx)
        except (InputError, StoreError) as error:
            click.echo(f"Error: {error}", err=True)
            sys.exit(2 if isinstance(error, InputError) else 1)
        except KeyboardInterrupt:
            click.echo("\nInterrupted.", err=True)
            sys.exit(130)

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        """Refuse an option that is given twice; click would silently take the last."""
        name, command, rest = super().resolve_command(ctx, args)
        if command:
            lenient = click.Context(command, ctx, resilient_parsing=True)
            *_, given = command.make_parser(lenient).parse_args(list(rest))
            for option, times in Counter(given).items():
                if times > 1 and not option.multiple and not getattr(option, "is_flag", False):
                    raise InputError(f"{option.opts[-1]} is given {times} times; give it once")
        return name, command, rest

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=_CommandGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    commands=_COMMANDS,
)
@click.version_option(package_name="bandsweep")
def main() -> None:
    """Hyperparameter search and ablation for spectral regularisers.

    Start with `bandsweep run quickstart`. STUDY is a YAML file or a name from `bandsweep catalog`.
    """
