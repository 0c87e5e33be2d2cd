"""What differs between chip generations. Code asks for a property and never compares names."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Container, NamedTuple

if TYPE_CHECKING:
    from typing_extensions import Literal

# Grammars of hccn_tool.
ROCE = "roce"
UB = "ub"

# Which dcmi_component_type npu-smi reports as the firmware version.
_XLOADER, _IMU, _HILINK = 1, 8, 18

_SHARED_NODES = ("davinci_manager", "dvpp_cmdlist", "devmm_svm", "hisi_hdc")
# The tool refuses the chips' internal networks as port addresses.
_INTERNAL_NETWORKS = ("192.168.1.0/24", "192.168.2.0/24")

_TO_8, _TO_16, _OVER_8 = range(1, 9), range(1, 17), range(9, 17)
_910A_MODULES = (0x02, 0x21, 0x24, 0x27, 0x28)
_A3_POD_BOARDS = (0xB0, 0xB1, 0xB2, 0x81, 0xD1)
_ATLAS_850 = range(0x21, 0x2C, 2)


class Product(NamedTuple):
    """A server that MindCluster's label accelerator-type has a value for. None fits any chip."""

    label: str
    counts: Container[int]
    boards: Container[int] | None = None
    mainboards: Container[int | None] | None = None
    in_super_pod: bool | None = None


# No dataclass, whose import would cost the DCMI child more than its work.
class Generation(NamedTuple):
    name: str
    pci_ids: tuple[int, ...]
    # Consulted only for chips that are not on PCI: `910B` is a 910A, and `Ascend910` is an A3.
    chip_names: str
    # The word in the name of a driver or firmware package that says which chip it is for.
    package_words: tuple[str, ...]
    usual_counts: tuple[int, ...] = ()
    firmware_component: int = _HILINK
    # Has a main board id and an NPU name beside the chip name.
    detailed_board: bool = False
    super_pod_fields: tuple[str, ...] = ()
    # The first that fits counts.
    products: tuple[Product, ...] = ()

    # The id that is the N of /dev/davinciN and the argument of `hccn_tool -i`.
    node_id: Literal["physical_id", "logic_id"] = "physical_id"
    # npu-smi addresses a chip by card and chip, not by one flat id.
    has_cards: bool = True
    shared_nodes: tuple[str, ...] = _SHARED_NODES
    # Those of the shared nodes, beside the manager, that every sound host has.
    usual_nodes: tuple[str, ...] = ("devmm_svm", "hisi_hdc")
    # (name in the container, name on the host), where the host has a node made for containers.
    container_nodes: tuple[tuple[str, str], ...] = ()
    ub_libraries: bool = False
    extra_mounts: tuple[str, ...] = ()

    fabric: str | None = None
    ipv6: bool = False
    # Ports that share one network stack need policy routes to answer on the right link.
    policy_routes: bool = False
    ports_per_gateway: int = 1
    switchable_fec: bool = False
    max_pfc_priorities: int = 8
    reserved_networks: tuple[str, ...] = _INTERNAL_NETWORKS
    reserved_in_super_pod: tuple[str, ...] = ()
    source_port_file: bool = False

    ranktable_versions: tuple[str, ...] = ("1.0",)
    # HCCL takes its own addresses from /etc/hccl_rootinfo.json whenever that file exists.
    reads_rootinfo: bool = False

    ecc_memories: tuple[str, ...] = ("HBM",)
    # Keeps the errors of its whole life, and takes bad pages out of use.
    isolates_pages: bool = True
    # npu-smi has `set -t ecc-enable`.
    switchable_ecc: bool = False
    # Has HCCS links whose lanes can be read. On the boards that use PCIe alone, the answers mean nothing.
    hccs: bool = False
    boards_without_hccs: tuple[int, ...] = ()
    # Boards of a server that is sold with and without HCCS.
    boards_of_either_kind: tuple[int, ...] = ()
    # Cards whose two chips share one HCCS link, which has only counters.
    duo_boards: tuple[int, ...] = ()
    # Has a link between its dies.
    sio: bool = False
    # The mainboards on which the chip counts its PCIe errors.
    pcie_counters: Container[int | None] = ()
    # npu-smi's name for them, and whether DCMI has them in the older call of the inference cards.
    pcie_query: str = "pcie-err"
    older_pcie_call: bool = False
    # DCMI tells what lowers its clock, and the severity of each fault code.
    clock_causes: bool = False
    fault_severities: bool = False
    # Codes that its development boards show all the time.
    standing_alarms: tuple[str, ...] = ()

    def has_hccs(self, board_id: int | None) -> bool:
        return self.hccs and board_id not in self.boards_without_hccs


