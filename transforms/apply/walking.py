"""A quicker walk of a libcst tree, for transformers that care only about code."""

from __future__ import annotations

import libcst as cst

# No edit and no hole can be inside these, and they are most of a tree.
_PUNCTUATION = frozenset(
    {
        *(cst.SimpleWhitespace, cst.ParenthesizedWhitespace, cst.TrailingWhitespace, cst.EmptyLine),
        *(cst.LeftParen, cst.RightParen, cst.LeftSquareBracket, cst.RightSquareBracket),
        *(cst.Comma, cst.Dot, cst.AssignEqual, cst.Name),
    }
)


class CodeTransformer(cst.CSTTransformer):
    """It does not go into punctuation, and libcst does not look for a method for each attribute of each node."""

    def on_visit(self, node: cst.CSTNode) -> bool:
        return type(node) not in _PUNCTUATION

    def on_visit_attribute(self, node: cst.CSTNode, attribute: str) -> None:
        pass

    def on_leave_attribute(self, original_node: cst.CSTNode, attribute: str) -> None:
        pass
