"""`Variable(x)` is no longer needed.

It becomes `x`. It becomes `x.detach()` where the wrapper mattered: in code for 0.4 or later, where `x` may carry
history, and where the Variable is later changed in place while `x` lives on. With `requires_grad=True` it becomes a
fresh leaf that shares its memory, as it was. An assignment that is left doing nothing is removed.
A wrapper that passes on `**kwargs` calls a small function instead. Doctests lose their wrappers too, and an import
stays for as long as a doctest uses it.
"""

import ast
import copy
from dataclasses import replace

from torch_migrate.transforms.domain import volatility
from torch_migrate.transforms.domain.classes import VARIABLE
from torch_migrate.transforms.facts import Facts, doctests, flow, syntax, tensors, told_apart, variables
from torch_migrate.transforms.facts.type_tests import asserted_type
from torch_migrate.transforms.rules.autograd import _examples
from torch_migrate.transforms.ruleset.edits import Delete, DropImport, Edit, Examples, Helper, Replace
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, assumed, manual, note, safe

rule = Rule(
    "variable",
    __doc__,
    example=Example(
        "x = Variable(image, requires_grad=True)",
        "x = image.detach().requires_grad_()",
        setup="from torch.autograd import Variable",
    ),
    errors=(r"Variable data has to be a tensor",),
)

MESSAGE = "`Variable` is merged into `Tensor`"
_AS_LEAF = Helper(
    "_as_leaf",
    '''
def $name(data, requires_grad=False, volatile=False):
    """A tensor without history that shares data's memory. In place of `volatile`, use torch.no_grad()."""
    return data.detach().requires_grad_(requires_grad)
''',
)
_FLAGS = ("requires_grad", "volatile")
_KEYWORDS = ("data", *_FLAGS, None)  # None is that of `**kwargs`.


@rule.on_call(VARIABLE)
def unwrap(node: ast.Call, facts: Facts) -> Report | None:
    if any(keyword.arg not in _KEYWORDS for keyword in node.keywords):
        return manual(node, f"{MESSAGE}, and it has an argument that is not known", "pass the tensor on as it is")
    if waiting := _waits_for(node, facts):
        return waiting
    if told_apart.is_left_with_its_test(node, facts):
        return None  # The rule `type-test` reports that.
    if syntax.has_stars(node):
        return safe(node, MESSAGE, Replace(node.func, "${_as_leaf}", _AS_LEAF))
    data = variables.wrapped(node)
    if data is None:
        return safe(node, MESSAGE, Replace(node, "${torch.empty}(0)"))
    if variables.repackaged(node, facts) and facts.options.enables("repackage-hidden"):
        return None
    edit = _removal(facts.statement(node), facts) or _unwrapped(node, data, facts)
    if _loses_volatile(node, facts):
        evidence = "no layer is seen to take this data outside `no_grad`, so at worst a graph is kept"
        return assumed(node, f"{MESSAGE}, and `volatile` is ignored", evidence, edit)
    return safe(node, MESSAGE, edit)


def _loses_volatile(node: ast.Call, facts: Facts) -> bool:
    """No `no_grad` takes its place, neither the user's nor one that the rule `volatile` adds."""
    if not facts.era.legacy or not variables.may_be_volatile(node):
        return False
    return not facts.effects.files_that_consume(node) and not facts.effects.is_graphless(node)


def _waits_for(node: ast.Call, facts: Facts) -> Report | None:
    """`volatile` must stay until the code that it affects has its `no_grad`."""
    if not facts.era.legacy:
        return None
    files, message = facts.effects.files_that_consume(node), "`volatile` is ignored now"
    if files and not facts.options.enables("volatile"):
        return manual(node, message, "select the rule `volatile` too")
    if others := sorted(path for path in files if not facts.project.is_rewritten(path)):
        help = f"this edit needs another file: migrate {', '.join(others)} first, or together with this one"
        return replace(manual(node, message, help), needs_other_files=True)
    return None


