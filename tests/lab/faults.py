"""Faults to plant. Each takes the host and one value, most often a physical id."""

import json
import platform

from . import sysfs
from .load_faults import LOAD_FAULTS

FAULTS = {plant.__name__: plant for plant in LOAD_FAULTS}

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
def broken_chip(host, physical_id):
    """An alarm that no reset clears."""
    with host.changing_chip(physical_id) as chip:
        chip.update(health="Alarm", codes=["80E18005"], is_broken=True)


@fault
def refused_reset(host, _):
    with host.changing() as state:
        state["refuses_reset"] = True


@fault
def failing_query(host, change):
    """A physical id, and `processes` or `pcie`. The table of npu-smi hides the failure."""
    with host.changing_chip(change[0]) as chip:
        chip["failing"] = [change[1]]


@fault
def xlink(host, _):
    """The build of npu-smi that has this word for HCCS."""
    with host.changing() as state:
        state["link_word"] = "xlink"


@fault
def warning(host, physical_id):
    with host.changing_chip(physical_id) as chip:
        chip.update(health="Warning", codes=["80E01801"])


@fault
def signs(host, change):
    """A physical id, and what differs from `chip_health.factory_signs`."""
    with host.changing_chip(change[0]) as chip:
        chip["signs"].update(change[1])


@fault
def vnpu(host, physical_id):
    number, entry = (
        100 + 16 * physical_id,
        "udevid {0} type(davinci entity near {1}) status 'ready, {2}' added_udevid {0}",
    )
    host.node(f"/dev/vdavinci{number}")
    host.write(
        "/proc/uda/udevice",
        f"{entry.format(physical_id, 'real', 'mia')}\n        has os device\n\n"
        f"{entry.format(number, 'virtual', 'sia')}\n        mia para: phy_devid {physical_id} sub_devid 0\n\n",
    )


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
def link_signs(host, change):
    """A physical id, and what standins/hccn_health.py takes for its link, which on A5 is 0/4."""
    physical_id, signs = change
    with host.changing_chip(physical_id) as chip:
        (chip["port"] or chip["ub"])["signs"] = signs if chip["port"] else {"0/4": signs}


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


def _inside(host, script, *arguments):
    from .ssh_host import SshHost

    result = SshHost(host.folder).run("sh", "-c", script, "sh", *arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


@fault
def node_holder(host, name):
    """A process that only has the manager's node open, as the device plugin does. On a running SSH host it is real."""
    if (host.folder / "booted").exists():
        holder = 'printf %s "$0" >/proc/$$/comm; kill -STOP $$'
        script = 'setsid sh -c "$1" "$2" 3</dev/davinci_manager >/dev/null 2>&1 & echo $!'
        pid = _inside(host, script, holder, name)
    else:
        pid = next(str(pid) for pid in range(5000, 6000) if not host.path(f"/proc/{pid}").exists())
        host.write(f"/proc/{pid}/comm", f"{name[:15]}\n")
        host.path(f"/proc/{pid}/fd").mkdir()
        host.path(f"/proc/{pid}/fd/3").symlink_to("/dev/davinci_manager")
    (host.hardware / f"{name}.holder").write_text(pid)


@fault
def holder_ends(host, name):
    pid = (host.hardware / f"{name}.holder").read_text()
    if (host.folder / "booted").exists():
        # After a reboot, the id may be another's.
        _inside(host, 'if [ "$(cat /proc/$1/comm)" = "$2" ]; then kill -KILL $1; fi', pid, name[:15])
    else:
        host.remove(f"/proc/{pid}")


@fault
def docker_containers(host, devices_by_name):
    """They run, and have nothing open. An SSH host must get its first ones before it boots."""
    described = [
        {
            "Name": f"/{name}",
            "HostConfig": {"Devices": [{"PathOnHost": one, "PathInContainer": one} for one in devices]},
        }
        for name, devices in devices_by_name.items()
    ]
    (host.hardware / "docker.inspect").write_text(json.dumps(described, indent=4))
    (host.hardware / "docker.ps").write_text("".join(f"{number:012x}\n" for number in range(len(described))))
    (host.hardware / "docker.--version").write_text("Docker version 28.3.0, build 4c9b3b0\n")
    host.write("/usr/bin/docker", f"#!/bin/sh\nexec cat '{host.hardware}'/docker.\"$1\"\n", 0o755)


@fault
def kernels(host, with_npu_modules):
    """By release, in the order of GRUB's menu. `running` stands for this machine's own, as on an SSH host."""
    menu = 'set default="0"\n'
    host.write("/proc/sys/kernel/osrelease", f"{platform.release()}\n")
    for name, has_modules in with_npu_modules.items():
        release = platform.release() if name == "running" else name
        menu += f"menuentry 'Linux {release}' {{\n\tlinux /vmlinuz-{release} ro\n}}\n"
        host.write(f"/usr/lib/modules/{release}/updates/drv_pcie_host.ko", "")
        host.write(f"/usr/lib/modules/{release}/modules.dep", "updates/drv_pcie_host.ko:\n" * has_modules)
    host.link("/lib", "/usr/lib")
    host.write("/boot/grub/grub.cfg", menu)


@fault
def new_host(host, _):
    """No driver, and all that its installer needs. The stand-in installer brings the driver's files back."""
    host.remove("/usr/local/Ascend/firmware")
    paths = [
        *map(host.path, ("/usr/local/Ascend", "/usr/local/dcmi", "/usr/local/bin/npu-smi", "/usr/bin/hccn_tool")),
        *map(host.path, ("/etc/ascend_install.info", "/etc/hccn.conf")),
        *host.path("/dev").glob("davinci*"),
        *(host.path("/sys/bus/pci/devices") / chip["bus"] / "driver" for chip in host.state["chips"]),
    ]
    payload = host.hardware / "payload"
    payload.mkdir()
    (payload / "paths").write_text(json.dumps([str(path.relative_to(host.root)) for path in paths]))
    for number, path in enumerate(paths):
        path.rename(payload / str(number))
    kernels(host, {"running": False})
    host.write(f"/usr/lib/modules/{platform.release()}/build/Makefile", "")
    for tool in ("chattr", "chkconfig", "gcc", "ifconfig", "lspci", "make", "modprobe", "ps", "udevadm", "useradd"):
        host.write(f"/usr/sbin/{tool}", "#!/bin/sh\nexit 1\n", 0o755)
    host.write("/usr/bin/which", '#!/bin/sh\ncommand -v "$1"\n', 0o755)
    driver_user(host, True)


@fault
def driver_user(host, _):
    """An SSH host forgets it at each boot."""
    for path, line in (("/etc/passwd", "1000:1000::/home/HwHiAiUser:/bin/bash"), ("/etc/group", "1000:")):
        host.write(path, f"{host.read(path) if host.path(path).exists() else ''}HwHiAiUser:x:{line}\n")
