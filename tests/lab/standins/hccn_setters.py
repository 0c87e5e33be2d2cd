"""hccn_tool's setters and its boot-time recovery. Like the real ones, they change the device, then the file."""

import fcntl
import ipaddress
import os
import re
import socket

from .hccn_queries import UNSUPPORTED, stack_of, tls_line

DONE = (0, "Cmd executed successfully!\n", "")
FACTORY = {
    **dict.fromkeys(("address", "netmask", "gateway", "netdetect")),
    **dict.fromkeys(("IPv6address", "IPv6netmask", "IPv6gateway", "IPv6netdetect")),
    "mtu": 8192,
    "tls_enable": 0,
    "bitmap": "0,0,0,0,0,0,0,0",
    "dscp": {},
    "rules": [],
    "routes": [],
}


class RefusalError(Exception):
    def __init__(self, status, text):
        super().__init__(text)
        self.answer = (status, "", text + "\n")


def _address(text, family=socket.AF_INET):
    try:
        return ipaddress.ip_address(socket.inet_pton(family, text))
    except OSError:
        raise RefusalError(6, f"The address {text!r} is invalid.") from None


class Port:
    """Collects the lines that the file loses and gains while the device changes."""

    def __init__(self, state, chip):
        self.state, self.chip, self.number, self.live = state, chip, chip["physical"], chip["port"]
        self.dropped, self.added = [], []

    def _store(self, key, value):
        self.live[key] = value
        self.dropped.append(f"{key}_{self.number}=")
        self.added += [] if value is None else [f"{key}_{self.number}={value}"]

    def _reaches(self, target, address="address", mask="netmask"):
        if not self.live[address]:
            return False
        return ipaddress.ip_address(target) in ipaddress.ip_interface(f"{self.live[address]}/{self.live[mask]}").network

    def _refuse_siblings(self, key, address):
        if any(other["port"][key] == address for other in self.state["chips"] if other is not self.chip):
            raise RefusalError(7, "The ip address conflicts with that of another device.")

    def ip(self, address, netmask):
        _address(netmask)
        reserved = ["192.168.1.0/24", "192.168.2.0/24"]
        if self.chip["pod"]:
            reserved = ["192.0.0.0/8" if self.chip["pod"]["server_index"] < 48 else "192.168.0.0/21"]
        if any(_address(address) in ipaddress.ip_network(network) for network in reserved):
            raise RefusalError(7, "The ip address is reserved for internal use.")
        self._refuse_siblings("address", address)
        self._store("address", address)
        self._store("netmask", netmask)
        if self.live["gateway"] and not self._reaches(self.live["gateway"]):
            self._store("gateway", None)
        for network, via, table in list(self.live["routes"]):
            if not self._reaches(via):
                self.delete_route(*network.split("/"), table)

    def gateway(self, gateway):
        if not self.live["address"]:
            raise RefusalError(26, "Set the ip address before the gateway.")
        if not self._reaches(_address(gateway)):
            raise RefusalError(8, "The gateway is not in the network segment of the ip address.")
        for other in stack_of(self.state, self.chip):
            other["port"]["gateway"] = None
            self.dropped.append(f"gateway_{other['physical']}=")
        self._store("gateway", gateway)

    def netdetect(self, address):
        self._store("netdetect", str(_address(address)))

    def ipv6(self, address, prefix):
        if self.live["mtu"] < 1280:
            raise RefusalError(27, "The mtu is less than 1280.")
        self._refuse_siblings("IPv6address", address)
        self._store("IPv6address", str(_address(address, socket.AF_INET6)))
        self._store("IPv6netmask", int(prefix))
        if self.live["IPv6gateway"] and not self._reaches(self.live["IPv6gateway"], "IPv6address", "IPv6netmask"):
            self._store("IPv6gateway", None)

    def ipv6_gateway(self, gateway):
        if not self._reaches(_address(gateway, socket.AF_INET6), "IPv6address", "IPv6netmask"):
            raise RefusalError(8, "The gateway is not in the network segment of the ip address.")
        self._store("IPv6gateway", gateway)

    def ipv6_netdetect(self, address):
        self._store("IPv6netdetect", str(_address(address, socket.AF_INET6)))

    def mtu(self, size):
        if not 68 <= int(size) <= 9702:
            raise RefusalError(1, "The mtu is out of range.")
        self._store("mtu", int(size))

    def tls(self, enable):
        if not self.live["certificate"]:
            raise RefusalError(14, "No certificate found, please set certs firstly!")
        self._store("tls_enable", int(enable))

    def pfc(self, bitmap):
        self._store("bitmap", bitmap)

    def dscp(self, dscp, traffic_class):
        self.live["dscp"] = {**self.live["dscp"], dscp: int(traffic_class)}
        self.dropped.append(f"dscp_tc_{self.number}=")
        self.added.append(
            f"dscp_tc_{self.number}=" + "".join(f"{key}:{value}," for key, value in self.live["dscp"].items())
        )

    def add_rule(self, source, table):
        if [source, int(table)] in self.live["rules"]:
            raise RefusalError(1, "The ip rule already exists.")
        self.live["rules"] = [*self.live["rules"], [source, int(table)]]
        self.added.append(f"ip_rule_{self.number}=add from {source} table {table}")

    def delete_rule(self, source):
        self.live["rules"] = [rule for rule in self.live["rules"] if rule[0] != source]
        self.dropped.append(f"ip_rule_{self.number}=add from {source} ")

    def add_route(self, address, prefix, via, table):
        network = f"{address}/{prefix}"
        if not self._reaches(via) or any(route[::2] == [network, int(table)] for route in self.live["routes"]):
            raise RefusalError(1, "Add ip route failed.")
        self.live["routes"] = [*self.live["routes"], [network, via, int(table)]]
        self.added.append(f"ip_route_{self.number}=add {network} via {via} dev eth{self.number} table {table}")

    def delete_route(self, address, prefix, table):
        self.live["routes"] = [
            route for route in self.live["routes"] if route[::2] != [f"{address}/{prefix}", int(table)]
        ]
        self.dropped.append(f"ip_route_{self.number}=add {address}/{prefix} ")