GENERATIONS = (
    Generation(
        "310",
        (0xD100,),
        r"310|MiniD",
        ("310", "ascend310", "3000", "3010"),
        firmware_component=_XLOADER,
        ecc_memories=("DDR",),
        isolates_pages=False,
        switchable_ecc=True,
        pcie_counters=(None,),
        pcie_query="err-count",
        older_pcie_call=True,
    ),
    Generation(
        "310B",
        (0xD105, 0xD107),
        r"310B\d*",
        ("310b",),
        shared_nodes=(
            *("davinci_manager", "dvpp_cmdlist", "svm0", "ts_aisle", "upgrade", "sys", "vdec", "vpc"),
            *("pngd", "venc", "log_drv", "acodec", "ai", "ao", "vo", "hdmi"),
        ),
        usual_nodes=(),
        container_nodes=(("davinci_manager", "davinci_manager_docker"),),
        ecc_memories=("DDR",),
        isolates_pages=False,
        switchable_ecc=True,
        standing_alarms=("80E3A203",),
    ),
    Generation(
        "310P",
        (0xD500,),
        r"310P\d*|I2",
        ("310p",),
        ecc_memories=("DDR",),
        switchable_ecc=True,
        duo_boards=(0x97, 0x99),
        pcie_counters=(None,),
        older_pcie_call=True,
    ),
    Generation(
        "910A",
        (0xD801,),
        r"910(Pro|Premium)?[AB]",
        ("910",),
        usual_counts=(1, 2, 4, 8),
        firmware_component=_IMU,
        products=(
            Product("module", range(5, 9), _910A_MODULES),
            Product("half", range(1, 5), _910A_MODULES),
            Product("card", _TO_8, (0x01, 0x03, 0x06)),
        ),
        fabric=ROCE,
        policy_routes=True,
        ports_per_gateway=4,
        ranktable_versions=("1.0", "group_list"),
        ecc_memories=("DDR", "HBM"),
        switchable_fec=True,
    ),
    Generation(
        "A2",
        (0xD802,),
        r"910B\d\S*|A2G\d+",
        ("910b",),
        usual_counts=(1, 2, 4, 8, 16),
        # The vendor's device plugin labels the inference cards, 0x28 and 0x29, itself.
        products=(
            Product("module-910b-8", _TO_8, (*range(0x30, 0x35), *range(0x37, 0x3F), *range(0x40, 0x44), 0x54)),
            Product("module-910b-16", _TO_16, range(0x50, 0x55)),
            Product("card-910b-2", _TO_8, range(0x10, 0x14)),
        ),
        fabric=ROCE,
        ipv6=True,
        max_pfc_priorities=4,
        source_port_file=True,
        hccs=True,
        boards_without_hccs=(*range(0x10, 0x14), 0x28, 0x29, 0x37),
        boards_of_either_kind=(0x40, 0x41),
        pcie_counters=(None,),
        clock_causes=True,
    ),
    Generation(
        "A3",
        (0xD803,),
        r"Ascend910(_93\d\d)?",
        ("a3",),
        usual_counts=(8, 16),
        detailed_board=True,
        super_pod_fields=("id", "size", "server_index", "sdid"),
        products=(
            Product("module-a3-16", _TO_16, (0xB3, 0xB4, 0x83, 0xD3)),
            # Several products share the other boards. The mainboard tells them apart, even after a chip is lost.
            Product("module-a3-16", _TO_16, mainboards=(0x14, 0x15)),
            Product("module-a3-16-super-pod", _TO_16, mainboards=(0x18, 0x19)),
            Product("module-a3-8-super-pod", _TO_8, mainboards=(0x1C, 0x1D)),
            Product("module-a3-16-super-pod", _OVER_8, _A3_POD_BOARDS),
            Product("module-a3-8-super-pod", (8,), _A3_POD_BOARDS),
        ),
        fabric=ROCE,
        ipv6=True,
        max_pfc_priorities=4,
        policy_routes=True,
        reserved_networks=("192.168.0.0/21",),
        reserved_in_super_pod=("192.0.0.0/8",),
        source_port_file=True,
        ranktable_versions=("1.0", "1.2"),
        hccs=True,
        sio=True,
        pcie_counters=(0x15,),
        clock_causes=True,
    ),
    Generation(
        "A5",
        (0xD806,),
        r"(Ascend)?950\S*",
        ("a5", "950"),
        usual_counts=(1, 2, 4, 8, 16),
        detailed_board=True,
        super_pod_fields=("id", "size", "type", "rack"),
        node_id="logic_id",
        has_cards=False,
        shared_nodes=("davinci_manager", "hisi_hdc"),
        usual_nodes=("hisi_hdc",),
        ub_libraries=True,
        extra_mounts=("/lib/route.conf", "/etc/hixlep"),
        # MindCluster has no value for cards that are linked in pairs, or for the other servers.
        products=(
            Product("350-Atlas-8", _TO_8, mainboards=(0x68,)),
            Product("350-Atlas-16", _OVER_8, mainboards=(0x68,)),
            Product("350-Atlas-4p-8", _TO_8, mainboards=(0x6C,)),
            Product("350-Atlas-4p-16", _OVER_8, mainboards=(0x6C,)),
            Product("850-SuperPod-Atlas-8", _TO_8, mainboards=_ATLAS_850, in_super_pod=True),
            Product("850-Atlas-8p-8", _TO_8, mainboards=_ATLAS_850, in_super_pod=False),
            Product("950-SuperPod-Atlas-8", _TO_8, mainboards=(0x03, 0x05, 0x07)),
        ),
        fabric=UB,
        ranktable_versions=("2.0",),
        reads_rootinfo=True,
        sio=True,
        pcie_counters=range(0x100),
        clock_causes=True,
        fault_severities=True,
    ),
)

BY_NAME = {generation.name: generation for generation in GENERATIONS}


def by_pci_id(device_id: int) -> Generation | None:
    return next((generation for generation in GENERATIONS if device_id in generation.pci_ids), None)


def by_chip_name(name: str | None) -> Generation | None:
    return next((generation for generation in GENERATIONS if re.fullmatch(generation.chip_names, name or "")), None)
