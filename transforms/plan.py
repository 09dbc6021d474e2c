"""One file's migration: the reports of the rules, which of them to apply, and the result."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Collection
from functools import cached_property
from typing import TYPE_CHECKING

from torch_migrate.transforms import dispatch, marks
from torch_migrate.transforms.apply.names import names_used
from torch_migrate.transforms.apply.text import Text
from torch_migrate.transforms.facts import Facts, flow
from torch_migrate.transforms.model import Finding, Key, Kind, Outcome, Sharing
from torch_migrate.transforms.project import packages
from torch_migrate.transforms.project.modules import Module
from torch_migrate.transforms.ruleset.edits import Arguments, Enclose, Rename, Replace
from torch_migrate.transforms.ruleset.rule import Report, Rule, manual

if TYPE_CHECKING:
    from torch_migrate.transforms.apply.rewrite import Rewrite, Rewritten

_SUPPRESSION = re.compile(r"#\s*torch-migrate:\s*ignore(?P<whole_file>-file)?(?:\[(?P<rules>[^\]]*)\])?")
_WHOLE_FILE = 0  # In place of a line number.
_EVERY_RULE = ""
_LONGEST_HELP = 100  # Characters. Longer code would not fit on the line that the terminal gives it.


class Plan:
    def __init__(self, module: Module, facts: Facts) -> None:
        self.facts = facts
        self._module = module
        self.text = Text(module.parsed.text)
        self.reports: dict[Key, Report] = {}
        self._last_rewrite: tuple[list[Key], Rewrite] | None = None
        held = marks.held_rules(self.text.code)
        for rule, report in dispatch.reports(facts):
            if self._is_suppressed(rule, report.node):
                continue
            if report.edits and rule.name in held:
                report = manual(report.node, report.message, marks.HELD_HELP)
            self.reports.setdefault(self._key(rule, report.node), self._checked(report))
        for node in [report.node for report in self.reports.values() if report.displaces]:
            self.reports = {key: each for key, each in self.reports.items() if not (each.edits and each.node is node)}

    def outcome(
        self, is_exported: Callable[[str], bool], only: Collection[Key] | None, withhold: Collection[Key]
    ) -> Outcome:
        """`is_exported` tells whether another file needs a name of this one. Raises SourceError."""
        chosen = [key for key in self._fixable() if (only is None or key in only) and key not in withhold]
        code, rewrite, applied, sharing = self.text.code, None, set(), None
        if chosen:
            rewrite = self._rewrite(chosen)
            (code, made), sharing = self._finished(rewrite, is_exported)
            applied = {key for key in chosen if not made.isdisjoint(self.reports[key].edits)}
        needless = set(chosen) - applied  # An edit around each of these left its code out.
        findings = []
        for key in sorted(self.reports, key=lambda key: key[1:]):
            if key not in needless:
                findings.append(self._finding(key, rewrite, applied=key in applied))
        return Outcome(code, self.facts.era, findings, sharing)

    def names_afterwards(self) -> set[str]:
        """Every name that the file may read once it is migrated. Raises SourceError."""
        chosen = self._fixable()
        return self._rewrite(chosen).names_used if chosen else self._names_now

    def leave_to_user(self, key: Key, message: str, help: str) -> None:
        """Turn an edit into a manual finding."""
        self.reports[key] = manual(self.reports[key].node, message, help)

    @cached_property
    def _names_now(self) -> set[str]:
        return names_used(self.text.code)

    def _fixable(self) -> list[Key]:
        allowed = (Kind.SAFE,) if self.facts.options.safe_only else (Kind.SAFE, Kind.ASSUMED)
        return [key for key, report in self.reports.items() if report.edits and report.kind in allowed]

    def _rewrite(self, chosen: list[Key]) -> Rewrite:
        """The last one is kept, because the files that this one imports from ask about it too."""
        from torch_migrate.transforms.apply.rewrite import Rewrite

        if self._last_rewrite is None or self._last_rewrite[0] != chosen:
            edits = [edit for key in chosen for edit in self.reports[key].edits]
            self._last_rewrite = chosen, Rewrite(self.facts, self.text, edits)
        return self._last_rewrite[1]

    def _finished(self, rewrite: Rewrite, is_exported: Callable[[str], bool]) -> tuple[Rewritten, Sharing | None]:
        """The first form imports only the helpers that its package has already, so it needs no other file changed."""
        from torch_migrate.transforms.apply import shared_helpers

        definitions = [helper for helper in rewrite.helpers if helper.is_definition]
        home = packages.home_of_helpers(self._module) if definitions else None
        if home is None:
            return rewrite.finish(is_exported), None
        shared = {helper: shared_helpers.written_out(helper) for helper in definitions}
        present = [helper for helper in shared if shared_helpers.has(home.text, shared[helper])]
        fitting = [helper for helper in shared if shared_helpers.has_room_for(home.text, shared[helper])]
        alone = rewrite.finish(is_exported, present, home.spelled)
        if fitting == present:
            return alone, None
        text = rewrite.finish(is_exported, fitting, home.spelled).text
        return alone, Sharing(text, home.path, frozenset(shared[helper] for helper in fitting))

    def _finding(self, key: Key, rewrite: Rewrite | None, applied: bool) -> Finding:
        report = self.reports[key]
        return Finding(
            key[0],
            report.kind,
            *key[1:],
            report.message,
            help=report.help or self._help(report, rewrite),
            fixable=bool(report.edits),
            applied=applied,
            origin=report.origin,
            needs_other_files=report.needs_other_files,
        )

    def _key(self, rule: Rule, node: ast.AST) -> Key:
        if not isinstance(node, ast.expr | ast.stmt | ast.keyword | ast.alias):
            return rule.name, 1, 0, 1, 0
        line, end_line = node.lineno, node.end_lineno or node.lineno
        column = self.text.column(line, node.col_offset)
        if isinstance(node, ast.stmt) and hasattr(node, "body"):  # Its first line stands for it.
            return rule.name, line, column, line, len(self.text.lines[line - 1])
        return rule.name, line, column, end_line, self.text.column(end_line, node.end_col_offset or 0)

    @cached_property
    def _suppressions(self) -> dict[int, set[str]]:
        """The names of the rules that are silenced, by line."""
        found: dict[int, set[str]] = {}
        if "torch-migrate:" not in self.text.code:
            return found
        for number, line in enumerate(self.text.lines, 1):
            if comment := _SUPPRESSION.search(line):
                rules = {name.strip() for name in (comment["rules"] or _EVERY_RULE).split(",")}
                found.setdefault(_WHOLE_FILE if comment["whole_file"] else number, set()).update(rules)
        return found

    def _is_suppressed(self, rule: Rule, node: ast.AST) -> bool:
        """By a comment on its line, or on any line of the simple statement that it is in."""
        if not self._suppressions:
            return False
        lines = [_WHOLE_FILE, getattr(node, "lineno", _WHOLE_FILE)]
        if not isinstance(node, ast.Module):
            statement = self.facts.statement(node)
            if not hasattr(statement, "body"):
                lines += range(statement.lineno, (statement.end_lineno or 0) + 1)
        return any(self._suppressions.get(line, set()) & {_EVERY_RULE, rule.name} for line in lines)

    def _checked(self, report: Report) -> Report:
        """Before Python 3.12, `ast` misplaces the expressions of some f-strings. Those are not edited."""
        for node in (edit.node for edit in report.edits):
            if isinstance(node, ast.expr) and self._is_in_f_string(node) and not self._is_where_ast_says(node):
                return manual(report.node, report.message, "move the expression out of the f-string and run again")
        return report

    def _is_in_f_string(self, node: ast.expr) -> bool:
        return any(isinstance(outer, ast.JoinedStr) for outer in self.facts.ancestors(node))

    def _is_where_ast_says(self, node: ast.expr) -> bool:
        try:
            return ast.dump(ast.parse(f"({self.text.of(node)})", mode="eval").body) == ast.dump(node)
        except (SyntaxError, IndexError):
            return False

    def _help(self, report: Report, rewrite: Rewrite | None) -> str:
        if not report.edits:
            return ""
        edit = report.edits[0]
        if isinstance(edit, Enclose):
            header = re.sub(r"\$\d", "...", edit.header.template)
            return "put it under `" + re.sub(r"\$\{([\w.]+)\}", r"\1", header) + "`"
        if rewrite and isinstance(edit, Replace | Rename | Arguments) and not isinstance(edit.node, ast.arg):
            new = " ".join(self._new_code(edit.node, rewrite).split())
            if new and len(new) <= _LONGEST_HELP:
                return f"write `{new}`"
        return "`torch-migrate diff` shows the rewrite"

    def _new_code(self, node: ast.AST, rewrite: Rewrite) -> str:
        """Of an edited node; or, if that is called, of the call."""
        new, call = rewrite.code_of(node), flow.call_of(node, self.facts)
        if new is None or call is None:
            return new or ""
        return rewrite.code_of(call) or f"{new}(...)"
