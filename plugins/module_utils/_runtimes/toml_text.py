"""Reads and sets single keys in TOML text. Hosts have no TOML library, and a rewrite would lose comments."""

from __future__ import annotations

import re

_HEADER = re.compile(
    r"^\ufeff?[ \t]*\[\[?((?:[ \t]*(?:[\w-]+|\"[^\"\n]*\"|'[^'\n]*')[ \t]*\.?)+)\]\]?[ \t]*(?:#.*|\r)?$", re.M
)
_STRING = r"\"[^\"\n]*\"|'[^'\n]*'"
_VALUE = rf"\[(?:{_STRING}|#[^\n]*\n|[^\]\"'#])*\]|{_STRING}|[^\s#]+"


def stray_line(text: str) -> int | None:
    """The first line with a character that TOML allows only in strings and comments."""
    quoted = r'"""(?:\\.|[^\\])*?"""|' + r"'''.*?'''|" + r'"(?:\\.|[^"\\\n])*"|' + r"'[^'\n]*'"
    tokens = re.finditer(rf"{quoted}|#[^\r\n]*|\r\n|^\ufeff|([^\w+.:,=\[\]{{}} \t\n-])", text, re.ASCII | re.DOTALL)
    return next((text.count("\n", 0, token.start()) + 1 for token in tokens if token.group(1)), None)


def _parts(name: str) -> tuple[str, ...]:
    return tuple(part.strip("\"'") for part in re.findall(rf"{_STRING}|[\w-]+", name))


def _body(text: str, table: tuple[str, ...]) -> tuple[int, int] | None:
    """Where the table's own keys stand."""
    headers = list(_HEADER.finditer(text))
    names = [(), *(_parts(header.group(1)) for header in headers)]
    starts = [0, *(header.end() for header in headers)]
    ends = [*(header.start() for header in headers), len(text)]
    return next(((start, end) for name, start, end in zip(names, starts, ends) if name == table), None)


def _find(text: str, table: tuple[str, ...], key: str) -> re.Match[str] | None:
    body = _body(text, table)
    pattern = re.compile(rf"^\ufeff?[ \t]*[\"']?{key}[\"']?[ \t]*=[ \t]*({_VALUE})", re.M)
    return pattern.search(text, *body) if body else None


def value(text: str, table: tuple[str, ...], key: str) -> str | None:
    match = _find(text, table, key)
    return match.group(1) if match else None


def strings(text: str, table: tuple[str, ...], key: str) -> list[str] | None:
    array = value(text, table, key)
    if array is None:
        return None
    return [token[1:-1] for token in re.findall(rf"{_STRING}|#.*", array) if not token.startswith("#")]


def defines_inline(text: str, table: tuple[str, ...]) -> bool:
    """Whether a dotted key or an inline table reaches into the table, which this module cannot follow."""
    for depth in range(len(table)):
        body = _body(text, table[:depth])
        key = re.compile(rf"^[ \t]*[\"']?{re.escape(table[depth])}[\"']?[ \t]*[.=]", re.M)
        if body and key.search(text, *body):
            return True
    return False


def with_value(text: str, table: tuple[str, ...], key: str, literal: str) -> str:
    match = _find(text, table, key)
    if match:
        return text[: match.start(1)] + literal + text[match.end(1) :]
    body = _body(text, table)
    if body:
        ending = "\r" if text[: body[0]].endswith("\r") else ""
        return f"{text[: body[0]]}\n  {key} = {literal}{ending}{text[body[0] :]}"
    header = ".".join(f'"{part}"' if "." in part else part for part in table)
    return f"{text}\n[{header}]\n  {key} = {literal}\n"
