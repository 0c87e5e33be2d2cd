"""The kernel's view of a host: PCI functions, HCAs and network interfaces."""

import ipaddress

_EMPTY_GID = ":".join(["0000"] * 8)
_PCIE_LINK = {
    "current_link_speed": "16.0 GT/s PCIe",
    "max_link_speed": "16.0 GT/s PCIe",
    "current_link_width": 16,
    "max_link_width": 16,
}


def pci_function(tree, bus_id, driver, **attributes):
    """Buses x0 to xf hang below one switch, and the upper four switches below the second socket."""
    bus = int(bus_id.split(":")[1], 16)
    base, numa = bus & 0xF0, int(bus >= 0x50)
    folder = (
        f"/sys/devices/pci0000:{base:02x}/0000:{base:02x}:00.0/0000:{base + 1:02x}:00.0"
        f"/0000:{base + 2:02x}:{bus & 0xF:02x}.0/{bus_id}"
    )
    tree.attributes(folder, numa_node=numa, **attributes)
    tree.link(f"/sys/bus/pci/devices/{bus_id}", folder)
    if driver:
        tree.path(f"/sys/bus/pci/drivers/{driver}").mkdir(parents=True, exist_ok=True)
        tree.link(f"{folder}/driver", f"/sys/bus/pci/drivers/{driver}")
    return folder


def bridge(tree, bus_id, above=1):
    """The folder of a function's switch port, or with 2 and 3 those of the switch and of the CPU's port."""
    return "/" + str(tree.path(f"/sys/bus/pci/devices/{bus_id}").resolve().parents[above - 1].relative_to(tree.root))


def config_space(acs_control):
    """Of a switch port, as root reads it: a serial number, then ACS."""
    serial = (0x0003 | 1 << 16 | 0x148 << 20).to_bytes(4, "little") + b"SERIALNO"
    acs = (0x000D | 1 << 16).to_bytes(4, "little") + (0x5F | acs_control << 16).to_bytes(4, "little")
    return ((bytes(0x100) + serial).ljust(0x148, b"\0") + acs).ljust(4096, b"\0")


def listen(tree, *ports):
    rows = (f"0: 00000000:{port:04X} 00000000:0000 0A 00000000:00000000 00:00000000 00000000 0 0 1\n" for port in ports)
    tree.write("/proc/net/tcp", "sl local_address rem_address st\n" + "".join(rows))


def _lay_routes(tree, hcas):
    rows = ["Iface Destination Gateway Flags RefCnt Use Metric Mask", "eno1 00000000 0100000A 0003 0 0 100 00000000"]
    subnets = [("eno1", "10.0.0.1"), *((hca["netdev"], address) for hca in hcas for address in hca["addresses"][-1:])]
    for netdev, address in (entry for entry in subnets if ":" not in entry[1]):
        network = int.from_bytes(ipaddress.ip_address(address).packed[:3], "little")
        rows.append(f"{netdev} {network:08X} 00000000 0001 0 0 0 00FFFFFF")
    tree.write("/proc/net/route", "\n".join(rows) + "\n")
    for netdev in ("all", *(netdev for netdev, _ in subnets)):
        tree.attributes(f"/proc/sys/net/ipv4/conf/{netdev}", arp_ignore=0, arp_announce=0, arp_filter=0, rp_filter=0)


def lay_board(tree):
    for node in (0, 1):
        tree.attributes(f"/sys/devices/system/node/node{node}", cpulist=f"{48 * node}-{48 * node + 47}")
    for name in ("lo", "eno1"):
        tree.attributes(f"/sys/class/net/{name}", mtu=1500, operstate="up", carrier_down_count=1)
    tree.write("/proc/uptime", "172800.42 16000000.10\n")
    tree.attributes("/proc/sys/net/ipv4", ip_local_port_range="32768\t60999", ip_local_reserved_ports="60000-60031")
    listen(tree, 22)
    # One of the CPU's own engines, which has the vendor and class of an NPU.
    pci_function(tree, "0000:0f:00.0", None, vendor="0x19e5", device="0xa250", **{"class": "0x120000"})


def lay_npus(tree, chips):
    for chip in filter(lambda chip: chip["bus"], chips):
        ids = {"vendor": "0x19e5", "device": f"{chip['pci_id']:#x}", "subsystem_device": "0x0100", **_PCIE_LINK}
        pci_function(tree, chip["bus"], "devdrv_device_driver", **ids, **{"class": "0x120000"})
    for bridge in {chip["pci_id"] for chip in chips}:
        pci_function(tree, "0000:0e:00.0", None, vendor="0x19e5", device=f"{bridge:#x}", **{"class": "0x060400"})


