"""Takes `Variable(...)` out of the examples in a docstring, where that needs no facts."""

import ast

from torch_migrate.transforms.facts import doctests, syntax, variables

_NEEDS_NO_PARENTHESES = (ast.Name, ast.Attribute, ast.Call, ast.Subscript)


def unwrapped_lines(docstring: str, name: str) -> dict[str, str]:
    """New code for old. Nothing, unless every use of the name can go: the examples build on one another."""
    found = {}
    for code, tree in doctests.lines(docstring):
        if name not in code:
            continue
        if tree is None or not code.isascii() or "\\" in code or syntax.contains(tree, ast.alias):
            return {}
        new = _unwrapped(code, tree, name)
        if new is None:
            return {}
        if new != code:
            found[code] = new
    return found


def _unwrapped(code: str, tree: ast.Module, name: str) -> str | None:
    uses = [node for node in syntax.find(ast.Name, tree) if node.id == name]
    if not uses:
        return code
    wrapper = next((call for call in syntax.find(ast.Call, tree) if call.func in uses), None)
    if wrapper is None or len(wrapper.args) != 1 or syntax.has_stars(wrapper):
        return None
    data, flag = wrapper.args[0], variables.gradient_flag(wrapper)
    if any(keyword.arg != "requires_grad" for keyword in wrapper.keywords):
        return None
    if flag and not syntax.is_constant(flag, True):
        return None
    new = code[data.col_offset : data.end_col_offset]
    if not isinstance(data, _NEEDS_NO_PARENTHESES):
        new = f"({new})"
    if flag:
        new += ".detach().requires_grad_()"
    code = code[: wrapper.col_offset] + new + code[wrapper.end_col_offset :]
    return _unwrapped(code, ast.parse(code), name)
