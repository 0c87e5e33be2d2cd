"""What npu-smi prints, in the layout of each generation."""

from . import chip_health

BAD_PARAMETER = (215, "Error parameter of -t\nUsage: npu-smi info <watch|proc|-h|-m|-l|-t type> [Options...]\n", "")


def _fields(*pairs):
    return 0, "".join(f"\t{key:<30} : {value}\n" for key, value in pairs if value is not None), ""


def _box(widths, *groups):
    border = "+" + "+".join("=" * (width + 2) for width in widths) + "+\n"
    text = border.replace("=", "-")
    for rows in groups:
        for cells in rows:
            spans = widths if len(cells) > 1 else [sum(widths) + 3 * (len(widths) - 1)]
            text += "| " + " | ".join(f"{cell:<{width}}" for cell, width in zip(cells, spans, strict=True)) + " |\n"
        text += border
    return text


def _overview(state):
    chips, flat = state["chips"], state["dcmi_api"] == 2
    hbm = chips[0]["hbm"]
    second_id = {"A3": ("Phy-ID", "physical"), "310P": ("Device", "logic")}.get(state["generation"], ("", None))

    def lead(first, second):
        return [first, second] if flat else [f"{first!s:<6}{second}"]

    usage_header = f"{'NPU Util(%)' if flat else 'AICore(%)  '} Memory-Usage(MB)  {'HBM-Usage(MB)' if hbm else ''}"
    groups = [
        [
            [
                *lead("NPU ID" if flat else "NPU", "Name"),
                "Health",
                "Power(W)    Temp(C)           Hugepages-Usage(page)",
            ],
            [*lead("" if flat else "Chip", second_id[0]), "Bus-Id", usage_header],
        ]
    ]
    for chip in chips:
        usage = f"{chip['used']:<5}/ {chip['memory']}"
        groups.append(
            [
                [
                    *lead(chip["card"], chip["name"]),
                    chip["health"],
                    f"{'-' if chip['chip'] else 92.4:<12}{41:<18}0    / 0",
                ],
                [
                    *lead("" if flat else chip["chip"], chip.get(second_id[1], "")),
                    "0000:00:00.0" if "pcie" in chip.get("failing", ()) else (chip["bus"] or "NA").upper(),
                    f"{0:<12}{'0    / 0          ' if hbm else ''}{usage}",
                ],
            ]
        )
    processes = [[["NPU ID" if flat else "NPU     Chip", "Process id", "Process name", "Process memory(MB)"]]]
    for card in dict.fromkeys(chip["card"] for chip in chips):
        rows = [
            [str(card) if flat else f"{card:<8}{chip['chip']}", pid, "python3", 1024]
            for chip in chips
            for pid in chip["pids"]
            if chip["card"] == card and "processes" not in chip.get("failing", ())
        ]
        processes.append(rows or [[f"No running processes found in NPU {card}"]])
    version = state["driver_version"]
    title = f"+{'-' * 97}+\n| {f'npu-smi {version}':<33}{f'Version: {version}':<62} |\n"
    return title + _box([6, 16, 13, 51] if flat else [25, 13, 51], *groups) + _box([25, 13, 24, 24], *processes)


def _map(state):
    if state["dcmi_api"] == 2:
        rows = [("NPU ID", "Slot ID", "Chip ID", "Chip Phy-ID", "Chip Name")]
        rows += [(chip["card"], chip["physical"], 0, chip["physical"], chip["name"]) for chip in state["chips"]]
    else:
        with_physical = state["generation"] == "A3"
        rows = [("NPU ID", "Chip ID", "Chip Logic ID", *["Chip Phy-ID"] * with_physical, "Chip Name")]
        for card in dict.fromkeys(chip["card"] for chip in state["chips"]):
            own = [chip for chip in state["chips"] if chip["card"] == card]
            for chip in own:
                name = chip["name"] if with_physical else f"Ascend {chip['name']}"
                rows.append((card, chip["chip"], chip["logic"], *[chip["physical"]] * with_physical, name))
            rows += [(card, len(own), "-", *["-"] * with_physical, "Mcu")] * state["has_mcu"]
    return "".join("\t" + "".join(f"{cell!s:<31}" for cell in row).rstrip() + "\n" for row in rows)