def hca_descriptions(description):
    """`hcas` is a number, or a list of what differs from a 200 Gb/s RoCE card."""
    given = description.get("hcas", 0)
    given = [{}] * given if isinstance(given, int) else given
    return [
        {
            "name": f"mlx5_{index}",
            # Cards alternate between the sockets, each below the switch of one NPU.
            "bus": f"0000:{0x10 * (1 + index % 2 * 4 + index // 2 % 4) + 8 + index // 8:02x}:00.0",
            "netdev": f"ens{index}",
            "addresses": [f"10.{100 + index}.0.{10 + description['number']}"],
            "link_layer": "Ethernet",
            "state": "4: ACTIVE",
            "rate": "200 Gb/sec (4X HDR)",
            # The kernel numbers the nodes in the order of probing, not of the names.
            "uverbs": len(given) - 1 - index,
            **own,
        }
        for index, own in enumerate(given)
    ]


def lay_hcas(tree, hcas):
    _lay_routes(tree, hcas)
    for hca in hcas:
        _lay_hca(tree, hca)
    if hcas:
        tree.node("/dev/infiniband/rdma_cm")
        tree.attributes("/sys/class/infiniband_verbs", abi_version=6)
    own = (address for hca in hcas for address in hca["addresses"] if address not in hca.get("foreign", ()))
    tree.write("/proc/net/fib_trie", "".join(f"  |-- {address}\n     /32 host LOCAL\n" for address in own))


def _lay_hca(tree, hca):
    name, netdev = hca["name"], hca["netdev"]
    if hca["bus"]:
        link = {**_PCIE_LINK, "sriov_numvfs": None if "parent" in hca else 0}
        device = pci_function(
            tree, hca["bus"], hca.get("driver", "mlx5_core"), vendor="0x15b3", device="0x101b", **link
        )
        tree.attributes(f"{device}/net/{hca.get('bond', [netdev])[0]}", mtu=4200)
        if "parent" in hca:
            tree.link(f"{device}/physfn", f"/sys/bus/pci/devices/{hca['parent']}")
    folder = f"{device if hca['bus'] else '/sys/devices/virtual'}/infiniband/{name}"
    if hca["bus"]:
        tree.attributes(folder, fw_ver="20.43.1014", board_id="MT_0000000223")
        tree.link(f"{folder}/device", device)
    tree.attributes(folder, node_guid=hca.get("guid", "0a7f:bc12:45ef:d23b"), node_type=hca.get("node_type", "1: CA"))
    tree.link(f"/sys/class/infiniband/{name}", folder)
    tree.attributes(f"/sys/class/infiniband_verbs/uverbs{hca['uverbs']}", ibdev=name)
    tree.node(f"/dev/infiniband/uverbs{hca['uverbs']}")
    tree.attributes(f"/sys/class/net/{netdev}", mtu=4200, operstate="up")
    if "bond" in hca:
        tree.attributes(
            f"/sys/class/net/{netdev}/bonding",
            mode="802.3ad 4",
            slaves=" ".join(hca["bond"]),
            ad_num_ports=len(hca["bond"]),
        )
        for member in hca["bond"]:
            tree.attributes(f"/sys/class/net/{member}", mtu=4200, operstate="up")

    port = f"{folder}/ports/1"
    physical = "3: Disabled" if "DOWN" in hca["state"] else "5: LinkUp"
    tree.attributes(port, state=hca["state"], phys_state=physical, rate=hca["rate"], link_layer=hca["link_layer"])
    if hca["bus"]:
        counter = "N/A (no PMA)" if "parent" in hca else 0
        tree.attributes(f"{port}/counters", link_downed=counter, symbol_error=counter)
    if hca["link_layer"] == "InfiniBand":
        for slot, key in enumerate([*hca.get("pkeys", [0xFFFF]), 0]):
            tree.write(f"{port}/pkeys/{slot}", f"0x{key:04x}\n")
    if "master" in hca:
        tree.link(f"/sys/class/net/{netdev}/master", f"/sys/class/net/{hca['master']}")
    _lay_gids(tree, port, hca)


def _lay_gids(tree, port, hca):
    is_roce = hca["link_layer"] == "Ethernet"
    addresses = ["fe80::a7f:bcff:fe12:45ef", *(hca["addresses"] if is_roce else ())]
    slots = [(address, kind) for address in addresses for kind in ("IB/RoCE v1", "RoCE v2")[: 1 + is_roce]]
    for index, (address, kind) in enumerate(slots):
        groups = f"{int(ipaddress.ip_address(address if ':' in address else f'::ffff:{address}')):032x}"
        tree.write(f"{port}/gids/{index}", ":".join(groups[at : at + 4] for at in range(0, 32, 4)) + "\n")
        tree.write(f"{port}/gid_attrs/types/{index}", kind + "\n")
        if is_roce:
            tree.write(f"{port}/gid_attrs/ndevs/{index}", hca["netdev"] + "\n")
    # A folder cannot answer EINVAL as the kernel does for an empty slot, so these reads fail with EISDIR.
    tree.write(f"{port}/gids/{len(slots)}", _EMPTY_GID + "\n")
    for kind in ("types", "ndevs"):
        tree.path(f"{port}/gid_attrs/{kind}/{len(slots)}").mkdir(parents=True, exist_ok=True)
