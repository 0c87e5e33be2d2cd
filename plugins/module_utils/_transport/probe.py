"""What a host's transport settings are today, ours and the site's."""

from __future__ import annotations

import hashlib
from functools import partial

from .._facts.transport import Tent, TransportFacts
from .._host import edits, writing
from .._host.errors import Gaps, Refusal
from .._host.files import HostFiles
from .._host.tools import Runner
from . import paths
from .environment import read_environment
from .job_files import read_job_files
from .mooncake import read_mooncake
from .ucx import read_ucx

_TEXT_FILES = (paths.ENV_FILE, paths.STATE_FILE, paths.MATRIX_FILE, paths.SOURCE_PORT_FILE)
_OUR_TENT_KEYS = ("topology/rdma_whitelist", "topology/priority_matrix")


def read_transport(runner: Runner, tent_file: str | None, ucx_prefix: str | None, gaps: Gaps) -> TransportFacts:
    files = runner.files
    environment = read_environment(files, gaps)
    # Inline JSON may hold passwords, so the variable itself never leaves the host.
    variable = environment.pop("MC_TENT_CONF", None)
    site_tent = None
    if not tent_file and variable and variable["value"].lstrip().startswith("{"):
        site_tent = _tent(runner, None, f"MC_TENT_CONF in {variable['place']}", variable["value"])
    else:
        tent_file = tent_file or (variable["value"] if variable else None)
        if tent_file and not gaps.attempt("transport", "TENT", partial(files.same, tent_file, paths.TENT_FILE), True):
            site_tent = _tent(runner, tent_file, tent_file)
    has_own = gaps.attempt("transport", paths.TENT_FILE, partial(files.exists, paths.TENT_FILE), False)
    tent = _tent(runner, paths.TENT_FILE, paths.TENT_FILE) if has_own else None
    if tent and site_tent and site_tent["path"] and not (tent["defect"] or site_tent["defect"]):
        tent["is_stale"] = gaps.attempt("transport", "TENT", partial(_is_stale, files, site_tent["path"]), None)
    return {
        "environment": environment,
        "files": {
            path: gaps.attempt("transport", path, partial(files.read, path, "utf-8"), None) for path in _TEXT_FILES
        },
        "digests": _digests(files, gaps),
        "tent": tent,
        "site_tent": site_tent,
        "ucx": read_ucx(runner, ucx_prefix, gaps),
        "mooncake": read_mooncake(files),
        "job_files": read_job_files(files, environment, gaps),
    }


def digest_of(text: str) -> str:
    return hashlib.sha256(writing.encode(text)).hexdigest()


def _digests(files: HostFiles, gaps: Gaps) -> dict[str, str | None]:
    """Returns digests of the folder's other files, which may hold secrets. An unreadable one may not be ours."""
    found: dict[str, str | None] = {}
    for name in gaps.attempt("transport", paths.FOLDER, partial(files.names, paths.FOLDER), ()):
        path = f"{paths.FOLDER}/{name}"
        if path not in (*_TEXT_FILES, paths.TENT_FILE):
            text = Gaps().attempt("transport", path, partial(files.read_exact, path), None)
            found[path] = None if text is None else digest_of(text)
    return found


def _is_stale(files: HostFiles, site_file: str) -> bool:
    """Returns whether the keys that converge copies have changed in either file."""
    own, site = (
        edits.json_with(path, edits.json_object(path, files.read(path)), dict.fromkeys(_OUR_TENT_KEYS))
        for path in (paths.TENT_FILE, site_file)
    )
    copied, now = (
        edits.json_with(paths.TENT_FILE, document, {"npufleet_copied_keys": None})
        for document in (edits.json_inheriting(paths.TENT_FILE, own, site), own)
    )
    return copied != now


def _tent(runner: Runner, path: str | None, place: str, text: str | None = None) -> Tent:
    """Returns only the keys that choose HCAs, because the others may hold passwords."""
    tent: Tent = {"path": path, "place": place, "defect": None, "whitelist": [], "blacklist": [], "matrix": None}
    try:
        text = runner.files.read(path) if path else text
        if text is None:
            raise Refusal(f"the TENT file {path} does not exist, so TENT runs without its filter")
        if "\ufffd" in text:
            raise Refusal(f"{place} is not UTF-8 text, so TENT runs without its filter")
        document = edits.json_object(place, text)
        for name in ("whitelist", "blacklist"):
            names = edits.json_get(document, f"topology/rdma_{name}") or []
            if not isinstance(names, list) or not all(isinstance(item, str) for item in names):
                raise Refusal(f"{place}: topology/rdma_{name} is not a list of names")
            tent[name] = names
        tent["matrix"] = edits.json_get(document, "topology/priority_matrix")
        tent["names_matrix_file"] = bool(edits.json_get(document, "topology/custom_json_path"))
    except Refusal as error:
        tent["defect"] = str(error)
    return tent
