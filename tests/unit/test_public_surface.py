"""`ansible-doc` tells the few plugins for users from the roles' plumbing."""

import ast
import re

import pytest
import yaml

from tests.support import PROJECT

PUBLIC = {
    *("modules/npu_facts", "modules/rdma_facts", "modules/node_facts", "modules/hccn", "modules/host_capture"),
    *("filter/ranktable_problems", "inventory/ascend_deployer", "inventory/cabling_plan", "callback/console"),
}
PLUGINS = sorted(
    f"{path.parent.name}/{path.stem}"
    for path in PROJECT.glob("plugins/*/[a-z]*.py")
    # An action is documented by its module.
    if path.parent.name not in ("action", "module_utils", "plugin_utils")
)
PRIVATE = [
    f"{kind}/{path.stem}" for kind in ("modules", "filter", "lookup") for path in PROJECT.glob(f"plugins/{kind}/_*.py")
]


def documentation(plugin):
    statements = ast.parse((PROJECT / f"plugins/{plugin}.py").read_text()).body
    (text,) = (one.value.value for one in statements if ast.unparse(one).startswith("DOCUMENTATION ="))
    return yaml.safe_load(text)


def test_the_plugins_without_an_underscore_are_the_public_ones():
    assert set(PLUGINS) == PUBLIC


@pytest.mark.parametrize("plugin", PRIVATE)
def test_a_private_plugin_says_so(plugin):
    doc = documentation(plugin)
    assert doc["short_description"].startswith("Private. ")
    assert "npufleet.ascend._common.private" in doc["extends_documentation_fragment"]


def test_a_private_module_that_a_task_names_has_an_action():
    """Before 2.19, ansible-core would warn of it."""
    tasks = "".join(path.read_text() for part in ("roles", "playbooks") for path in PROJECT.glob(f"{part}/**/*.yml"))
    named = set(re.findall(r"^ +npufleet\.ascend\.(_\w+):", tasks, re.MULTILINE))
    assert named
    assert named - {path.stem for path in PROJECT.glob("plugins/action/*.py")} == set()
