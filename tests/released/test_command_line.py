"""Commands, their options and operands, and the hooks that call them."""

import re
from pathlib import Path

import click
import pytest

from support.commands import run
from torch_migrate.cli import main

FLAG, VALUE, VALUES = "takes no value", "takes a value", "takes a value, and may be repeated"
ONE, OPTIONAL, ANY = "one", "one or none", "any number"

RULE_OPTIONS = {"--select": VALUES, "--ignore": VALUES, "--from": VALUE, "--exact": FLAG, "--safe-only": FLAG}
FILE_OPTIONS = RULE_OPTIONS | {"--exclude": VALUES, "--stdin-filename": VALUE, "-j --jobs": VALUE, "-v --verbose": FLAG}
OPTIONS = {
    "fix": FILE_OPTIONS | {"--dry-run": FLAG, "--patch": FLAG, "--pins": FLAG, "--verify": FLAG},
    "diff": FILE_OPTIONS | {"--patch": FLAG, "--pins": FLAG, "--verify": FLAG},
    "check": FILE_OPTIONS | {"--format": VALUE, "--show-facts": VALUE},
    "verify": {
        "--run": VALUE,
        "--steps": VALUE,
        "--device": VALUE,
        "--rtol": VALUE,
        "--atol": VALUE,
        "--exact": FLAG,
        "--from": VALUE,
        "--python": VALUE,
        "--legacy-python": VALUE,
        "--timeout": VALUE,
        "--memory": VALUE,
        "--format": VALUE,
        "--report": VALUE,
    },
    "legacy-run": {"--pin-random": FLAG, "--exact --no-exact": FLAG},
    "explain": {},
    "server": RULE_OPTIONS | {"--stdio": FLAG},
}
OPERANDS = {
    "fix": [ANY],
    "diff": [ANY],
    "check": [ANY],
    "verify": [ONE, OPTIONAL],
    "legacy-run": [ONE, ANY],
    "explain": [OPTIONAL],
    "server": [],
}


def parameters(command, kind):
    found = main.get_command(click.Context(main), command)
    return [parameter for parameter in found.params if isinstance(parameter, kind)]


def options(command):
    return {
        name: option for option in parameters(command, click.Option) for name in option.opts + option.secondary_opts
    }


def form_of_option(option):
    if option.is_flag or option.count:
        return FLAG
    return VALUES if option.multiple else VALUE


def form_of_operand(operand):
    if operand.nargs == -1:
        return ANY
    return ONE if operand.required else OPTIONAL


@pytest.mark.parametrize("command", OPTIONS)
def test_a_command_is_listed_and_has_help(command):
    assert re.search(rf"^  {command} ", run("--help").stdout, re.MULTILINE)
    assert run(command, "--help").exit_code == run(command, "-h").exit_code == 0


def test_version():
    assert re.fullmatch(r"torch-migrate \d\S+\n", run("--version").stdout)


@pytest.mark.parametrize("command", OPTIONS)
def test_options(command):
    found = options(command)
    for names, form in OPTIONS[command].items():
        (option,) = {found[name] for name in names.split()}
        assert form_of_option(option) == form, names
    assert not any(option.required for option in found.values())


@pytest.mark.parametrize("command", OPERANDS)
def test_operands(command):
    found = [form_of_operand(operand) for operand in parameters(command, click.Argument)]
    released = OPERANDS[command]
    assert found[: len(released)] == released
    assert ONE not in found[len(released) :]


@pytest.mark.parametrize(
    ("command", "name", "choices", "default"),
    [
        ("check", "--format", {"text", "json", "sarif", "github"}, "text"),
        ("verify", "--format", {"text", "json"}, "text"),
        ("verify", "--device", {"cpu", "cuda", "all"}, "all"),
    ],
)
def test_choices(command, name, choices, default):
    option = options(command)[name]
    assert choices <= set(option.type.choices)
    assert option.default == default


def test_pre_commit_hooks():
    hooks = (Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text().splitlines()
    assert {"- id: torch-migrate", "- id: torch-migrate-check"} <= set(hooks)
