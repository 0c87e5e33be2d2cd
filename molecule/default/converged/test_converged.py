import pytest

from tests.lab.containers import run_in_container

LOOK = (
    "echo /dev/davinci[0-9]*; echo /etc/hccl_*; echo $ASCEND_VISIBLE_DEVICES; /usr/local/Ascend/driver/tools/hccn_tool"
)
# The device to ask for, a query, its answer, and what the ranktable's pattern matches.
INSIDE = {
    "a2": ("5", "-i 5 -ip -g", "ipaddr:10.20.5.11", "/etc/hccl_rootinfo.json"),
    "a3": ("13", "-i 13 -ip -g", "ipaddr:10.20.13.12", "/etc/hccl_*"),
    # Logic id 0 is physical id 5, which the EID shows.
    "a5": ("0", "-g -dev_info -i 0", ":0005:0500", "/etc/hccl_*"),
}


def test_the_spec_is_there_and_the_gate_passed(host, fleet):
    name = host.backend.get_hostname()
    spec = host.file(str(fleet[name].path("/etc/cdi/huawei.com-npu.yaml")))
    assert (spec.mode, fleet.report["hosts"][name]) == (0o644, "pass")
    assert spec.contains('kind: "huawei.com/npu"')


@pytest.mark.root
@pytest.mark.parametrize("name", INSIDE)
def test_a_container_gets_its_own_npu_and_the_tool(fleet, name):
    device, query, answer, ranktable = INSIDE[name]
    result = run_in_container(fleet[name], [f"huawei.com/npu={device}"], f"{LOOK} {query}")
    assert result.returncode == 0, result.stderr
    assert result.stdout.splitlines()[:3] == [f"/dev/davinci{device}", ranktable, "void"]
    assert answer in result.stdout


@pytest.mark.root
def test_all_gives_every_npu_and_the_minimal_driver_no_upgrade_tool(fleet):
    script = "set -- /dev/davinci[0-9]*; echo $#; cd /usr/local/Ascend/driver; echo tools/*; ! (: >lib64/x)"
    result = run_in_container(fleet["a3"], ["huawei.com/npu=all"], script)
    assert (result.returncode, result.stdout.splitlines()) == (0, ["16", "tools/hccn_tool"])
