from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils._hccn import output
from plugins.module_utils._npu import smi_output

TWO_ROWS = """\
[INFO] a line from a preloaded library
+------------------------------------------------------------------------+
| npu-smi 26.0.0          Version: 26.0.rc1                              |
+-----------------+--------------+---------------------------------------+
| NPU   Name      | Health       | Power(W)  Temp(C)                     |
| Chip            | Bus-Id       | AICore(%) Memory-Usage(MB) HBM-Usage(MB) |
+=================+==============+=======================================+
| 2     910B2     | Warning      | 90.0      40                          |
| 0               | 0000:D1:00.0 | 0         700 / 15000  61000/ 65536   |
+=================+==============+=======================================+
| 5     910B2     | OK           | 90.0      40                          |
| 0               | NA           | 0         0 / 0        17/ 65536      |
+=================+==============+=======================================+

| NPU   Chip | Process id | Process name | Process memory(MB) | Process id in container |
| 2     0    | 300        |              | 5                  | 1                       |
| No running processes found in NPU 5                                                   |
[WARNING] The driver package may not be completely installed.
"""
FIELDS = ("card_id", "name", "health", "bus_id", "memory_used_mib", "memory_mib", "pids")


@pytest.mark.parametrize("save", [str, lambda text: "\ufeff" + text.replace("\n", " \r\n")])
def test_reads_a_table_among_other_lines(save):
    overview = smi_output.parse_overview(save(TWO_ROWS))
    assert overview.driver_version == "26.0.rc1"
    assert [tuple(chip[field] for field in FIELDS) for chip in overview.chips] == [
        (2, "910B2", "Warning", "0000:d1:00.0", 61000, 65536, [300]),
        (5, "910B2", "OK", None, 17, 65536, []),
    ]


def test_a_table_cut_in_the_middle_of_a_chip_is_refused():
    with pytest.raises(ValueError, match="has 3 rows"):
        smi_output.parse_overview(TWO_ROWS.partition("| 0               | NA")[0])


def test_a_card_without_a_process_row_is_unknown_and_not_idle():
    assert smi_output.parse_overview(TWO_ROWS.partition("| No running")[0]).chips[1]["pids"] is None


@given(
    order=st.permutations(["AICore(%)", "Memory-Usage(MB)", "HBM-Usage(MB)", "Fan(RPM)"]),
    gap=st.integers(1, 9),
    used=st.integers(0, 131072),
    health_last=st.booleans(),
)
def test_values_are_found_by_header_in_any_order_and_width(order, gap, used, health_last):
    values = {"AICore(%)": "3", "Memory-Usage(MB)": "5 / 10", "HBM-Usage(MB)": f"{used:<5}/ 131072", "Fan(RPM)": "NA"}
    space = " " * gap
    rows = [
        [f"NPU{space}Name", "Health", "Power(W)"],
        [f"Chip{space}Phy-ID", "Bus-Id", space.join(order)],
        [f"3{space}Ascend910", "OK", "-"],
        [f"1{space}7", "0000:0A:00.0", space.join(values[label] for label in order)],
    ]
    lines = ["|" + "|".join(row[index] for index in ((0, 2, 1) if health_last else (0, 1, 2))) + "|" for row in rows]
    (chip,) = smi_output.parse_overview("\n".join([*lines[:2], "+===+", *lines[2:]])).chips
    found = [chip[key] for key in ("card_id", "chip_id", "physical_id", "health", "bus_id", "memory_used_mib")]
    assert found == [3, 1, 7, "OK", "0000:0a:00.0", used]


@given(st.data())
def test_damaged_output_is_read_or_refused_and_never_crashes(data):
    start = data.draw(st.integers(0, len(TWO_ROWS)))
    text = (
        TWO_ROWS[:start]
        + data.draw(st.text("|+ \n/:-09NPU²", max_size=8))
        + TWO_ROWS[start + data.draw(st.integers(0, 200)) :]
    )
    for parse in (smi_output.parse_map, smi_output.parse_board, output.parse_dev_info, output.parse_lldp):
        with suppress(ValueError):
            parse(text)
    with suppress(ValueError):
        assert all(chip["health"] in ("OK", "Warning", None) for chip in smi_output.parse_overview(text).chips)
