"""The `[tool.torch-migrate]` table of a project's pyproject.toml."""

from __future__ import annotations

import re
import sys
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from torch_migrate.patterns import is_pattern
from torch_migrate.transforms.model import Options, Release

_LIST, _FLAG = "a list of strings", "true or false"
_KEYS = {
    "select": _LIST,
    "ignore": _LIST,
    "exclude": _LIST,
    "from": 'a release in quotes, such as "0.3"',
    "exact": _FLAG,
    "safe-only": _FLAG,
    "strict": _FLAG,
}


class ConfigError(Exception):
    """A setting is wrong, so nothing is run."""


@dataclass(frozen=True)
class Settings:
    options: Options = field(default_factory=Options)
    exclude: tuple[str, ...] = ()

    def under(self, given: Options) -> Options:
        """The caller's options win: `select` and `release` replace the file's, and the rest add to them."""
        check_rules(given.select, "select")
        check_rules(given.ignore, "ignore")
        return Options(
            select=given.select or self.options.select,
            ignore=given.ignore | (self.options.ignore - given.select),
            release=given.release or self.options.release,
            exact=given.exact or self.options.exact,
            safe_only=given.safe_only or self.options.safe_only,
            strict=given.strict or self.options.strict,
        )


def load(root: Path) -> Settings:
    """Raises ConfigError. A pyproject.toml that does not mention this tool is not even parsed."""
    path = root / "pyproject.toml"
    try:
        text = path.read_text("utf-8-sig", "replace") if path.is_file() else ""
    except OSError as error:
        raise ConfigError(f"{path}: cannot read: {error.strerror}") from None
    if not re.search("torch[-_]migrate", text):
        return Settings()
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib
    try:
        tools = tomllib.loads(text).get("tool", {})
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path}: invalid TOML: {error}") from None
    if not isinstance(tools, dict):
        return Settings()
    if "torch_migrate" in tools:
        raise ConfigError(f"{path}: the table is [tool.torch-migrate], with a hyphen")
    return _settings(tools.get("torch-migrate", {}), f"{path}: [tool.torch-migrate]")


def _settings(table: Any, where: str) -> Settings:
    if not isinstance(table, dict):
        raise ConfigError(f"{where} must be a table")
    for key, value in table.items():
        if key not in _KEYS:
            hint = suggestion(key, _KEYS) or f" The keys are {', '.join(_KEYS)}."
            raise ConfigError(f"{where}: unknown key `{key}`.{hint}")
        if _KEYS[key] == _LIST:
            fits = isinstance(value, list) and all(isinstance(item, str) for item in value)
        else:
            fits = isinstance(value, bool if _KEYS[key] == _FLAG else str)
        if not fits:
            raise ConfigError(f"{where}: `{key}` must be {_KEYS[key]}, not {value!r}")
    for pattern in table.get("exclude", ()):
        check_pattern(pattern, f"{where}: `exclude`")
    options = Options(
        select=check_rules(table.get("select", ()), f"{where}: `select`"),
        ignore=check_rules(table.get("ignore", ()), f"{where}: `ignore`"),
        release=parse_release(table["from"], f"{where}: `from`") if "from" in table else None,
        exact=table.get("exact", False),
        safe_only=table.get("safe-only", False),
        strict=table.get("strict", False),
    )
    return Settings(options, tuple(table.get("exclude", ())))


def parse_release(text: str, where: str) -> Release:
    match = re.fullmatch(r"v?([0-2])(?:\.(\d{1,2}|x)(?:\.\w+)*)?", text.strip())
    if match is None or (match[1] == "0" and match[2] not in ("1", "2", "3", "4")):
        raise ConfigError(f"{where}: `{text}` is not a torch release. Write one such as 0.3, 0.4 or 1.7.")
    return int(match[1]), int(match[2]) if match[2] not in (None, "x") else 0


def parse_rules(values: Iterable[str], where: str) -> frozenset[str]:
    """From the values of an option, each of which may list several with commas."""
    return check_rules([name for value in values for name in value.replace(",", " ").split()], where)


def check_rules(names: Collection[str], where: str) -> frozenset[str]:
    if names:
        from torch_migrate.transforms.rules import all_rules

        rules = all_rules()
        for name in sorted(set(names) - set(rules)):
            hint = suggestion(name, rules) or " `torch-migrate explain` lists the rules."
            raise ConfigError(f"{where}: unknown rule `{name}`.{hint}")
    return frozenset(names)


def check_pattern(pattern: str, where: str) -> None:
    if not is_pattern(pattern):
        raise ConfigError(f"{where}: `{pattern}` is not a valid pattern. Patterns are those of .gitignore.")


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence to append to an error, or nothing."""
    from difflib import get_close_matches

    names = sorted(choices)
    close = get_close_matches(word.lower(), names, 1) or [name for name in names if word.lower() in name]
    return f" Did you mean `{close[0]}`?" if close else ""
