"""Rules about the host's own network settings."""

from __future__ import annotations

import functools
import ipaddress
import re
from collections import defaultdict
from collections.abc import Sequence

from .._fleet.host import Host
from .._fleet.text import listed
from .._transport.sockets import LOCAL_BRIDGES, hccl_ports, interfaces_named, port_spans
from .._transport.state import effective_variable
from .engine import WARN, FleetOutcome, Hit, LeftOut, Outcome, RuleSet, hcas, npus, probed, runs_jobs
from .host_address import Choice, choice_of, faults_among, joins_others
from .state import numbers_in

RULES = RuleSet(about=npus)

# Docker names the bridge of a further network after that network's id. Calico routes, and has no bridge.
_DOCKER_BRIDGE = "docker0|br-[0-9a-f]{12}"
_CONTAINER_NETWORK = re.compile(rf"(?P<docker>{_DOCKER_BRIDGE})|(?:cni|(?:cni-)?podman|nerdctl)\d+|cali\w{{11}}")
# From this release on, Docker puts its bridges into a zone of firewalld.
_FIRST_DOCKER_WITH_ZONE = [20, 10]


def _in_words(spans: Sequence[range]) -> str:
    return ",".join(f"{span.start}-{span.stop - 1}" for span in spans)


@RULES.for_host(
    "hccl-ports",
    "Stop the listener, or move transport_hccl_base_port.",
    codes=("EJ0003", "EI0019"),
    reads=("system.listening_ports", "system.transport"),
    needs_idle=True,
    is_momentary=True,
)
def _ports(host: Host) -> Outcome:
    """Something listens on HCCL's 32 host ports although no NPU is busy. It only warns while HCCL can find a free
    port, which it cannot with a base port. It also warns if the kernel may hand the ports out."""
    if not host.has_npus:
        return
    spans = hccl_ports(host)
    taken = [port for port in host.system["listening_ports"] if any(port in span for span in spans)]
    has_room = sum(map(len, spans)) - len(taken) >= len(host.chips)
    if has_room and effective_variable(host, "HCCL_HOST_SOCKET_PORT_RANGE"):
        taken = []
    if taken and any(chip["pids"] != [] for chip in host.chips.values()):
        yield LeftOut("the listener on HCCL's ports may be the running job's own")
    elif taken and has_room and not effective_variable(host, "HCCL_IF_BASE_PORT"):
        # Older releases do not look for a free one, and take 60000 plus the physical id.
        yield Hit("Some of HCCL's host ports are in use", f"something listens on {listed(taken)}", WARN)
    elif taken:
        yield Hit("HCCL's host ports are in use", f"something listens on {listed(taken)}")
    low, high = host.system["ephemeral_ports"] or (0, 0)
    reserved = port_spans(host.system["reserved_ports"])
    if any(low <= port <= high and not any(port in kept for kept in reserved) for span in spans for port in span):
        fix = f"Add {_in_words(spans)} to net.ipv4.ip_local_reserved_ports."
        yield Hit("Any connection may take one of HCCL's host ports", f"the ephemeral range is {low}-{high}", WARN, fix)


@RULES.for_host(
    "hccl-interface",
    "Set transport_hccl_interface, and run converge.",
    codes=("EI0015",),
    reads=("system.interfaces", "system.transport"),
    fixed_by=("transport",),
)
def _interface(host: Host) -> Outcome:
    """`HCCL_SOCKET_IFNAME` matches no interface. Unset, warns if HCCL's alphabetical choice lacks the default route."""
    value = effective_variable(host, "HCCL_SOCKET_IFNAME")
    if not host.has_npus or effective_variable(host, "HCCL_IF_IP") or (value or "").startswith("^"):
        return
    if value:
        if not interfaces_named(value, host.system["interfaces"]):
            yield Hit("HCCL's interface does not exist", f"HCCL_SOCKET_IFNAME is {value}")
        return
    first = min((name for name in host.system["subnets"] if not name.startswith(("docker", "lo"))), default=None)
    default = host.system["default_interface"]
    if first and default and first != default:
        yield Hit("HCCL would choose an interface that may not reach its peers", f"{first}, not {default}", WARN)


@RULES.for_fleet(
    "hccl-address",
    "Give the hosts one network, name its interface in transport_hccl_interface, and run converge.",
    about=joins_others,
    codes=("EI0015",),
    reads=("system.state.addressed", "system.state.ipv6_addresses", "system.transport"),
    needs_peers=True,
)
def _address(hosts: Sequence[Host]) -> FleetOutcome:
    """Warns where the host address that HCCL would choose is another host's too, has no route to the peers', or
    differs from theirs in its family or MTU."""
    fabrics: dict[object, list[Choice]] = defaultdict(list)
    for host in filter(joins_others, probed(hosts)):
        choice = choice_of(host)
        if choice:
            fabrics[host.fabric].append(choice)
        else:
            yield host, LeftOut("the address that HCCL would choose is not known")
    for choices in fabrics.values():
        yield from faults_among(choices)


