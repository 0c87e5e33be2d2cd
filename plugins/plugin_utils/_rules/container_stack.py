"""Rules about the daemons and programs that start an NPU container, and keep it working."""

from __future__ import annotations

import re

from ...module_utils._facts.containers import Kubelet
from ...module_utils._facts.platform import Engine
from .._fleet.host import Host
from .._fleet.text import listed
from .containers import hands_out_npus
from .engine import CHIP_LOST, FAIL, WARN, Hit, LeftOut, Outcome, RuleSet

_STACK, _CONTAINERS = "system.container_stack", ("npufleet_expect.containers",)
_FAULTY = {"failed": "has failed", "restarting": "keeps crashing", "hung": "runs and does not answer"}
_OFF = {"masked": "is masked", "disabled": "is stopped and disabled", "stopped": "is stopped, and nothing starts it"}
_DOWN = {**_FAULTY, **_OFF}
_ON_PURPOSE = ("masked", "disabled")
# The vendor's own list names these, and not every driver has them.
_OPTIONAL_MOUNTS = ("/var/queue_schedule", "/usr/local/bin/npu-smi")


def _may_run_containers(host: Host) -> bool:
    return host.has_npus and host.expected["containers"] is not False


RULES = RuleSet(about=_may_run_containers)


def _states(host: Host) -> dict[str, str]:
    return host.system["container_stack"]["daemons"] or {}


def _kubelet(host: Host) -> Kubelet | None:
    """Returns the kubelet, unless somebody has switched it off for good."""
    kubelets = host.system["container_stack"]["kubelets"]
    is_wanted = _may_run_containers(host) and _states(host).get("kubelet") not in _ON_PURPOSE
    return kubelets[0] if kubelets and is_wanted else None


def _engine_of(host: Host, kubelet: Kubelet) -> Engine | None:
    engines = [engine for engine in host.system["engines"] if kubelet["engine"] in (None, engine["name"])]
    return engines[0] if len(engines) == 1 else None


def _engines_for_jobs(host: Host) -> list[Engine]:
    engines, kubelet = host.system["engines"], _kubelet(host)
    own = kubelet and _engine_of(host, kubelet)
    if own:
        return [own]
    if kubelet and kubelet["engine"] == "other" and kubelet["plugins"]:
        return []
    if not kubelet and _states(host).get("docker") in _FAULTY:
        # Docker brings a containerd with it, which nothing shows jobs to use.
        engines = [engine for engine in engines if engine["name"] != "containerd" or engine["vendor"] == "usable"]
    return [engine for engine in engines if hands_out_npus(host, engine)] or engines


@RULES.for_host(
    "container-daemon",
    "Read `journalctl -u` for the daemon's unit, remove the cause, and start the daemon.",
    reads=(f"{_STACK}.daemons",),
    declared=_CONTAINERS,
)
def _daemon(host: Host) -> Outcome:
    """With `npufleet_expect.containers`: the kubelet, or every engine that jobs could use, has failed, keeps crashing,
    does not answer or is stopped. Otherwise warns of a daemon that crashes or hangs, and of a stopped kubelet."""
    states = _states(host)
    if not _may_run_containers(host):
        return
    names = [engine["name"] for engine in _engines_for_jobs(host)]
    unread = [name for name in names if name not in (*states, "podman")]
    if unread:
        yield LeftOut(f"systemd gives no state for {listed(unread)}")
    is_none_up = all(states.get(name) in _DOWN for name in names)
    for name, state in states.items():
        subject = "The kubelet" if name == "kubelet" else "A container engine"
        is_needed = state not in _ON_PURPOSE if name == "kubelet" else is_none_up and name in names
        blocks = is_needed and host.expected["containers"]
        # A failed unit that does not block has a warning of its own, with the lines of its journal.
        warns = state in ("restarting", "hung") or (name == "kubelet" and state != "failed")
        if state in _DOWN and (blocks or warns):
            cites = ("kubelet" if name == "kubelet" else "engine",)
            yield Hit(f"{subject} {_DOWN[state]}", f"{name} {_DOWN[state]}", FAIL if blocks else WARN, cites=cites)
        elif state == "starting":
            yield Hit(f"{subject} has not finished starting", f"{name} is activating", WARN)


@RULES.for_host(
    "container-vendor-files",
    "Give each path to root, with no link, setuid, setgid or write permission for others. Install what is absent.",
    reads=(f"{_STACK}.vendor_runtimes",),
    declared=_CONTAINERS,
)
def _vendor_files(host: Host) -> Outcome:
    """ascend-docker-runtime lacks or refuses a file that it needs. That fails with `npufleet_expect.containers` where
    jobs depend on this runtime, and otherwise warns. Warns of an entry of `base.list` that does not exist."""
    for runtime in (_may_run_containers(host) and host.system["container_stack"]["vendor_runtimes"]) or ():
        if runtime["flaws"]:
            engines = [engine for engine in _engines_for_jobs(host) if engine.get("vendor_path") == runtime["path"]]
            has_cdi = any(one["cdi"] == "enabled" for one in host.system["runtimes"])
            is_needed = any(engine["is_vendor_default"] or not has_cdi for engine in engines)
            found = listed((f"{path} {flaw}" for path, flaw in runtime["flaws"].items()), separator="; ")
            severity = FAIL if is_needed and host.expected["containers"] else WARN
            yield Hit("The vendor's runtime cannot start an NPU container", found, severity)
        absent = [path for path in runtime["absent_mounts"] if path not in _OPTIONAL_MOUNTS]
        if absent:
            fix = "Correct /etc/ascend-docker-runtime.d/base.list, or install the driver again."
            yield Hit("Containers lack a path of the vendor's mount list", f"base.list: {listed(absent)}", WARN, fix)


