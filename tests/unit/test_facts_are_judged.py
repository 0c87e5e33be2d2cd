"""No fact is read for nothing: the controller uses it, or its comment says what else it is for."""

import ast
import re

from tests.declarations import PROJECT, fact_types

# The table of a port's settings lives on the host's side, and the rules go through it.
SOURCES = [*PROJECT.glob("plugins/plugin_utils/**/*.py"), PROJECT / "plugins/module_utils/_hccn/settings.py"]
PURPOSE = re.compile(r"\. For \w")


def words_in_use():
    """Whole strings, so that a word in a message or a comment does not count."""
    nodes = (node for path in SOURCES for node in ast.walk(ast.parse(path.read_text())))
    return {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}


def test_every_fact_is_used_or_has_a_stated_purpose():
    used = words_in_use()
    idle = [
        f"{name}.{key}"
        for name, declared in fact_types().items()
        for key, (_, comment) in declared.keys.items()
        if key not in used and not PURPOSE.search(comment)
    ]
    assert not idle, f"Judge these, or end their comments with a sentence that starts with For: {' '.join(idle)}"
