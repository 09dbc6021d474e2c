"""`explain`: the rules, one rule, or the cause of a traceback."""

from __future__ import annotations

import os
import shlex
import sys
import textwrap
from typing import TYPE_CHECKING

import click

from torch_migrate.cli.options import complete_rule
from torch_migrate.report import tracebacks
from torch_migrate.report.style import Console, printable

if TYPE_CHECKING:
    from torch_migrate.transforms.ruleset.rule import Rule

_MAX_CAUSES = 4  # A common message is known to many rules, and the latest in the text are the likeliest.
_MAX_SITES = 5  # Enough to start on. `check` lists them all.


@click.command()
@click.argument("rule", required=False, shell_complete=complete_rule)
def explain(rule: str | None) -> None:
    """List the rules, or describe RULE. Given a traceback on standard input, name its cause and the cure.

    \b
        torch-migrate explain repackage-hidden
        python train.py 2>&1 | torch-migrate explain

    Exit status: 0, or 1 if the rule or the error is unknown.
    """
    from torch_migrate.config import suggestion
    from torch_migrate.transforms.rules import all_rules

    rules = all_rules()
    console = Console(sys.stdout)
    if rule in rules:
        _describe(console, rules[rule])
        return
    text = rule or ""
    if rule == "-" or (rule is None and sys.stdin and not sys.stdin.isatty()):
        data = sys.stdin.buffer.read()
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8", "replace")
    if not text.strip():
        _list(console, list(rules.values()))
        return
    text = tracebacks.clean(text)
    if causes := tracebacks.causes(text, rules.values()):
        _diagnose(console, text, causes)
    elif rule and rule != "-" and " " not in rule:
        hint = suggestion(rule, rules) or " `torch-migrate explain` lists the rules."
        click.echo(f"Unknown rule `{rule}`.{hint}", err=True)
        sys.exit(1)
    else:
        click.echo("No rule knows this error. `torch-migrate check .` lists what is out of date.", err=True)
        sys.exit(1)


def _list(console: Console, rules: list[Rule]) -> None:
    wide = max(len(rule.name) for rule in rules)
    for topic in sorted({rule.topic for rule in rules}):
        console.line(console.paint(topic, bold=True))
        for rule in sorted((rule for rule in rules if rule.topic == topic), key=lambda rule: rule.name):
            console.line(f"  {console.paint(rule.name.ljust(wide), fg='cyan')}  {rule.summary}")
        console.line()
    console.line("`torch-migrate explain RULE` says more.")


def _describe(console: Console, rule: Rule) -> None:
    console.line(f"{console.paint(rule.name, fg='cyan', bold=True)}: {rule.summary}\n")
    if rule.explanation.strip():
        console.line(rule.explanation.strip() + "\n")
    console.line(f"{rule.scope} --from overrides the detection.\n")
    before, after = rule.example.shown
    if _rewrites(rule):
        _example(console, "Before:", before)
        _example(console, "After:", after)
    else:
        _example(console, "Reported:", before)


def _example(console: Console, title: str, code: str) -> None:
    if code.strip():
        console.line(console.paint(title, bold=True))
        console.line(textwrap.indent(textwrap.dedent(code).strip("\n"), "    "))


def _rewrites(rule: Rule) -> bool:
    before, after = rule.example.shown
    return bool(after) and after != before


def _diagnose(console: Console, text: str, causes: list[tuple[Rule, str]]) -> None:
    frames = tracebacks.user_frames(text)
    root, sites = _sites(frames, {rule.name for rule, _ in causes})
    causes = ([cause for cause in causes if cause[0].name in sites] or causes)[:_MAX_CAUSES]
    console.line(f"{console.paint('Error:', bold=True)} {printable(causes[0][1])}")
    if frames:
        console.line(f"{console.paint('Your line:', bold=True)} {printable(frames[0].path)}:{frames[0].line}")
        if frames[0].code:
            console.line(f"    {printable(frames[0].code)}")
    for rule, _ in causes:
        label = "Cause:" if len(causes) == 1 or rule.name in sites else "Possible cause:"
        console.line(f"\n{console.paint(label, bold=True)} {rule.summary} [{console.paint(rule.name, fg='cyan')}]")
        console.line(textwrap.indent(rule.explanation.strip().split("\n\n")[0], "    "))
        for site in list(dict.fromkeys(sites.get(rule.name, [])))[:_MAX_SITES]:
            console.line(f"    found at {printable(site)}")
    names = ",".join(rule.name for rule, _ in causes)
    if any(_rewrites(rule) for rule, _ in causes):
        console.line(f"\n{console.paint('Fix:', bold=True)} torch-migrate fix {root}")
        console.line(f"    To see only this change first: torch-migrate diff --select {names} {root}")
    else:
        console.line(f"\n{console.paint('Fix:', bold=True)} by hand, at the places that this lists:")
        console.line(f"    torch-migrate check --select {names} {root}")
    if not sites and (package := tracebacks.installed_package(text)):
        console.line(f"    The error passes through the installed package `{package}`. If the old code is there, put a")
        console.line("    copy of the package in your project and migrate it with the rest.")


def _sites(frames: list[tracebacks.Frame], names: set[str]) -> tuple[str, dict[str, list[str]]]:
    """If the traceback's files are here: their project's root, and where in them each rule finds something."""
    from torch_migrate import api
    from torch_migrate.report.style import where
    from torch_migrate.results import shown

    paths = list(dict.fromkeys(path for frame in frames if os.path.isfile(path := os.path.expanduser(frame.path))))
    try:
        report = api.migrate_paths(paths)
    except api.ConfigError:
        return ".", {}
    sites: dict[str, list[str]] = {}
    for file, located in report.findings():
        if located.finding.rule in names:
            sites.setdefault(located.finding.rule, []).append(where(file.name, located.place.cell, located.place.line))
    root = shown(report.files[0].root) if report.files else "."
    return shlex.quote(root), sites
