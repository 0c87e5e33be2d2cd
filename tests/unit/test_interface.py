"""The documentation, the argument specs and the defaults say the same."""

import ast
import importlib
import re

import pytest
import yaml

from plugins.doc_fragments._common import ModuleDocFragment
from plugins.module_utils._hccn.declared import PORT_OPTIONS
from plugins.module_utils._host import wiring
from plugins.plugin_utils._fleet.settings import options
from tests.declarations import fact_types, mismatches
from tests.reference_pages import pages
from tests.support import PROJECT, EverySetting, probe, settings_from, write_cdi, write_transport

ROLES = tuple(sorted(path.name for path in (PROJECT / "roles").iterdir()))
KEYS = ("type", "elements", "default", "required", "choices")


def shape(spec):
    return {
        name: (
            {key: option[key] for key in KEYS if key in option},
            shape(option.get("options", option.get("suboptions", {}))),
        )
        for name, option in spec.items()
    }


@pytest.mark.parametrize("role", ROLES)
def test_a_roles_defaults_agree_with_its_spec(role):
    spec = yaml.safe_load((PROJECT / "roles" / role / "meta/argument_specs.yml").read_text())["argument_specs"]["main"]
    own = {name: option for name, option in spec["options"].items() if not name.startswith("npufleet_")}
    assert all(name.startswith(f"{role}_") for name in own)
    defaults = yaml.safe_load((PROJECT / "roles" / role / "defaults/main.yml").read_text()) if own else {}
    # Its templates may use facts, so it cannot be checked when the role starts.
    defaults.pop("node_labels_extra", None)
    assert defaults == {name: option["default"] for name, option in own.items() if "default" in option}


def test_the_role_and_the_module_take_the_same_ports():
    assert shape(options()["hccn_ports"]["options"]) == shape(PORT_OPTIONS)


@pytest.mark.parametrize("name", sorted(path.stem for path in (PROJECT / "plugins/modules").glob("*.py")))
def test_a_modules_documentation_agrees_with_its_spec(name, monkeypatch):
    module = importlib.import_module(f"plugins.modules.{name}")
    documentation = yaml.safe_load(module.DOCUMENTATION)
    documented = documentation.get("options", {})
    for fragment in documentation.get("extends_documentation_fragment", ()):
        part = fragment.partition("_common")[2].lstrip(".").upper() or "DOCUMENTATION"
        documented.update(yaml.safe_load(getattr(ModuleDocFragment, part))["options"])
    if hasattr(module, "main"):
        spec = dict(wiring.ROOT_OPTIONS)
        monkeypatch.setattr(wiring, "run", lambda own, _work: spec.update(own))
        module.main()
    else:
        # The options of a step are those of its function.
        action = importlib.import_module(f"plugins.action.{name}")
        spec = getattr(action, "OPTIONS", {"step": {"type": "str", "required": True}})
    assert shape(documented) == shape(spec)


def test_the_generated_pages_are_current():
    assert [page for page, text in pages().items() if page.read_text() != text] == [], "run `make docs`"


def test_every_fact_is_declared_with_its_type_and_meaning(lab):
    types, rich = fact_types(), {"cards": [0], "hcas": [{"bond": ["a", "b"]}], "super_pod": 1}
    hosts = [
        lab("A3", name="a3", **rich, addressed=True, runtimes={"dockerd": "28.3.0"}, ucx={"version": "1.22.0"}),
        lab("A5", name="a5", **rich, dcmi=False, rootinfo=True),
        lab("A2", name="a2", cards=[0], planted={"no_driver": True}),
    ]
    for host in hosts[:2]:
        write_cdi(host)
        write_transport(host, transport_devices="mlx5_0")
    facts = [probe(host).record()["facts"] for host in hosts]
    assert list(mismatches(types, ast.parse("list[NodeFacts]", mode="eval").body, facts, "")) == []
    del types["NodeFacts"]
    assert [key for one in types.values() for key, (_, meaning) in one.keys.items() if not meaning] == []


