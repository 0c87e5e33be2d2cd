"""ascend-dmi, and hccl_test's all_reduce_test. A chip's `load_shares` slow it, by ascend-dmi's name of the test."""

import os
import sys
import time

from . import hardware

# As a field report of a 910B3 has them.
_FIGURES = {"fp16": 313.7, "d2d": 1538.0, "h2d": 24.8, "d2h": 27.6}
_TITLES = {"d2d": "Device to Device", "h2d": "Host to Device", "d2h": "Device to Host"}
_RULE = "-" * 89 + "\n"
_PROMPT = (
    "This test will affect the business on this server. To ensure the correctness and accuracy of the test,"
    " perform the operation separately.Do you want to continue?(Y/N)"
)


def _after(words, option, default=None):
    return words[words.index(option) + 1] if option in words else default


def _unloadable(*scripts):
    """The lab's set_env.sh files set these variables."""
    if not all(os.environ.get(name) for name in scripts):
        return 127, "", "error while loading shared libraries: libascendcl.so: cannot open shared object file\n"
    return None


def _show_loaded_signs(folder, logic):
    """A chip shows its `loaded_signs` for two seconds of its next test."""

    def show(signs):
        with hardware.locked(folder):
            state = hardware.load(folder)
            chip = next(chip for chip in state["chips"] if chip["logic"] == logic)
            earlier, chip["signs"] = chip["signs"], {**chip["signs"], **chip.pop("loaded_signs", signs)}
            hardware.save(folder, state)
        return earlier

    idle = show({})
    time.sleep(2)
    show(idle)


def ascend_dmi(folder, arguments):
    words = arguments.split()
    if failure := _unloadable("ASCEND_HOME_PATH", "ASCEND_TOOLBOX_HOME"):
        return failure
    if "-q" not in words and sys.stdin.readline().strip().lower() != "y":
        return 0, _PROMPT, ""
    test, logic = _after(words, "-t"), int(_after(words, "-d", 0))
    chip = next((chip for chip in hardware.load(folder)["chips"] if chip["logic"] == logic), None)
    if chip is None or test not in _FIGURES:
        return 1, "", "Invalid parameter.\n"
    if "loaded_signs" in chip:
        _show_loaded_signs(folder, logic)
    value = _FIGURES[test] * chip.get("load_shares", {}).get(test, 1)
    if "-f" in words:
        heading = "    Device        Execute Times        Duration(ms)        TFLOPS@FP16        Power(W)\n"
        return 0, f"{_RULE}{heading}{_RULE}    {logic}     432,000,000     1703     {value:.3f}     338.5\n{_RULE}", ""
    heading = "  ID    Size(Bytes)    Execute Times    Bandwidth(GB/s)    Elapsed Time(us)\n"
    rows = f"  {logic}    {_after(words, '-s', 8388608)}    100    {value:.6f}    1373.77\n" * (
        25 if test == "d2d" else 1
    )
    return 0, f"{_TITLES[test]} Test\nDevice {logic}: Ascend {chip['name']}.\n{_RULE}{heading}{_RULE}{rows}{_RULE}", ""


def _bytes(size):
    return int(size.rstrip("KMG")) << 10 * ("KMG".find(size[-1]) + 1)


def mpirun(folder, arguments):
    """Wrong sums do not change the exit status, and the table shows only the check of rank 0."""
    words, state = arguments.split(), hardware.load(folder)
    if failure := _unloadable("ASCEND_HOME_PATH"):
        return failure
    size, last, ranks = _bytes(_after(words, "-b")), _bytes(_after(words, "-e")), int(_after(words, "-n"))
    out = f"the minbytes is {size}, maxbytes is {last}, iters is 20, warmup_iters is 5\n"
    if state.get("hccl_leftover") or ranks > len(state["chips"]) or not os.path.isfile(words[2]):
        error = "hccl interface return err ./common/src/hccl_test_common.cc:538, retcode: 7 \n"
        return 1, out + f"{error}This is an error in init_hcclComm.\n" * ranks, ""
    wrong = [chip["logic"] for chip in state["chips"] if chip.get("sums_wrongly")]
    out += "data_size(Bytes): | aveg_time(us): | alg_bandwidth(GB/s): | check_result:\n"
    while size <= last:
        time = 800 + size / 30000
        row = f"{size:<17} | {time:<14.2f} | {size / time / 1000:<20.5f} | "
        out += "".join(f"local rank_id {rank}, check result failed, {row}failed\n" for rank in wrong)
        out += f"{row}{'failed' if 0 in wrong else 'success'}\n"
        size *= int(_after(words, "-f"))
    return 0, out, ""