@RULES.for_host(
    "rdma-arp",
    "Set arp_ignore=2 and rp_filter=2 on each, or give each rail its own subnet.",
    about=hcas,
    reads=("rdma.devices", "system.arp.*.arp_ignore"),
)
def _arp(host: Host) -> Outcome:
    """Several RoCE netdevs share a subnet, and one answers ARP for the others or drops their replies."""
    arp, rails = host.system["arp"], defaultdict(list)
    for name in sorted(set(arp) - {"all"}):
        for subnet in host.system["subnets"].get(name, ()):
            rails[subnet].append(name)
    for subnet, names in rails.items():
        for name in names:
            if len(names) == 1 or arp[name]["arp_ignore"] is None:
                continue
            value = {key: max(arp[name][key] or 0, arp["all"][key] or 0) for key in arp[name]}
            if not (value["arp_ignore"] or value["arp_filter"]) or value["rp_filter"] == 1:
                settings = ", ".join(f"{key}={number}" for key, number in value.items())
                owners = tuple(
                    key for key, hca in host.hcas.items() if any(one["name"] == name for one in hca["netdevs"])
                )
                yield Hit(
                    "Rails in one subnet lack the ARP settings for it",
                    f"{name} in {subnet}: {settings}",
                    devices=owners,
                )


@RULES.for_host(
    "rdma-gid-foreign",
    "Remove the stray address, or pin the job's GID index.",
    about=hcas,
    reads=("rdma.devices", "system.addresses"),
)
def _foreign_gid(host: Host) -> Outcome:
    """The first IPv4 RoCE v2 GID is not an address of the host. It warns if a later one is."""
    own = host.system["addresses"]
    if not own:
        return
    for name, hca in host.hcas.items():
        for port in hca["ports"]:
            gids = [gid for gid in port["gids"] if gid["type"] == "RoCE v2" and ":" not in gid["address"]]
            if gids and gids[0]["address"] not in own and not hca["virtual_function"]:
                evidence = f"{name}:{port['number']} GID {gids[0]['index']} is {gids[0]['address']}"
                usable = [gid["index"] for gid in gids if gid["address"] in own]
                if usable:
                    yield Hit(
                        "Jobs may choose a GID that is not the host's own",
                        f"{evidence}; GID {usable[0]} is its own",
                        WARN,
                        devices=(name,),
                    )
                else:
                    yield Hit("No IPv4 GID of a port is the host's own", evidence, devices=(name,))


def _job_interfaces(host: Host) -> list[str]:
    """Returns the first choice of each library that is told its interface, or else that of the default route."""
    values = [effective_variable(host, f"{library}_SOCKET_IFNAME") for library in ("HCCL", "GLOO", "NCCL")]
    outward = sorted(name for name in host.system["subnets"] if not name.startswith(LOCAL_BRIDGES))
    named = {name for value in values if value for name in interfaces_named(value, outward)[:1]}
    default = host.system["default_interface"]
    return sorted(named) or ([default] if default else outward[:1])


@RULES.for_host(
    "host-firewall",
    "Trust the interface or the fleet's subnet in the firewall, or open the ports that the evidence names.",
    about=runs_jobs,
    codes=("EI0015",),
    reads=("system.state.firewalls", "system.transport"),
)
def _firewall(host: Host) -> Outcome:
    """Warns of live or saved firewall rules that close HCCL's host ports, or without NPUs the ephemeral ones."""
    if not runs_jobs(host):
        return
    low, high = host.system["ephemeral_ports"] or (32768, 60999)
    needed = (hccl_ports(host) if host.has_npus else []) or [range(low, high + 1)]
    saved, live = host.system["state"]["firewalls"] or [], host.system["state"].get("live_firewalls")
    if live is None:
        yield LeftOut("the live rules were not read", in_part=True)
    for kind, firewall in (
        *(("live", one) for one in (live or {}).get("input", ())),
        *(("saved", one) for one in saved),
    ):
        interfaces = _job_interfaces(host)
        if not interfaces:
            yield LeftOut("no interface has an IPv4 route")
        for name in interfaces:
            closed = firewall["closed"].get(name, ())
            both = (
                range(max(span.start, first), min(span.stop, last + 1)) for span in needed for first, last in closed
            )
            shut = [span for span in both if span]
            if shut:
                evidence = f"{firewall['name']} closes TCP {_in_words(shut)} on {name}, by its {kind} rules"
                yield Hit("A firewall closes ports on which ranks find each other", evidence, WARN)


