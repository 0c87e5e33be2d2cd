"""hccn_tool's setters and its boot-time recovery. Like the real ones, they change the device, then the file."""

import fcntl
import ipaddress
import os
import re
import socket

from .hccn_queries import UNSUPPORTED, stack_of, tls_line

DONE = (0, "Cmd executed successfully!\n", "")
MAIN_TABLE = 254
_MTU_PROMPT = "[WARNING] An mtu below 1280 removes the IPv6 addresses.\nAre you sure you want to continue?(y/n)\n"
FACTORY = {
    **dict.fromkeys(("address", "netmask", "gateway", "netdetect")),
    **dict.fromkeys(("IPv6address", "IPv6netmask", "IPv6gateway", "IPv6netdetect")),
    "mtu": 8192,
    "tls_enable": 0,
    "bitmap": "0,0,0,0,0,0,0,0",
    "dscp": {},
    "rules": [],
    # Each is [network, next hop, table].
    "routes": [],
    "arp": {},
}


class RefusalError(Exception):
    def __init__(self, status, text, on_stdout=False):
        super().__init__(text)
        self.answer = (status, text + "\n", "") if on_stdout else (status, "", text + "\n")


def _address(text, family=socket.AF_INET):
    try:
        return ipaddress.ip_address(socket.inet_pton(family, text))
    except OSError:
        raise RefusalError(6, f"The address {text!r} is invalid.") from None


class Port:
    """Collects the lines that the file loses and gains while the device changes."""

    def __init__(self, state, chip, read_reply):
        self.state, self.chip, self.number, self.live = state, chip, chip["physical"], chip["port"]
        self.read_reply = read_reply
        self.dropped, self.added = [], []

    def stored(self, key):
        prefix = f"{key}_{self.number}="
        return [line[len(prefix) :].rstrip("\n") for line in _conf_lines(self.state) if line.startswith(prefix)]

    def _stored_routes(self):
        for line in _conf_lines(self.state):
            for pattern in (
                rf"ip_route_{self.number}=add (?P<to>\S+)/(?P<mask>\d+) via (?P<via>\S+) dev \S+ table (?P<table>\d+)",
                rf"route_address_(?P<to>\S+)_netmask_(?P<mask>\S+)_{self.number}=gateway_(?P<via>\S+)",
                rf"IPv6route_address_(?P<to>\S+)/(?P<mask>\d+)_{self.number}=next_address_(?P<via>\S+)",
            ):
                if found := re.match(pattern, line):
                    network = ipaddress.ip_network(f"{found['to']}/{found['mask']}")
                    yield line, [str(network), found["via"], int(found.groupdict().get("table", MAIN_TABLE))]

    def _reload_routes(self, is_ipv6):
        """After a new address, the file loses the routes that do not fit it, and the device gets the others."""
        for line, route in self._stored_routes():
            if (":" in route[1]) != is_ipv6:
                continue
            if not self._reaches(route[1]):
                self.dropped.append(line)
                self.live["routes"] = [other for other in self.live["routes"] if other != route]
            elif all(other[::2] != route[::2] for other in self.live["routes"]):
                self.live["routes"] = sorted([*self.live["routes"], route])

    def _store(self, key, value):
        self.live[key] = value
        self.dropped.append(f"{key}_{self.number}=")
        self.added += [] if value is None else [f"{key}_{self.number}={value}"]

    def _reaches(self, target):
        address, mask = ("IPv6address", "IPv6netmask") if ":" in str(target) else ("address", "netmask")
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
        # The chip's kernel clears what hung on the old address. The tool brings back the file's gateway and routes.
        self.live.update(gateway=None, arp={}, routes=[route for route in self.live["routes"] if ":" in route[1]])
        for gateway in self.stored("gateway")[:1]:
            if self._reaches(gateway):
                self._take_default_route(gateway)
            else:
                self.dropped.append(f"gateway_{self.number}=")
        self._reload_routes(is_ipv6=False)

    def _take_default_route(self, gateway):
        for other in stack_of(self.state, self.chip):
            other["port"]["gateway"] = None
        self.live["gateway"] = gateway

    def gateway(self, gateway):
        if not self.live["address"]:
            raise RefusalError(26, "Set the ip address before the gateway.")
        if not self._reaches(_address(gateway)):
            raise RefusalError(8, "The gateway is not in the network segment of the ip address.")
        self._take_default_route(gateway)
        self.dropped += [f"gateway_{other['physical']}=" for other in stack_of(self.state, self.chip)]
        self._store("gateway", gateway)

    def netdetect(self, address):
        self._store("netdetect", str(_address(address)))

    def ipv6(self, address, prefix):
        if self.live["mtu"] < 1280:
            raise RefusalError(27, "The mtu is less than 1280.")
        self._refuse_siblings("IPv6address", address)
        self._store("IPv6address", str(_address(address, socket.AF_INET6)))
        self._store("IPv6netmask", int(prefix))
        if self.live["IPv6gateway"] and not self._reaches(self.live["IPv6gateway"]):
            self._store("IPv6gateway", None)
        self._reload_routes(is_ipv6=True)

    def ipv6_gateway(self, gateway):
        if not self._reaches(_address(gateway, socket.AF_INET6)):
            raise RefusalError(8, "The gateway is not in the network segment of the ip address.")
        self._store("IPv6gateway", gateway)

    def ipv6_netdetect(self, address):
        self._store("IPv6netdetect", str(_address(address, socket.AF_INET6)))

    def mtu(self, size):
        if not 68 <= int(size) <= 9702:
            raise RefusalError(1, "The mtu is out of range.")
        if int(size) < 1280:
            if self.read_reply() not in ("y\n", "Y\n"):
                raise RefusalError(22, _MTU_PROMPT + "User aborts command.", on_stdout=True)
            self._store("IPv6address", None)
            self._store("IPv6netmask", None)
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

    def _route(self, network, via, table, line):
        if not self._reaches(via) or any(route[::2] == [network, table] for route in self.live["routes"]):
            raise RefusalError(1, "Add ip route failed.")
        self.live["routes"] = sorted([*self.live["routes"], [network, via, table]])
        self.added.append(line)

    def add_route(self, address, prefix, via, table):
        line = f"ip_route_{self.number}=add {address}/{prefix} via {via} dev eth{self.number} table {table}"
        self._route(f"{address}/{prefix}", via, int(table), line)

    def add_main_route(self, address, netmask, via):
        line = f"route_address_{address}_netmask_{netmask}_{self.number}=gateway_{via}"
        self._route(str(ipaddress.ip_network(f"{address}/{netmask}")), via, MAIN_TABLE, line)

    def add_ipv6_route(self, address, prefix, via):
        line = f"IPv6route_address_{address}/{prefix}_{self.number}=next_address_{via}"
        self._route(f"{address}/{prefix}", via, MAIN_TABLE, line)

    def add_arp(self, interface, address, mac):
        self.live["arp"] = {**self.live["arp"], address: mac}
        self.dropped.append(f"arp_{self.number}=-i {interface} -s {address} ")
        self.added.append(f"arp_{self.number}=-i {interface} -s {address} {mac}")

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
    r"-route -a address (\S+) netmask (\S+) gateway (\S+)": Port.add_main_route,
    r"-route -inet6 -a ipv6_address (\S+) prefix_length (\d+) next_address (\S+)": Port.add_ipv6_route,
    r"-arp -a dev (eth\d+) ip (\S+) mac (\S+)": Port.add_arp,
}


