"""Builds the node check from its sources, for this host's Python, and puts it in place."""

from __future__ import annotations

import base64
import io
import json
import marshal
import shlex
import sys
import zipfile
import zlib
from importlib.util import MAGIC_NUMBER

from .._facts.typed import TypedDict, Untyped
from .._host import locks, writing
from .._host.errors import Refusal
from .._host.files import HostFiles
from .installed import PATH, TOP, content_of, read_installed, seal_of

_ZIP = b"PK\x03\x04"
# The flags and the empty hash of bytecode that Python takes without a look at its source.
_UNCHECKED = b"\1" + bytes(11)
_START = """for python in {python} /usr/bin/python3; do
    [ -x "$python" ] && exec "$python" -I "$0" "$@"
done
echo "UNKNOWN npufleet-check: its Python is gone. Run converge"
# Slurm would drain every node that has lost its Python.
[ -n "$SLURMD_NODENAME" ] && [ -n "$SLURM_SCRIPT_CONTEXT" -o -z "$SLURM_JOB_ID" ] && exit 0
exit 2
"""


class WantedCheck(TypedDict):
    code: str
    settings: str
    # The settings as JSON.
    values: str
    # Each file's text by its name, as JSON in zlib and Base64.
    sources: str


def _archive(wanted: WantedCheck) -> bytes:
    """Returns a zip file. Compiling takes a second, so it has bytecode; another Python takes the sources."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        texts = json.loads(zlib.decompress(base64.b64decode(wanted["sources"])))
        for name, text in {**texts, "settings.json": wanted["values"]}.items():
            archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)
            if name.endswith(".py"):
                code = marshal.dumps(compile(text, name, "exec", dont_inherit=True))
                archive.writestr(zipfile.ZipInfo(f"{name}c"), MAGIC_NUMBER + _UNCHECKED + code, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def _built(wanted: WantedCheck) -> bytes:
    shown = (f"# {name}: {json.dumps(value)}\n" for name, value in json.loads(wanted["values"]).items())
    head = f"# code {wanted['code']}, settings {wanted['settings']}, for {sys.implementation.cache_tag}\n"
    sealed = "".join((head, *shown, _START.format(python=shlex.quote(sys.executable)))).encode() + _archive(wanted)
    return f"{TOP}{seal_of(sealed)}\n".encode() + sealed


def _script(content: bytes | None) -> str | None:
    return None if content is None else content.partition(_ZIP)[0].decode("utf-8", "replace")


def converge(files: HostFiles, wanted: WantedCheck | None, check_mode: bool) -> Untyped:
    """Writes the check, or without `wanted` removes it."""
    with locks.one_writer(files):
        held = read_installed(files)
        if held["defect"] and not held["code"]:
            raise Refusal(f"{held['defect']}, so it was left as it is. Move it aside")
        stamp = (wanted["code"], wanted["settings"]) if wanted else (None, None)
        if (held["code"], held["settings"]) == stamp and not held["defect"]:
            return {"changed": False}
        before, after = content_of(files), _built(wanted) if wanted else None
        if after and not check_mode:
            writing.write_atomically(files, PATH, after.decode("utf-8", "surrogateescape"), mode=0o755)
        elif not check_mode:
            writing.remove(files, PATH)
    return {
        "changed": True,
        "changed_paths": [PATH],
        "diff": [writing.file_diff(PATH, _script(before), _script(after))],
    }
