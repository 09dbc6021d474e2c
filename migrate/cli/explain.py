"""`explain`: the rules, one rule, or the cause of a traceback."""

from __future__ import annotations

import sys
import textwrap
from typing import TYPE_CHECKING

import click

from torch_migrate.cli import diagnosis
from torch_migrate.cli.options import complete_rule
from torch_migrate.report import tracebacks
from torch_migrate.report.style import Console

if TYPE_CHECKING:
    from torch_migrate.transforms.ruleset.rule import Rule

_MAX_ERRORS = 3  # Of a long log, the last ones.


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
    known = {}  # By the message, so that one which a loop repeats is explained once.
    for part in tracebacks.split(text):
        if causes := tracebacks.causes(part, rules.values()):
            known[causes[0][1]] = part, causes
    if known:
        for number, (part, causes) in enumerate(list(known.values())[-_MAX_ERRORS:]):
            if number:
                console.line()
            diagnosis.explain(console, part, causes)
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
    if after != before:
        _example(console, "Before:", before)
        _example(console, "After:", after)
    else:
        _example(console, "Reported:", before)


def _example(console: Console, title: str, code: str) -> None:
    if code.strip():
        console.line(console.paint(title, bold=True))
        console.line(textwrap.indent(textwrap.dedent(code).strip("\n"), "    "))
