"""The schemas of Volcano's and Kueue's resources, with the constraints that their CRDs put on what we write."""

_DNS_LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_SUBDOMAIN = rf"{_DNS_LABEL}(\.{_DNS_LABEL})*"
_HOSTNAME = "kubernetes.io/hostname"


def _object(required=(), **properties):
    return {"type": "object", "required": list(required), "properties": properties}


def _text(pattern, longest):
    return {"type": "string", "pattern": f"^{pattern}$", "maxLength": longest}


def _ruled(schema, rules):
    return {**schema, "x-kubernetes-validations": [{"message": text, "rule": rule} for text, rule in rules.items()]}


def _hypernode():
    member = _object(
        ["type", "selector"],
        type={"type": "string", "enum": ["Node", "HyperNode"]},
        selector=_object(["exactMatch"], exactMatch=_object(["name"], name=_text(_SUBDOMAIN, 253))),
    )
    members = {"type": "array", "minItems": 1, "items": member}
    return _object(["tier"], tier={"type": "integer", "minimum": 0}, members=members)


def _topology(has_fixed_levels):
    """Kueue lets no level change up to release 0.19."""
    level = _object(["nodeLabel"], nodeLabel=_text(f"({_SUBDOMAIN}/)?([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]", 316))
    rules = {
        "must be unique": "self.all(one, self.exists_one(other, other == one))",
        "the host name must be the last level": f"self.all(one, one.nodeLabel != '{_HOSTNAME}'"
        " || one == self[size(self) - 1])",
        **({"field is immutable": "self == oldSelf"} if has_fixed_levels else {}),
    }
    levels = {"type": "array", "minItems": 1, "maxItems": 16, "items": level, "x-kubernetes-list-type": "atomic"}
    return _object(["levels"], levels=_ruled(levels, rules))


def schema_of(kind, has_fixed_levels):
    specs = {
        "HyperNode": _hypernode(),
        "Topology": _topology(has_fixed_levels),
        "ResourceFlavor": _object(topologyName=_text(_SUBDOMAIN, 253)),
    }
    return _object(["spec"], spec=specs[kind])
