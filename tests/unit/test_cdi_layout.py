"""Our own specs are read without a YAML parser, and never otherwise than by one."""

from hypothesis import given
from hypothesis import strategies as st

from plugins.plugin_utils._cdi import layout, spec_text, specs

_PLAIN = st.text("/a0 :#-[],{}'", min_size=1, max_size=6)
_ANY = st.text('/a :#"\\\n\x85\x7f\u2028é', min_size=1, max_size=4)


def _documents(words):
    return st.builds(
        specs.document,
        words,
        st.dictionaries(words, st.lists(words, min_size=1, max_size=2), min_size=1, max_size=3),
        st.lists(words, min_size=1, max_size=2),
        st.lists(st.fixed_dictionaries({"path": words}, optional={"hostPath": words}), max_size=2),
        st.lists(st.builds(specs.mount, words, words, st.booleans()), max_size=2),
    )


@given(_documents(_PLAIN))
def test_a_plain_spec_is_read_back(document):
    text = layout.text_of(document)
    assert layout.read(text) == document == spec_text.parse(text, is_json=False)


@given(_documents(_PLAIN) | _documents(_ANY), st.data())
def test_an_edited_spec_is_read_as_yaml_is_or_not_at_all(document, data):
    lines = layout.text_of(document).splitlines(keepends=True)
    place, other = (data.draw(st.integers(0, len(lines) - 1)) for __ in range(2))
    lines[place] = data.draw(st.sampled_from(["", lines[other], f" {lines[place]}", lines[place] * 2, lines[place]]))
    found = layout.read("".join(lines))
    assert found is None or found == spec_text.parse("".join(lines), is_json=False)