@pytest.mark.parametrize(
    "page", sorted(str(path.relative_to(PROJECT / "docs")) for path in PROJECT.glob("docs/**/*.md"))
)
def test_the_variables_in_a_pages_examples_are_valid(page):
    text = (PROJECT / "docs" / page).read_text()
    for example in map(yaml.safe_load, re.findall(r"```yaml\n(# (?:group|host)_vars.*?)```", text, re.DOTALL)):
        assert settings_from(example, EverySetting)["given"] == sorted(example)
    named = set(re.findall(rf"`((?:{'|'.join(ROLES)})_\w+)", text))
    plugins = {path.stem for path in PROJECT.glob("plugins/*/*.py")}
    others = {"probe_node", "gate_result", "gate_checks", "hccn_tool", "hccn_conf", "cdi_specs", "cdi_spec_dirs"}
    others |= {"node_labels_extra", "topology_result", "driver_version", "topology_files", "rollout_plan"}
    others |= {"burn_in_result", "repair_result", "rollout_result", "rollout_plan_result"}
    others |= {"driver_libraries", "ranktable_digest", "ranktable_servers", "gate_notify"}
    assert named - set(options(ROLES)) - plugins - others == set()


@pytest.mark.parametrize(("readme", "folder"), [("README.md", "docs/**"), ("README.zh-CN.md", "docs/jobs")])
def test_a_readme_links_to_every_page(readme, folder):
    linked = {PROJECT / path for path in re.findall(r"\]\(([^)#]+)", (PROJECT / readme).read_text("utf-8"))}
    assert set(PROJECT.glob(f"{folder}/*.md")) - linked == set()


def test_every_link_between_pages_leads_somewhere():
    for page in (*PROJECT.glob("README*.md"), *PROJECT.glob("docs/**/*.md"), *PROJECT.glob("roles/*/README.md")):
        for path, anchor in re.findall(r"\]\(([^)#:]+)(?:#([^)]+))?\)", page.read_text("utf-8")):
            assert (page.parent / path).exists(), f"{page.name}: {path}"
            headings = re.findall(r"^#+ (.*)", (page.parent / path).read_text(), re.MULTILINE) if anchor else [""]
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings], f"{page.name}: {anchor}"


def test_only_the_changelog_speaks_of_earlier_releases():
    manual = (*PROJECT.glob("README*.md"), *PROJECT.glob("docs/**/*.md"), *PROJECT.glob("roles/*/README.md"))
    assert [page.name for page in manual if re.search(r"(?<![\d.])0\.[12]\.0\b", page.read_text("utf-8"))] == []


def test_each_public_plugin_is_in_a_page():
    manual = "".join(page.read_text() for page in PROJECT.glob("docs/**/*.md"))
    public = {
        path.stem
        for kind in ("modules", "filter", "inventory", "callback")
        for path in PROJECT.glob(f"plugins/{kind}/[a-z]*.py")
        if "internal" not in path.read_text().lower()
    }
    assert "hccn" in public
    assert {name for name in public if not re.search(rf"(npufleet\.ascend\.|`){name}\b", manual)} == set()


@pytest.mark.parametrize(("role", "folder"), [("repair", "_repair"), ("burn_in", "_burn_in"), ("rollout", "_rollout")])
def test_a_roles_readme_lists_the_variables_of_other_roles_that_its_code_reads(role, folder):
    source = "".join(path.read_text() for path in PROJECT.glob(f"plugins/plugin_utils/{folder}/**/*.py"))
    read = set(re.findall(r'"(\w+)"', source)) & set(options(("rollout", "driver", "topology")))
    listed = set(re.findall(r"^\| `(\w+)`", (PROJECT / "roles" / role / "README.md").read_text(), re.MULTILINE))
    # The gate's README has the first, and the second is also the name of a fact.
    assert read - listed - {"npufleet_report_dir", "driver_version"} == set()
