"""Rules about what a job's container finds."""

from __future__ import annotations

from functools import partial

from ...module_utils._facts.platform import Engine
from .._cdi import npu
from .._cdi.usage import has_vendor_way, serves_containers, uses_vendor
from .._fleet.host import Host
from .._fleet.text import comma_list, listed
from .cdi import has_choice, judged_specs
from .codes import is_asked_about
from .engine import FAIL, WARN, Hit, LeftOut, Outcome, RuleSet, any_host, npus, runs_jobs, unconfirmed

RULES = RuleSet(about=npus)

_REGISTER = "Register ascend-docker-runtime with the engine, as its installer does, and restart the engine."
_NOT_IN_USE = {
    "unregistered": "{} does not have ascend-docker-runtime among its runtimes",
    "restart-needed": "{} has not been restarted since ascend-docker-runtime was registered",
    "missing": "{} names an ascend-docker-runtime that does not exist",
}


def _with_cdi(host: Host) -> list[str]:
    return [runtime["name"] for runtime in host.system["runtimes"] if runtime["cdi"] == "enabled"]


def hands_out_npus(host: Host, engine: Engine) -> bool:
    return engine["name"] in _with_cdi(host) or uses_vendor(host, engine)


def _why_unused(host: Host) -> list[str]:
    """Says why each engine does not use the vendor's runtime, where anything suggests that it should."""
    return [
        _NOT_IN_USE[engine["vendor"]].format(engine["name"])
        for engine in host.system.get("engines", ())
        if engine["vendor"] in _NOT_IN_USE and (host.system["vendor_runtime"] or engine["vendor"] != "unregistered")
    ]


@RULES.for_host(
    "container-runtime",
    "Install a runtime that reads CDI, or enable it with cdi_configure_runtimes.",
    reads=("system.runtimes",),
    declared=("npufleet_expect.containers",),
)
def _runtime(host: Host) -> Outcome:
    """With `npufleet_expect.containers`: no engine can hand out NPUs, through CDI or the vendor's runtime."""
    engines = [runtime for runtime in host.system["runtimes"] if runtime["cdi"] != "not-used"]
    works = _with_cdi(host) or has_vendor_way(host)
    if host.has_npus and not works and host.expected["containers"]:
        consents = {"disabled": host.settings["cdi_configure_runtimes"], "restart-needed": True}
        can_enable = host.settings["cdi_allow_restart"] and any(consents.get(engine["cdi"]) for engine in engines)
        found = listed(f"{engine['name']} (CDI {engine['cdi']})" for engine in engines)
        causes = _why_unused(host)
        yield Hit(
            "No container runtime can hand out NPUs",
            f"engines: {found}; {'; '.join(causes) or 'no ascend-docker-runtime'}",
            fix=_REGISTER if causes else None,
            fixed_by=("cdi",) if can_enable else (),
        )
    elif host.has_npus and not works and host.expected["containers"] is None:
        yield LeftOut("npufleet_expect.containers is not set, so a host without a runtime passes")
    elif not host.has_npus and host.expected["containers"]:
        yield LeftOut("npufleet_expect.containers is set, but the host has no NPUs to hand out")


@RULES.for_host(
    "container-engine",
    _REGISTER,
    reads=("system.engines", "system.cdi_specs"),
    declared=("npufleet_expect.containers",),
)
def _engine(host: Host) -> Outcome:
    """An engine's default runtime is gone, which fails with `npufleet_expect.containers` and otherwise warns. Warns of
    an engine that is stopped, or that does not use the vendor's runtime or the CDI specs which the host has."""
    is_expected, engines, with_cdi = host.expected["containers"], host.system["engines"], _with_cdi(host)
    if not host.has_npus or is_expected is False:
        return
    hit = partial(Hit, severity=WARN, symptom_of=("container-runtime",))
    for engine in engines:
        name = engine["name"]
        if engine["vendor"] == "missing" and engine["is_vendor_default"]:
            fix = "Install ascend-docker-runtime again, or make runc the default."
            evidence = _NOT_IN_USE["missing"].format(name)
            yield hit("An engine's default runtime is gone", evidence, severity=FAIL if is_expected else WARN, fix=fix)
            return
        if engine["vendor"] == "usable" and not engine["is_vendor_default"] and name not in with_cdi:
            fix = "Nothing, if jobs name the runtime. Otherwise make it the default, and restart the engine."
            yield hit(
                "A container gets NPUs only if it asks for the vendor's runtime", f"{name} has another default", fix=fix
            )
        if engine["reads_cdi"] is False and name in with_cdi and not has_choice(host):
            yield hit(
                "The running engine does not read CDI specs",
                "docker info lists no folder of specs",
                fix="Restart Docker.",
            )
    causes = not (with_cdi or has_vendor_way(host)) and _why_unused(host)
    if causes:
        yield hit("No engine uses the vendor's runtime", "; ".join(causes))
    # container-daemon knows more, where systemd has given the state of a unit.
    stack = host.system.get("container_stack")
    states = (stack and stack["daemons"]) or {}
    if is_expected and engines and all(one["is_running"] is False and one["name"] not in states for one in engines):
        fix = "Start it, unless its socket does so."
        yield hit("No container engine is running", listed(engine["name"] for engine in engines), fix=fix)
    # cdi-missing reports a spec that is wanted.
    if is_expected and with_cdi and host.settings["cdi_state"] == "absent" and not serves_containers(host):
        fix = "Nothing, if a device plugin or the job mounts them. Otherwise set cdi_state: present, and run converge."
        yield hit("Neither a CDI spec nor the vendor's runtime offers the NPUs", "cdi_state is absent", fix=fix)


