"""What is installed on a host: the driver with its tools, container runtimes and UCX."""

import functools
import json
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

_LAB = Path(__file__).parent
_VERSION_LINES = {
    "dockerd": "Docker version {}, build 4c9b3b0",
    "containerd": "containerd github.com/containerd/containerd v{} 8fc6bcff",
    "crio": "crio version {}",
    "podman": "podman version {}",
}


def has_compiler():
    return shutil.which("cc") is not None


@functools.cache
def dcmi_library():
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "libdcmi.so")
        command = ["cc", "-shared", "-fPIC", "-Wall", "-Werror", "-o", library, _LAB / "standins/dcmi.c", "-ldl"]
        subprocess.run(command, check=True, timeout=120)
        return library.read_bytes()


def _launcher(hardware, tool):
    start = f"import sys; sys.path.insert(0, {str(_LAB)!r}); from standins.__main__ import main; main(*sys.argv[1:])"
    return (
        f"#!/bin/sh\nhardware={shlex.quote(str(hardware))}\n"
        f'printf \'%s\\n\' "{tool} $*" >>"$hardware/launches"\n'
        f'. "$hardware/{tool}.sh"\n'
        f'exec {shlex.quote(sys.executable)} -ISc {shlex.quote(start)} "$hardware" {tool} "$@"\n'
    )


def _exporter(hardware):
    """It follows msnpureport_report.c. `device-logs` has the chips' logs, and `msnpureport.sh` a fault."""
    return f"""#!/bin/sh
hardware={shlex.quote(str(hardware))}
echo "msnpureport $*" >>"$hardware/launches"
case "$*" in ""|-[af]|report|"report -"[af]) ;; *) echo "Usage: msnpureport [options]"; exit 255;; esac
folder=$PWD/$(date +%Y-%m-%d-%H-%M-%S)
mkdir -p "$folder/slog/host" "$folder/hisi_logs"
echo "Start exporting logs and files to path: $folder"
[ ! -d "$hardware/device-logs" ] || cp -a "$hardware/device-logs/." "$folder"
[ ! -f "$hardware/msnpureport.sh" ] || . "$hardware/msnpureport.sh"
echo "Export finished."
"""


def install_driver(tree, hardware, product, description):
    home = description.get("install_path", "/usr/local/Ascend")
    driver = f"{home}/driver"
    tree.write(
        "/etc/ascend_install.info",
        f"UserName=HwHiAiUser\nDriver_Install_Path_Param={home}\nDriver_Install_Status=complete\n",
    )
    release = product.firmware.split(".")[0]
    tree.write(
        f"{driver}/version.info", f"Version={product.driver}\ncompatible_version_fw=[{release}.0.0,{release}.9.99]\n"
    )
    tree.write(f"{home}/firmware/version.info", f"Version={product.firmware}\nfirmware_version=1.0\n")
    tree.write(f"{home}/ascend-toolkit/latest/aarch64-linux/ascend_toolkit_install.info", "version=8.2.RC1\n")
    for path in ("lib64/common/libc_sec.so", "lib64/driver/libascend_hal.so", "include/dsmi.h", "tools/upgrade-tool"):
        tree.write(f"{driver}/{path}", "")
    tree.write("/usr/local/dcmi/dcmi_interface_api.h", "")
    tree.path("/var/queue_schedule").mkdir(parents=True)
    tree.write("/usr/local/bin/npu-smi", _launcher(hardware, "npu-smi"), 0o755)
    tree.write(f"{driver}/tools/hccn_tool", _launcher(hardware, "hccn_tool"), 0o755)
    tree.write(f"{driver}/tools/msnpureport", _exporter(hardware), 0o755)
    tree.link("/usr/bin/hccn_tool", f"{driver}/tools/hccn_tool")
    tree.write("/etc/hccn.conf", "", 0o644)
    if description.get("dcmi", has_compiler()):
        tree.write(f"{driver}/lib64/driver/libdcmi.so", dcmi_library())
        tree.path(f"{driver}/lib64/driver/libdcmi.so.state").symlink_to(hardware / "dcmi.txt")
    # Every distribution has libnl, whatever the chips.
    tree.write("/usr/lib64/libnl-3.so.200", "")
    if product.fabric == "ub":
        tree.write(f"{driver}/topo/950/atlas_850_1.json", "{}\n")
        for path in (
            "lib64/liburma.so.0",
            "lib64/urma/liburma-udma.so",
            "lib/aarch64-linux-gnu/libummu.so.1",
            "bin/urma_admin",
        ):
            tree.write(f"/usr/{path}", "")


def install_runtimes(tree, hardware, versions):
    """Each daemon's process id is a number in a file, which a restart increases. UNIT.start has its ExecStart."""
    for program, version in versions.items():
        tree.write(f"/usr/bin/{program}", f"#!/bin/sh\necho '{_VERSION_LINES[program].format(version)}'\n", 0o755)
        (hardware / f"{'docker' if program == 'dockerd' else program}.service").write_text("1000\n")
        tree.write("/proc/1000/limits", "Max locked memory         unlimited            unlimited            bytes\n")
    script = f"""#!/bin/sh
hardware={shlex.quote(str(hardware))}
printf '%s\\n' "systemctl $*" >>"$hardware/launches"
for unit; do :; done
read -r pid 2>/dev/null <"$hardware/$unit" || pid=0
case "$1 $2" in
"show --property=ExecStart") cat "$hardware/$unit.start" 2>/dev/null || echo ExecStart= ;;
show*) echo "MainPID=$pid" ;;
list-units*) ;;
try-restart*) [ "$pid" = 0 ] || echo $((pid + 1)) >"$hardware/$unit" ;;
*) exit 1 ;;
esac
"""
    tree.write("/usr/bin/systemctl", script, 0o755)


def _printing(tree, path, text):
    tree.write(path, f"#!/bin/sh\nprintf %s {shlex.quote(text)}\n", 0o755)


def install_lldpd(tree, switches):
    """By interface. The format json0 has a list at every level."""
    interfaces = [
        {
            "name": name,
            "via": "LLDP",
            "chassis": [{"id": [{"type": "mac", "value": "02:00:00:00:00:01"}], "name": [{"value": switch}]}],
            "port": [{"id": [{"type": "ifname", "value": "100GE1/0/1"}]}],
        }
        for name, switch in switches.items()
    ]
    _printing(tree, "/usr/sbin/lldpctl", json.dumps({"lldp": [{"interface": interfaces} if interfaces else {}]}))


def install_nvidia_smi(tree, clique):
    _printing(tree, "/usr/bin/nvidia-smi", f"{clique}\n" * 4)


def install_ibnetdiscover(tree, output):
    _printing(tree, "/usr/sbin/ibnetdiscover", output)


def install_ucx(tree, version, random_path=False):
    option = "UCX_RC_MLX5_ROCE_RANDOM_PATH=n" if random_path else "UCX_RC_MLX5_ROCE_PATH_FACTOR=1"
    tree.write("/usr/bin/ucx_info", f"#!/bin/sh\necho '# Library version: {version}'\necho '{option}'\n", 0o755)
    # As shipped: keys that follow a section for another CPU are skipped.
    tree.write("/etc/ucx/ucx.conf", "[Fujitsu ARM]\nCPU vendor=Fujitsu ARM\nUCX_BCOPY_BW=12000MBps\n")
