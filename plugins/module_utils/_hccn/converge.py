"""Brings a host's RoCE ports and its hccn.conf to the declared state."""

from __future__ import annotations

from dataclasses import replace
from typing import Mapping

from .._facts.typed import Untyped
from .._host.errors import Gaps, Refusal
from .._host.locks import one_writer
from .._host.tools import Runner
from .._host.writing import file_diff
from .._npu.generations import Generation
from .._npu.install import locate
from .._npu.inventory import read_inventory
from . import changes, conf, declared, plan
from .conf_file import ConfFile, read_conf
from .declared import DeclaredPort
from .plan import PortPlan
from .ports import disown_shared_gateways
from .setters import LivePort
from .settings import FAMILIES, shown
from .tool import HccnTool


def converge(
    runner: Runner,
    ports: list[DeclaredPort],
    source: str,
    allow_busy: bool,
    check_mode: bool,
    mend_file: bool | None = None,
) -> Untyped:
    mend = not ports if mend_file is None else mend_file
    with one_writer(runner.files, runner.timeout):
        file = ConfFile(runner.files, runner.timeout)
        if "\0" in file.text:
            raise Refusal(f"{conf.PATH} holds NUL bytes, as a UTF-16 file does; save it as plain text")
        generation, devices, found = _survey(runner, ports, source, file)
        changing = {port_id: port for port_id, port in found.items() if port.todo}
        busy = plan.busy_npus(changing)
        if busy and not allow_busy:
            raise Refusal(
                f"nothing was changed: {busy}. Wait for it, or set hccn_allow_busy: true (the module's allow_busy)"
                " to change its port anyway"
            )

        target = conf.render(file.text, plan.file_values(found, file.text, generation, mend))
        if not changing and not file.interrupted and target == (file.on_disk or ""):
            return _result(file, target, found, {}, changed=False)
        for port_id in found:
            if devices[port_id].is_restoring():
                raise Refusal(
                    f"nothing was changed: port {port_id} is still getting its settings back after a boot. Run again,"
                    f" or if this lasts, run `hccn_tool -i {port_id} -cfg recovery`"
                )
        if check_mode:
            return _result(file, target, found, changing, changed=True)

        file.begin()
        if file.interrupted:
            for port_id, port in found.items():
                devices[port_id].put_back_arp_entries(port.live)
        applied, failure = _apply(devices, changing)
        # A port that kept its earlier values counts as one for which nothing is declared.
        found.update(
            {key: replace(port, declared={}, wanted={}) for key, port in changing.items() if key not in applied}
        )
        values = plan.file_values(found, file.text, generation, mend)
        try:
            # Ports that share a gateway lose each other's keys, so only the lines of no port are taken from disk.
            backup = file.finish(lambda current: conf.render(conf.merge(file.text, current, found), values))
        except Refusal as error:
            raise Refusal(f"{failure} Then: {error}" if failure else str(error)) from error
        result = _result(file, conf.render(file.text, values), found, applied, changed=True)
        return {**result, "backup_file": backup, **({"failed": True, "msg": failure} if failure else {})}


