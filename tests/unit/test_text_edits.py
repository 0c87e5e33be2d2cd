import json
import tomllib

from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils._host import json_edit
from plugins.module_utils._runtimes.toml_text import Toml

TEXT = st.text("a数\U0001f600\"'\\{}[],:#\n ", max_size=4)
KEYS = st.sampled_from(["a", "b", "}", '":', "数"])
VALUES = st.recursive(
    st.none() | st.integers(0, 2) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)
OBJECTS = st.dictionaries(KEYS, VALUES)
LAYOUTS = st.fixed_dictionaries(
    {
        "indent": st.sampled_from([None, 0, 4, "\t"]),
        "separators": st.sampled_from([(",", ":"), (" , ", " : ")]),
        "ensure_ascii": st.booleans(),
    }
)


@given(before=OBJECTS, after=OBJECTS, layout=LAYOUTS)
def test_edited_json_has_the_wanted_value(before, after, layout):
    assert json.loads(json_edit.updated("a", json.dumps(before, **layout), after)) == after


@given(document=OBJECTS.filter(bool), value=VALUES, layout=LAYOUTS)
def test_a_json_key_that_comes_and_goes_leaves_the_same_text(document, value, layout):
    text = json.dumps(document, **layout)
    assert json_edit.updated("a", json_edit.updated("a", text, {**document, "new": value}), document) == text


@given(items=st.lists(TEXT, max_size=3), space=st.sampled_from(["", " ", "\n  ", "\r\n", ' # "a", ]\n']))
def test_a_toml_array_is_read_and_extended_as_a_real_parser_reads_it(items, space):
    literals = ('"' + "".join(f"\\U{ord(sign):08x}" for sign in item) + '"' for item in items)
    literals = [*literals, *(json.dumps(item, ensure_ascii=False) for item in items)]
    toml = Toml("a", f"a = [{space}{f',{space}'.join(literals)}{space}]\n")
    assert toml.strings((), "a") == items * 2
    assert tomllib.loads(toml.with_first_items((), "a", ["new"]).text) == {"a": ["new", *items, *items]}
