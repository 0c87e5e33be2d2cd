"""hccn_tool -roce_test and ib_write_bw. A receiver is a file in its host's hardware, which a sender answers.

A test on an NPU runs on the device, so its file outlives the tool. No traffic takes any time.
"""

import fcntl
import glob
import json
import os
import time
from contextlib import suppress

from . import hardware

# As field reports of 200G ports have it.
EFFICIENCY = 0.98
_POLL_SECONDS, _NPU_WAIT_SECONDS = 0.05, 1600
_RULE = "-" * 87 + "\n"
_STATUS = "Dsmi get perftest status end. (status={})\n"
_NPU_OPTIONS = {"-s": (1, 874736000), "-n": (5, 20000), "-D": (1, 500), "-p": (0, 65535), "-tclass": (0, 255)}
_NO_ANSWER = "Couldn't connect to {}:{}\nUnable to open file descriptor for socket connection\n"
_BROKEN = " Completion with error at client\n Failed status 12: wr_id 0 syndrom 0x81\nscnt=128, ccnt=0\n"


def leftovers(folder):
    """The tests that are running on the host's devices."""
    return sorted(name for name in os.listdir(folder) if name.endswith(".receiver"))


def _hosts(folder):
    return sorted(glob.glob(os.path.join(glob.escape(folder), "../../*/hardware")))


def _read(path):
    with suppress(FileNotFoundError), open(path) as stream:
        return stream.read()
    return ""


def _table(title, size, gbps, unit, has_peak=True):
    rate = gbps if unit == "Gb" else gbps * 1e9 / 8 / 2**20
    return (
        f"{_RULE}                    {title} BW Test\n Dual-port       : OFF\n Mtu             : 4096[B]\n{_RULE}"
        f" #bytes     #iterations    BW peak[{unit}/sec]    BW average[{unit}/sec]   MsgRate[Mpps]\n"
        f" {size}    93205            {rate * has_peak:.2f}            {rate:.2f}\t\t   0.023302\n{_RULE}"
    )


def _receive(folder, name, options, seconds):
    """The rate that a sender has written, or None after a reset or the time limit."""
    path, deadline = os.path.join(folder, name), time.monotonic() + seconds
    hardware.replace(folder, name, json.dumps({"options": options}))
    while (text := _read(path)) and "gbps" not in json.loads(text) and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
    with suppress(FileNotFoundError):
        os.unlink(path)
    return json.loads(text or "{}").get("gbps")


def _send(folder, name, options, gbps):
    """False unless a receiver waits with the same options."""
    with hardware.locked(folder):
        if json.loads(_read(os.path.join(folder, name)) or "{}") != {"options": options}:
            return False
        hardware.replace(folder, name, json.dumps({"gbps": gbps}))
        return True


def _npu_gbps(source, target, traffic_class):
    """A port has a `share` of its rate, or only a `receive_share`. Its switch has an `uplink_share`."""
    ends = (source, target)
    shares = [port.get("share", 1) for port in ends] + [target.get("receive_share", 1)]
    shares += [port.get("uplink_share", 1) for port in ends if source["switch"] != target["switch"]]
    shares += [0.6 for port in ends if port.get("lossless_class", traffic_class) != traffic_class]
    return min(port["speed"] for port in ends) / 1000 * EFFICIENCY * min(shares)


