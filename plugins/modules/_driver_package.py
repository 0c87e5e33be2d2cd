#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _driver_package
short_description: Private. Stage a driver or firmware package, and start or watch its installer
author: The npufleet maintainers (!UNKNOWN)
description: The installer runs apart from the connection.
options:
  state:
    description: What to do with the package.
    type: str
    choices: [staged, checked, started, watched, forgotten]
    required: true
  kind:
    description: What the package holds.
    type: str
    choices: [driver, firmware]
    default: driver
  name:
    description: The package's file name.
    type: str
    default: ""
  checksum:
    description: As C(sha256:HEX) or C(sha512:HEX).
    type: str
    default: ""
  url:
    description: Where the host fetches the package.
    type: str
  src:
    description: A copy that is on the host already. With neither this nor O(url), V(staged) only looks.
    type: path
  attempt:
    description: Any text. A failed installer runs again only for another attempt.
    type: str
    default: ""
extends_documentation_fragment:
  - npufleet.ascend._common.private
  - npufleet.ascend._common
  - npufleet.ascend._common.tools
"""

EXAMPLES = r"""
- name: Call it
  npufleet.ascend._driver_package: {state: watched}
"""

from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._driver import installer, staging
from ..module_utils._facts.typed import Untyped
from ..module_utils._host import wiring
from ..module_utils._host.errors import Refusal

OPTIONS = {
    "state": {"type": "str", "choices": ["staged", "checked", "started", "watched", "forgotten"], "required": True},
    "kind": {"type": "str", "choices": list(installer.KINDS), "default": "driver"},
    "name": {"type": "str", "default": ""},
    "checksum": {"type": "str", "default": ""},
    "url": {"type": "str", "no_log": True},
    "src": {"type": "path"},
    "attempt": {"type": "str", "default": ""},
}


def apply(module: AnsibleModule) -> Untyped:
    params, runner = module.params, wiring.runner_for(module)
    files, state, name, checksum = runner.files, params["state"], params["name"], params["checksum"]
    if state == "forgotten":
        return {"changed": installer.forget(files, module.check_mode)}
    if state == "watched":
        return dict(installer.progress(files, runner.timeout))
    if not name or not checksum.startswith(("sha256:", "sha512:")):
        raise Refusal(f"the state {state} needs a name and a checksum")
    if files.local("/") != "/":
        raise Refusal("the vendor's installer knows no other root, so a package needs npufleet_root at /")
    if state == "checked":
        # The package's check writes to the vendor's log.
        return {} if module.check_mode else {"fits_firmware": staging.fits_firmware(runner, name, checksum)}
    if state == "started":
        changed = module.check_mode or installer.start(files, params["kind"], name, checksum, params["attempt"])
        return {**installer.progress(files, runner.timeout), "changed": changed}

    is_staged = staging.is_staged(files, name, checksum)
    changed = not is_staged and bool(params["url"] or params["src"])
    if changed and not module.check_mode:
        url = params["url"] or Path(params["src"]).absolute().as_uri()
        staging.stage(runner, name, checksum, url, check_itself=params["kind"] == "driver")
    return {"changed": changed, "staged": is_staged or changed}


def main() -> None:
    wiring.run({**wiring.TOOL_OPTIONS, **OPTIONS}, apply)


if __name__ == "__main__":
    main()