def _unwrapped(node: ast.Call, data: ast.expr, facts: Facts) -> Edit:
    flag = variables.gradient_flag(node)
    if flag is None:
        return Replace(node, "$0.detach()" if _needs_detaching(node, data, facts) else "$0", data)
    if isinstance(data, ast.Call) and facts.callee(data) in tensors.FROM_SIZES and data.args and not data.keywords:
        return _with_keyword(node, data, flag)
    switch_on = ".requires_grad_()" if syntax.is_constant(flag, True) else ".requires_grad_($1)"
    if owner := variables.data_owner(data, facts):
        return Replace(node, f"$0.detach(){switch_on}", owner, flag)
    has_no_history = facts.era.legacy or facts[data].history is False  # 0.3 wrapped only plain tensors.
    if has_no_history and tensors.is_fresh(data, facts):
        return Replace(node, f"$0{switch_on}", data, flag)
    return Replace(node, f"$0.detach(){switch_on}", data, flag)


def _with_keyword(node: ast.Call, maker: ast.Call, flag: ast.expr) -> Edit:
    """`torch.zeros(*sizes, requires_grad=flag)`"""
    holes, arguments = [maker.func], []
    for size in maker.args:
        if isinstance(size, ast.Starred):
            arguments.append(f"*${len(holes)}")
            holes.append(size.value)
        else:
            arguments.append(f"${len(holes)}")
            holes.append(size)
    return Replace(node, f"$0({', '.join(arguments)}, requires_grad=${len(holes)})", *holes, flag)


def _needs_detaching(node: ast.Call, data: ast.expr, facts: Facts) -> bool:
    if syntax.method_name(data) == "detach" or syntax.attribute_name(data) == "data":
        return False
    if not facts.era.legacy:
        return facts[data].history is not False
    if facts[data].variable and facts[data].history:
        return True
    target = flow.bound_to(node, facts)
    if target is None or tensors.is_fresh(data, facts) or syntax.same(target, data):
        return False
    # An in-place change would leave its history, or its `requires_grad`, on the tensor that was wrapped.
    reads = flow.reads(target, facts)
    return any(flow.next_attribute(read, facts) == "requires_grad" or flow.is_written(read, facts) for read in reads)


# Statements that are left doing nothing


def _removal(statement: ast.stmt, facts: Facts) -> Edit | None:
    if not isinstance(statement, ast.Assign) or not _does_nothing(statement, facts):
        return None
    outer = facts.parents[statement]
    if isinstance(outer, ast.If) and not _is_elif(outer, facts) and _does_nothing(outer, facts):
        return Delete(outer)
    return Delete(statement)


def _does_nothing(statement: ast.stmt, facts: Facts) -> bool:
    """`x, y = Variable(x), Variable(y)`, or an `if` that holds only such statements."""
    if isinstance(statement, ast.If):
        branches = statement.body + statement.orelse
        return _only_asks(statement.test, facts) and all(_does_nothing(inner, facts) for inner in branches)
    if not isinstance(statement, ast.Assign) or len(statement.targets) > 1:
        return False
    targets, values = syntax.parts(statement.targets[0]), syntax.parts(statement.value)
    if len(targets) != len(values):
        return False
    return all(_keeps_its_value(target, value, facts) for target, value in zip(targets, values, strict=True))


def _only_asks(test: ast.expr, facts: Facts) -> bool:
    if isinstance(test, ast.UnaryOp):
        return _only_asks(test.operand, facts)
    if isinstance(test, ast.Call) and facts.callee(test) in ("builtins.isinstance", "torch.is_tensor"):
        return all(map(volatility.is_pure, test.args))
    return volatility.is_pure(test)


def _keeps_its_value(target: ast.expr, value: ast.expr, facts: Facts) -> bool:
    if isinstance(value, ast.Call) and facts.callee(value) == VARIABLE and len(value.args) == 1:
        if not _just_goes(value, facts):
            return False
        value = value.args[0]
    return isinstance(target, ast.Name | ast.Attribute | ast.Subscript) and syntax.same(target, value)


def _just_goes(wrapper: ast.Call, facts: Facts) -> bool:
    """This `Variable(x)` becomes plain `x`."""
    if syntax.has_stars(wrapper) or any(keyword.arg not in _FLAGS for keyword in wrapper.keywords):
        return False
    if variables.gradient_flag(wrapper) or _waits_for(wrapper, facts):
        return False
    return not _needs_detaching(wrapper, wrapper.args[0], facts)


def _is_elif(node: ast.If, facts: Facts) -> bool:
    above = facts.parents[node]
    return isinstance(above, ast.If) and above.orelse == [node]


