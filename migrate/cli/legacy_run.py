"""`torch-migrate legacy-run`: run unmigrated code with the semantics of an old release of torch."""

from __future__ import annotations

import importlib.util
import os
import sys
import traceback

import click

from torch_migrate import config
from torch_migrate.cli.status import ERROR, INTERRUPTED


def _release(_: click.Context, __: click.Parameter, value: str) -> tuple[int, int]:
    try:
        return config.parse_release(value, "--from")
    except config.ConfigError as error:
        raise click.UsageError(str(error)) from None


@click.command("legacy-run", context_settings={"allow_interspersed_args": False, "help_option_names": ["-h", "--help"]})
@click.option(
    "--from",
    "release",
    metavar="RELEASE",
    default="0.3",
    show_default=True,
    callback=_release,
    help="The torch release that the code was written for.",
)
@click.option(
    "--pin-random", is_flag=True, help="Make the random draws that `verify` makes, the same on every release."
)
@click.option(
    "--exact/--no-exact",
    default=True,
    help="Start BatchNorm's weights and add Adam's eps as that release did (the default), or as today.",
)
@click.argument("script", type=click.Path(exists=True, dir_okay=False))
@click.argument("args", nargs=-1, type=click.UNPROCESSED, metavar="[ARG]...")
def legacy_run(release: tuple[int, int], pin_random: bool, exact: bool, script: str, args: tuple[str, ...]) -> None:
    """Run unmigrated code with the semantics of an old release of torch.

    SCRIPT runs in this process, as `python SCRIPT` would run it: this is not a sandbox. The exit status is the
    script's, or 2 if it uses something that is not modelled.
    """
    if not all(importlib.util.find_spec(name) for name in ("torch", "numpy")):
        click.echo("error: legacy-run needs torch and NumPy: pip install 'torch-migrate[verify]'", err=True)
        sys.exit(ERROR)
    from torch_migrate import legacy

    if pin_random:
        from torch_migrate.verify.worker import draws

        draws.install()
    legacy.install(exact=exact, release=release)
    sys.argv = [script, *args]
    sys.path.insert(0, os.path.dirname(os.path.realpath(script)))
    try:
        legacy.run_path(os.path.abspath(script))
    except SystemExit:
        raise
    except BaseException as error:  # Reported here, since click would take some of these for its own.
        _print_traceback(error, os.path.dirname(legacy.__file__))
        if isinstance(error, legacy.NotModelled):
            sys.exit(ERROR)
        if isinstance(error, KeyboardInterrupt):
            sys.exit(INTERRUPTED)
        sys.exit(1)


def _print_traceback(error: BaseException, model_folder: str) -> None:
    """Without the frames of this command and of the model, which are not the user's concern."""
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack[1:] if not frame.filename.startswith(model_folder + os.sep)]
    click.echo("".join(report.format()), err=True, nl=False)
