"""Rules about a variable of the site's that names something which the host lacks or cannot route."""

from __future__ import annotations

import ipaddress
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from ...module_utils._facts.rdma import HcaPort
from ...module_utils._transport.environment import BINDING_NAMES
from .._fleet.host import Host
from .._fleet.text import comma_list, listed
from .._transport.allow_list import site_filters, ucx_entries
from .._transport.sockets import LOCAL_BRIDGES, interfaces_named
from .._transport.state import effective_variable, written_environment
from .engine import FAIL, WARN, FleetOutcome, Hit, LeftOut, Outcome, RuleSet, hcas, npus, probed, runs_jobs
from .peers import odd_ones

# A snapshot without `state` lacks most of these variables too.
RULES = RuleSet(about=runs_jobs, reads=("system.state", "system.transport"))

_INTERFACE_NAMES = ("HCCL_SOCKET_IFNAME", "GLOO_SOCKET_IFNAME", "TP_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME")
_ABSENT, _DOWN = "does not exist", "is down"
_GID_NAMES = ("NCCL_IB_GID_INDEX", "MC_GID_INDEX", "UCX_IB_GID_INDEX")
_HCCL_NUMBERS = {
    "HCCL_IF_BASE_PORT": range(1024, 65521),
    "HCCL_CONNECT_TIMEOUT": range(120, 7201),
    "HCCL_RDMA_TC": range(0, 253, 4),
    "HCCL_RDMA_SL": range(8),
    "HCCL_RDMA_RETRY_CNT": range(1, 8),
    "HCCL_RDMA_QPS_PER_CONNECTION": range(1, 33),
    "HCCL_RDMA_TIMEOUT": range(32),
    "HCCL_BUFFSIZE": range(1, 10**9),
    "HCCL_MULTI_QP_THRESHOLD": range(1, 8193),
    **dict.fromkeys(("HCCL_INTRA_PCIE_ENABLE", "HCCL_INTRA_ROCE_ENABLE", "HCCL_WHITELIST_DISABLE"), range(2)),
    **dict.fromkeys(("HCCL_DIAGNOSE_ENABLE", "HCCL_ENTRY_LOG_ENABLE", "ASCEND_LAUNCH_BLOCKING"), range(2)),
    "TASK_QUEUE_ENABLE": range(3),
}
_RDMA_TIMEOUTS = {"910A": range(5, 25), "310P": range(5, 25), "A2": range(5, 21), "A3": range(5, 21)}
_TRUTH = ("(?i)true|false", "true or false")
_PORTS = (r"auto|[\d ]+(-[\d ]+)?(,[\d ]+(-[\d ]+)?)*,?", "auto, or a list of ports and ranges")
# What any release takes, as a pattern and in words.
_HCCL_FORMS = {
    "HCCL_EXEC_TIMEOUT": (r"\d{1,10}(\.\d\d?)?", "a number of seconds"),
    "HCCL_DETERMINISTIC": ("(?i)true|false|strict", "true, false or strict"),
    "HCCL_SOCKET_FAMILY": ("AF_INET6?", "AF_INET or AF_INET6"),
    "HCCL_OP_EXPANSION_MODE": ("AI_CPU|AICPU_TS|AICPU_CacheDisable|AIV|HOST|HOST_TS|CCU_MS|CCU_SCHED", "a known mode"),
    "HCCL_OP_RETRY_ENABLE": (r" *L[012] *: *[01] *(, *L[012] *: *[01] *){0,2}", "a list such as L1:1, L2:0"),
    "HCCL_OP_RETRY_PARAMS": (
        r"MaxCnt: *([1-9]|10), *HoldTime: *\d{1,5}, *IntervalTime: *\d{1,5}(\D.*)?",
        "of the form MaxCnt:1, HoldTime:5000, IntervalTime:1000",
    ),
    "HCCL_DEBUG_CONFIG": (r"(?i)\^?(alg|task|resource|aiv_ops_exc|,)*", "a list of known modules"),
    "HCCL_LOGIC_SUPERPOD_ID": (".{1,128}", "a name of at most 128 characters"),
    **dict.fromkeys(("HCCL_INTER_HCCS_DISABLE", "HCCL_RDMA_PCIE_DIRECT_POST_NOSTRICT"), _TRUTH),
    **dict.fromkeys(("HCCL_HOST_SOCKET_PORT_RANGE", "HCCL_NPU_SOCKET_PORT_RANGE"), _PORTS),
}
_DEBUGGING = {"ASCEND_LAUNCH_BLOCKING": "1", "TASK_QUEUE_ENABLE": "0", "ASCEND_GLOBAL_LOG_LEVEL": "0"}