@rule.on(ast.If)
def merge_branches(node: ast.If, facts: Facts) -> Report | None:
    """Two branches that differed only in `volatile` are left the same."""
    if len(node.body) != 1 or len(node.orelse) != 1 or not isinstance(node.body[0], ast.Assign):
        return None
    kept, other = node.body[0], node.orelse[0]
    wrappers = [call for call in syntax.find(ast.Call, node) if facts.callee(call) == VARIABLE]
    if not any(map(variables.may_be_volatile, wrappers)) or any(_waits_for(call, facts) for call in wrappers):
        return None
    if _does_nothing(node, facts) or _is_elif(node, facts) or not volatility.is_pure(node.test):
        return None
    scope = facts.scope(node)
    if not {kept, other}.isdisjoint({*facts.effects.volatile_statements(scope), *facts.effects.building(scope)}):
        return None  # They run layers, and so will differ in whether they record a graph.
    if kept.lineno != kept.end_lineno or _without_volatile(kept) != _without_volatile(other):
        return None
    return safe(node, "without `volatile`, these branches are the same", Replace(node, "$0", kept))


def _without_volatile(statement: ast.stmt) -> str:
    bare = copy.deepcopy(statement)
    for call in syntax.find(ast.Call, bare):
        call.keywords = [keyword for keyword in call.keywords if not _has_no_effect(keyword)]
    return ast.dump(bare)


def _has_no_effect(keyword: ast.keyword) -> bool:
    if keyword.arg == "volatile":
        return volatility.is_pure(keyword.value)
    return keyword.arg == "requires_grad" and syntax.is_constant(keyword.value, False)


# The name, where it is not called


@rule.on_name(VARIABLE)
def other_mention(node: ast.AST, facts: Facts) -> Report | None:
    if isinstance(node, ast.alias):
        return _imported(node, facts)
    if flow.is_callee(node, facts) or variables.type_test(node, facts) or asserted_type(facts.parents[node], facts):
        return None  # The rule `type-test` has the tests.
    if flow.next_attribute(node, facts) == "_execution_engine":
        return None  # It is still there.
    parent = facts.parents[node]
    if isinstance(parent, ast.ClassDef | ast.Attribute):
        return manual(node, f"{MESSAGE}, so it cannot be extended", "use `torch.Tensor`, or a plain function")
    if facts.callee(parent) == "builtins.map":
        return safe(node, MESSAGE, Replace(node, "${torch.Tensor}.detach"))
    if facts.is_in_annotation(node):
        return safe(node, MESSAGE, Replace(node, "${torch.Tensor}"))
    if _is_alias_for_calling(node, facts):
        return safe(node, f"{MESSAGE}, so this alias is not needed", Replace(node, "${torch.Tensor}.detach"))
    help = "use `torch.Tensor` as a type, or `torch.Tensor.detach` as a function"
    return manual(node, f"{MESSAGE}, and it is passed around here", help)


@rule.on(ast.Module, ast.ClassDef, ast.FunctionDef)
def in_examples(node: ast.Module | ast.ClassDef | ast.FunctionDef, facts: Facts) -> Report | None:
    docstring = doctests.docstring(node)
    if docstring is None or not doctests.code_in(syntax.string(docstring)) or not facts.era.legacy:
        return None
    alias = next((alias for alias in facts.aliases if facts.name(alias) == VARIABLE), None)
    lines = _examples.unwrapped_lines(syntax.string(docstring), syntax.local_name(alias)) if alias else {}
    return safe(docstring, f"{MESSAGE}, in these examples too", Examples(docstring, lines)) if lines else None


def _imported(alias: ast.alias, facts: Facts) -> Report:
    if facts.imports.only_passes_on(alias):
        return note(alias, f"{MESSAGE}; this import stays for scripts outside the tree that get it by a star import")
    return safe(alias, f"{MESSAGE}, so it need not be imported", DropImport(alias))


def _is_alias_for_calling(node: ast.AST, facts: Facts) -> bool:
    """`V = Variable`, where V is only ever called."""
    alias = flow.bound_to(node, facts)
    if alias is None:
        return False
    return all(flow.is_callee(mention, facts) for mention in facts.mentions[alias.id] if mention is not alias)
