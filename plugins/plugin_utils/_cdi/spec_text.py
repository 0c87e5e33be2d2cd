"""Reads a spec as the CDI library does: JSON too as YAML, the first document only, and no key twice."""

from __future__ import annotations

import re
from typing import Any

import yaml

from ...module_utils._host.errors import Refusal, excerpt
from ...module_utils._host.strict_json import MAX_DEPTH

MAX_VALUES = 200_000

_TAG = "tag:yaml.org,2002:"
_TOO_DEEP = f"is nested deeper than the limit of {MAX_DEPTH} levels"


def parse(text: str, is_json: bool) -> Any:
    """Returns the first document. The text of a Refusal completes a sentence that starts with the file's name."""
    if "\ufffd" in text or "\0" in text:
        raise Refusal("is not UTF-8 text")
    try:
        # Go's parser takes tabs between JSON's tokens, and PyYAML does not.
        return _first_document(yaml.SafeLoader(text.replace("\t", " ") if is_json else text))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark and error.problem_mark.line + 1
        raise Refusal(f"does not parse at line {line}: {excerpt(str(error.problem))}") from None
    except (yaml.YAMLError, OverflowError) as error:
        raise Refusal(f"does not parse: {excerpt(str(error))}") from None
    except RecursionError:
        raise Refusal(_TOO_DEEP) from None


def _first_document(loader: yaml.SafeLoader) -> Any:
    root = loader.get_node() if loader.check_node() else None
    return loader.construct_document(_checked(root)) if root else None


def _checked(root: yaml.Node) -> yaml.Node:
    """Returns the tree if it is within the limits. Each use of an alias counts, since a few can stand for billions."""
    pending, count = [(root, 1)], 1
    while pending:
        node, depth = pending.pop()
        if isinstance(node, yaml.ScalarNode):
            _settle(node)
            continue
        if depth > MAX_DEPTH:
            raise Refusal(_TOO_DEEP)
        children = node.value
        if isinstance(node, yaml.MappingNode):
            _refuse_repeats([key for key, __ in node.value])
            children = [child for pair in node.value for child in pair]
        count += len(children)
        if count > MAX_VALUES:
            raise Refusal(f"has more than the limit of {MAX_VALUES:,} values")
        pending += ((child, depth + 1) for child in children)
    return root


def _refusal(node: yaml.Node, cause: str) -> Refusal:
    return Refusal(f"does not parse at line {node.start_mark.line + 1}: {cause}")


def _settle(node: yaml.ScalarNode) -> None:
    """Makes a scalar a string, unless it is null or a small number. PyYAML's other types each fail in their own way."""
    if re.search("[\ud800-\udfff]", node.value):
        raise _refusal(node, "an escape is half of a character")
    is_number = node.tag == f"{_TAG}int" and re.fullmatch(r"0|[1-9][0-9]{0,17}", node.value)
    if not is_number and node.tag not in (f"{_TAG}null", f"{_TAG}merge"):
        node.tag = f"{_TAG}str"


def _refuse_repeats(keys: list[yaml.Node]) -> None:
    seen = set()
    for key in keys:
        if isinstance(key, yaml.ScalarNode):
            if key.value in seen:
                raise _refusal(key, f"the key {excerpt(key.value)!a} is repeated")
            seen.add(key.value)
