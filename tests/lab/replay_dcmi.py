"""A libdcmi.so that answers each recorded call with the recorded bytes."""

import subprocess
import tempfile
from pathlib import Path

# Each parameter is 0 for a number, or the size of its buffer. A bundle cannot write beyond these.
_OF_A_CHIP = {
    "device_type": (4,),
    "device_chip_info": (132,),
    "device_chip_info_v2": (132,),
    "device_board_info": (16,),
    "mainboard_id": (4,),
    "device_health": (4,),
    "device_network_health": (4,),
    "device_compatibility": (4,),
    "device_errorcode_v2": (4, 512, 0),
    "device_error_code_list": (4, 512, 0),
    "device_pcie_info": (64,),
    "device_pcie_info_v2": (64,),
    "device_hbm_info": (32,),
    "device_memory_info_v3": (112,),
    "device_resource_info": (1024, 4),
    "device_proc_mem_info": (1024, 4),
    # The size that the caller gives is the real limit.
    "device_info": (0, 0, 1024, 4),
    "device_ecc_info": (0, 28),
    "multi_ecc_record_info": (0, 4, 1792),
    "multi_ecc_record_info_v2": (0, 4, 1792),
    "device_frequency": (0, 4),
    "device_utilization_rate": (0, 4),
    "device_temperature": (4,),
    "device_pcie_error_cnt": (48,),
    "device_current_fault_event": (46080, 0, 4),
    "device_elabel_info": (1280,),
    "device_pcie_slot_id": (4,),
    "device_ub_slot_id": (4,),
    "netdev_pkt_stats_info": (0, 464),
    "extra_statistics_info": (0, 96),
    "ub_port_link_status": (148,),
    "port_pkt_stats_info": (8, 520),
    "device_component_static_version": (0, 256, 0),
    "chip_phy_id_by_dev_id": (4,),
}
_PARAMETERS = {
    **{f"dcmi_get_{name}": (0, 0, *sizes) for name, sizes in _OF_A_CHIP.items()},
    **{f"dcmiv2_get_{name}": (0, *sizes) for name, sizes in _OF_A_CHIP.items()},
    **dict.fromkeys(("dcmi_init", "dcmiv2_init"), ()),
    **dict.fromkeys(("dcmi_get_driver_version", "dcmiv2_get_driver_version"), (256, 0)),
    "dcmi_get_card_list": (4, 256, 0),
    "dcmiv2_get_device_list": (256, 4, 0),
    "dcmi_get_card_elabel_v2": (0, 1280),
    "dcmi_get_card_pcie_slot": (0, 4),
    "dcmi_get_device_num_in_card": (0, 4),
    "dcmi_get_device_logic_id": (4, 0, 0),
    "dcmi_get_device_phyid_from_logicid": (0, 4),
}
_BAD_PARAMETER = -8001


def _answer(call, sizes):
    conditions, copies = ["1"], []
    for index, (argument, size) in enumerate(zip(call["arguments"], sizes, strict=True)):
        if not size:
            conditions.append(f"a{index} == (int){int(argument)}")
            continue
        content = bytes.fromhex(argument)
        if len(content) > size:
            raise ValueError(f"{call['function']} has written more than its buffer of {size} bytes")
        escaped = "".join(f"\\x{byte:02x}" for byte in content)
        if call["function"].endswith("_device_info") and size == 1024:
            conditions.append(f"*(unsigned *)a{index + 1} >= {len(content)}")
        if call["function"].endswith("_port_pkt_stats_info") and size == 8:
            # It is the question, and no answer.
            conditions.append(f"*(unsigned long long *)a{index} == {int.from_bytes(content, 'little')}ull")
        copies.append(f'memcpy(a{index}, "{escaped}", {len(content)});')
    return f"if ({' && '.join(conditions)}) {{ {' '.join(copies)} return {int(call['code'])}; }}"


def _source(dcmi):
    lines = ["#include <signal.h>", "#include <string.h>", "#include <unistd.h>"]
    if dcmi["hung"] or (dcmi["status"] or 0) < 0:
        end = "sleep(600)" if dcmi["hung"] else f"raise({-int(dcmi['status'])})"
        lines.append(f"__attribute__((constructor)) static void end(void) {{ {end}; }}")
    for name in sorted({call["function"] for call in dcmi["calls"]}):
        if name not in _PARAMETERS:
            raise ValueError(f"the lab does not know the parameters of {name!r}")
        sizes = _PARAMETERS[name]
        parameters = ", ".join(f"{'void *' if size else 'int '}a{index}" for index, size in enumerate(sizes))
        answers = (_answer(call, sizes) for call in dcmi["calls"] if call["function"] == name)
        lines += [f"int {name}({parameters or 'void'}) {{", *answers, f"return {_BAD_PARAMETER}; }}"]
    return "\n".join(lines)


def library(dcmi):
    with tempfile.TemporaryDirectory() as folder:
        built = Path(folder, "libdcmi.so")
        command = ["cc", "-shared", "-fPIC", "-o", built, "-x", "c", "-"]
        subprocess.run(command, input=_source(dcmi), text=True, check=True, timeout=120)
        return built.read_bytes()
