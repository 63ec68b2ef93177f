"""The `bandsweep` command. Each subcommand imports what it needs, so that `--help` is quick."""

import signal
import sys
from typing import Any

import click

from ..trainers.errors import InputError, StoreError
from . import output, running, service, writing


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            return super().invoke(ctx)
        except (InputError, StoreError) as error:
            click.echo(f"Error: {error}", err=True)
            sys.exit(2 if isinstance(error, InputError) else 1)
        except KeyboardInterrupt:
            click.echo("\nInterrupted.", err=True)
            sys.exit(130)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    commands=[
        running.run,
        writing.plan,
        writing.new,
        writing.catalog,
        running.status,
        output.table,
        output.report,
        output.dashboard,
        running.train,
        service.submit,
        service.serve,
        service.stop,
        service.delete,
    ],
)
@click.version_option(package_name="bandsweep")
def main() -> None:
    """Hyperparameter search and ablation for spectral regularisers.

    Start with `bandsweep run quickstart`. STUDY is a YAML file or a name from `bandsweep catalog`.
    """
