"""The host ranges of an ascend-deployer inventory, and the `{...}` expressions in their variables."""

from __future__ import annotations

import ast
import ipaddress
import operator
import re
from collections.abc import Callable
from typing import Any

from ...module_utils._host.errors import Refusal

MAX_HOSTS = 65536

_ADDRESS = r"(?:[0-9.]{7,}|[0-9a-fA-F.]*:[0-9a-fA-F.:]*)"
_RANGE = re.compile(f"{_ADDRESS}-{_ADDRESS}")
_QUOTED_OR_COMMENT = re.compile(r""""[^"]*"|'[^']*'|(\s#.*)""")
# Double braces are Ansible's own.
_EXPRESSION = re.compile(r"(?<!\{)\{([^{}]+)\}(?!\})")
_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
}
_CONVERSIONS: dict[str, Callable[[Any], Any]] = {"int": int, "str": str}


def is_range(pattern: str) -> bool:
    return bool(_RANGE.fullmatch(pattern))


def mistyped(pattern: str) -> str | None:
    """Returns why this is no range, if it was meant as one. Ansible would take it for the name of a single host."""
    match = re.fullmatch(r"([0-9]{1,3}(?:\.[0-9]{1,3}){3})[-~\u2010-\u2015\u2212\uff0d\uff5e][0-9.]+", pattern)
    if match and not is_range(pattern):
        return f"{pattern} is no host range; write two whole addresses, with a plain hyphen between them"
    return None


def addresses(pattern: str, step: object) -> list[str]:
    """Returns the range's addresses. The last one is always included, whatever the step."""
    try:
        first, last = map(ipaddress.ip_address, pattern.split("-"))
    except ValueError as error:
        raise Refusal(str(error)) from None
    if not re.fullmatch(r"[1-9][0-9]{0,8}", str(step)):
        raise Refusal("step_len is not a whole number above zero")
    if first.version != last.version or int(first) >= int(last):
        raise Refusal(f"{first} is not below {last}")
    if int(last) - int(first) > int(str(step)) * (MAX_HOSTS - 1):
        raise Refusal(f"the range has more than the limit of {MAX_HOSTS} hosts")
    return [*(str(first + offset) for offset in range(0, int(last) - int(first), int(str(step)))), str(last)]


def expand(text: str, ip: str, index: int) -> str:
    """Evaluates each `{...}`. `index` counts from 1. An error leaves out the text, which may be a password."""
    text = _QUOTED_OR_COMMENT.sub(lambda match: "" if match[1] else match[0], f" {text}")[1:]
    try:
        names = {"ip": ip, "index": index}
        return _EXPRESSION.sub(lambda match: str(_value(ast.parse(match[1].strip(), mode="eval").body, names)), text)
    except (Refusal, SyntaxError, ValueError, TypeError, ArithmeticError, RecursionError, MemoryError):
        raise Refusal("a variable holds a {...} that is not arithmetic on ip, index, int() and str()") from None


def _value(node: ast.expr, names: dict[str, object]) -> Any:
    if isinstance(node, ast.Constant) and isinstance(node.value, (int, float, str)):
        return node.value
    if isinstance(node, ast.Name) and node.id in names:
        return names[node.id]
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        return -_value(node.operand, names)
    if isinstance(node, ast.BinOp) and type(node.op) in _ARITHMETIC:
        left, right = _value(node.left, names), _value(node.right, names)
        # Repeating a string could fill the memory.
        if isinstance(left, str) == isinstance(right, str):
            return _ARITHMETIC[type(node.op)](left, right)
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in _CONVERSIONS:
        (argument,) = node.args
        return _CONVERSIONS[node.func.id](_value(argument, names))
    raise Refusal("unsupported expression")