def _container_networks(host: Host) -> list[str]:
    """Returns the interfaces that carry containers' packets. Docker's bridges outlast its daemon."""
    is_stopped = any(one["name"] == "docker" and one["is_running"] is False for one in host.system.get("engines", ()))
    found = filter(None, map(_CONTAINER_NETWORK.fullmatch, host.system["interfaces"]))
    return [match[0] for match in found if not (is_stopped and match["docker"])]


@RULES.for_host(
    "container-network",
    "Let the firewall forward from the bridge. If its rules were flushed, restart the container engine.",
    about=runs_jobs,
    reads=("system.state.firewalld_backend", "system.state.live_firewalls", "system.state.kernel_numbers"),
)
def _containers(host: Host) -> Outcome:
    """Warns where the firewall or the kernel does not forward containers' packets, and of Docker before 20.10 beside
    firewalld's nftables back end."""
    if not runs_jobs(host):
        return
    state, networks = host.system["state"], _container_networks(host)
    message, numbers = "Containers with their own network are cut off", state["kernel_numbers"] or {}
    docker = next((one["version"] for one in host.system["runtimes"] if one["name"] == "docker"), None)
    if state["firewalld_backend"] == "nftables" and docker and numbers_in(docker) < _FIRST_DOCKER_WITH_ZONE:
        evidence = f"firewalld has the back end nftables, and Docker {docker} writes only iptables rules"
        fix = "Set FirewallBackend=iptables in firewalld.conf, and restart firewalld and Docker. Or upgrade Docker."
        yield Hit(message, evidence, WARN, fix)
    for firewall in (state["live_firewalls"] or {}).get("forward", ()):
        shut = [name for name in networks if firewall["closed"].get(name) == [[1, 65535]]]
        if shut:
            yield Hit(message, f"{firewall['name']} forwards no new TCP connection from {listed(shut)}", WARN)
    if networks and numbers.get("ip_forward") == 0:
        fix = "Set net.ipv4.ip_forward=1, also in /etc/sysctl.conf."
        yield Hit(message, f"net.ipv4.ip_forward is 0, and containers use {listed(networks, 4)}", WARN, fix)
    # The switch exists only while br_netfilter is loaded.
    if "cni0" in networks and "ip_forward" in numbers and not numbers.get("bridge-nf-call-iptables"):
        fix = "Load br_netfilter, and set net.bridge.bridge-nf-call-iptables=1, also at boot."
        yield Hit("Pods cannot reach services on their own host", "iptables does not see the bridge cni0", WARN, fix)


@RULES.for_host(
    "host-name",
    "Give the name the host's own address in /etc/hosts, or set GLOO_SOCKET_IFNAME.",
    about=runs_jobs,
    reads=("system.state.name_addresses", "system.transport"),
)
def _name(host: Host) -> Outcome:
    """Warns where Gloo would announce loopback: the host's name leads there, to another's address or nowhere."""
    found, own = host.system["state"]["name_addresses"], host.system["addresses"]
    is_spared = effective_variable(host, "GLOO_SOCKET_IFNAME") or host.expected["device_fabric"] is False
    if found is None or is_spared or not runs_jobs(host):
        return
    is_foreign = own and not any(address in own or ":" in address for address in found)
    if not found or is_foreign or any(address.startswith("127.") or address == "::1" for address in found):
        evidence = f"{host.system['hostname'] or 'its name'} resolves to {listed(found) if found else 'nothing'}"
        yield Hit("The host's name leads to no address at which peers can reach it", evidence, WARN)


@RULES.for_fleet(
    "host-bridge",
    "Give the bridge another network, as with `bip` and `default-address-pools` in Docker's daemon.json.",
    about=runs_jobs,
    codes=("EI0015",),
    reads=("system.state", "system.transport"),
    needs_peers=True,
)
def _bridge(hosts: Sequence[Host]) -> FleetOutcome:
    """Warns of a container bridge whose network holds other hosts of the fleet, which the host then cannot reach."""
    members = [host for host in probed(hosts) if runs_jobs(host)]
    in_use = {one for host in members for name in _job_interfaces(host) for one in host.system["subnets"].get(name, ())}
    networks = sorted(map(ipaddress.IPv4Network, in_use))

    @functools.lru_cache(maxsize=None)
    def hidden_by(subnet: str) -> list[ipaddress.IPv4Network]:
        return list(filter(ipaddress.IPv4Network(subnet).overlaps, networks))

    for host in members:
        for name, subnets in host.system["subnets"].items():
            if not (name.startswith(LOCAL_BRIDGES) or re.fullmatch(_DOCKER_BRIDGE, name)):
                continue
            for subnet in subnets:
                # The host's own subnet has a route of its own.
                own = [one for used in _job_interfaces(host) for one in host.system["subnets"].get(used, ())]
                hidden = [network for network in hidden_by(subnet) if str(network) not in own]
                if hidden:
                    evidence = f"{name} has {subnet}, and peers are in {listed(hidden)}"
                    yield host, Hit("A container bridge hides other hosts", evidence, WARN)
