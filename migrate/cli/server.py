"""`server`: the language server, on standard input and output."""

from __future__ import annotations

import os
import sys
from typing import Any

import click

from torch_migrate.cli.options import Request, complete_rule


@click.command()
@click.option("--select", multiple=True, metavar="RULE,...", shell_complete=complete_rule, help="Use only these rules.")
@click.option("--ignore", multiple=True, metavar="RULE,...", shell_complete=complete_rule, help="Do not use these.")
@click.option("--from", "release", metavar="RELEASE", help="The torch release that the code was written for.")
@click.option("--exact", is_flag=True, help="Also restore old starting weights and Adam's eps.")
@click.option("--safe-only", is_flag=True, help="Offer no assumed edit.")
@click.option("--strict", is_flag=True, help="Show undecided places as errors.")
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False)  # Some clients always pass it.
def server(**given: Any) -> None:
    """Serve an editor over the language server protocol, on standard input and output.

    It shows findings as you type, explains them on hover, and fixes one or a whole file. Each project's
    [tool.torch-migrate] applies, under these options.
    """
    from torch_migrate.server import app

    options = Request(paths=(), exclude=(), stdin_filename=None, jobs=None, verbose=False, **given).options()
    # pygls closes what it writes to, and the command line flushes standard output on its way out.
    app.create(options).start_io(stdout=os.fdopen(os.dup(sys.stdout.fileno()), "wb"))