def _settings(host: Host, *names: str) -> Iterator[tuple[str, str, str]]:
    """Yields the name and value of each variable that is set, and a text that also says where it is set."""
    site = host.system["transport"]["environment"]
    written = written_environment(host)
    for name in names:
        value = (name in site or name in written) and runs_jobs(host) and effective_variable(host, name)
        if value:
            place = site[name]["place"] if name in site and site[name]["value"] == value else "our transport.env"
            yield name, value, f"{name}={value} in {place}"


def _severity(host: Host, name: str) -> str:
    """Returns `fail` where every job on the host would read the variable, and else `warn`."""
    is_read = {"HCCL": host.has_npus, "GLOO": True, "NCCL": not host.has_npus}.get(name.partition("_")[0])
    return FAIL if is_read else WARN


def _number(value: str) -> int | None:
    return int(value) if re.fullmatch(r"[0-9]{1,9}", value) else None


def _interface_fault(host: Host, names: list[str]) -> str | None:
    state = host.system["state"]
    outward = {name for name in names if name != "lo" and not name.startswith(LOCAL_BRIDGES)}
    if not outward:
        return "reaches no other host" if names else _ABSENT
    up = outward.difference(state["down_interfaces"] or ())
    if not up:
        return _DOWN
    addressed = {*host.system["subnets"], host.system["default_interface"], *(state["ipv6_addresses"] or ())}
    # A rail with a /32 address has no subnet of its own, but it has a GID.
    gids = (port["best_gid"] for hca in host.hcas.values() for port in hca["ports"])
    addressed.update(gid["netdev"] for gid in gids if gid)
    return None if up & addressed else "has no address"


@RULES.for_host(
    "variable-interface",
    "Name the interface that reaches the other hosts.",
    codes=("EI0015",),
    reads=("system.state.down_interfaces", "system.transport"),
    fixed_by=("transport",),
)
def _interface(host: Host) -> Outcome:
    """The interface for Gloo, NCCL or HCCL is absent or down. Warns if it has no address, or is local to the host."""
    for name, value, setting in _settings(host, *_INTERFACE_NAMES):
        is_hccl, is_exact = name.startswith("HCCL"), name.startswith(("GLOO", "TP"))
        if is_hccl and (not host.has_npus or effective_variable(host, "HCCL_IF_IP")):
            continue
        # Gloo opens each interface of its list, and the others choose among theirs.
        for choice in [f"={one}" for one in comma_list(value)] if is_exact else [value]:
            fault = _interface_fault(host, interfaces_named(choice, host.system["interfaces"]))
            # hccl-interface reports a name that matches nothing.
            if fault and not (is_hccl and fault == _ABSENT and not value.startswith("^")):
                yield Hit(
                    f"A variable names an interface that {fault}",
                    setting,
                    _severity(host, name) if fault in (_ABSENT, _DOWN) else WARN,
                    codes=None if is_hccl else (),
                    fixed_by=None if is_hccl else (),
                    symptom_of=("rdma-port-down",) if fault == _DOWN else (),
                )


