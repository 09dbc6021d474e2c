"""Builds the templates whose number of holes depends on the code at hand."""

from __future__ import annotations

import ast

from torch_migrate.transforms.ruleset.edits import Code, Helper, Replace, append


def holes(count: int, first: int = 0) -> str:
    """`$0, $1, $2`"""
    return ", ".join(f"${number}" for number in range(first, first + count))


def tuple_of(count: int, first: int = 0) -> str:
    """`($0, $1)`, or `($0,)`"""
    return f"(${first},)" if count == 1 else f"({holes(count, first)})"


def call(function: str | Helper, /, *positional: ast.expr | Code, **keywords: ast.expr | Code | None) -> Code:
    """A call of a helper, or of the function with this dotted name. A keyword that is given None is left out."""
    values: list[ast.expr | Code] = list(positional)
    arguments = [f"${number}" for number in range(len(positional))]
    for keyword, value in keywords.items():
        if value is not None:
            arguments.append(f"{keyword}=${len(values)}")
            values.append(value)
    if isinstance(function, Helper):
        return Code(f"${len(values)}({', '.join(arguments)})", *values, function)
    return Code(f"${{{function}}}({', '.join(arguments)})", *values)


def keywords_of(node: ast.Call) -> dict[str, ast.expr]:
    """To pass them on to `call`."""
    return {keyword.arg: keyword.value for keyword in node.keywords if keyword.arg}


def replace(node: ast.AST, code: Code) -> Replace:
    return Replace(node, code.template, *code.holes)


def one_further(end: ast.expr, upwards: bool = True) -> Replace:
    """For an end that was included, and now is not: `n` for `n - 1`, `10` for `9`, and otherwise `n + 1`."""
    match end:
        case ast.Constant(int(last)):
            return Replace(end, str(last + 1 if upwards else last - 1))
        case ast.BinOp(left, ast.Sub(), ast.Constant(1)) if upwards:
            return Replace(end, "$0", left)
    return append(end, " + 1" if upwards else " - 1")


def generator_as_list(call: ast.Call, parts: ast.GeneratorExp) -> Replace:
    """For a generator that is an argument of this call."""
    if call.args == [parts] and not call.keywords:
        # A lone generator shares the call's parentheses, so the call is written anew.
        return Replace(call, "$0($1)", call.func, _list_comprehension(parts))
    return Replace(parts, "$0", _list_comprehension(parts))


def _list_comprehension(generator: ast.GeneratorExp) -> Code:
    holes: list[ast.AST] = [generator.elt]
    clauses = ""
    for clause in generator.generators:
        clauses += f" for {ast.unparse(clause.target)} in ${len(holes)}"
        holes.append(clause.iter)
        for test in clause.ifs:
            clauses += f" if ${len(holes)}"
            holes.append(test)
    return Code(f"[$0{clauses}]", *holes)