@RULES.for_host(
    "container-device-loss",
    "Install ascend-docker-runtime 5.0 or later, or start the device plugin with -useAscendDocker=false.",
    reads=(f"{_STACK}.vendor_runtimes",),
)
def _device_loss(host: Host) -> Outcome:
    """Warns of an ascend-docker-runtime before 5.0 beside cgroup v2, the systemd cgroup driver or the kubelet's static
    CPU policy. It grants devices without the engine's knowledge, so an update of the container takes them away."""
    stack, kubelet = host.system["container_stack"], _kubelet(host)
    for runtime in (_may_run_containers(host) and stack["vendor_runtimes"]) or ():
        major = re.match(r"v?(\d{1,4})\.", runtime["version"] or "")
        if major and int(major[1]) >= 5:
            continue
        engines = (engine for engine in host.system["engines"] if engine.get("vendor_path") == runtime["path"])
        causes = {
            "the kubelet has the static CPU manager policy": kubelet and kubelet["pins_cpus"],
            # These two are defaults, so they count only where the release is known.
            "the host has cgroup v2, which that release does not know": major and stack["has_cgroup_v2"],
            "the cgroup driver is systemd, so `systemctl daemon-reload` updates every container": major
            and any(engine.get("cgroup_driver") == "systemd" for engine in engines),
        }
        for cause in filter(causes.get, causes):
            release = runtime["version"] or "of an unknown release"
            yield Hit("A container can lose its NPUs", f"ascend-docker-runtime is {release}, and {cause}", WARN)


@RULES.for_host("kubelet-settings", "Give both the same driver, and restart them.", reads=(f"{_STACK}.kubelets",))
def _kubelet_settings(host: Host) -> Outcome:
    """Warns where the kubelet's engine has no CRI, lacks the vendor's runtime or has another cgroup driver, and of swap
    that keeps the kubelet from starting."""
    kubelet = _kubelet(host)
    if not kubelet:
        return
    if any(one["name"] == kubelet["engine"] and one["cdi"] == "not-used" for one in host.system["runtimes"]):
        fix = "Take cri out of disabled_plugins, and restart containerd."
        yield Hit("The kubelet's engine cannot serve it", "containerd's CRI plugin is disabled", WARN, fix)
    swap = kubelet["refuses_swap"] and host.system["state"]["swap_mib"]
    if swap:
        fix = "Run `swapoff -a`, and take the swap out of /etc/fstab."
        yield Hit("The kubelet does not start while swap is on", f"{swap} MiB of swap, with failSwapOn", WARN, fix)
    engine = _engine_of(host, kubelet)
    if not engine:
        return
    name, drivers = engine["name"], (kubelet["cgroup_driver"], engine.get("cgroup_driver"))
    # The defaults of kubeadm and containerd 1 differ, and work together on cgroup v1.
    is_tolerated = (name, *drivers) == ("containerd", "systemd", "cgroupfs")
    if all(drivers) and len(set(drivers)) > 1 and (host.system["container_stack"]["has_cgroup_v2"] or not is_tolerated):
        found = f"kubelet {drivers[0]}, {name} {drivers[1]}"
        yield Hit("The kubelet and its engine differ in their cgroup driver", found, WARN)
    # The device plugin leaves the devices to the vendor's runtime, unless it is told otherwise.
    if host.system["vendor_runtime"] and engine["vendor"] in ("unregistered", "restart-needed"):
        fix = "Register ascend-docker-runtime with this engine, unless the device plugin mounts the NPUs itself."
        found = f"the kubelet uses {name}, which does not have ascend-docker-runtime"
        yield Hit("Pods may get no NPUs", found, WARN, fix, symptom_of=("container-runtime",))


@RULES.for_host(
    "kubelet-npus",
    "Read the log of the device plugin's pod on this node, and restart the pod.",
    reads=(f"{_STACK}.kubelets",),
)
def _kubelet_npus(host: Host) -> Outcome:
    """Warns where no NPU device plugin has registered with the kubelet, or where it offers too few NPUs."""
    kubelet = _kubelet(host)
    if not kubelet or _states(host).get("kubelet") in _DOWN:
        return
    offered, causes = kubelet["npus"], ("npu-health", "container-daemon", *CHIP_LOST)
    if not kubelet["plugins"]:
        found = "/var/lib/kubelet/device-plugins has no socket of an NPU plugin"
        yield Hit("No device plugin offers the NPUs to the kubelet", found, WARN, symptom_of=causes)
    elif offered is None or host.npu.get("vnpus") or any("npu.huawei.com" in name for name in kubelet["plugins"]):
        yield LeftOut("the kubelet has no count of whole NPUs", in_part=True)
    elif offered < len(host.serving):
        found = f"the device plugin has registered {offered} healthy NPUs of {len(host.serving)}"
        yield Hit("The kubelet offers too few NPUs", found, WARN, symptom_of=causes)


@RULES.for_host(
    "container-leftover",
    "End the processes that the container has left. The driver then frees the chips.",
    codes=("-8020",),
    reads=("system.state.claims",),
)
def _leftover(host: Host) -> Outcome:
    """Warns of an NPU that the driver still keeps for a container whose first process has ended."""
    for claim in host.system["state"]["claims"] or ():
        chips = [key for key in claim["chips"] if key in host.chips]
        if chips and not (claim["process"] or claim["container"]):
            found = f"NPU {listed(chips)}: pid {claim['pid']} is gone"
            yield Hit("An ended container still holds an NPU", found, WARN, devices=tuple(chips))
