"""One file's migration: the reports of the rules, which of them to apply, and the result."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Callable, Collection
from functools import cached_property

from torch_migrate.transforms import dispatch, marks
from torch_migrate.transforms.apply.imports import Imports, names_used
from torch_migrate.transforms.apply.render import Renderer
from torch_migrate.transforms.apply.templates import Piece
from torch_migrate.transforms.apply.text import Text
from torch_migrate.transforms.facts import Facts
from torch_migrate.transforms.model import Finding, Kind, Outcome, SourceError
from torch_migrate.transforms.project.modules import Module
from torch_migrate.transforms.ruleset.edits import Arguments, Edit, Enclose, Rename, Replace
from torch_migrate.transforms.ruleset.rule import AMBIGUOUS_AFTERWARDS, Report, Rule, manual

Key = tuple[str, int, int, int, int]
_SUPPRESSION = re.compile(r"#\s*torch-migrate:\s*ignore(-file)?(?:\[([^\]]*)\])?")
LONGEST_HELP = 100


class Plan:
    def __init__(self, module: Module, facts: Facts) -> None:
        self.module = module
        self.facts = facts
        self.options = facts.options
        self.text = Text(module.parsed.text)
        self.ambiguous = False
        self.reports: dict[Key, Report] = {}
        for rule, report in dispatch.reports(facts):
            if report is AMBIGUOUS_AFTERWARDS:
                self.ambiguous = True
            elif not self._is_suppressed(rule, report.node):
                self.reports.setdefault(self._key(rule, report.node), self._checked(report))

    def _key(self, rule: Rule, node: ast.AST) -> Key:
        if not isinstance(node, ast.expr | ast.stmt | ast.keyword | ast.alias):
            return rule.name, 1, 0, 1, 0
        line, end_line = node.lineno, node.end_lineno or node.lineno
        column = self.text.column(line, node.col_offset)
        if isinstance(getattr(node, "body", None), list):
            return rule.name, line, column, line, len(self.text.lines[line - 1])
        return rule.name, line, column, end_line, self.text.column(end_line, node.end_col_offset or 0)

    @cached_property
    def _suppressions(self) -> dict[int, set[str]]:
        """Rule names by line, with 0 for the whole file. An empty name stands for every rule."""
        found: dict[int, set[str]] = {}
        for number, line in enumerate(self.text.lines, 1) if "torch-migrate:" in self.text.code else ():
            if match := _SUPPRESSION.search(line):
                found.setdefault(0 if match[1] else number, set()).update(map(str.strip, (match[2] or "").split(",")))
        return found

    def _is_suppressed(self, rule: Rule, node: ast.AST) -> bool:
        if not self._suppressions:
            return False
        lines = [0, getattr(node, "lineno", 0)]
        if not isinstance(node, ast.Module) and not hasattr(statement := self.facts.statement(node), "body"):
            lines += range(statement.lineno, (statement.end_lineno or 0) + 1)
        return any(self._suppressions.get(line, set()) & {"", rule.name} for line in lines)

    def _checked(self, report: Report) -> Report:
        """Before Python 3.12, `ast` misplaces the expressions of some f-strings. Those cannot be edited."""
        for edit in report.edits:
            inside = isinstance(edit.node, ast.expr) and any(
                type(outer) is ast.JoinedStr for outer in self.facts.ancestors(edit.node)
            )
            if inside and not self._is_where_ast_says(edit.node):
                return manual(report.node, report.message, "move the expression out of the f-string and run again")
        return report

    def _is_where_ast_says(self, node: ast.AST) -> bool:
        try:
            return ast.dump(ast.parse(f"({self.text.of(node)})", mode="eval").body) == ast.dump(node)
        except (SyntaxError, IndexError):
            return False

    def _chosen(self, only: Collection[Key] | None, withhold: Collection[Key]) -> dict[Key, Report]:
        chosen = {}
        for key, report in self.reports.items():
            allowed = report.kind is Kind.SAFE or not self.options.safe_only
            if report.edits and allowed and (only is None or key in only) and key not in withhold:
                chosen[key] = report
        return chosen

    def _render(self, chosen: dict[Key, Report]) -> tuple[Renderer, list[Edit], str]:
        edits = [edit for report in chosen.values() for edit in report.edits]
        renderer = Renderer(self.facts, self.text, edits)
        return renderer, edits, renderer.module()

    @cached_property
    def names_afterwards(self) -> set[str]:
        return names_used(self._render(self._chosen(None, ()))[2])

    def outcome(
        self, exported: Callable[[str], bool], only: Collection[Key] | None, withhold: Collection[Key]
    ) -> Outcome:
        chosen = self._chosen(only, withhold)
        code, done, pieces = self.text.code, set(), {}
        if chosen:
            renderer, edits, body = self._render(chosen)
            Imports(renderer, edits, body, exported)
            code, done, pieces = renderer.module(), renderer.done, renderer.pieces
        findings = []
        for key, report in sorted(self.reports.items(), key=lambda item: item[0][1:]):
            applied = key in chosen and any(id(edit) in done for edit in report.edits)
            if applied or key not in chosen:  # Otherwise an edit around it made it needless.
                help = report.help or _help(report, self._rewritten(report, pieces))
                findings.append(
                    Finding(key[0], report.kind, *key[1:], report.message, help, bool(report.edits), applied)
                )
        is_whole = only is None and not (withhold or self.options.select or self.options.safe_only)
        if code != self.text.code:
            _check_syntax(code)
        outcome = Outcome(code, self.facts.era, findings)
        if self.ambiguous and is_whole:
            return marks.for_second_run(self.module, outcome)
        return outcome

    def _rewritten(self, report: Report, pieces: dict[ast.AST, Piece]) -> str:
        """The new text of the expression that a report is about."""
        edit = report.edits[0] if report.edits else None
        if not isinstance(edit, Replace | Rename | Arguments) or edit.node not in pieces or type(edit.node) is ast.arg:
            return ""
        parent = self.facts.parents[edit.node]
        if not isinstance(parent, ast.Call) or parent.func is not edit.node:
            return pieces[edit.node].text
        return pieces[parent].text if parent in pieces else f"{pieces[edit.node].text}(...)"


def _help(report: Report, new: str) -> str:
    new = " ".join(new.split())
    if new and len(new) <= LONGEST_HELP:
        return f"write `{new}`"
    first = report.edits[0] if report.edits else None
    if isinstance(first, Enclose):
        return "put it under `" + re.sub(r"\$\{([\w.]+)\}", r"\1", re.sub(r"\$\d", "...", first.header.template)) + "`"
    return "`torch-migrate diff` shows the rewrite" if first else ""


def _check_syntax(code: str) -> None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            ast.parse(code)
    except SyntaxError as error:
        raise SourceError(
            f"the rewrite would not parse ({error.msg}), so the file is left as it was", error.lineno
        ) from error