def conf_path(state):
    return os.path.join(state["root"], "etc/hccn.conf")


def _conf_lines(state):
    with open(conf_path(state), encoding="latin-1", newline="\n") as stream:
        return list(stream)


def _opens_for_writing(state):
    """The TLS query ignores a failure to save."""
    try:
        open(conf_path(state), "r+b").close()
    except OSError:
        return False
    return True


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
    values = port.stored
    # Nobody is asked during a recovery.
    port.read_reply = lambda: "y\n"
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
    for words in map(str.split, values("arp")):
        port.add_arp(words[1], *words[3:])


def execute(state, arguments, read_reply=lambda: "y\n"):
    """The answer, and the port if the device or the file is to change. `read_reply` answers a prompt."""
    match = re.fullmatch(r"-i (\d+) (.*)", arguments)
    if not match or state["dcmi_api"] == 2:
        return (1, "", "Get invalid major cmd.\n"), None
    chip = next((chip for chip in state["chips"] if chip["physical"] == int(match.group(1))), None)
    if chip is None:
        return (4, "", "The device does not exist.\n"), None
    command = match.group(2)
    if not chip["port"] or ("-inet6" in command and state["generation"] == "910A"):
        return UNSUPPORTED, None
    port = Port(state, chip, read_reply)
    has_file = os.path.isfile(conf_path(state))
    try:
        if command == "-tls -g":
            # The query stores the switch if the file lacks its key.
            stored = not has_file or any(line.startswith(f"tls_enable_{port.number}=") for line in _conf_lines(state))
            port.tls(port.live["tls_enable"])
            answer = tls_line(port.number, port.live["tls_enable"], port.live.get("signs", {}))
            return answer, port if not stored and _opens_for_writing(state) else None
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
