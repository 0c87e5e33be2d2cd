"""The installed UCX, and the configuration file that it reads."""

from __future__ import annotations

import posixpath
import re
from typing import Iterator

from .._facts.transport import Ucx
from .._host import edits
from .._host.errors import Gaps, Refusal
from .._host.tools import Runner

_PREFIXES = ("/usr", "/usr/local", "/usr/local/ucx", "/opt/ucx")
PATH_KEYS = ("UCX_IB_ROCE_PATH_FACTOR", "UCX_IB_ROCE_RANDOM_PATH")


def read_ucx(runner: Runner, prefix: str | None, gaps: Gaps) -> Ucx:
    candidates = [f"{folder}/bin/ucx_info" for folder in ((prefix,) if prefix else _PREFIXES)]
    program = gaps.attempt("transport", "ucx_info", lambda: runner.files.program(*candidates), None)
    prefix = prefix or (posixpath.dirname(posixpath.dirname(program)) if program else "/usr")
    # A UCX outside /usr reads the file below its own prefix, and not /etc/ucx.
    conf_path = posixpath.normpath(f"{'' if prefix == '/usr' else prefix}/etc/ucx/ucx.conf")
    ucx: Ucx = {
        "version": None,
        "random_path": False,
        "conf_path": conf_path,
        "section": None,
        "site_devices": None,
        "overriding": [],
    }
    try:
        if program:
            answer = runner.run(program, ["-v", "-c"]).checked()
            version = re.search(r"(?:Library version: |UCT version=)(\d{1,9}(?:\.\d{1,9})+)", answer.stdout)
            if not version:
                raise answer.unknown()
            ucx["version"], ucx["random_path"] = version.group(1), "ROCE_RANDOM_PATH" in answer.stdout
        before, ucx["section"], after = edits.split_section(conf_path, runner.files.read(conf_path) or "")
    except Refusal as error:
        gaps.error("transport", "UCX", error)
        return ucx
    site, ours = dict(_settings(before + after)), list(_settings(ucx["section"] or ""))
    later = dict(list(_settings((ucx["section"] or "") + after))[len(ours) :])
    ucx["site_devices"] = site.get("UCX_NET_DEVICES")
    ucx["site_gids"] = sorted({site[key] for key in site if re.fullmatch(r"UCX_\w+_GID_INDEX", key)})
    ucx["site_paths"] = [key for key in PATH_KEYS if key in site]
    # A later line wins, and a transport's own key beats the general one wherever it stands.
    specific = [key for key in site if re.fullmatch(r"UCX_(RC|DC|UD)_\w*ROCE_PATH_FACTOR", key)]
    ucx["overriding"] = sorted({*specific, *(later.keys() & dict(ours).keys())})
    return ucx


def _settings(text: str) -> Iterator[tuple[str, str]]:
    """Yields keys and values as UCX reads them: `:` does for `=`, and an indented line sets the last key again."""
    key = None
    for line in text.split("\n"):
        words = line.split()
        if not words or words[0][0] in "#;":
            continue
        match = re.match(r"\s*([^\s=:]+)\s*[=:]\s*(\S*)", line)
        if key and line[0].isspace():
            yield key, words[0]
        elif words[0][0] == "[":
            key = None
        elif match:
            key = match.group(1)
            yield match.group(1), match.group(2)
