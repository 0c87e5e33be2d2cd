"""The contracts in pyproject.toml see every folder, although none has an __init__.py."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support import PROJECT

WRONG_IMPORTS = {
    "module_utils._host.files": "module_utils._rdma.gids",
    "module_utils._npu.chips": "module_utils._hccn.conf",
    "module_utils._slurm.tools": "module_utils._transport.paths",
    "module_utils._capture.names": "plugin_utils._fleet.text",
    "plugin_utils._fleet.text": "plugin_utils._rules.engine",
    "plugin_utils._capture.rename": "action.host_capture",
    "modules.npu_facts": "plugin_utils._fleet.text",
}


def test_each_wrong_import_and_each_folder_without_a_layer_fails(tmp_path):
    shutil.copytree(PROJECT / "plugins", tmp_path / "plugins")
    shutil.copy(PROJECT / "pyproject.toml", tmp_path)
    for importer, imported in WRONG_IMPORTS.items():
        with (tmp_path / "plugins" / f"{importer.replace('.', '/')}.py").open("a") as source:
            source.write(f"from {'.' * (importer.count('.') + 1)}{imported} import anything\n")
    for side in ("module_utils", "plugin_utils"):
        (tmp_path / "plugins" / side / "_stray").mkdir()
        (tmp_path / "plugins" / side / "_stray/code.py").touch()

    command = [Path(sys.executable).with_name("lint-imports"), "--no-cache"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60, check=False)
    said = " ".join(done.stdout.split())
    expected = [f"plugins.{importer} -> plugins.{imported}" for importer, imported in WRONG_IMPORTS.items()]
    expected += ["plugins.module_utils._stray", "plugins.plugin_utils._stray"]
    assert [complaint for complaint in expected if complaint not in said] == []
    assert done.returncode == 1


def test_only_the_adapter_touches_ansibles_private_parts():
    private = r"\b_(task|templar|connection|inventory|loader|execute_module|shared_loader_obj|requires_connection)\b"
    pattern = re.compile(rf"(self\.|\)\.|^ +){private}|raw_get|_populate_|CLIARGS|LOCAL_TMP", re.MULTILINE)
    sources = PROJECT.glob("plugins/**/*.py")
    assert {path.parent.name for path in sources if pattern.search(path.read_text())} == {"_ansible"}
