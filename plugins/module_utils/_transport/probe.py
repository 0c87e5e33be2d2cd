"""What a host's transport settings are today, ours and the site's."""

from __future__ import annotations

from functools import partial

from .._host import edits
from .._host.errors import Facts, Gaps, HostError
from .._host.tools import Runner
from . import paths
from .environment import read_environment
from .ucx import read_ucx

_TEXT_FILES = (paths.ENV_FILE, paths.STATE_FILE, paths.MATRIX_FILE, paths.SOURCE_PORT_FILE)


def read_transport(runner: Runner, tent_file: str | None, ucx_prefix: str | None, gaps: Gaps) -> Facts:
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
    return {
        "environment": environment,
        "files": {path: files.read_or_report(path, gaps, "transport") for path in _TEXT_FILES},
        "tent": _tent(runner, paths.TENT_FILE, paths.TENT_FILE) if has_own else None,
        "site_tent": site_tent,
        "ucx": read_ucx(runner, ucx_prefix, gaps),
    }


def _tent(runner: Runner, path: str | None, place: str, text: str | None = None) -> Facts:
    """Only the keys that choose HCAs: the others may hold passwords."""
    tent: Facts = {"path": path, "place": place, "defect": None, "whitelist": [], "blacklist": [], "matrix": None}
    try:
        text = runner.files.read(path) if path else text
        if text is None:
            raise HostError(f"the TENT file {path} does not exist, so TENT runs without its filter")
        if "\ufffd" in text:
            raise HostError(f"{place} is not UTF-8 text, so TENT runs without its filter")
        document = edits.json_object(place, text)
        for name in ("whitelist", "blacklist"):
            names = edits.json_get(document, f"topology/rdma_{name}") or []
            if not isinstance(names, list) or not all(isinstance(item, str) for item in names):
                raise HostError(f"{place}: topology/rdma_{name} is not a list of names")
            tent[name] = names
        tent["matrix"] = edits.json_get(document, "topology/priority_matrix")
    except HostError as error:
        tent["defect"] = str(error)
    return tent
