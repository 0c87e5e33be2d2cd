"""The files of this collection that make up the node check."""

from __future__ import annotations

import base64
import json
import posixpath
import re
import zlib
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path, PurePosixPath

from ...module_utils._transport.probe import digest_of

_PLUGINS = Path(__file__).parents[2]
_PACKAGE = "npufleet"
_FIRST = "plugin_utils/_check/start.py"
_MAIN = f"from {_PACKAGE}.plugin_utils._check.start import main\n\nmain(__loader__.get_data('settings.json'))\n"
# These need Ansible, and the check imports them only for their types.
_TYPES_ONLY = ("plugin_utils/_fleet/settings.py", "plugin_utils/_fleet/variables.py")
_IMPORT = re.compile(r"from (\.+)([\w.]*) import (\([^)]*\)|.*)")


def short_digest(text: str) -> str:
    return digest_of(text)[:16]


def _imported(path: str, text: str) -> Iterator[str]:
    """Yields the files that the imports of a file can mean. Parsing them all would cost the gate half a second."""
    for dots, module, names in _IMPORT.findall(text):
        place = posixpath.normpath(posixpath.join(path, *[".."] * len(dots), *module.split(".")))
        if (_PLUGINS / place).is_dir():
            yield from (f"{place}/{name}.py" for name in re.findall(r"(?<!as )\b(?!as\b)\w+", names))
        else:
            yield f"{place}.py"


@lru_cache(maxsize=None)
def texts() -> dict[str, str]:
    """Returns each file of the check by its name in the zip file."""
    found: dict[str, str] = {}
    pending = [_FIRST]
    while pending:
        path = pending.pop()
        if path not in found and path not in _TYPES_ONLY:
            found[path] = (_PLUGINS / path).read_text(encoding="utf-8")
            pending += _imported(path, found[path])
    packages = {str(_PACKAGE / folder / "__init__.py"): "" for path in found for folder in PurePosixPath(path).parents}
    modules = {f"{_PACKAGE}/{path}": text for path, text in found.items()}
    return dict(sorted({"__main__.py": _MAIN, **packages, **modules}.items()))


@lru_cache(maxsize=None)
def digest() -> str:
    return short_digest(json.dumps(texts()))


@lru_cache(maxsize=None)
def packed() -> str:
    return base64.b64encode(zlib.compress(json.dumps(texts()).encode())).decode()
