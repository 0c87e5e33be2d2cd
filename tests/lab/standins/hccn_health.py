"""What hccn_tool prints about the health of a link. A link's `signs` hold what differs from a sound one."""

import math
import time
import zlib

_PRIORITIES = [f"_pri{priority}" for priority in range(8)]
# In the order of the tool, and of DCMI's answer.
PACKET_NAMES = (
    *("mac_tx_mac_pause_num", "mac_rx_mac_pause_num"),
    *(f"mac_{way}_pfc{priority}_pkt_num" for way in ("tx", "rx") for priority in ("", *_PRIORITIES)),
    *(f"mac_{way}_{kind}_{unit}_num" for way in ("tx", "rx") for kind in ("total", "bad") for unit in ("pkt", "oct")),
    "mac_rx_fcs_err_pkt_num",
    *(f"roce_{way}_{kind}_pkt_num" for way in ("rx", "tx") for kind in ("rc", "all", "err")),
    *(f"roce_{kind}_num" for kind in ("cqe", "rx_cnp_pkt", "tx_cnp_pkt", "unexpected_ack", "out_of_order")),
    *(f"roce_{kind}_num" for kind in ("verification_err", "qp_status_err", "new_pkt_rty", "ecn_db")),
    *(f"nic_{way}_all_{unit}_num" for way in ("tx", "rx") for unit in ("pkg", "oct")),
)
EXTRA_NAMES = (
    *("cw_total_cnt", "cw_before_correct_cnt", "cw_correct_cnt", "cw_uncorrect_cnt", "cw_bad_cnt", "trans_total_bit"),
    *("cw_total_correct_bit", "rx_full_drop_cnt", "pcs_err_cnt", "rx_send_app_good_pkts", "rx_send_app_bad_pkts"),
)
UB_NAMES = ("tx_busi_flit_num", "tx_recv_ack_flit", "retry_req_sum", "retry_ack_sum", "crc_error_sum")
_SOUND_COUNTS = {"trans_total_bit": 10**16, "cw_total_correct_bit": 10**8, "mac_rx_pfc_pkt_num": 10**9}
_NO_COMMAND = (1, "", "Get invalid major cmd.\nEnter [ hccn_tool -h ] for more details.\n")
_STARTED = 1_700_000_000


def _ok(*lines):
    return 0, "".join(f"{line}\n" for line in lines), ""


def counts(signs, names):
    return {name: {**_SOUND_COUNTS, **signs.get("counters", {})}.get(name, 0) for name in names}


def table(*rows):
    widths = [max(len(str(row[column])) for row in rows) for column in range(len(rows[0]))]
    border = "+" + "+".join("-" * (width + 2) for width in widths) + "+\n"
    lines = [
        "| " + " | ".join(str(cell).ljust(width) for cell, width in zip(row, widths, strict=True)) + " |\n"
        for row in rows
    ]
    return border + lines[0] + border + "".join(lines[1:]) + border


def _changes(signs, link, now):
    """The counts of ups and downs, and the last ten changes. `outages` are pairs of seconds ago and length."""
    started = now - signs["started"] if "started" in signs else _STARTED
    changes = [(started, "UP"), (started + 14, "DOWN"), (started + 15, "UP")]
    for ago, length in sorted(signs.get("outages", ()), reverse=True):
        changes += [(now - ago, "DOWN"), (now - ago + length, "UP")]
    if link == "DOWN":
        changes = [*changes, (now - signs["down_for"], "DOWN")] if "down_for" in signs else []
    ups = sum(state == "UP" for _, state in changes)
    return ups, len(changes) - ups, changes[::-1][:10]


def link_stat(number, signs, link="UP"):
    now = int(time.time())
    ups, downs, changes = _changes(signs, link, now)
    lines = (
        f"current time        : {time.ctime(now)}",
        f"link up count       : {ups}",
        f"link down count     : {downs}",
        "link change records :" + ("" if changes else " NA"),
        *(f"    {time.ctime(when)}    LINK {state}" for when, state in changes),
    )
    return _ok(*(f"[devid {number}]{line}" for line in lines))


