"""The software that the driver's installer removes without asking, and that no roll puts back."""

from __future__ import annotations

import re

from .._host.errors import Gaps, Refusal
from .._host.files import HostFiles, assignments
from .._host.tools import Runner
from .._npu.install import locate

# As the installer looks for them: a driver, its live patches, and UBEngine-mgmt.
_DEB = re.compile(r"(atlas|ascend|alan).*driver|atlas.*ubengine-mgmt")
_RPM = re.compile(r"(Atlas|Ascend|Alan).*driver|Atlas.*UBEngine-mgmt")


def removals(runner: Runner) -> list[str]:
    try:
        return [*_add_ons(runner.files), *_packages(runner)]
    except Refusal as error:
        return [f"software that cannot be listed ({error})"]


def _add_ons(files: HostFiles) -> list[str]:
    driver = locate(files, Gaps()).driver
    patches = (files.read(f"{driver}/livepatch/livepatch_install.info") or "").split()
    # The driver makes the folder ube_mgmt itself.
    version = assignments(files.read(f"{driver}/version.info") or "").get("mami_version")
    has_engine = bool(version) or files.exists(f"{driver}/ube_mgmt/script/uninstall.sh")
    found = [f"the live patch {patch}" for patch in patches]
    return [*found, "UBEngine-mgmt"] if has_engine else found


def _packages(runner: Runner) -> list[str]:
    found = []
    for kind, tool, arguments, pattern in (
        ("deb", "dpkg-query", ["-W", "-f", "${db:Status-Abbrev}${Package}\n"], _DEB),
        ("rpm", "rpm", ["-qa", "--qf", "ii %{NAME}\n"], _RPM),
    ):
        program = runner.files.find_program(tool)
        if program:
            answer = runner.run(program, arguments).checked()
            # A deb that has left only its configuration has another state.
            names = re.findall(r"^.i.(\S+)$", answer.stdout, re.MULTILINE)
            found += [f"the {kind} package {name}" for name in names if pattern.search(name)]
    return found
