"""The live container stack of a folder host: units, the vendor's runtime, a kubelet and vNPUs."""

import json
import shlex

RUNTIME_FOLDER = "/usr/local/Ascend/Ascend-Docker-Runtime"
RUNTIME = f"{RUNTIME_FOLDER}/ascend-docker-runtime"
MOUNT_LIST = "/etc/ascend-docker-runtime.d/base.list"
KUBELET = "/var/lib/kubelet"
# LoadState, ActiveState, SubState, UnitFileState and NRestarts.
_UNITS = {
    "running": "loaded active running enabled 0",
    "recovered": "loaded active running enabled 7",
    "listening": "loaded active listening enabled 0",
    "starting": "loaded activating start enabled 0",
    "starting again": "loaded activating start enabled 12",
    "crashed": "loaded activating auto-restart enabled 1",
    "failed": "loaded failed failed enabled 3",
    "stopped": "loaded inactive dead enabled 0",
    "disabled": "loaded inactive dead disabled 0",
    "masked": "masked inactive dead masked 0",
}


def set_units(host, units, shows_state=True):
    """A systemctl that knows these units. A name without a suffix is a service."""
    lines = ["#!/bin/sh", "for unit; do :; done", "case $unit in"]
    for number, (name, state) in enumerate(units.items()):
        pid = 1000 + number if state in ("running", "recovered") else 0
        lines.append(f"{name if '.' in name else name + '.service'}) values='{_UNITS[state]} {pid}' ;;")
    properties = "LoadState=$1\\nActiveState=$2\\nSubState=$3\\nUnitFileState=$4\\nNRestarts=$5\\n" * shows_state
    lines += [
        "*) values='not-found inactive dead - 0 0' ;;",
        'esac; question="$1 $2"; set -- $values; case $question in',
        '"show --property=MainPID") echo "MainPID=$6" ;;',
        '"show --property=ExecStart") echo ExecStart= ;;',
        f'show*) printf "{properties}" ;;',
        'is-active*) echo "$2"; [ "$2" = active ] || exit 3 ;;',
        "esac\n",
    ]
    host.write("/usr/bin/systemctl", "\n".join(lines), 0o755)


def set_client(host, program, stdout="", stderr="", hangs=False):
    end = "exec sleep 60" if hangs else f"exit {int(bool(stderr))}"
    script = f"#!/bin/sh\nprintf %s {shlex.quote(stdout)}\nprintf %s {shlex.quote(stderr)} >&2\n{end}\n"
    host.write(f"/usr/bin/{program}", script, 0o755)


def install_vendor_runtime(host, engine, version="6.0.0"):
    """As its installer does, for `docker` or `containerd`."""
    for name in ("runtime", "hook", "cli"):
        host.write(f"{RUNTIME_FOLDER}/ascend-docker-{name}", "", 0o550)
    host.write(f"{RUNTIME_FOLDER}/ascend_docker_runtime_install.info", f"version=v{version}\nos=linux\n", 0o640)
    mounts = ("Ascend/driver/lib64", "Ascend/driver/include", "dcmi", "bin/npu-smi")
    host.write(MOUNT_LIST, "".join(f"/usr/local/{path}\n" for path in mounts) + "/var/queue_schedule")
    host.write("/usr/bin/runc", "", 0o755)
    if engine == "docker":
        config = {"runtimes": {"ascend": {"path": RUNTIME}}, "default-runtime": "ascend"}
        host.write("/etc/docker/daemon.json", json.dumps(config))
    else:
        table = '[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc.options]'
        host.write("/etc/containerd/config.toml", f'version = 2\n{table}\nBinaryName = "{RUNTIME}"\n')


def join_cluster(host, socket="containerd/containerd.sock", npus=1):
    """As kubeadm and the vendor's device plugin leave it."""
    config = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\ncgroupDriver: systemd\n"
    host.write(f"{KUBELET}/config.yaml", config)
    flags = f"--container-runtime-endpoint=unix:///var/run/{socket} --hostname-override=wombat"
    host.write(f"{KUBELET}/kubeadm-flags.env", f'KUBELET_KUBEADM_ARGS="{flags}"\n')
    for name in ("kubelet", "Ascend910"):
        host.write(f"{KUBELET}/device-plugins/{name}.sock", "")
    devices = {"huawei.com/Ascend910": [f"Ascend910-{number}" for number in range(npus)], "rdma/hca": ["0", "1"]}
    data = {"PodDeviceEntries": [{"ContainerName": "wombat"}], "RegisteredDevices": devices}
    host.write(f"{KUBELET}/device-plugins/kubelet_internal_checkpoint", json.dumps({"Data": data, "Checksum": 1}))


def split_chip(host, containers, has_list=True):
    """Cuts chip 0. `containers` has the id of each vNPU's container, or 0. Older drivers have no list in /proc."""
    with host.changing_chip(0) as chip:
        chip["vnpus"] = containers
    text = "udevid 0 type(davinci entity near real) status 'ready, mia' added_udevid 0\n\n"
    for index, (number, container) in enumerate(containers.items()):
        host.node(f"/dev/vdavinci{number}")
        text += f"udevid {number} type(davinci entity near virtual) status 'ready, sia' added_udevid {number}\n"
        text += f"        has used by container, ns id {index}\n" * bool(container)
        text += f"        mia para: phy_devid 0 sub_devid {index}\n\n"
    if has_list:
        host.write("/proc/uda/udevice", text)