def optical(serial, signs):
    """`module` is `optic`, `copper` or `none`, and `optic` holds the lines that differ."""
    module = signs.get("module", "optic")
    limits = {"Vcc": ("3465.00 mV", "3135.00 mV"), "Temp": ("70 C", "0 C")}
    limits.update({"TxPower": ("3.5481 mW", "0.2818 mW"), "RxPower": ("3.5481 mW", "0.1445 mW")})
    fields = {
        "present": "not present" if module == "none" else "present",
        "temperature": {"optic": "45 C", "copper": "not supported", "none": "NA"}[module],
        "high power enable reg": "enabled" if module == "optic" else "not enabled",
        "vendor name": "" if module == "none" else "Example",
        "vendor serial number": "" if module == "none" else serial,
    }
    if module == "optic":
        fields["Vcc"] = "3280.00 mV"
        fields.update({f"{way} Power{lane}": "1.0500 mW" for lane in range(4) for way in ("Tx", "Rx")})
    else:
        fields.update(dict.fromkeys(("Vcc", "Tx Power", "Rx Power"), "NA"))
    for name, pair in limits.items():
        for end, limit in zip(("High", "Low"), pair, strict=True):
            fields[f"{name} {end} Thres"] = limit if module == "optic" else "NA"
    if module == "optic":
        fields.update({f"Tx Bias{lane}": "7.5000 mA" for lane in range(4)})
        fields.update({f"{way} {flag} Flag": "0x0" for flag in ("Los", "LoL") for way in ("Tx", "Rx")})
        fields.update({f"Host SNR Lane{lane}": "not supported" for lane in range(4)})
        fields.update({f"Media SNR Lane{lane}": "22.5000 dB" for lane in range(4)})
    return _ok(
        "optical info:", *(f"{name:21}: {value}" for name, value in {**fields, **signs.get("optic", {})}.items())
    )


def roce(state, chip):
    number, port = chip["physical"], chip["port"]
    signs, is_first = port.get("signs", {}), state["generation"] == "910A"
    serial = signs.get("serial", f"OPT{zlib.crc32(state['root'].encode()):08X}{number:02}")
    packets, extra = counts(signs, PACKET_NAMES), counts(signs, EXTRA_NAMES)
    rate = extra["cw_total_correct_bit"] / max(extra["trans_total_bit"], 1)
    extra_lines = (*(f"{name} : {count}" for name, count in extra.items()), f"correcting_bit_rate : {rate:.2e}")
    fec = f"fec mode: {signs.get('fec', 'rs')} FEC mode"
    return {
        "-link_stat -g": link_stat(number, signs, port["link"]),
        "-optical -g": optical(serial, signs),
        "-stat -g": _ok("packet statistics:", *(f"{name}:{count}" for name, count in packets.items())),
        "-stat_extra -g": _NO_COMMAND if is_first else _ok("extra statistics info:", *extra_lines),
        "-fec -g": _ok(fec if is_first else "This device does not support switching fec mode."),
    }


def ub_optical(place, signs):
    """`rx_mw` holds each lane's light, and `flags` the rows that are abnormal."""
    module, head = signs["module"], ("NPU", "UDie", "Port", "Items")
    flags = [
        (*place, name, *["-" if module == "none" else "Abnormal" if name in signs.get("flags", ()) else "Normal"] * 4)
        for name in ("TxFault Flag", "TxLos Flag", "RxLos Flag", "TxLol Flag", "RxLol Flag")
    ]
    light = [f"{10 * math.log10(mw):.4f}" if mw else "-inf" for mw in signs.get("rx_mw", [1] * 4)]
    gauges = {
        "Bias Lane{}(mA)": (["7.5000"] * 4, "12.0000", "11.0000", "2.0000", "1.0000"),
        "TxPower Lane{}(dBm)": (["0.5000"] * 4, "6.0000", "5.0000", "-6.0000", "-8.0000"),
        "RxPower Lane{}(dBm)": (light, "6.0000", "5.0000", "-8.0000", "-10.0000"),
        "MediaSNR Lane{}(dB)": (["22.5000"] * 4, "-", "-", "-", "-"),
    }
    rows = []
    for item, (values, *limits) in list(gauges.items())[: 1 if module == "copper" else None]:
        for lane, value in enumerate(values):
            status = "-" if "-" in limits else "Normal" if float(limits[3]) <= float(value) else "Abnormal"
            use = f"optical_{9 + lane // 2 * 2}_lane_{lane % 2}" if item.startswith("Bias") else "-"
            rows.append((*place, item.format(lane), *([value, *limits, status] if module == "optic" else "-" * 6), use))
    text = table((*head, "Value", "HighAlarm", "HighWarn", "LowWarn", "LowAlarm", "Status", "Optical_use"), *rows)
    return 0, ("" if module == "copper" else table((*head, *(f"Lane{lane}" for lane in range(4))), *flags)) + text, ""


