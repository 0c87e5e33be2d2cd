"""Reads and sets single keys in TOML text. Hosts have no TOML library, and a rewrite would lose comments."""

from __future__ import annotations

import json
import re
from typing import Tuple

from .._host.errors import Refusal, excerpt
from .._host.files import BYTE_ORDER_MARK
from .._host.strict_json import MAX_DEPTH

Name = Tuple[str, ...]

_STRING = r'"(?:\\.|[^"\\\n])*"|' + r"'[^'\n]*'"
_LONG_STRING = r'"""(?:\\[\s\S]|[^\\])*?"{3,5}|' + r"'''[\s\S]*?'{3,5}"
_PART = rf"[A-Za-z0-9_-]+|{_STRING}"
_NAME = rf"(?:{_PART})(?:[ \t]*\.[ \t]*(?:{_PART})){{0,{MAX_DEPTH - 1}}}"
_COMMENT = r"#[^\r\n]*"

_HEADER = re.compile(rf"\[(\[)?[ \t]*({_NAME})[ \t]*\](?(1)\])")
_KEY = re.compile(rf"({_NAME})[ \t]*=[ \t]*")
_SCALAR = re.compile(rf"{_LONG_STRING}|(?!\"\"\"|''')(?:{_STRING})|[A-Za-z0-9_+.:-]+(?: [0-9][0-9Zz+.:-]*)?")
_BETWEEN = re.compile(rf"[ \t\n,=]+|\r\n|{_COMMENT}")
_INDENT = re.compile(r"[ \t]*")
_LINE_END = re.compile(rf"[ \t]*(?:{_COMMENT})?(\r?\n|\Z)")
_ITEM = re.compile(rf"{_LONG_STRING}|{_STRING}|{_COMMENT}")
_ESCAPE = re.compile(r"\\(?:(u[0-9A-Fa-f]{4}|U00(?:0[0-9A-Fa-f]|10)[0-9A-Fa-f]{4})|[ \t]*\r?\n\s*|(.))")
_ESCAPED = dict(zip('btnfr"\\', '\b\t\n\f\r"\\'))


def _unescaped(escape: re.Match[str]) -> str:
    code, letter = escape.groups()
    if code:
        return chr(int(code[1:], 16))
    return _ESCAPED.get(letter, escape.group()) if letter else ""


def _unquoted(token: str) -> str:
    is_long = token.startswith(('"""', "'''"))
    content = re.sub(r"\A\r?\n", "", token[3:-3]) if is_long else token[1:-1]
    return _ESCAPE.sub(_unescaped, content) if token[0] == '"' else content


def _parts(name: str) -> Name:
    return tuple(_unquoted(part) if part[0] in "\"'" else part for part in re.findall(_PART, name))


def header(table: Name) -> str:
    return "[{}]".format(".".join(f'"{part}"' if "." in part else part for part in table))


class Toml:
    """Finds each table and value in one pass. What it cannot follow is an error, so that no edit is a guess."""

    def __init__(self, path: str, text: str) -> None:
        self.path, self.text = path, text
        # Where each header's line ends, and where each value stands, by its table and key.
        self._tables: dict[Name, int] = {}
        self._values: dict[tuple[Name, Name], slice] = {}
        table: Name = ()
        at = 1 if text.startswith(BYTE_ORDER_MARK) else 0
        while at < len(text):
            at = self._expect(_INDENT, at).end()
            opening, key = _HEADER.match(text, at), _KEY.match(text, at)
            if opening:
                table, at = _parts(opening.group(2)), opening.end()
                # Each entry of an array of tables, and each table below one, may repeat the names of the last.
                entry = next((name for name in _prefixes(table) if (*name, "[]") in self._tables), None)
                if opening.group(1) or entry:
                    self._tables[(*(entry or table), "[]")] = at
                    table = (*table, "[]", str(at))
                if table in self._tables:
                    raise self._refusal(at, f"opens [{excerpt(opening.group(2))}] a second time")
                self._tables[table] = self._expect(_LINE_END, at).start(1)
            elif key:
                if (table, _parts(key.group(1))) in self._values:
                    raise self._refusal(at, f"sets {excerpt(key.group(1))} a second time")
                at = self._value_end(key.end())
                self._values[table, _parts(key.group(1))] = slice(key.end(), at)
            at = self._expect(_LINE_END, at).end()

    def _refusal(self, at: int, cause: str) -> Refusal:
        number = self.text.count("\n", 0, at) + 1
        return Refusal(f"{self.path} line {number} {cause}")

    def _expect(self, pattern: re.Pattern[str], at: int) -> re.Match[str]:
        match = pattern.match(self.text, at)
        if not match:
            # The line itself may hold a password.
            odd = re.compile(r"[^\n]*?([^\t\n -~])(?<!\r(?=\n))").match(self.text, at)
            raise self._refusal(at, "is not valid TOML" + (f": it holds {odd.group(1)!a}" if odd else ""))
        return match

    def _value_end(self, start: int) -> int:
        at = start
        closers: list[str] = []
        while True:
            sign = self.text[at : at + 1]
            between = _BETWEEN.match(self.text, at) if closers else None
            if sign in ("[", "{"):
                closers.append("]" if sign == "[" else "}")
                if len(closers) > MAX_DEPTH:
                    raise self._refusal(at, f"is nested deeper than the limit of {MAX_DEPTH} levels")
                at += 1
            elif closers and not sign:
                raise self._refusal(start, f"lacks its closing {closers[0]}")
            elif [sign] == closers[-1:]:
                closers.pop()
                at += 1
            else:
                at = (between or self._expect(_SCALAR, at)).end()
            if not closers:
                return at

    def value(self, table: Name, key: str) -> str | None:
        place = self._values.get((table, (key,)))
        return self.text[place] if place else None

    def strings(self, table: Name, key: str) -> list[str] | None:
        array = self.value(table, key)
        if array is None:
            return None
        return [_unquoted(token) for token in _ITEM.findall(array) if not token.startswith("#")]

    def keys(self, table: Name) -> list[str]:
        return [key[0] for own, key in self._values if own == table]

    def defines_inline(self, table: Name) -> bool:
        """Returns whether a dotted key or an inline table reaches into the table, which this class cannot follow."""
        outside = ((*own, *key) for own, key in self._values if len(own) < len(table))
        return any(name[: len(table)] == table[: len(name)] for name in outside)

    def with_value(self, table: Name, key: str, literal: str) -> Toml:
        place, newline = self._values.get((table, (key,))), "\r\n" if "\r\n" in self.text else "\n"
        line = f"{newline}  {key} = {literal}"
        if place:
            start, end, new = place.start, place.stop, literal
        elif table in self._tables:
            start, end, new = self._tables[table], self._tables[table], line
        else:
            start, end, new = len(self.text), len(self.text), f"{newline}{header(table)}{line}{newline}"
        return Toml(self.path, self.text[:start] + new + self.text[end:])

    def with_first_items(self, table: Name, key: str, items: list[str]) -> Toml:
        """Adds to the front of an array, whose own items and comments stay as they are written."""
        rest = (self.value(table, key) or "[]")[1:]
        space = rest[: len(rest) - len(rest.lstrip())]
        comma = "" if rest.strip() == "]" else "," if space else ", "
        return self.with_value(table, key, f"[{space}{json.dumps(items, ensure_ascii=False)[1:-1]}{comma}{rest}")


def _prefixes(name: Name) -> list[Name]:
    return [name[:length] for length in range(1, len(name) + 1)]
