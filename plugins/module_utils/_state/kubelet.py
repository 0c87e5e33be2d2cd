"""The kubelet's settings, and the NPUs that it offers."""

from __future__ import annotations

import re

from .._facts.containers import Kubelet
from .._host import edits
from .._host.files import HostFiles
from .._host.tools import Runner
from .._runtimes import flags

_HOME = "/var/lib/kubelet"
_CONFIG, FLAGS_FILE = f"{_HOME}/config.yaml", f"{_HOME}/kubeadm-flags.env"
CHECKPOINT = f"{_HOME}/device-plugins/kubelet_internal_checkpoint"
# The package alone makes no node. Its unit restarts for ever until the host joins a cluster.
_SIGNS_OF_A_NODE = ("/etc/kubernetes/kubelet.conf", _CONFIG, f"{_HOME}/device-plugins")
_KEYS = {
    "containerRuntimeEndpoint": "container-runtime-endpoint",
    "cgroupDriver": "cgroup-driver",
    "cpuManagerPolicy": "cpu-manager-policy",
    "failSwapOn": "fail-swap-on",
}
# In YAML or JSON.
SETTING = re.compile(rf"""(?m)(?:^[ \t]*"?|[{{,] ?")({"|".join(_KEYS)})"?[ \t]*:[ \t]*["']?([\w:/.-]+)""")
_SOCKETS = {
    "cri-dockerd.sock": "docker",
    "dockershim.sock": "docker",
    "containerd/containerd.sock": "containerd",
    "crio/crio.sock": "cri-o",
    "isulad.sock": "isulad",
}
_NPU = re.compile(r"(?i)ascend|(?<![a-z])npu")


def is_node(files: HostFiles) -> bool:
    return any(map(files.exists, _SIGNS_OF_A_NODE))


def read_kubelet(runner: Runner) -> Kubelet:
    files, settings = runner.files, _settings(runner)
    # The kubelet within k3s has no settings here, and an engine of its own.
    endpoint = settings.get("container-runtime-endpoint") if settings else "unknown"
    sockets = (*files.names(f"{_HOME}/device-plugins", "*.sock"), *files.names(f"{_HOME}/plugins_registry", "*.sock"))
    checkpoint = files.read(CHECKPOINT)
    return {
        "engine": _SOCKETS.get(endpoint.partition("/run/")[2], "other") if endpoint else None,
        "cgroup_driver": settings.get("cgroup-driver", "cgroupfs") if settings else None,
        "pins_cpus": settings.get("cpu-manager-policy") == "static",
        "refuses_swap": bool(settings) and settings.get("fail-swap-on", "true").lower() == "true",
        "plugins": list(filter(_NPU.search, sockets)),
        "npus": None if checkpoint is None else registered_npus(checkpoint),
    }


def _settings(runner: Runner) -> dict[str, str]:
    """Returns the settings by the names of their flags, which outrank the files."""
    files, given = runner.files, flags.of_daemon(runner, "kubelet")
    if not given:
        given = flags.parse(files.read(FLAGS_FILE) or "")
    drop_ins = (path for folder in flags.values(given, "config-dir") for path in files.matching(f"{folder}/*.conf"))
    texts = (files.read(path) or "" for path in (flags.config_file(files, given, _CONFIG), *drop_ins))
    return {**{_KEYS[key]: value for text in texts for key, value in SETTING.findall(text)}, **dict(given)}


def registered_npus(checkpoint: str) -> int:
    data = edits.json_object(CHECKPOINT, checkpoint).get("Data")
    devices = data.get("RegisteredDevices") if isinstance(data, dict) else None
    resources = devices.items() if isinstance(devices, dict) else ()
    return sum(len(ids) for name, ids in resources if _NPU.search(name) and isinstance(ids, list))
