"""Faults to plant. Each takes the host and one value, most often a physical id."""

import json

from . import sysfs

FAULTS = {}

OLD_RANKTABLE = {
    "version": "1.0",
    "status": "completed",
    "server_count": "1",
    "server_list": [
        {"server_id": "old-image", "device": [{"device_id": "0", "device_ip": "10.9.9.9", "rank_id": "0"}]}
    ],
}


def fault(plant):
    FAULTS[plant.__name__] = plant
    return plant


def plant(host, faults):
    for name, value in faults.items():
        FAULTS[name](host, value)


@fault
def chip_off_driver(host, physical_id):
    with host.changing() as state:
        lost = next(chip for chip in state["chips"] if chip["physical"] == physical_id)
        state["chips"].remove(lost)
    host.remove(f"/dev/davinci{lost['logic' if lost['ub'] else 'physical']}")
    return lost


@fault
def chip_off_bus(host, physical_id):
    host.remove(f"/sys/bus/pci/devices/{chip_off_driver(host, physical_id)['bus']}")


@fault
def no_driver(host, _):
    for path in ("/usr/local", "/usr/bin/hccn_tool", "/etc/ascend_install.info", "/etc/hccn.conf"):
        host.remove(path)
    for path in (*host.path("/dev").glob("davinci*"), *host.path("/sys/bus/pci/devices").glob("*/driver")):
        path.unlink()


@fault
def alarm(host, physical_id):
    with host.changing_chip(physical_id) as chip:
        chip.update(health="Alarm", codes=["A4025021", "8C03A000"])


@fault
def warning(host, physical_id):
    with host.changing_chip(physical_id) as chip:
        chip.update(health="Warning", codes=["80E01801"])


@fault
def busy_npu(host, physical_id):
    with host.changing_chip(physical_id) as chip:
        chip["pids"] = [4242]


@fault
def old_firmware(host, physical_id):
    with host.changing_chip(physical_id) as chip:
        chip.update(firmware="6.4.0.4.220", compatibility="NOK")


@fault
def missing(host, path):
    host.remove(path)


@fault
def dcmi(host, failure):
    with host.changing() as state:
        state["dcmi_init"] = {"hangs": 1, "crashes": 2}.get(failure, failure)


@fault
def link_down(host, physical_ids):
    for physical_id in physical_ids:
        with host.changing_chip(physical_id) as chip:
            (chip["port"] or chip["ub"]["links"])["link" if chip["port"] else "0/4"] = "DOWN"


@fault
def unreachable_target(host, physical_id):
    host.hccn_tool(f"-i {physical_id} -netdetect -s address 10.20.{physical_id}.1")
    with host.changing_chip(physical_id) as chip:
        chip["port"]["net_health"] = "Receive timeout"


@fault
def stale_address(host, physical_id):
    """The file keeps an earlier address."""
    address = host.ports()[physical_id]["address"]
    stale = address.rpartition(".")[0] + ".250"
    host.write("/etc/hccn.conf", host.read("/etc/hccn.conf").replace(f"={address}\n", f"={stale}\n"))


@fault
def hccn_tool(host, command):
    """Someone ran a setter by hand."""
    host.hccn_tool(command)


@fault
def hccn_line(host, line):
    host.write("/etc/hccn.conf", host.read("/etc/hccn.conf") + line + "\n")


@fault
def old_ranktable(host, _):
    host.write("/etc/hccl_rootinfo.json", json.dumps(OLD_RANKTABLE))


@fault
def rival_cdi_spec(host, path):
    device = {"name": "0", "containerEdits": {"deviceNodes": [{"path": "/dev/davinci0"}]}}
    edits = {
        "mounts": [{"hostPath": "/usr/local/Ascend/driver/lib64", "containerPath": "/usr/local/Ascend/driver/lib64"}]
    }
    host.write(
        path,
        json.dumps({"cdiVersion": "0.6.0", "kind": "huawei.com/npu", "devices": [device], "containerEdits": edits}),
    )


@fault
def hca_down(host, name):
    host.attributes(f"/sys/class/infiniband/{name}/ports/1", state="1: DOWN", phys_state="2: Polling")


@fault
def hca_without_address(host, name):
    for index in (2, 3):
        host.write(f"/sys/class/infiniband/{name}/ports/1/gids/{index}", ":".join(["0000"] * 8) + "\n")


@fault
def edited(host, change):
    path, old, new = change
    assert old in host.read(path), f"{path} does not hold {old!r}"
    host.write(path, host.read(path).replace(old, new))


@fault
def file(host, path_and_text):
    host.write(*path_and_text)


@fault
def port(host, change):
    """A physical id, and what differs on its port or its switch, such as `speed`, `forwards` or `switch`."""
    physical_id, values = change
    with host.changing_chip(physical_id) as chip:
        chip["port"].update(values)


@fault
def swapped_cables(host, physical_ids):
    one, other = (host.ports()[physical_id] for physical_id in physical_ids)
    for physical_id, cable in zip(physical_ids, (other, one), strict=True):
        port(host, (physical_id, {key: cable[key] for key in ("switch", "switch_port")}))


@fault
def driver(host, version):
    with host.changing() as state:
        state["driver_version"] = version


@fault
def listener(host, number):
    sysfs.listen(host, 22, number)


@fault
def writable(host, path):
    host.path(path).chmod(0o777)


@fault
def logic_id(host, ids):
    with host.changing_chip(ids[0]) as chip:
        chip["logic"] = ids[1]


@fault
def chips_off_bus(host, physical_ids):
    for physical_id in physical_ids:
        chip_off_bus(host, physical_id)


@fault
def unsupported(host, query):
    """hccn_tool answers these calls as it does on a card without ports."""
    host.misbehave(query, "print", stdout="The command is not supported on this product.\n", status=13)