def _survey(
    runner: Runner, ports: list[DeclaredPort], source: str, file: ConfFile
) -> tuple[Generation, dict[int, LivePort], dict[int, PortPlan]]:
    """Reads every port, and refuses a declaration that this host cannot take."""
    gaps = Gaps()
    install = locate(runner.files, gaps)
    runner = runner.with_libraries(install.library_folders)
    inventory = read_inventory(runner, install, source, gaps)
    for error in gaps.errors:
        if error["area"] == "listing":
            raise Refusal(f"cannot list the NPUs: {error['what']}: {error['why']}")
    generation = inventory.generation
    reason = declared.no_port_reason(generation, inventory.generation_name)
    if reason or generation is None:
        raise Refusal(f"cannot configure device ports: {reason}")

    wanted, problems = declared.ports_to_settings(ports, generation)
    meant = conf.meant_settings(file.text)
    tool = HccnTool(runner, install)
    chips = {chip["physical_id"]: chip for chip in inventory.chips if chip["physical_id"] is not None}
    devices = {port_id: LivePort(tool, port_id, generation, file) for port_id in chips}
    # The TLS query writes its key when the file on disk lacks it, and check mode must not write.
    on_disk = conf.stored_values(read_conf(runner.files, runner.timeout) or "")

    def read(port_id: int) -> None:
        names = {*meant.get(port_id, ()), *wanted.get(port_id, ())}
        try:
            chips[port_id]["port"] = devices[port_id].read(
                names if "tls" in on_disk.get(port_id, ()) else names - {"tls"}
            )
        except Refusal as error:
            raise Refusal(f"port {port_id} cannot be read, so nothing was changed: {error}") from error

    runner.each(read, chips)
    disown_shared_gateways({port_id: chip["port"] for port_id, chip in chips.items() if chip["port"]}, generation)
    problems += declared.hardware_problems(wanted, generation, inventory.chips)
    found = plan.plan_ports(chips, wanted, conf.stored_values(file.text))
    problems += plan.obstacles(found, file.text)
    if problems:
        raise Refusal("nothing was changed: " + "; ".join(problems))
    return generation, devices, found


def _apply(devices: Mapping[int, LivePort], changing: dict[int, PortPlan]) -> tuple[dict[int, PortPlan], str | None]:
    """Returns the ports that it has changed, and any failure. It stops at a port that fails, and puts it back."""
    applied: dict[int, PortPlan] = {}
    live = {port_id: port.live for port_id, port in changing.items()}
    # The ports of a swap succeed or fail together, or two of them would be left with one address.
    unfinished: dict[int, PortPlan] = {}
    parked = set()
    for port_id, park in changes.safe_order({port_id: port.wanted for port_id, port in changing.items()}, live):
        port = unfinished[port_id] = changing[port_id]
        try:
            if park:
                parked.add(port_id)
                live[port_id] = devices[port_id].park(port.live)
                continue
            devices[port_id].apply(port.wanted, live[port_id], port.stored)
        except Refusal as error:
            return applied, f"port {port_id}: {error}. {_restore_all(devices, unfinished)}"
        parked.discard(port_id)
        if not parked:
            applied.update(unfinished)
            unfinished = {}
    return applied, None


def _restore_all(devices: Mapping[int, LivePort], ports: dict[int, PortPlan]) -> str:
    outcomes = []
    if len(ports) > 1:
        for port_id, port in ports.items():
            try:
                devices[port_id].park(port.live)
            except Refusal as error:
                outcomes.append(f"Port {port_id} did not free its address ({error}).")
    return " ".join([*outcomes, *(_restore(port_id, devices[port_id], port) for port_id, port in ports.items())])


def _restore(port_id: int, device: LivePort, port: PortPlan) -> str:
    try:
        left = device.restore(port.live)
    except Refusal as error:
        return f"Port {port_id} could not be restored ({error}); the next run completes it."
    if left:
        return f"Port {port_id} keeps its new {', '.join(left)}, which hccn_tool cannot undo; the rest was restored."
    return f"Port {port_id} was restored."


def _result(
    file: ConfFile, text: str, ports: dict[int, PortPlan], changing: dict[int, PortPlan], changed: bool
) -> Untyped:
    steps = [
        {
            "physical_id": port_id,
            "setting": name,
            "before": {**port.stored, **port.live}.get(name),
            "after": port.wanted[name],
        }
        for port_id, port in sorted(changing.items())
        for name in port.todo
    ]

    def listing(side: str) -> str:
        return "".join(f"port {step['physical_id']} {step['setting']}: {shown(step[side])}\n" for step in steps)

    diff = [file_diff("device ports", listing("before"), listing("after"))] if steps else []
    if text != (file.on_disk or ""):
        diff.append(file_diff(conf.PATH, file.on_disk, text))
    return {
        "changed": changed,
        "changes": steps,
        "addresses": [
            {
                "physical_id": port_id,
                **{family.address: {**port.live, **port.wanted}.get(family.address) for family in FAMILIES},
            }
            for port_id, port in ports.items()
        ],
        "conf_present": changed or file.on_disk is not None,
        "backup_file": None,
        "diff": diff,
    }
