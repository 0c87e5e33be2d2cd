"""What each captured `npu-smi info` shows."""

from dataclasses import dataclass


@dataclass
class Overview:
    generation: str
    name: str
    version: str
    buses: str
    first_memory: tuple
    cards: tuple = ()
    chips_per_card: int = 1
    health: str = "OK"
    # Positions in the table.
    busy: tuple = ()
    lists_all_processes: bool = False
    # Neither cut short nor masked by its source.
    complete: bool = False

    @property
    def bus_ids(self):
        return [None if bus == "NA" else f"0000:{bus}:00.0" for bus in self.buses.split()]

    @property
    def addresses(self):
        cards = self.cards or range(len(self.bus_ids) // self.chips_per_card)
        return [(card, chip) for card in cards for chip in range(self.chips_per_card)]


_WHOLE = {"lists_all_processes": True, "complete": True}
OVERVIEWS = {
    "310b4-alarm-23.0.0.txt": Overview("310B", "310B4", "23.0.0", "NA", (3628, 15609), health="Alarm", complete=True),
    "310p3-duo-24.1.0.1.txt": Overview(
        "310P", "310P3", "24.1.0.1", "06 06 07 07 08 08 09 09", (1596, 44280), (1536, 1792, 2048, 2304), 2, **_WHOLE
    ),
    "310p3-single-25.5.1.txt": Overview("310P", "310P3", "25.5.1", "81 85", (1848, 21525), (4, 5)),
    "310p3-container-vnpu-25.5.1.txt": Overview("310P", "310P3", "25.5.1", "81", (0, 8192), (32768,)),
    "910a-21.0.2.txt": Overview("910A", "910A", "21.0.2", "3b 86", (0, 32768), (1, 4), complete=True),
    "910a-warning-23.0.rc1.b070.txt": Overview(
        "910A", "910A", "23.0.rc1.b070", "c1 81 41 01", (3, 32768), health="Warning"
    ),
    "910prob-23.0.rc1.txt": Overview("910A", "910ProB", "23.0.rc1", "c1", (30711, 32768), busy=(0,), **_WHOLE),
    "gen1-hugepages-23.0.rc2.3.txt": Overview(
        "910A", "xxx", "23.0.rc2.3", "c1 81 41 01 c2 82 42 02", (30710, 32768), busy=range(8), **_WHOLE
    ),
    "910b1-23.0.rc2.b090.txt": Overview(
        "A2", "910B1", "23.0.rc2.b090", "c1 42", (64293, 65536), (0, 7), busy=(0, 1), lists_all_processes=True
    ),
    "910b2c-23.0.2.1.txt": Overview("A2", "910B2C", "23.0.2.1", "5a 19", (20701, 65536), busy=(0,)),
    "910b3-24.1.rc1.b030.txt": Overview("A2", "910B3", "24.1.rc1.b030", "c1 c2 81 82 01 02 41 42", (3318, 65536)),
    "910b4-busy-blank-names-24.1.rc3.txt": Overview(
        "A2", "910B4", "24.1.rc3", "c1 01 c2 02 81 41 82 42", (22283, 32768), busy=(0, 1, 6, 7), **_WHOLE
    ),
    "a3-16chips-busy-24.1.rc3.3.txt": Overview(
        "A3",
        "Ascend910",
        "24.1.rc3.3",
        "9d 9f 99 9b 95 97 91 93 8d 8f 89 8b 85 87 81 83",
        (3402, 65536),
        chips_per_card=2,
        busy=range(8, 16),
        **_WHOLE,
    ),
    "a3-one-chip-busy-25.2.0.txt": Overview(
        "A3", "Ascend910", "25.2.0", "9c 9e 37 39", (3133, 65536), chips_per_card=2, busy=(3,), **_WHOLE
    ),
    "a3-wide-26.1.1.txt": Overview("A3", "Ascend910", "26.1.1", "ae 95", (60166, 65536), chips_per_card=2),
    "950pr-busy-25.7.rc1.6.txt": Overview(
        "A5", "Ascend950PR", "25.7.rc1.6", "01", (128980, 131072), busy=(0,), **_WHOLE
    ),
}
