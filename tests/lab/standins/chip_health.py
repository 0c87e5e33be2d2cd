"""A chip's signs of health, as libdcmi and npu-smi give them on each generation."""

UNSUPPORTED = 217
_ECC_ROWS = ("Error Count", "Aggregate Total Err Cnt", "Isolated Pages Count", "Next-Isolated Pages Count")
_MEMORIES = {"310P": ("DDR",), "910A": ("DDR", "HBM")}
_RATED_AND_IDLE_MHZ = {"310P": (1080, 1080), "910A": (900, 900), "A5": (1650, 100)}
_LANE_MODES = {0: 0, 1: 1, 4: 2, 2: 3}


def factory_signs(generation, number, position):
    """An idle chip that has corrected a few errors."""
    rated, idle = _RATED_AND_IDLE_MHZ.get(generation, (1800, 800))
    ecc = {"enabled": 1, "single": 3, "double": 0, "single_total": 17, "double_total": 0, "pages": 0, "pending": 0}
    links = {"A2": range(1, 8), "A3": range(1, 8), "310P": [0]}.get(generation, ())
    return {
        "serial": f"1023B{number:05}{position:02}",
        "slot": position,
        "ecc": {memory: dict(ecc) for memory in _MEMORIES.get(generation, ("HBM",))},
        # Lanes, errors and retries of each link.
        "hccs": {str(link): [4, 0, 0] for link in links},
        # False for a link layer that is not up. Lanes that are lost make the status NOK too.
        "hccs_ok": True,
        # Old firmware does not.
        "tells_lanes": True,
        "sio": [0, 0] if generation in ("A3", "A5") else None,
        # Sent, received, LCRC, ECRC and retries.
        "pcie": [0] * 5 if generation in ("310P", "A2", "A5") else None,
        # The driver's bits of causes, in each of three samples.
        "causes": [1, 1, 1] if rated != idle else None,
        "mhz": idle,
        "rated_mhz": rated,
        "load": 0,
        "celsius": 41,
        "severity": 2,
        # What libdcmi returns for each of these readings.
        "dcmi_code": 0,
    }


def dcmi_fields(chip):
    """In the order of `struct signs` in dcmi.c. A first number below zero says that the chip lacks the reading."""
    signs = chip["signs"]
    ecc = [value for name in ("DDR", "HBM") for value in list(signs["ecc"].get(name, {}).values()) or [-1] * 7]
    links = [signs["hccs"].get(str(link), [-1, 0, 0]) for link in range(8)]
    return (
        *(signs["serial"], signs["slot"], *ecc, int(signs["hccs_ok"]), int(signs["tells_lanes"])),
        *(value for lanes, *counts in links for value in (_LANE_MODES.get(lanes, -1), *counts)),
        *(*(signs["sio"] or [-1] * 2), *(signs["pcie"] or [-1] * 5), *(signs["causes"] or [-1] * 3)),
        *(signs[key] for key in ("mhz", "rated_mhz", "load", "celsius", "severity", "dcmi_code")),
    )


def _lines(pairs, width=30):
    return "".join(f"\t{key:<{width}} : {value}\n" for key, value in pairs)


def _ecc(signs, generation):
    for memory, ecc in signs["ecc"].items():
        counts = (
            *((ecc["single"], ecc["double"]), (ecc["single_total"], ecc["double_total"])),
            *((0, ecc["pages"]), (0, ecc["pending"])),
        )
        for row, pair in zip(_ECC_ROWS[: 3 if generation == "910A" else 4], counts, strict=False):
            yield from zip((f"{memory} Single Bit {row}", f"{memory} Double Bit {row}"), pair, strict=True)


def _pcie(signs, generation):
    if generation == "310P":
        kinds = ("Pcs Rx", "Phy Lane", "Dl Lcrc", "Dl Dcrc")
        return zip((f"{kind} Error Count" for kind in kinds), signs["pcie"], strict=False)
    keys = ("TX Error Count", "RX Error Count", "Lcrc Error Count", "Ecrc Error Count", "Retry Count")
    return zip(keys, signs["pcie"], strict=True)


