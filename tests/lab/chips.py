"""A host's chips as they leave the factory."""

import copy

from .products import PRODUCTS
from .standins.chip_health import factory_signs
from .standins.hccn_setters import FACTORY

_OUTSIDE_ANY_POD = {"id": 0xFFFFFFFF, "server_index": 1023}


def build_chips(description):
    product, number = PRODUCTS[description["product"]], description["number"]
    positions = [
        (card, die) for card in description.get("cards", range(product.cards)) for die in range(product.chips_per_card)
    ]
    logic_ids = description.get("logic_ids", range(len(positions)))
    chips = []
    for (position, die), logic in zip(positions, logic_ids, strict=True):
        physical = position * product.chips_per_card + die
        # A Duo's chips share one PCI function, and its card id is its bus number times 256.
        bus = 0x10 * (position + 1) + 3 + (0 if description["product"] == "310P" else 2 * die)
        card = {"310P": bus * 256, "A5": logic}.get(description["product"], position)
        chip = {
            "card": card,
            "chip": die,
            "logic": logic,
            "physical": physical,
            "bus": f"0000:{bus:02x}:00.0",
            **{key: getattr(product, key) for key in ("pci_id", "board_id", "mainboard_id", "npu_name", "hbm")},
            **{key: getattr(product, key) for key in ("memory", "firmware", "firmware_component")},
            "name": product.chip_name,
            "used": 3000 + physical,
            "health": "OK",
            "codes": [],
            "pids": [],
            "compatibility": "OK",
            "signs": factory_signs(description["product"], number, position),
            "pod": None,
            "port": None,
            "ub": None,
        }
        if description["product"] == "A3" or "super_pod" in description:
            pod = (
                {"server_index": number, "id": description["super_pod"]}
                if "super_pod" in description
                else _OUTSIDE_ANY_POD
            )
            sdid = pod["server_index"] << 22 | position << 18 | die << 16 | physical
            chip["pod"] = {**pod, "size": 384, "type": 1, "sdid": sdid}
        if "chassis" in description:
            chip["pod"]["chassis"] = description["chassis"]
            chip["mainboard_id"] &= 0x1F
        if product.fabric == "roce" and description.get("ports", True):
            cable = {"switch": f"{description.get('rack', '')}leaf-{physical}", "switch_port": f"400GE1/0/{number}"}
            chip["port"] = {
                **copy.deepcopy(FACTORY),
                **cable,
                "link": "UP",
                "net_health": "Success",
                "certificate": True,
                "speed": 200000,
                "forwards": True,
            }
        if product.fabric == "ub":
            eids = [f"{0x100000:024x}{number:04x}{physical:02x}{index:02x}" for index in range(3)]
            chip["ub"] = {"links": dict.fromkeys(("0/4", "0/5", "0/6"), "UP"), "eids": eids}
        chips.append(chip)
    return sorted(chips, key=lambda chip: (chip["card"], chip["chip"]))


def rootinfo(name, chips):
    """A valid /etc/hccl_rootinfo.json for these A5 chips."""

    def level(chip):
        addresses = [
            {"addr_type": "EID", "addr": eid, "ports": [port], "plane_id": "plane_0"}
            for eid, port in zip(chip["ub"]["eids"], chip["ub"]["links"], strict=True)
        ]
        return {"net_layer": 0, "net_instance_id": name, "net_type": "TOPO_FILE_DESC", "rank_addr_list": addresses}

    return {
        "version": "2.0",
        "topo_file_path": "/usr/local/Ascend/driver/topo/950/atlas_850_1.json",
        "rank_count": len(chips),
        "rank_list": [
            {"device_id": chip["physical"], "local_id": chip["physical"], "level_list": [level(chip)]} for chip in chips
        ],
    }