GRAMMAR = {
    r"-ip -s address (\S+) netmask (\S+)": Port.ip,
    r"-gateway -s gateway (\S+)": Port.gateway,
    r"-netdetect -s address (\S+)": Port.netdetect,
    r"-ip -inet6 -s ipv6_address (\S+) prefix_length (\d+)": Port.ipv6,
    r"-gateway -inet6 -s ipv6_gateway (\S+)": Port.ipv6_gateway,
    r"-netdetect -inet6 -s ipv6_address (\S+)": Port.ipv6_netdetect,
    r"-mtu -s size (\d+)": Port.mtu,
    r"-tls -s enable ([01])": Port.tls,
    r"-pfc -s bitmap ([01](?:,[01]){7})": Port.pfc,
    r"-dscp_to_tc -s dscp (\d+) tc ([0-3])": Port.dscp,
    r"-ip_rule -a dir from ip (\S+) table (\d+)": Port.add_rule,
    r"-ip_rule -d dir from ip (\S+)": Port.delete_rule,
    r"-ip_route -a ip (\S+) ip_mask (\d+) via (\S+) dev eth\d+ table (\d+)": Port.add_route,
    r"-ip_route -d ip (\S+) ip_mask (\d+) table (\d+)": Port.delete_route,
}


def conf_path(state):
    return os.path.join(state["root"], "etc/hccn.conf")


def _conf_lines(state):
    with open(conf_path(state), encoding="latin-1", newline="\n") as stream:
        return list(stream)


def rewrite_conf(state, dropped, added, after_truncation=None):
    """In place and under the lock. The real tool only warns if the write fails."""
    with open(conf_path(state), "r+b", buffering=0) as stream:
        fcntl.flock(stream, fcntl.LOCK_EX)
        kept = [line for line in _conf_lines(state) if not line.startswith(tuple(dropped))]
        content = ("".join(kept) + "".join(line + "\n" for line in added)).encode("latin-1")
        stream.truncate(0)
        if after_truncation:
            stream.write(content[: len(content) // 2])
            after_truncation()
        try:
            stream.write(content)
        except OSError:
            print("Warning: the configuration was not saved.")


def recover(port):
    lines = [line.rstrip("\n") for line in _conf_lines(port.state)]

    def values(key):
        prefix = f"{key}_{port.number}="
        return [line[len(prefix) :] for line in lines if line.startswith(prefix)]

    for setter, *keys in (
        (port.mtu, "mtu"),
        (port.ip, "address", "netmask"),
        (port.gateway, "gateway"),
        (port.netdetect, "netdetect"),
        (port.ipv6, "IPv6address", "IPv6netmask"),
        (port.ipv6_gateway, "IPv6gateway"),
        (port.ipv6_netdetect, "IPv6netdetect"),
        (port.pfc, "bitmap"),
        (port.tls, "tls_enable"),
    ):
        if all(map(values, keys)):
            setter(*(values(key)[0] for key in keys))
    for pair in re.findall(r"(\d+):(\d+),", "".join(values("dscp_tc")[:1])):
        port.dscp(*pair)
    for value in values("ip_rule"):
        port.add_rule(*value.split()[2::2])
    for words in map(str.split, values("ip_route")):
        port.add_route(*words[1].split("/"), words[3], words[7])


def execute(state, arguments):
    """The answer, and the port if the device or the file is to change."""
    match = re.fullmatch(r"-i (\d+) (.*)", arguments)
    if not match or state["dcmi_api"] == 2:
        return (1, "", "Get invalid major cmd.\n"), None
    chip = next((chip for chip in state["chips"] if chip["physical"] == int(match.group(1))), None)
    if chip is None:
        return (4, "", "The device does not exist.\n"), None
    command = match.group(2)
    if not chip["port"] or ("-inet6" in command and state["generation"] == "910A"):
        return UNSUPPORTED, None
    port = Port(state, chip)
    has_file = os.path.isfile(conf_path(state))
    try:
        if command == "-tls -g":
            # The query stores the switch if the file lacks its key.
            stored = not has_file or any(line.startswith(f"tls_enable_{port.number}=") for line in _conf_lines(state))
            port.tls(port.live["tls_enable"])
            return tls_line(port.number, port.live["tls_enable"]), None if stored else port
        if not has_file:
            raise RefusalError(29, "The file /etc/hccn.conf does not exist.")
        if command == "-cfg recovery":
            recover(port)
            port.dropped, port.added = [], []
            return DONE, port
        for pattern, setter in GRAMMAR.items():
            found = re.fullmatch(pattern, command)
            if found:
                setter(port, *found.groups())
                return DONE, port
    except RefusalError as refusal:
        return refusal.answer, None
    return (1, "", "Get unknown option.\n"), None
