"""The task files, the steps that they name, the store between them, and the types of the settings agree."""

import ast
import inspect
import re
from collections import Counter

import pytest
import yaml

from plugins.module_utils._host.errors import Refusal
from plugins.plugin_utils._fleet.settings import ALL_ROLES, Settings, options
from plugins.plugin_utils._fleet.store import Slot
from plugins.plugin_utils._steps.catalogue import FLEET_STEPS, HOST_STEPS
from tests.declarations import annotation_of
from tests.support import PROJECT

TASK_FILES = [
    *PROJECT.glob("playbooks/**/*.yml"),
    *PROJECT.glob("roles/*/tasks/*.yml"),
    *PROJECT.glob("roles/*/vars/*"),
]
SOURCES = list(PROJECT.glob("plugins/plugin_utils/**/*.py"))
STEPS = {"npufleet.ascend._fleet": FLEET_STEPS.by_name, "npufleet.ascend._host": HOST_STEPS.by_name}


def maps_in(value):
    if isinstance(value, dict):
        yield value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from maps_in(inner)


MAPS = [(path, found) for path in TASK_FILES for found in maps_in(yaml.safe_load(path.read_text()))]


def test_each_task_names_a_step_with_its_options_and_each_step_has_a_task():
    used = set()
    for _, task in MAPS:
        for action in STEPS.keys() & task.keys():
            given = dict(task[action])
            used.add((action, given["step"]))
            inspect.signature(STEPS[action][given.pop("step")]).bind("play", **given)
            assert action.endswith("_host") or task.get("run_once") is True, task
    assert used == {(action, name) for action, steps in STEPS.items() for name in steps}


def test_each_private_variable_is_both_set_and_read():
    text = "".join(path.read_text() for path in (*TASK_FILES, *PROJECT.glob("plugins/plugin_utils/_fleet/probes.py")))
    given = Counter(name for _, found in MAPS for name in found if name.startswith("__"))
    given.update(found[key] for _, found in MAPS for key in ("register", "loop_var", "key") if key in found)
    named = Counter(re.findall(r"\b__(?!future)[a-z]\w*[a-z]\b", text))
    assert [name for name in named if not 0 < given[name] < named[name]] == []
    assert len(named) <= 40


def test_a_kind_of_settings_gives_each_variable_the_type_of_its_spec():
    specs, seen = options(ALL_ROLES), set(Settings.__annotations__)
    for path in SOURCES:
        classes = (node for node in ast.parse(path.read_text()).body if isinstance(node, ast.ClassDef))
        for field in (field for node in classes for field in node.body if isinstance(field, ast.AnnAssign)):
            if (name := field.target.id) in specs:
                assert ast.unparse(field.annotation) == annotation_of(name, specs[name], {}), f"{path.name}: {name}"
                seen.add(name)
    assert set(specs) - seen == set(), "nothing reads these variables"


def test_no_two_slots_share_a_name():
    names = re.findall(r'Slot\[.*\]\("([^"]+)"', "".join(path.read_text() for path in SOURCES))
    assert names
    assert [name for name, uses in Counter(names).items() if uses > 1] == []


def test_no_two_classes_share_a_name():
    sources = (path for path in PROJECT.glob("plugins/*_utils/**/*.py"))
    names = Counter(name for path in sources for name in re.findall(r"^class (\w+)", path.read_text(), re.M))
    assert [name for name, uses in names.items() if uses > 1] == []


def test_a_slot_keeps_each_keys_value_until_it_is_taken():
    slot, odd = Slot("test"), "../" + "n" * 300
    slot.clear()
    slot.put({"a": {2, 1}}, odd)
    slot.put([], "n02")
    assert (slot.find(odd), slot.find("n03"), slot.find()) == ({"a": [1, 2]}, None, None)
    with pytest.raises(ZeroDivisionError), slot.changing("n02") as value:
        value.extend(map(lambda number: 1 / number, (1, 0)))  # noqa: C417
    assert slot.take_each(["n02", "n03"]) == {"n02": []}
    with pytest.raises(Refusal, match="no earlier task of this run has left the test"):
        slot.get("n02")