@RULES.for_host(
    "variable-address",
    "Give the variable this host's own address, or remove it.",
    codes=("EI0001", "EI0015"),
    reads=("system.state.ipv6_addresses", "system.addresses", "system.transport"),
)
def _address(host: Host) -> Outcome:
    """`HCCL_IF_IP` is no address of the host. Warns of loopback, and of the same in `VLLM_HOST_IP`."""
    ipv6 = (host.system["state"]["ipv6_addresses"] or {}).values()
    own = [*host.system["addresses"], *(address for addresses in ipv6 for address in addresses)]
    for name, value, setting in _settings(host, "HCCL_IF_IP", "VLLM_HOST_IP"):
        try:
            address = ipaddress.ip_address(value.partition("%")[0])
        except ValueError:
            # vLLM takes a host's name too.
            if name == "HCCL_IF_IP":
                yield Hit("A variable holds no address", setting, _severity(host, name))
            continue
        if address.is_loopback or address.is_link_local or address.is_unspecified:
            yield Hit("A variable names an address that reaches no other host", setting, WARN)
        elif not own:
            yield LeftOut("the host does not list its addresses")
        elif str(address) not in own:
            evidence = f"{setting}; the host has {listed(one for one in own if not one.startswith('127.'))}"
            yield Hit("A variable names an address that the host lacks", evidence, _severity(host, name))


def _ports_in_use(host: Host) -> dict[str, HcaPort]:
    """Returns the active ports that the strongest filter allows."""
    written = comma_list(written_environment(host).get("MC_TE_FILTERS"))
    allowed = written or next((entries for __, entries in site_filters(host)), list(host.hcas))
    ports = ((name, port) for name, hca in host.hcas.items() for port in hca["ports"] if port["state"] == "ACTIVE")
    named = ((name, f"{name}:{port['number']}", port) for name, port in ports)
    return {entry: port for name, entry, port in named if name in allowed or entry in allowed}


def _gid_fault(host: Host, port: HcaPort, index: int) -> str | None:
    gid = next((gid for gid in port["gids"] if gid["index"] == index), None)
    if gid is None:
        return "is empty"
    if ipaddress.ip_address(gid["address"]).is_link_local:
        return "is link-local"
    if gid["type"] != "RoCE v2":
        return "is not RoCE v2"
    own = host.system["addresses"]
    return "is not the host's own" if own and ":" not in gid["address"] and gid["address"] not in own else None


@RULES.for_host(
    "variable-gid",
    "Remove the variable, so that each library chooses a GID, or pin the index that the evidence gives.",
    about=hcas,
    reads=("system.state", "system.transport", "rdma.devices"),
)
def _gid(host: Host) -> Outcome:
    """A pinned GID index is empty on every RoCE port in use. Warns if on some, or if its GID cannot be routed."""
    if not host.hcas:
        return
    ucx = host.system["transport"]["ucx"]
    pins = [(value.strip(), setting) for __, value, setting in _settings(host, *_GID_NAMES)]
    pins += [(value, f"UCX_IB_GID_INDEX={value} in {ucx['conf_path']}") for value in ucx.get("site_gids", ())]
    for value in sorted({value for value, __ in pins if value.lower() not in ("auto", "-1")}):
        settings, index = listed(setting for pinned, setting in pins if pinned == value), _number(value)
        if index is None:
            yield Hit("A pinned GID index is not a number", settings, WARN, "Give the number alone, without quotes.")
            continue
        # rdma-gid reports a RoCE port that has no good GID at all.
        ports = {entry: (port, port["best_gid"]) for entry, port in _ports_in_use(host).items() if port["best_gid"]}
        faults = {entry: _gid_fault(host, port, index) for entry, (port, __) in ports.items()}
        # HCCL uses the NPUs' own ports, so jobs on such a host may never open an HCA.
        severity = FAIL if set(faults.values()) == {"is empty"} and not host.has_npus else WARN
        for entry, fault in faults.items():
            if fault:
                evidence = f"{entry} GID {index} {fault}, and {ports[entry][1]['index']} is routable: {settings}"
                yield Hit("A pinned GID cannot be routed", evidence, severity, devices=(entry,))


