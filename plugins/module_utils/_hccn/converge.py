"""Brings a host's RoCE ports and its hccn.conf to the declared state."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Iterator

from .._host.errors import Facts, Gaps, HostError
from .._host.locks import one_writer
from .._host.tools import Runner
from .._host.writing import file_diff
from .._npu.generations import Generation
from .._npu.install import locate
from .._npu.inventory import read_inventory
from . import changes, conf, declared
from .conf_file import ConfFile, read_conf
from .ports import disown_shared_gateways
from .setters import LivePort
from .settings import FAMILIES, live_values, shown
from .tool import HccnTool


@dataclass
class _Port:
    device: LivePort
    pids: list[int] | None
    live: Facts
    stored: Facts
    meant: set[str]
    wanted: Facts

    @property
    def todo(self) -> list[str]:
        return changes.differences(self.wanted, self.live, self.stored)


def converge(runner: Runner, ports: list[Facts], source: str, allow_busy: bool, check_mode: bool) -> Facts:
    with one_writer(runner.files, runner.timeout):
        file = ConfFile(runner.files, runner.timeout)
        if "\0" in file.text:
            raise HostError(f"{conf.PATH} holds NUL bytes, as a UTF-16 file does; save it as plain text")
        generation, found = _survey(runner, ports, source, file.text)
        changing = {port_id: port for port_id, port in found.items() if port.todo}
        if not allow_busy:
            _refuse_busy(changing)

        def file_values(done: dict[int, _Port]) -> dict[int, Facts]:
            own_gateway = generation.ports_per_gateway == 1
            return {
                port_id: changes.file_values(port.wanted, port.live, port.stored, port.meant, own_gateway)
                for port_id, port in done.items()
            }

        target = conf.render(file.text, file_values(found))
        if not changing and not file.interrupted and target == (file.on_disk or ""):
            return _result(file, target, found, {}, changed=False)
        for port_id, port in found.items():
            if port.device.is_restoring():
                raise HostError(
                    f"nothing was changed: port {port_id} is still getting its settings back after a boot. Run again,"
                    f" or if this lasts, run `hccn_tool -i {port_id} -cfg recovery`"
                )
        if check_mode:
            return _result(file, target, found, changing, changed=True)

        file.begin()
        applied, failure = _apply(changing)
        done = {port_id: port for port_id, port in found.items() if port_id in applied or port_id not in changing}
        values = file_values(done)
        # Ports that share a gateway lose each other's keys, so only the lines of no port are taken from disk.
        backup = file.finish(lambda current: conf.render(conf.merge(file.text, current, found), values))
        result = _result(file, conf.render(file.text, values), done, applied, changed=True)
        return {**result, "backup_file": backup, **({"failed": True, "msg": failure} if failure else {})}


def _survey(runner: Runner, ports: list[Facts], source: str, text: str) -> tuple[Generation, dict[int, _Port]]:
    """Read every port, and refuse a declaration that this host cannot take."""
    gaps = Gaps()
    install = locate(runner.files, gaps)
    runner = runner.with_libraries(install.library_folders)
    inventory = read_inventory(runner, install, source, gaps)
    for error in gaps.errors:
        if error["area"] == "listing":
            raise HostError(f"cannot list the NPUs: {error['what']}: {error['why']}")
    generation = inventory.generation
    reason = declared.no_port_reason(generation, inventory.generation_name)
    if reason or generation is None:
        raise HostError(f"cannot configure device ports: {reason}")

    wanted, problems = declared.ports_to_settings(ports, generation)
    stored, meant = conf.stored_values(text), conf.meant_settings(text)
    tool = HccnTool(runner, install)
    devices = {chip["physical_id"]: LivePort(tool, chip["physical_id"], generation) for chip in inventory.chips}
    # The TLS query writes its key when the file on disk lacks it, and check mode must not write.
    on_disk = conf.stored_values(read_conf(runner.files, runner.timeout) or "")

    def read(chip: Facts) -> None:
        port_id = chip["physical_id"]
        names = {*meant.get(port_id, ()), *wanted.get(port_id, ())}
        try:
            chip["port"] = devices[port_id].read(names if "tls" in on_disk.get(port_id, ()) else names - {"tls"})
        except HostError as error:
            raise HostError(f"port {port_id} cannot be read, so nothing was changed: {error}") from error

    runner.each(read, inventory.chips)
    chips = {chip["physical_id"]: chip for chip in inventory.chips if chip["port"]}
    disown_shared_gateways({port_id: chip["port"] for port_id, chip in chips.items()}, generation)
    problems += declared.hardware_problems(wanted, generation, inventory.chips)
    found = {}
    for port_id, chip in chips.items():
        live = live_values(chip["port"])
        complete = changes.completed(wanted.get(port_id, {}), live, stored.get(port_id, {}))
        found[port_id] = _Port(
            devices[port_id], chip["pids"], live, stored.get(port_id, {}), meant.get(port_id, set()), complete
        )
    problems += (*_clashes(found), *_overruled(found, text))
    if problems:
        raise HostError("nothing was changed: " + "; ".join(problems))
    return generation, found


def _clashes(ports: dict[int, _Port]) -> list[str]:
    owners: dict[str, int] = {}
    clashes = []
    for port_id, port in ports.items():
        for family in FAMILIES:
            address = port.wanted.get(family.address, port.live.get(family.address))
            owner = owners.setdefault(address, port_id) if address else port_id
            if owner != port_id and (family.address in port.wanted or family.address in ports[owner].wanted):
                clashes.append(f"{address} would be on both port {owner} and port {port_id}")
    return clashes


def _overruled(ports: dict[int, _Port], text: str) -> Iterator[str]:
    """Lines of the file that would defeat a declared address at the next boot."""
    pinned = {word for line in conf.parse(text) if line.key == "arp" for word in line.value.split()}
    holders = {port.live.get("address"): port_id for port_id, port in ports.items()}
    for port_id, port in ports.items():
        address = port.wanted.get("address")
        if port.stored.get("dhcp") and any(family.address in port.wanted for family in FAMILIES):
            yield f"port {port_id} gets its address by DHCP; turn that off with hccn_tool first"
        if address in pinned and holders.get(address, port_id) != port_id:
            yield f"arp_N lines of {conf.PATH} tie {address} to port {holders[address]}; delete them first"


def _refuse_busy(changing: dict[int, _Port]) -> None:
    busy = [
        f"NPU {port_id} ({'processes unknown' if port.pids is None else 'pid ' + shown(port.pids)})"
        for port_id, port in changing.items()
        if port.pids != []
    ]
    if busy:
        raise HostError(
            f"nothing was changed: {', '.join(busy)} may be running a job. Wait for it, or set hccn_allow_busy: true"
            " (the module's allow_busy) to change its port anyway"
        )


def _apply(changing: dict[int, _Port]) -> tuple[dict[int, _Port], str | None]:
    """Stop at the first port that fails, and put it back. Returns the ports that were changed, and the failure."""
    applied: dict[int, _Port] = {}
    live = {port_id: port.live for port_id, port in changing.items()}
    # The ports of a swap succeed or fail together, or two of them would be left with one address.
    unfinished: dict[int, _Port] = {}
    parked = set()
    for port_id, park in changes.safe_order({port_id: port.wanted for port_id, port in changing.items()}, live):
        port = unfinished[port_id] = changing[port_id]
        try:
            if park:
                parked.add(port_id)
                live[port_id] = port.device.park(port.live)
                continue
            port.device.apply(port.wanted, live[port_id], port.stored)
        except HostError as error:
            return applied, f"port {port_id}: {error}. {_restore_all(unfinished)}"
        parked.discard(port_id)
        if not parked:
            applied.update(unfinished)
            unfinished = {}
    return applied, None


def _restore_all(ports: dict[int, _Port]) -> str:
    outcomes = []
    for port_id, port in ports.items() if len(ports) > 1 else ():
        try:
            port.device.park(port.live)
        except HostError as error:
            outcomes.append(f"Port {port_id} did not free its address ({error}).")
    return " ".join([*outcomes, *(_restore(port_id, port) for port_id, port in ports.items())])


def _restore(port_id: int, port: _Port) -> str:
    try:
        left = port.device.restore(port.live)
    except HostError as error:
        return f"Port {port_id} could not be restored ({error}); the next run completes it."
    if left:
        return f"Port {port_id} keeps its new {', '.join(left)}, which hccn_tool cannot clear; the rest was restored."
    return f"Port {port_id} was restored."


def _result(file: ConfFile, text: str, ports: dict[int, _Port], changing: dict[int, _Port], changed: bool) -> Facts:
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
