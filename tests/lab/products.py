"""The products that the lab can build."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Product:
    pci_id: int
    chip_name: str
    board_id: int
    cards: int
    memory: int
    driver: str
    firmware: str
    chips_per_card: int = 1
    hbm: bool = True
    has_mcu: bool = True
    npu_name: str = ""
    mainboard_id: int = -1
    firmware_component: int = 18
    # "roce", "ub" or nothing.
    fabric: str = ""
    shared_nodes: tuple = ("davinci_manager", "devmm_svm", "hisi_hdc")


PRODUCTS = {
    "310P": Product(0xD500, "310P3", 0x97, 4, 44280, "24.1.0.1", "7.5.0.2.220", chips_per_card=2, hbm=False),
    "910A": Product(
        0xD801, "910A", 0x02, 8, 32768, "23.0.7", "7.1.0.11.220", has_mcu=False, firmware_component=8, fabric="roce"
    ),
    "A2": Product(0xD802, "910B3", 0x30, 8, 65536, "24.1.rc3", "7.5.0.1.129", fabric="roce"),
    "A3": Product(
        0xD803,
        "Ascend910",
        0xB0,
        8,
        65536,
        "25.2.0",
        "7.7.0.6.236",
        chips_per_card=2,
        npu_name="9392",
        mainboard_id=0x18,
        fabric="roce",
    ),
    "A5": Product(
        0xD806,
        "Ascend950DT",
        0x28,
        8,
        131072,
        "25.7.rc1.6",
        "8.1.0.2.201",
        has_mcu=False,
        npu_name="9581",
        mainboard_id=0x23,
        fabric="ub",
        shared_nodes=("davinci_manager", "hisi_hdc"),
    ),
}