def _common(chip):
    signs = chip["signs"]
    return (
        *(("Memory Usage Rate(%)", 0), ("Aicore Usage Rate(%)", signs["load"])),
        *(("Aicore Freq(MHZ)", signs["rated_mhz"]), ("Aicore curFreq(MHZ)", signs["mhz"])),
        *(("Temperature(C)", signs["celsius"]), ("NPU Real-time Power(W)", 92.4)),
    )


def _hccs(signs):
    def row(name, cells):
        return f"hccs {name}", "[" + "".join(f"{cell:<20} " for cell in cells) + "]"

    lanes, errors, retries = zip(*signs["hccs"].values(), strict=True)
    counts = [row(name, [0] * len(lanes)) for name in ("tx packets", "tx bytes", "rx packets", "rx bytes")]
    counts += [row("retry count", retries), row("error count", errors)]
    if "0" in signs["hccs"]:
        return counts
    first = next((link for link, (count, *_) in signs["hccs"].items() if count < 4), 0)
    is_ok = signs["hccs_ok"] and min(lanes) == 4
    return (
        ("hccs health status", "OK" if is_ok else "NOK"),
        row("lane mode", lanes),
        row("link lane list", [("1" * count).ljust(4, "0") for count in lanes]),
        row("link speed", [56 * count for count in lanes]),
        *counts,
        ("hccs first error lane", "NA" if is_ok else first),
    )


def _card_texts(state, chips):
    flat, signs = state["dcmi_api"] == 2, chips[0]["signs"]
    head = [("NPU ID", chips[0]["card"]), *[("Chip Count", len(chips))] * (not flat)]

    def chip_id(chip):
        return [("Chip ID", chip["chip"])] * (not flat)

    def closed_blocks(rows, width):
        blocks = ([*rows(chip["signs"], state["generation"]), *chip_id(chip)] for chip in chips)
        return "\n".join(_lines(block, width) for block in (head, *blocks))

    common = [head, *([*chip_id(chip), *_common(chip)] for chip in chips)]
    common += [[("Chip Name", "mcu"), ("Temperature(C)", 38)]] * state["has_mcu"]
    return {
        "ecc": closed_blocks(_ecc, 40),
        "ecc-enable": _lines((f"{name} ECC-Enable Status", bool(ecc["enabled"])) for name, ecc in signs["ecc"].items()),
        "pcie-err": signs["pcie"] and closed_blocks(_pcie, 30),
        "common": "\n".join(map(_lines, common)),
    }


def _vnpus(containers):
    """`containers` has the id of each vNPU's container, or 0."""
    rows = [
        f"| Total number of vnpu: {len(containers):<56}|",
        "|  Vnpu ID  |  Vgroup ID     |  Container ID  |  Status  |  Template Name       |",
        *(
            f"|  {number:<4}     |  0             |  {holder:012x}  |  {int(holder > 0)}       |  vir02               |"
            for number, holder in containers.items()
        ),
    ]
    rule = f"+{'-' * 79}+\n"
    return rule + "".join(f"{row}\n{rule}" for row in rows)


def _chip_texts(chip, flat, link):
    signs = chip["signs"]
    events = [f"event id=0x{code}, severity={signs['severity']}, node type ex=215, node id=0" for code in chip["codes"]]
    listed = [("" if index else "Fault Event Information", text) for index, text in enumerate(events or ["NA"])]
    return {
        link: signs["hccs"] and signs["tells_lanes"] and _lines(_hccs(signs)).replace("hccs", link),
        "sio-info": signs["sio"] and _lines(zip(("TX Error Count", "RX Error Count"), signs["sio"], strict=True), 0),
        "info-vnpu": _vnpus(chip.get("vnpus", {})),
        "current-fault-event": flat and _lines([("Fault Event Count", len(events)), *listed]),
    }


def smi_answers(state):
    found, flat = {}, state["dcmi_api"] == 2

    def add(texts, address):
        for query, text in texts.items():
            refusal = (UNSUPPORTED, f"This device does not support querying {query}.\n", "")
            found[f"info -t {query} {address}"] = (0, text, "") if text else refusal

    for card in dict.fromkeys(chip["card"] for chip in state["chips"]):
        chips = [chip for chip in state["chips"] if chip["card"] == card]
        add(_card_texts(state, chips), f"-i {card}")
        for chip in chips:
            add(
                _chip_texts(chip, flat, state.get("link_word", "hccs")),
                f"-i {card}" if flat else f"-i {card} -c {chip['chip']}",
            )
    return found
