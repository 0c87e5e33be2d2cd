"""`ansible-doc` tells the few plugins for users from the roles' plumbing."""

import ast
import re

import pytest
import yaml

from tests.support import PROJECT

PUBLIC = {
    *("modules/npu_facts", "modules/rdma_facts", "modules/node_facts", "modules/hccn", "modules/host_capture"),
    *("filter/ranktable_problems", "inventory/ascend_deployer", "callback/console"),
}
PLUGINS = sorted(
    f"{path.parent.name}/{path.stem}"
    for path in PROJECT.glob("plugins/*/[a-z]*.py")
    # An action is documented by its module.
    if path.parent.name not in ("action", "module_utils", "plugin_utils")
)


def documentation(plugin):
    statements = ast.parse((PROJECT / f"plugins/{plugin}.py").read_text()).body
    (text,) = (one.value.value for one in statements if ast.unparse(one).startswith("DOCUMENTATION ="))
    return yaml.safe_load(text)


def test_the_public_plugins_exist():
    assert set(PLUGINS) >= PUBLIC


@pytest.mark.parametrize("plugin", PLUGINS)
def test_a_plugin_without_an_underscore_is_public_or_marked_internal(plugin):
    doc = documentation(plugin)
    marks = {
        doc["short_description"].startswith("Internal. "),
        "npufleet.ascend._common.internal" in doc.get("extends_documentation_fragment", ()),
    }
    assert marks == {plugin not in PUBLIC}
    assert plugin in PUBLIC or doc["version_added"] == "0.1.0", "the name of new plumbing starts with an underscore"


def test_a_private_module_that_a_task_names_has_an_action():
    """Before 2.19, ansible-core would warn of it."""
    tasks = "".join(path.read_text() for part in ("roles", "playbooks") for path in PROJECT.glob(f"{part}/**/*.yml"))
    named = set(re.findall(r"^ +npufleet\.ascend\.(_\w+):", tasks, re.MULTILINE))
    assert named
    assert named - {path.stem for path in PROJECT.glob("plugins/action/*.py")} == set()
