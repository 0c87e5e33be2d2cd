"""What hccn_tool prints for the queries that change nothing."""

from . import hccn_health

UNSUPPORTED = (13, "The command is not supported on this product.\n", "")
_NO_IP = (13, "", "Get ipconf failed, because no ip was preset there!\n")
_NO_GATEWAY = (2, "", "Get gateway failed, because no gateway was preset there!\n")


def _ok(text):
    return 0, text, ""


def tls_line(number, enabled, signs):
    out, err = hccn_health.certificates(number, signs)
    switch = (
        f"dev_id:{number}, tls switch[{int(enabled)}](0:disable, 1:enable),"
        " tls preconfigured[1](0:non-preset, 1:preset), tls alarm time threshold[60]days\n"
    )
    return 0, switch + out, err


def stack_of(state, chip):
    """The chips that share one default route: four on the first generation, else one."""
    size = 4 if state["generation"] == "910A" else 1
    return [other for other in state["chips"] if other["physical"] // size == chip["physical"] // size]


def net_health(port):
    if not (port["netdetect"] or port["IPv6netdetect"]):
        return "Init"
    return port["net_health"] if port["link"] == "UP" else "Socket fail"


def _roce(state, chip):
    number, port = chip["physical"], chip["port"]
    owner = next((other for other in stack_of(state, chip) if other["port"]["gateway"]), None)
    rules = "".join(f"32765:\tfrom {source} lookup {table}\n" for source, table in port["rules"])
    neighbour = (
        f"Chassis ID TLV\n\tMAC: 02:00:00:00:00:{number:02x}\nPort ID TLV\n\tIfname: {port['switch_port']}\n"
        f"System Name TLV\n\t{port['switch']}\nEnd of LLDPDU TLV\n"
    )
    found = {
        **hccn_health.roce(state, chip),
        "-ip -g": _ok(f"ipaddr:{port['address']}\nnetmask:{port['netmask']}\n") if port["address"] else _NO_IP,
        "-gateway -g": _ok(f"default gateway:{owner['port']['gateway']}, Iface:eth{owner['physical']}\n")
        if owner
        else _NO_GATEWAY,
        "-netdetect -g": _ok(f"netdetect address: {port['netdetect'] or '0.0.0.0'}\n"),
        "-link -g": _ok(f"link status: {port['link']}\n"),
        "-net_health -g": _ok(f"net health status: {net_health(port)}\n"),
        "-cfg status": _ok("config status:SUCCESS\n"),
        "-speed -g": _ok(f"Speed: {port['speed']} Mb/s\n" if port["link"] == "UP" else "Speed: Unknown!\n"),
        "-mtu -g": _ok(f"mtu:{port['mtu']}\n"),
        "-lldp -g": _ok(neighbour if port["link"] == "UP" else ""),
        "-pfc -g": _ok(
            f"PFC configuration:\n    priority   0 1 2 3 4 5 6 7\n    enabled    {port['bitmap'].replace(',', ' ')}\n"
        ),
        "-dscp_to_tc -g": _ok(
            "dscp      tc\n" + "".join(f"{dscp:4}{port['dscp'].get(str(dscp), 0):8}\n" for dscp in range(64))
        ),
        "-ip_rule -g": _ok(f"ip rule table:\n0:\tfrom all lookup local\n{rules}32766:\tfrom all lookup main\n"),
        "-ip -inet6 -g": _ok(f"ipv6_address:{port['IPv6address']}\nprefix_length:{port['IPv6netmask']}\n")
        if port["IPv6address"]
        else _NO_IP,
        "-gateway -inet6 -g": _ok(f"gateway:{port['IPv6gateway']}\n") if port["IPv6gateway"] else _NO_GATEWAY,
        "-netdetect -inet6 -g": _ok(f"netdetect addr: {port['IPv6netdetect'] or '::'}\n"),
    }
    for table in {100 + number, *(table for _, _, table in port["routes"])}:
        routes = "".join(
            f"{'default' if network == '0.0.0.0/0' else network} via {via} dev eth{number}\n"
            for network, via, owner_table in port["routes"]
            if owner_table == table
        )
        found[f"-ip_route -g table {table}"] = _ok(
            f"ip route table:\n{routes}" if routes else "FIB table does not exist!\n"
        )
    if state["generation"] == "910A":
        found.update({key: UNSUPPORTED for key in found if "-inet6" in key})
    return found


def _dev_info(ub):
    optical = {name for name, signs in ub.get("signs", {}).items() if "module" in signs}
    ports = [
        (
            *name.split("/"),
            400,
            "ETH" if name in ub.get("bonded", ()) else "UB",
            link,
            "Optical" if name in optical else "Electrical",
        )
        for name, link in ub["links"].items()
    ]
    eids = [
        ("" if index else "udma1", index, ":".join(eid[at : at + 4] for at in range(0, 32, 4)))
        for index, eid in enumerate(ub["eids"])
    ]
    return _ok(
        hccn_health.table(
            ("UDie ID", "Port ID", "Speed Ability(Gbps)", "Port Type", "Link Status", "Media Type"), *ports
        )
        + hccn_health.table(
            ("Interface Name", "IP Address", "Netmask", "Bond Mode", "Slaves"),
            ("end0v0", "192.168.2.199", "255.255.255.0", "NA", "NA"),
        )
        + hccn_health.table(("Name", "EID Index", "EID"), *eids)
    )


def answers(state):
    """(status, stdout, stderr) by arguments. A5 takes the logic id, every other generation the physical one."""
    found = {}
    for chip in state["chips"]:
        if chip["port"]:
            found.update({f"-i {chip['physical']} {key}": value for key, value in _roce(state, chip).items()})
        elif chip["ub"]:
            found[f"-g -dev_info -i {chip['logic']}"] = _dev_info(chip["ub"])
            found[f"-g -tls -i {chip['logic']}"] = tls_line(chip["logic"], chip["ub"].get("tls", False), chip["ub"])
            found.update(hccn_health.ub(chip))
    return found
