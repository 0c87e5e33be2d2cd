import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils._hccn import conf
from plugins.module_utils._hccn.changes import safe_order

GOOD = "address_1=10.0.0.5\nnetmask_1=255.255.255.0\n"
VALUES = {1: {"address": "10.0.0.5", "netmask": "255.255.255.0"}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (GOOD.replace("\n", "\r\n"), "carriage return"),
        ("\ufeff" + GOOD, "byte order mark"),
        (" " + GOOD, "does not start with exactly address_1="),
        (GOOD.replace("address_1=", "address_1 = "), "does not start with exactly address_1="),
        (GOOD.replace("address", "Address"), "does not start with exactly address_1="),
        (GOOD.replace("0.5", "0.5 # rack 3"), "is not an IPv4 address"),
        (GOOD.replace("0.5", "0.05"), "is not an IPv4 address"),
        (GOOD.replace("10.0.0.5", '"10.0.0.5"'), "is not an IPv4 address"),
        (GOOD.replace("255.0", "0.255"), "not a contiguous netmask"),
        ("address_1=10.0.0.9\n" + GOOD, "is ignored, because line 1 sets it"),
        ("address_1=10.0.0.5\n", "is ignored without netmask_1"),
    ],
)
def test_names_what_the_tool_would_misread_and_mends_it(text, cause):
    assert any(cause in flaw.cause and flaw.misread for flaw in conf.flaws(text))
    assert conf.render(text, VALUES) == GOOD


def test_comments_unknown_keys_and_repeating_keys_are_fine():
    text = f"# rack 3\n\n{GOOD}address_10=10.0.0.6\nnetmask_10=255.0.0.0\nfuture_key_1=x\n"
    text += "arp_1=-i eth1 -s a b\narp_1=-i eth1 -s c d\n"
    assert conf.flaws(text) == []
    assert conf.stored_values(text)[1] == VALUES[1]


def test_a_missing_final_newline_only_warns():
    assert [flaw.misread for flaw in conf.flaws(GOOD.rstrip())] == [False]


def test_utf16_is_named():
    assert "UTF-16" in conf.flaws(GOOD.encode("utf-16").decode("utf-8", "replace"))[0].cause


addresses = st.ip_addresses(v=4).map(str)
foreign_lines = st.sampled_from(
    [
        "# note",
        "",
        "arp_0=-i eth0 -s 1.1.1.1 m",
        "arp_0=-i eth0 -s 2.2.2.2 m",
        "tcbw_3=1,2",
        "bond_address_0=9.9.9.9",
        "junk",
    ]
)
own_lines = st.builds(
    "{}_{}={}".format, st.sampled_from(["address", "gateway", " address"]), st.integers(0, 2), addresses
)
files = st.lists(foreign_lines | own_lines, max_size=12).map(lambda lines: "".join(line + "\n" for line in lines))


@given(files, addresses)
def test_rendering_sets_the_value_keeps_the_rest_and_is_idempotent(text, address):
    wanted = {1: {"address": address}}
    result = conf.render(text, wanted)
    assert conf.stored_values(result)[1]["address"] == address
    assert conf.render(result, wanted) == result
    before, after = (
        [line for line in side.splitlines() if not line.strip().startswith("address_1=")] for side in (text, result)
    )
    assert before == after


@given(files, st.integers(0, 300))
def test_a_write_cut_at_any_byte_loses_no_line(text, cut):
    assert conf.merge(text, text[:cut]) == text


@given(st.permutations(range(6)))
def test_the_order_never_gives_a_port_an_address_that_a_sibling_holds(targets):
    live = {port: {"address": f"10.0.0.{port}"} for port in range(6)}
    wanted = {port: {"address": f"10.0.0.{target}"} for port, target in enumerate(targets)}
    now = {port: values["address"] for port, values in live.items()}
    for port, park in safe_order(wanted, live):
        now[port] = f"parked {port}" if park else wanted[port]["address"]
        assert len(set(now.values())) == 6
    assert now == {port: values["address"] for port, values in wanted.items()}