def roce_test(folder, arguments):
    from .switches import _carries

    _, number, _, *words = arguments.split()
    state = hardware.load(folder)
    chip = next((chip for chip in state["chips"] if chip["physical"] == int(number)), None)
    if not chip or not chip["port"]:
        return (1, "", "Get invalid major cmd.\n") if state["dcmi_api"] == 2 else (13, "", "Cmd execute failed!\n")
    if words == ["reset"]:
        with hardware.locked(folder), suppress(FileNotFoundError):
            os.unlink(os.path.join(folder, f"npu{number}.receiver"))
        return 0, "", ""
    test, *words = words[words[0] == "-inet6" :]
    if "-tcp" not in words:
        return 0, 'Please add "-tcp"\n', ""
    words.remove("-tcp")
    given = dict(zip(words[::2], words[1::2], strict=True))
    address, device = given.pop("address", None), given.pop("-d", "hns_0")
    if test not in ("ib_send_bw", "ib_write_bw", "ib_read_bw") or given.keys() - _NPU_OPTIONS.keys():
        return 3, "", "Get unknown option.\n"
    if any(not _NPU_OPTIONS[key][0] <= int(value) <= _NPU_OPTIONS[key][1] for key, value in given.items()):
        return 1, "", "Invalid parameter.\n"
    if chip["port"].get("short_of_memory") and given.keys() - {"-s", "-n"}:
        return (
            1,
            "",
            "There isn't enough memory to perform the requested, only -n and -s parameters are allowed here.\n",
        )
    if not address and f"npu{number}.receiver" in leftovers(folder):
        return 2, _STATUS.format(2), "Roce perftest is doing, please try later.\n"

    def failed(report):
        return 255, f"{_STATUS.format(1)}{_STATUS.format(3)}roce_report:\n{report}", "Cmd execute failed!\n"

    options = [test, given.get("-s"), given.get("-D"), given.get("-p", "18515")]
    if device != f"hns_{chip['chip']}":
        return failed(f"IB device {device} not found\n")
    if address:
        chips = ((host, other) for host in _hosts(folder) for other in hardware.load(host)["chips"] if other["port"])
        found = (pair for pair in chips if address in (pair[1]["port"]["address"], pair[1]["port"]["IPv6address"]))
        host, other = next(found, (None, None))
        gbps = (
            other
            and _carries(chip["port"], other["port"], 64)
            and _npu_gbps(chip["port"], other["port"], int(given.get("-tclass", 0)))
        )
        if not gbps or not _send(host, f"npu{other['physical']}.receiver", options, gbps):
            return failed(_NO_ANSWER.format(address, options[-1]))
    else:
        began = time.monotonic()
        gbps = _receive(folder, f"npu{number}.receiver", options, _NPU_WAIT_SECONDS)
        if gbps is None:
            is_late = time.monotonic() - began >= _NPU_WAIT_SECONDS
            return (1, _STATUS.format(2), "The cmd line execute timeout!\n") if is_late else failed("")
    report = _table("Send", given.get("-s", 65536), gbps, "MB", has_peak=bool(address))
    return 0, f"{_STATUS.format(1)}{_STATUS.format(2)}{_STATUS.format(1)}roce_report:\n{report}", ""


def _hca_gbps(folder, name):
    state = hardware.load(folder)
    rate = _read(f"{state['root']}/sys/class/infiniband/{name}/ports/1/rate")
    return rate and float(rate.split()[0]) * EFFICIENCY * state.get("hca_shares", {}).get(name, 1)


def _is_listening(folder, port):
    """A receiver on an HCA is a process of the host, and ends with it."""
    with open(os.path.join(folder, f"tcp{port}.socket"), "w") as socket:
        try:
            fcntl.flock(socket, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def ib_write_bw(folder, arguments):
    import getopt

    pairs, server = getopt.getopt(arguments.split(), "d:i:x:p:s:D:q:F", ["report_gbits", "tclass="])
    given = {"-p": "18515", "-s": "65536", **dict(pairs)}
    gbps, port, options = _hca_gbps(folder, given["-d"]), given["-p"], [given.get(key) for key in ("-s", "-D", "-q")]
    if gbps == "":
        return 1, "", f"IB device {given['-d']} not found\n Unable to find the Infiniband/RoCE device\n"
    if server:
        for host in _hosts(folder):
            root = hardware.load(host)["root"]
            names = f"{_read(f'{root}/proc/net/fib_trie')} {_read(f'{root}/etc/hostname')}".split()
            if server[0] in names and _is_listening(host, port):
                gbps = min(gbps, float(_read(os.path.join(host, f"tcp{port}.gbps")) or 0))
                if _send(host, f"tcp{port}.server", options, gbps):
                    break
        else:
            return 1, "", _NO_ANSWER.format(server[0], port)
    else:
        if _is_listening(folder, port):
            return 1, "", f"Couldn't listen to port {port}\n"
        hardware.replace(folder, f"tcp{port}.gbps", str(gbps))
        with open(os.path.join(folder, f"tcp{port}.socket"), "w") as socket:
            fcntl.flock(socket, fcntl.LOCK_EX)
            gbps = _receive(folder, f"tcp{port}.server", options, float("inf"))
    if not gbps:
        return 1, "", _BROKEN if server else " Failed to exchange data between server and clients\n"
    return 0, _table("RDMA_Write", given["-s"], gbps, "Gb" if "--report_gbits" in given else "MiB"), ""
