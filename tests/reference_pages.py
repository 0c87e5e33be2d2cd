"""Writes the pages that follow from the code: the rule catalogue, the facts, each role's README and its types."""

import ast
import re
from pathlib import Path

import yaml

from plugins.plugin_utils._report.document import RUN_RULES, RUN_WARNINGS, UNCHECKED
from plugins.plugin_utils._rules.catalogue import RULES
from plugins.plugin_utils._rules.codes import CODES
from tests.declarations import fact_types, keys_of, settings_source

PROJECT = Path(__file__).parents[1]
_GENERATED = "<!-- Written by `make docs`. -->\n\n"
_GUIDES = {"probe": "facts"}
_LOCK = ("rollout_lock_hosts", "rollout_take_over")
_KUBERNETES = ("npufleet_kubeconfig", "npufleet_kube_context", "npufleet_node_name")
_INSTANCE = ("topology_instance", "topology_region")
_SCHEDULER = ("npufleet_slurm_host", *_KUBERNETES)
_WAITS = ("driver_idle_timeout", "driver_reboot_timeout", "driver_return_timeout")
# The variables of other roles that steer a role. Its README takes their rows from the spec that declares them.
_BORROWED = {
    "burn_in": ("rollout_drain", *_LOCK, *_SCHEDULER),
    "diagnose": (*_SCHEDULER, *_INSTANCE, "npufleet_report_dir", "gate_history", "gate_report_url"),
    "fleet_report": ("npufleet_report_dir", "gate_history", "gate_report_url"),
    "node_labels": (*_KUBERNETES, *_INSTANCE, "topology_node_selector"),
    "repair": (
        *("rollout_drain", "rollout_drain_timeout", "rollout_wait_for_jobs", "rollout_drain_options"),
        *("rollout_stop_daemonsets", "rollout_release_timeout", *_LOCK, *_WAITS, *_SCHEDULER, *_INSTANCE),
        *("npufleet_converge_roles", "burn_in_consent"),
    ),
    "rollout": (
        *("driver_allow_firmware_mismatch", "driver_allow_removal", "driver_prebuilt", "driver_boot_kernel"),
        *("driver_stage_timeout", "driver_install_timeout", *_WAITS, *_SCHEDULER, *_INSTANCE),
        "npufleet_converge_roles",
    ),
}


def _text(description):
    text = description if isinstance(description, str) else " ".join(description)
    return re.sub(r"\b[CMOPV]\(([^)#]*)(?:#\w+)?\)", r"`\1`", text)


def _table(header, rows):
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))


def _variables(options, prefix=""):
    for name, option in options.items():
        default = (
            yaml.safe_dump(option["default"], default_flow_style=True).splitlines()[0] if "default" in option else ""
        )
        kind = ", ".join(f"`{choice}`" for choice in option.get("choices", ())) or option["type"]
        yield (
            f"`{prefix}{name}`",
            kind,
            "required" if option.get("required") else default and f"`{default}`",
            _text(option["description"]),
        )
        yield from _variables(option.get("options", {}), f"{name}{'[]' * (option['type'] == 'list')}.")


def _facts():
    types, queue, sections = fact_types(), ["NpuFacts", "RdmaFacts", "HostFacts"], []

    def shown(annotation):
        text = re.sub(r"NotRequired\[(.*)\]", r"\1, optional", ast.unparse(annotation))
        text = text.replace("dict[str, ", "map of ").replace("list[", "list of ").replace("]", "")
        queue.extend(name for name in re.findall(r"\w+", text) if name in types and name not in queue)
        linked = re.sub(r"\w+", lambda word: f"[{word[0]}](#{word[0].lower()})" if word[0] in types else word[0], text)
        return linked.replace(" | None", " or null")

    for name in queue:
        rows = [(f"`{key}`", shown(annotation), comment) for key, (annotation, comment) in keys_of(types, name).items()]
        sections.append(f"\n### {name}\n\n{types[name].about}\n\n{_table(('Key', 'Type', 'Content'), rows)}")
    guide = (PROJECT / "docs/facts.md").read_text().partition("## Reference")[0]
    return f"{guide}## Reference\n\n{_GENERATED.strip()}\n{''.join(sections)}"


def _codes():
    rows = [
        (
            code,
            entry.meaning[0].upper() + entry.meaning[1:],
            ", ".join(f"`{one.id}`" for one in RULES if code in one.codes),
        )
        for code, entry in CODES.items()
    ]
    return (
        f"{_GENERATED}# Error codes\n\n`gate_codes` and `gate_log` know these codes. A finding of one of a code's"
        " [rules](rules.md) may explain it. Most codes also have causes within the job.\n\n"
        + _table(("Code", "Meaning", "Rules"), rows)
    )


def _readmes():
    specs = {
        path.parents[1]: yaml.safe_load(path.read_text())["argument_specs"]["main"]
        for path in sorted(PROJECT.glob("roles/*/meta/argument_specs.yml"))
    }
    declared = {name: option for spec in specs.values() for name, option in spec["options"].items()}
    header = ("Variable", "Type", "Default", "Meaning")
    for role, spec in specs.items():
        guide = f"docs/{_GUIDES.get(role.name, role.name)}.md"
        text = (
            f"{_GENERATED}# npufleet.ascend.{role.name}\n\n{_text(spec['description'])}"
            f" See [{guide}](../../{guide}).\n\n{_table(header, _variables(spec['options']))}"
        )
        if role.name in _BORROWED:
            borrowed = {name: declared[name] for name in _BORROWED[role.name]}
            text += f"\n## Variables of other roles that steer it\n\n{_table(header, _variables(borrowed))}"
        yield role / "README.md", text


def pages():
    rows = [(f"`{rule_id}`", f"{message}.", fix, "", "") for rule_id, (message, fix) in RUN_RULES.items()]
    rows += [(f"`{rule_id}`", f"Warns: {text}.", fix, "", "") for rule_id, (text, fix) in RUN_WARNINGS.items()]
    rows += [
        (f"`{rule.id}`", rule.summary, rule.fix, ", ".join(rule.fixed_by), ", ".join(rule.codes))
        for rule in (UNCHECKED, *RULES)
    ]
    found = {
        PROJECT / "docs/rules.md": f"{_GENERATED}# Rules\n\nA rule fails its host unless its entry says otherwise."
        " A roll takes a host with a finding only if it has work for a role or package under Fixed by."
        " Codes are the errors that a job would show.\n\n" + _table(("Rule", "Finds", "Fix", "Fixed by", "Codes"), rows)
    }
    found[PROJECT / "docs/codes.md"] = _codes()
    found[PROJECT / "docs/facts.md"] = _facts()
    found[PROJECT / "plugins/plugin_utils/_fleet/variables.py"] = settings_source()
    found.update(_readmes())
    return found


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text)
