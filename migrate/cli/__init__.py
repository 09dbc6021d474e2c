"""The command line. A command's module is imported only when it runs, so that starting is quick."""

from __future__ import annotations

import contextlib
import importlib
import io
import os
import sys
from typing import Any, NoReturn

import click

from torch_migrate.cli.status import ERROR, INTERRUPTED, PIPE_CLOSED

# For each command: its module, which holds an object of the command's name, and its line in --help.
_COMMANDS = {
    "fix": ("rewrite", "Rewrite files in place."),
    "diff": ("rewrite", "Show what fix would change."),
    "check": ("check", "List the findings."),
    "convert": ("convert", "Upgrade old checkpoints."),
    "verify": ("verify", "Run the code before and after, and compare."),
    "legacy-run": ("legacy_run", "Run unmigrated code with the semantics of torch 0.3."),
    "explain": ("explain", "Describe the rules, or the cause of a traceback."),
    "server": ("server", "Serve an editor over the language server protocol."),
}
_NO_MEMORY_FOR_A_CALL = "error return without exception set"  # The SystemError of Python 3.11.


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = importlib.import_module(f"{__name__}.{_COMMANDS[cmd_name][0]}")
        command: click.Command = getattr(module, cmd_name.replace("-", "_"))
        return command

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] not in _COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            from torch_migrate.config import suggestion

            hint = f" To migrate it, run `torch-migrate fix {args[0]}`." if os.path.exists(args[0]) else ""
            ctx.fail(f"No such command '{args[0]}'.{hint or suggestion(args[0], _COMMANDS)}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in _COMMANDS.items()])

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except KeyboardInterrupt:  # click would end with 1, which means that there is work left.
            _fail("interrupted", INTERRUPTED)

    def invoke(self, ctx: click.Context) -> Any:
        """No traceback of ours reaches a user. That of a script under `legacy-run` is the script's own."""
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper) and stream.errors == "strict":
                stream.reconfigure(errors="backslashreplace")
        try:
            try:
                return super().invoke(ctx)
            finally:
                sys.stdout.flush()
        except (click.ClickException, click.exceptions.Exit, click.Abort):
            raise
        except BrokenPipeError:
            _silence_output()
            sys.exit(PIPE_CLOSED)
        except KeyboardInterrupt:
            _fail("interrupted", INTERRUPTED)
        except Exception as error:
            if isinstance(error.__cause__, KeyboardInterrupt):  # An import that it cuts short may raise another.
                _fail("interrupted", INTERRUPTED)
            if ctx.invoked_subcommand == "legacy-run" or os.environ.get("TORCH_MIGRATE_DEBUG"):
                raise
            _fail(_describe(error), ERROR)


def _describe(error: Exception) -> str:
    if isinstance(error, MemoryError) or str(error) == _NO_MEMORY_FOR_A_CALL:
        return "out of memory: try `--jobs 1`, or a part of the project at a time"
    from torch_migrate.config import ConfigError

    if isinstance(error, ConfigError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return f"internal error: {type(error).__name__}: {error} (TORCH_MIGRATE_DEBUG=1 shows the traceback)"


def _fail(message: str, status: int) -> NoReturn:
    click.echo(f"error: {message}", err=True)
    try:
        sys.stdout.flush()
    except OSError:
        _silence_output()
    sys.exit(status)


def _silence_output() -> None:
    """Or Python would try to flush again on its way out, and complain."""
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@click.group("torch-migrate", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="torch-migrate", prog_name="torch-migrate", message="%(prog)s %(version)s")
def main() -> None:
    """Rewrite code for torch 0.3 so that it runs on today's torch, with the numbers that it had.

    Start with `torch-migrate diff .`, which writes nothing.
    """
