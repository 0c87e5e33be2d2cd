"""Where accelerator domains come from."""

from __future__ import annotations

from dataclasses import dataclass

from ansible.module_utils.common.validation import check_type_dict

from ...module_utils._host.errors import Refusal
from .._fleet.racks import super_pod_domains
from .._kubernetes.kinds import NodeObject
from .._kubernetes.names import is_label_key
from .._kubernetes.nodes import labels_of
from .providers import Member

ASCEND, LABEL, NVIDIA_SMI, NONE = SOURCES = ("ascend", "kubernetes-label", "nvidia-smi", "none")
# Where nothing is given and the provider has no source of its own, topology_domain alone counts.
DECLARED = "inventory"
DRA_LABEL = "nvidia.com/gpu.clique"


@dataclass(frozen=True)
class Accelerator:
    source: str
    key: str | None = None


def accelerator_of(provider: str, given: object, is_given: bool) -> Accelerator:
    if not is_given:
        defaults = {"dra": Accelerator(LABEL, DRA_LABEL), "ascend": Accelerator(ASCEND)}
        return defaults.get(provider, Accelerator(DECLARED))
    try:
        options = check_type_dict(given)
        label = check_type_dict(options.get("kubernetes_label") or {})
    except TypeError:
        raise Refusal(f"topology_accelerator is {given!r}; give source and kubernetes_label.key as maps") from None
    unknown = sorted({*options} - {"source", "kubernetes_label"} | {*label} - {"key"})
    source = str(options.get("source") or "").strip().lower() if options else NONE
    key = str(label.get("key") or "").strip()
    if unknown:
        raise Refusal(f"topology_accelerator has no option {unknown[0]}; it takes source and kubernetes_label.key")
    if source not in SOURCES:
        raise Refusal(f"topology_accelerator.source is {source!r}, not one of {', '.join(SOURCES)}")
    if provider == "dra" and source != LABEL:
        raise Refusal(f"the provider dra needs topology_accelerator.source {LABEL}, or no topology_accelerator")
    if source == LABEL and not is_label_key(key):
        raise Refusal(f"topology_accelerator.kubernetes_label.key is {key!r}, not the key of a label")
    return Accelerator(source, key if source == LABEL else None)


def domains_of(accelerator: Accelerator, member: Member, node: NodeObject | None) -> tuple[str | None, str | None]:
    host, settings = member.host, member.settings
    domain, sub_domain = settings.get("topology_domain"), settings.get("topology_sub_domain")
    if accelerator.source == LABEL:
        return (labels_of(node).get(str(accelerator.key), "").strip() if node else "") or None, None
    if accelerator.source == NVIDIA_SMI:
        return member.seen["clique"], None
    if accelerator.source == NONE:
        return None, None
    found = super_pod_domains(host) if accelerator.source == ASCEND and not (domain or host.failure) else (domain, None)
    return found[0], f"{found[0]}-{sub_domain}" if found[0] and sub_domain else found[1]
