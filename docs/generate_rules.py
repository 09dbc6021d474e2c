"""Write docs/rules.md and docs/rules/TOPIC.md from the rules themselves: `make docs`."""

import difflib
import importlib
from itertools import groupby
from pathlib import Path

from torch_migrate.transforms.rules import all_rules
from torch_migrate.transforms.ruleset.rule import Example, Rule

DOCS = Path(__file__).resolve().parent
NOTICE = "<!-- Generated from the rules by `make docs`. -->\n"
INTRODUCTION = """# Rules

A rule that pins an old behaviour applies only to code that was [written for](eras.md) a release which had it. One for
any release repairs something that fails or warns today. `torch-migrate explain RULE` prints the same text.
"""


def code_block(example: Example) -> str:
    before, after = example.shown
    if before == after:
        return f"```python\n{before}\n```"
    compared = difflib.ndiff(before.splitlines(), after.splitlines())
    # `ndiff` puts a space after each line's sign, and adds lines of hints that start with "?".
    lines = [line[0] + line[2:] for line in compared if not line.startswith("?")]
    return "\n".join(["```diff", *lines, "```"])


def section(rule: Rule) -> str:
    paragraphs = [f"## {rule.name}", rule.summary, rule.explanation, rule.scope, code_block(rule.example)]
    return "\n" + "\n\n".join(paragraphs) + "\n"


def pages() -> dict[Path, str]:
    index, found = NOTICE + INTRODUCTION, {}
    ordered = sorted(all_rules().values(), key=lambda rule: (rule.topic != "core", rule.topic, rule.name))
    for topic, group in groupby(ordered, lambda rule: rule.topic):
        rules = list(group)
        title = importlib.import_module(f"torch_migrate.transforms.rules.{topic}").__doc__.splitlines()[0].rstrip(".")
        found[DOCS / "rules" / f"{topic}.md"] = f"{NOTICE}# {title}\n" + "".join(map(section, rules))
        index += f"\n## {title}\n\n| rule | for code of | what changed |\n| --- | --- | --- |\n"
        for rule in rules:
            link = f"[{rule.name}](rules/{topic}.md#{rule.name})"
            summary = rule.summary.replace("|", "\\|")
            index += f"| {link} | {rule.applies_to[0]} | {summary} |\n"
    return {DOCS / "rules.md": index, **found}


if __name__ == "__main__":
    for stale in (DOCS / "rules").glob("*.md"):
        stale.unlink()
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