@RULES.for_host(
    "variable-hca", "Correct or remove the variable.", reads=("system.state", "system.transport", "rdma.devices")
)
def _hca(host: Host) -> Outcome:
    """Warns of a variable that names a port which no HCA has, or an HCA on a host that has none."""
    numbers = {name: {port["number"] for port in hca["ports"]} for name, hca in host.hcas.items()}
    for __, value, setting in _settings(host, "MC_IB_PORT"):
        if numbers and not any(_number(value) in own for own in numbers.values()):
            yield Hit("A variable names a port that the HCAs lack", setting, WARN)
    for name, value, setting in _settings(host, "UCX_NET_DEVICES", "MC_TE_FILTERS", "NCCL_IB_HCA"):
        entries = [] if value == "all" or value.startswith("^") else ucx_entries(value.lstrip("="))
        parts = [entry.partition(":") for entry in entries if entry not in host.system["interfaces"]]
        is_lacking = any(hca in numbers and port and _number(port) not in numbers[hca] for hca, __, port in parts)
        if parts and not numbers and not host.errors("hca"):
            yield Hit("A variable names a device that the host lacks", setting, WARN, symptom_of=("rdma-missing",))
        # transport-filter reports the rest, but takes any port of an HCA that UCX's list names.
        elif is_lacking and name == "UCX_NET_DEVICES":
            yield Hit("A variable names a port that the HCAs lack", setting, WARN)


@RULES.for_host(
    "variable-path",
    "Put the file there, or remove the variable.",
    codes=("EI0001", "EI0004"),
    reads=("system.state.missing_paths", "system.transport"),
)
def _path(host: Host) -> Outcome:
    """A variable names a file of HCCL's that is absent. Warns of the files and folders of other variables."""
    missing, site = host.system["state"]["missing_paths"] or {}, host.system["transport"]["environment"]
    has_whitelist = effective_variable(host, "HCCL_WHITELIST_DISABLE") == "0"
    for name, value, setting in _settings(host, *missing):
        if value == site[name]["value"] and (has_whitelist or name != "HCCL_WHITELIST_FILE"):
            is_hccl = name.startswith("HCCL")
            severity, codes = _severity(host, name) if is_hccl else WARN, None if is_hccl or "RANK" in name else ()
            yield Hit(
                "A variable names a path that does not exist", f"{setting}: no {missing[name]}", severity, codes=codes
            )


def _refused(host: Host) -> Iterator[str]:
    for name, value, setting in _settings(host, *_HCCL_NUMBERS):
        allowed = _HCCL_NUMBERS[name]
        if name == "HCCL_RDMA_TIMEOUT":
            allowed = _RDMA_TIMEOUTS.get(host.npu["generation"], allowed)
        number = _number(value)
        if number is None or number not in allowed:
            kind = f"a multiple of {allowed.step}" if allowed.step > 1 else "a number"
            yield f"{setting} is not {kind} from {allowed[0]} to {allowed[-1]}"
    for name, value, setting in _settings(host, *_HCCL_FORMS):
        pattern, words = _HCCL_FORMS[name]
        if not re.fullmatch(pattern, value):
            yield f"{setting} is not {words}"
    both = [
        setting for __, on, setting in _settings(host, "HCCL_INTRA_PCIE_ENABLE", "HCCL_INTRA_ROCE_ENABLE") if on == "1"
    ]
    if len(both) == 2:
        yield f"{listed(both)}: only one may be 1"


@RULES.for_host("variable-value", "Correct or remove the variable.", about=npus, codes=("EI0001",))
def _value(host: Host) -> Outcome:
    """Warns of a value that HCCL or torch_npu refuses, of debugging that was left on, and of OpenMP settings that bind
    all ranks to one CPU."""
    if not host.has_npus:
        return
    for evidence in _refused(host):
        reader = "HCCL" if evidence.startswith("HCCL") else "torch_npu"
        yield Hit(f"{reader} refuses the value of a variable", evidence, WARN, symptom_of=("transport-drift",))
    for name, value, setting in _settings(host, *_DEBUGGING):
        if value == _DEBUGGING[name]:
            yield Hit("A variable for debugging slows every job", setting, WARN, codes=())
    for __, value, setting in _settings(host, *BINDING_NAMES):
        if value.lower() != "false":
            yield Hit("OpenMP binds the main thread of every rank to the same CPU", setting, WARN, codes=())