@RULES.for_host(
    "container-memlock",
    "Set LimitMEMLOCK=infinity in a drop-in of the daemon's unit, and restart it.",
    about=any_host,
    reads=("system.runtimes",),
)
def _memlock(host: Host) -> Outcome:
    """Warns of a running container daemon whose limit on locked memory, which containers inherit, is not unlimited."""
    for runtime in host.system["runtimes"]:
        if runs_jobs(host) and runtime["memlock"] not in (None, "unlimited"):
            yield Hit(
                "Containers cannot pin much memory", f"{runtime['name']} may lock {runtime['memlock']} bytes", WARN
            )


@RULES.for_host(
    "container-libraries",
    "Run converge, or have the spec's own generator mount the driver's lib64.",
    remedy="converge",
    reads=("system.cdi_specs",),
    fixed_by=("cdi", "driver"),
)
def _libraries(host: Host) -> Outcome:
    """An NPU spec does not give containers libdcmi and the driver's other libraries."""
    folder = f"{npu.driver_folder(host)}/lib64/driver"
    for spec, severity in judged_specs(host):
        if host.npu["install_path"] and spec.kind == npu.KIND and not spec.exposes(folder):
            yield Hit("A container gets no driver libraries", f"{spec.path} does not mount {folder}", severity)


@RULES.for_host("container-mounts", "Take the write permission from other users.", reads=("system.writable_paths",))
def _mounts(host: Host) -> Outcome:
    """Warns where anyone may write to a path that containers mount. The vendor's runtime refuses such a path."""
    if host.system["writable_paths"]:
        yield Hit("Anyone may change what containers mount", listed(host.system["writable_paths"]), WARN)


@RULES.for_host(
    "npu-busy",
    "Stop the process or container that holds the NPU.",
    codes=("-8020", "-8005", "16666"),
    reads=("npu.devices.pids",),
    needs_idle=True,
    is_momentary=True,
)
def _busy(host: Host) -> Outcome:
    """With `npufleet_expect.idle`: a process holds an NPU. It warns when `gate_codes` asks for one of its codes."""
    is_expected = host.expected["idle"]
    if not (is_expected or is_asked_about("npu-busy", host)):
        if host.has_npus:
            yield LeftOut("npufleet_expect.idle is not set")
        return
    for key, chip in host.chips.items():
        holders = listed(f"{pid} ({host.system['processes'].get(str(pid)) or 'unnamed'})" for pid in chip["pids"] or ())
        if chip["pids"]:
            yield Hit(
                "A process holds an NPU", f"NPU {key}: pid {holders}", FAIL if is_expected else WARN, devices=(key,)
            )
    errors = host.errors("listing", "chip")
    if is_expected and errors and (not host.chips or any(chip["pids"] is None for chip in host.chips.values())):
        yield unconfirmed("That the NPUs are idle", errors)
    elif is_expected and not host.has_npus:
        yield LeftOut("npufleet_expect.idle is set, but the host has no NPUs")


@RULES.for_host(
    "npu-ids",
    "Give ASCEND_RT_VISIBLE_DEVICES logic ids, which count from 0 without gaps.",
    codes=("107001",),
    reads=("npu.devices.logic_id", "system.transport"),
)
def _ids(host: Host) -> Outcome:
    """`ASCEND_RT_VISIBLE_DEVICES` names an id at or above the chip count. Warns where logic and physical ids differ."""
    visible = host.system["transport"]["environment"].get("ASCEND_RT_VISIBLE_DEVICES")
    count = len(host.npu["devices"])
    if visible and count and any(key.isdecimal() and int(key) >= count for key in comma_list(visible["value"])):
        yield Hit("A visible device does not exist", f"{visible['place']} gives {visible['value']} for {count} NPUs")
    moved = [
        f"{key} is logic {chip['logic_id']}" for key, chip in host.chips.items() if chip["logic_id"] not in (None, key)
    ]
    if moved:
        fix = "Nothing, if jobs take the ids from the facts. CANN wants logic ids, and ranktables physical ones."
        yield Hit("Logic and physical ids differ", f"physical {listed(moved)}", WARN, fix)