def _list(state):
    cards = [chip["card"] for chip in state["chips"]]
    blocks = [_fields(("NPU ID", card), ("Chip Count", cards.count(card))) for card in dict.fromkeys(cards)]
    return "\n".join(text for _, text, _ in (_fields(("Total Count", len(blocks))), *blocks))


def _board(state, chip, whole_card, one_chip):
    detailed = chip["mainboard_id"] >= 0
    return _fields(
        ("NPU ID", chip["card"]),
        ("Chip ID", chip["chip"] if not whole_card else None),
        ("NPU Name", chip["npu_name"] if one_chip else None),
        ("Chip Name", chip["name"] if one_chip else None),
        ("Serial Number", chip["signs"]["serial"] if whole_card else None),
        ("Software Version", state["driver_version"] if whole_card else None),
        ("Firmware Version", chip["firmware"]),
        ("Compatibility", chip["compatibility"] if whole_card else None),
        ("Board ID", f"0x{chip['board_id']:02x}"),
        (
            "Main Board ID",
            f"0x{chip['mainboard_id']:02x}{'(1P)' * one_chip * whole_card}" if detailed and whole_card else None,
        ),
        ("PCIe Bus Info", (chip["bus"] or "NA").upper()),
        ("Slot ID", chip["signs"]["slot"] if whole_card else None),
    )


def _super_pod(pod, flat):
    if not pod:
        return 217, "This device does not support querying spod-info.\n", ""
    return _fields(
        ("SDID", None if flat else pod["sdid"]),
        ("Super Pod Size", pod["size"]),
        ("Super Pod ID", pod["id"]),
        ("Chassis ID", pod["chassis"]) if "chassis" in pod else ("Server Index", pod["server_index"]),
        ("Super Pod Type", pod["type"] if flat else None),
    )


def answers(state):
    """(status, stdout, stderr) by arguments."""
    if not state["chips"] or state["smi_failure"]:
        status, text = state["smi_failure"] or (187, "dcmi module initialize failed. ret is -8005\n")
        return dict.fromkeys(("info", "info -m"), (status, text, ""))
    flat = state["dcmi_api"] == 2
    found = {"info": (0, state["smi_overview"] or _overview(state), ""), "info -m": (0, _map(state), "")}
    found["info -l"] = (0, _list(state), "")
    for chip in state["chips"]:
        card = f"-i {chip['card']}"
        if state["has_mcu"]:
            found[f"upgrade -b mcu {card}"] = _fields(("Version", "24.2.1"))
        own = card if flat else f"{card} -c {chip['chip']}"
        found.setdefault(f"info -t board {card}", _board(state, chip, whole_card=True, one_chip=flat))
        found.setdefault(f"info -t board {own}", _board(state, chip, whole_card=False, one_chip=True))
        codes = " ".join(chip["codes"]) or "NA"
        found[f"info -t health {own}"] = _fields(
            ("Health" if flat else "Health Status", chip["health"]), ("Error Code", codes)
        )
        found[f"info -t spod-info {own}"] = _super_pod(chip["pod"], flat)
        lines = (f"\tProcess id:{pid} Process name:python3 Process memory(MB):1024\n" for pid in chip["pids"])
        found[f"info -t proc-mem {own}"] = (0, "".join(lines) or "\tNo process in device.\n", "")
        if "processes" in chip.get("failing", ()):
            found[f"info -t proc-mem {own}"] = (211, 'Failed to query "proc-mem" info.\n', "")
        if state["smi_remaps"] and not flat:
            ids = {"Chip Physical ID": "physical", "Chip Logic ID": "logic", "NPU ID": "card", "Chip ID": "chip"}
            text = "".join(f"\t{label:<30}:{chip[key]}\n" for label, key in ids.items())
            found[f"info -t phyid-remap -p {chip['physical']}"] = (0, text, "")
    return {**found, **chip_health.smi_answers(state)}