def _unread_file(host: Host, name: str) -> LeftOut:
    causes = (gap["why"] for gap in host.system["skipped"] if gap["what"] == name)
    return LeftOut(f"{name} was not read: {next(causes, 'its file is absent, relative or of an unknown form')}")


@RULES.for_host(
    "variable-whitelist",
    "Add the host's address to `host_ip` in HCCL_WHITELIST_FILE, or turn the whitelist off.",
    about=npus,
    reads=("system.transport.job_files", "system.addresses"),
    codes=("EI0001",),
)
def _whitelist(host: Host) -> Outcome:
    """Warns where HCCL's whitelist is on, and lacks the host's address."""
    if not host.has_npus or effective_variable(host, "HCCL_WHITELIST_DISABLE") != "0":
        return
    own = host.system["transport"]["job_files"].get("whitelisted")
    chosen = (effective_variable(host, "HCCL_IF_IP") or "").partition("%")[0]
    for __, __, setting in _settings(host, "HCCL_WHITELIST_FILE"):
        if own is None or not host.system["addresses"]:
            yield _unread_file(host, "HCCL_WHITELIST_FILE")
        elif not any(one == chosen if chosen else not one.startswith("127.") for one in own):
            evidence = f"{setting} lacks {chosen or 'every address of the host'}"
            yield Hit("HCCL's whitelist shuts the host out", evidence, WARN)


def _odd_ranktables(hosts: Sequence[Host]) -> FleetOutcome:
    readings = []
    for host in hosts:
        for name, path, __ in _settings(host, "RANK_TABLE_FILE"):
            digest = host.system["transport"]["job_files"].get("ranktable_digest")
            if digest:
                readings.append(((host.fabric, path), host, path, digest))
            else:
                yield host, _unread_file(host, name)._replace(in_part=True)
    holders = Counter(digest for *__, digest in readings)
    for host, hit in odd_ones(readings, "The ranktable's digest", WARN, are_devices=False):
        # A table that all of its servers have is another job's.
        table = host.system["transport"]["job_files"]
        if holders[table["ranktable_digest"]] != table["ranktable_servers"]:
            yield host, hit


@RULES.for_fleet(
    "peer-variable",
    "Correct the variable, or its file, on the hosts that share a job.",
    reads=("system.transport.job_files", "npu.devices"),
    compares_peers=True,
    needs_peers=True,
)
def _among_peers(hosts: Sequence[Host]) -> FleetOutcome:
    """Warns where only some peers set `HCCL_NPU_SOCKET_PORT_RANGE`, one `HCCL_LOGIC_SUPERPOD_ID` spans real super pods,
    hosts share an `NCCL_HOSTID`, or the table in `RANK_TABLE_FILE` differs."""
    peers, name = list(filter(npus, probed(hosts))), "HCCL_NPU_SOCKET_PORT_RANGE"
    ranges = ((host.fabric, host, name, "set" if effective_variable(host, name) else "unset") for host in peers)
    yield from odd_ones(ranges, f"The use of {name}", WARN, are_devices=False)
    pods = (
        ((host.fabric, logical), host, setting, f"pod {pod['id']}")
        for host in peers
        for __, logical, setting in _settings(host, "HCCL_LOGIC_SUPERPOD_ID")
        for pod in (chip["super_pod"] for chip in host.npu["devices"][:1])
        if pod and pod["member"]
    )
    yield from odd_ones(pods, "The real super pod of one logical pod", WARN, are_devices=False)
    yield from _odd_ranktables(peers)
    ids = [(host, one, setting) for host in probed(hosts) for __, one, setting in _settings(host, "NCCL_HOSTID")]
    owners = Counter((host.fabric, one) for host, one, __ in ids)
    for host, one, setting in ids:
        if owners[host.fabric, one] > 1:
            yield host, Hit("NCCL takes hosts with the same NCCL_HOSTID for one host", setting, WARN)