def ub(chip):
    """By whole command lines. A port without a `module` is electrical."""
    found = {}
    for name, link in chip["ub"]["links"].items():
        signs, place = chip["ub"].get("signs", {}).get(name, {}), (chip["logic"], *name.split("/"))
        where, lanes = "-i {} -u {} -p {}".format(*place), signs.get("lanes", 4)
        ups, downs, changes = _changes(signs, link, int(time.time()))
        # After tool_product.c, which sorts by whole seconds alone. This is the order that misleads.
        changes.sort(key=lambda change: (-change[0], change[1]))
        records = ((*place, f"LINK_{state}", time.asctime(time.gmtime(when))) for when, state in changes)
        history = table(("NPU", "UDie", "Port", "Link_Status", "Time_Stamp"), *records)
        width = (f"{100 * lanes} G", "X4", f"X{lanes}", "normal" if lanes == 4 else "downgraded")
        statistics = (f"{key}: {count}" for key, count in counts(signs, UB_NAMES).items())
        found[f"-g -link_stat {where}"] = 0, f"link up count : {ups}\nlink down count : {downs}\n{history}", ""
        speed = table(("NPU", "UDie", "Port", "Speed", "Cap", "Width", "Status"), (*place, *width))
        found[f"-g -speed {where}"] = 0, speed, ""
        found[f"-g -stat {where}"] = _ok("packet statistics:", f"port_id: {place[2]}", "is_uboe_port: 0", *statistics)
        if "module" in signs:
            found[f"-g -optical {where}"] = ub_optical(place, signs)
    return found


def certificates(number, signs):
    """The two streams of the lines that follow the TLS switch. `certificates` has days from now, for start and end."""
    out, err = "", ""
    for name, days in signs.get("certificates", {}).items():
        start, end = (time.asctime(time.gmtime(time.time() + 86400 * day)) for day in days)
        out += f"dev_id:{number}, [{name}] info:\n\t subject[/CN=npu]\n\t issuer[/CN=Example CA]\n"
        out += f"\t start_time[{start} GMT]\n\t end_time[{end} GMT]\n"
        status = 2 if days[1] <= 0 else int(days[1] <= 60)
        line = f"\t tls expiration status[{status}](0:normal, 1:near expiration, 2:has expired)\n"
        out, err = (out, err + line) if status == 2 else (out + line, err)
    return out, err


def dcmi_fields(state, chip):
    """A count, and that many numbers. The first generation has none, and of A5 only a `card` tells its lanes."""
    numbers = []
    if chip["port"] and state["generation"] != "910A":
        numbers = list(counts(chip["port"].get("signs", {}), (*PACKET_NAMES, *EXTRA_NAMES)).values())
    for name, link in chip["ub"]["links"].items() if chip["ub"] and chip["ub"].get("card") else ():
        signs = chip["ub"].get("signs", {}).get(name, {})
        lanes = 3 if link == "DOWN" else 1 if signs.get("lanes", 4) == 4 else 2
        numbers += [name.split("/")[1], lanes, *counts(signs, UB_NAMES).values()]
    return len(numbers), *numbers
