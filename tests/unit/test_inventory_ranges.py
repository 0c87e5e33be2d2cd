import pytest

from plugins.module_utils._host.errors import Refusal
from plugins.plugin_utils._inventory import ranges


def test_the_last_address_is_always_included():
    assert ranges.addresses("10.0.0.254-10.0.1.3", 3) == ["10.0.0.254", "10.0.1.1", "10.0.1.3"]
    assert ranges.addresses("fd00::1-fd00::3", "2") == ["fd00::1", "fd00::3"]


@pytest.mark.parametrize(
    ("pattern", "step", "cause"),
    [("10.0.0.2-10.0.0.1", 1, "not below"), ("10.0.0.1-10.0.0.2", 0, "step_len"), ("10.0.0.1-11.0.0.1", 1, "limit")],
)
def test_a_wrong_range(pattern, step, cause):
    with pytest.raises(Refusal, match=cause):
        ranges.addresses(pattern, step)


@pytest.mark.parametrize("name", ["node-01", "a-b", "10.0.0.1", "1-2"])
def test_a_name_with_a_dash_is_no_range(name):
    assert not ranges.is_range(name)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("w-{index}", "w-3"),
        ("10.1.0.{index*8-7},10.1.0.{ index*8-6 }", "10.1.0.17,10.1.0.18"),
        ("{ip+'-'+str(int(index/2))}", "10.0.0.9-1"),
        ("{{ other }}", "{{ other }}"),
    ],
)
def test_expressions(text, expected):
    assert ranges.expand(text, "10.0.0.9", 3) == expected


@pytest.mark.parametrize("text", ["pass{word}", "{ip.upper()}", "{9**9**9}", "{ip*999999999}", "{1/0}"])
def test_anything_else_is_refused_without_being_shown(text):
    with pytest.raises(Refusal, match="not arithmetic") as caught:
        ranges.expand(text, "10.0.0.9", 3)
    assert text not in str(caught.value)
