"""Mistyped files, before the real programs that read them."""

import pytest
import yaml

from plugins.plugin_utils._cdi import specs
from tests.lab.containers import run_in_container
from tests.support import probe

YAML = 'cdiVersion: "0.5.0"\nkind: huawei.com/npu\ndevices:\n- name: "0"\n  containerEdits: {env: [A=1]}\n'
JSON = (
    '{"cdiVersion": "0.5.0", "kind": "huawei.com/npu", "devices": [{"name": "0", "containerEdits": {"env": ["A=1"]}}]}'
)
SPECS = {
    "gbk": ("yaml", ("# 注释\n" + YAML).encode("gbk"), False),
    "repeated key": ("yaml", YAML + "kind: huawei.com/npu\n", False),
    "second document": ("yaml", "\ufeff" + YAML.replace("\n", "\r\n") + "---\r\n", True),
    "lax json": ("json", "# ours\n" + JSON[:-1] + ",\n\t}", True),
}


@pytest.mark.root
@pytest.mark.parametrize(("suffix", "content", "loads"), SPECS.values(), ids=SPECS)
def test_podman_agrees_on_whether_a_spec_loads(lab, suffix, content, loads):
    host = lab()
    host.write(f"/etc/cdi/a.{suffix}", content)
    (spec,) = specs.specs_of(probe(host)).values()
    result = run_in_container(host, ["huawei.com/npu=0"], "echo $A")
    assert (spec.defect is None, result.stdout == "1\n") == (loads, loads), result.stderr
    assert loads or "unresolvable CDI devices" in result.stderr


@pytest.mark.parametrize(
    ("line", "encoding", "cause"), [("192.0.2.1", "utf-16", "UTF-16"), ("192.0.2.1-9", "utf-8", "is no host range")]
)
def test_a_deployer_inventory_that_would_give_wrong_hosts(fleet_of, line, encoding, cause):
    fleet = fleet_of({})
    (fleet.folder / "inventory_file").write_text(f"[hccn]\n{line}\n", encoding=encoding)
    fleet.inventory.write_text(yaml.safe_dump({"plugin": "npufleet.ascend.ascend_deployer", "path": "inventory_file"}))
    result = fleet.run("ansible-inventory", "-i", fleet.inventory, "--list", ANSIBLE_INVENTORY_UNPARSED_FAILED="true")
    assert (result.returncode != 0, cause in " ".join(result.stdout.split())) == (True, True), result.stdout
