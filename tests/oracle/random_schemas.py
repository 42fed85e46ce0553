"""Seeded random CustomResourceDefinitions, resources for them, and damage to them."""

from copy import deepcopy

from tests.oracle.random_policies import some

FORMATS = {
    "byte": ["YQ==", "YQ", "a b", ""],
    "cidr": ["10.0.0.0/8", "010.0.0.0/08", "::/129", "10.0.0.1", "fd00::/8"],
    "date": ["2024-02-29", "2023-02-29", "0000-01-01", "2024-5-1"],
    "date-time": ["2024-05-01T10:00:00Z", "2024-05-01t10:00:00.5+02:00", "2024-05-01", "2024-05-01T25:00:00Z", ""],
    "duration": ["1h30m", "3 days", "0", "5", "soon", "1.5h", "2 weeks", "1y"],
    "email": ["a@example.com", "A <a@example.com>", "a", "a@b"],
    "hostname": ["example.com", "a_b", "a b", "localhost", "bücher.example"],
    "ipv4": ["10.0.0.1", "010.0.0.1", "10.0.0.256", "::ffff:10.0.0.1", "::1"],
    "ipv6": ["::1", "fd00:00000::1", "10.0.0.1", "fd00:::1"],
    "mac": ["00:11:22:33:44:55", "0011.2233.4455", "00:11"],
    "uri": ["https://example.com/a", "/a", "example.com", "*", "urn:a", ""],
    "uuid": ["123e4567-e89b-12d3-a456-426614174000", "123E4567E89B12D3A456426614174000", "123"],
    "made-up": ["a"],
}
PATTERNS = [
    r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$",
    r"^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$",
    r"^[[:alpha:]_][[:word:]]*\z",
    r"^\pL+[\p{Nd}\-]{0,2}$",
    r"^(?i)(abort|web)?$",
    r"^a(?i:B)|^\d{2,}$",
    r"^\Qa.b\E$|a{,2}",
    r"^[^\s/]+\b",
    r"^[]a-c\x{2e}]+?$",
    r"(?m)^web$",
    r"^(?P<name>\w+\.?)*$",
    r"b.",
]
TEXTS = ["", "a", "aB", "web", "WEB", "web\n", "a.b", "a-", "a{,2}", "1h30m", "12", "١٢", "é", "a b", "ab]", "b\n"]
NUMBERS = [-1, 0, 1, 2, 3, 10, 1.5, 2**31, 2**40]
ANYTHING = [None, None, True, 1, 1.5, "a", [], ["a"], [{"z": 1}], {}, {"z": 1}, {"z": {"y": None}}]
NAMES = ("a", "b", "c")
PRESERVES = "x-kubernetes-preserve-unknown-fields"
EMBEDS = "x-kubernetes-embedded-resource"
INT_OR_STRING = "x-kubernetes-int-or-string"


def random_crd(rng, group, fields=8):
    spec = {"type": "object", "properties": {f"f{n}": random_schema(rng, 2) for n in range(fields)}}
    status = {"type": "object", "required": ["phase"], "properties": {"phase": {"type": "string"}}}
    schema = {"type": "object", "properties": {"spec": spec, "status": status}}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    version |= some(rng, {"subresources": [{"status": {}}]}, 0.5)
    names = {"kind": "Widget", "plural": "widgets"}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"widgets.{group}"},
        "spec": {"group": group, "scope": "Namespaced", "names": names, "versions": [version]},
    }


def random_schema(rng, depth):
    schema = deepcopy(_container(rng, depth) if depth and rng.random() < 0.55 else _scalar(rng))
    return schema | ({"nullable": True} if rng.random() < 0.15 else {})


def _scalar(rng):
    bounds = some(rng, {"minimum": [0, 1], "maximum": [3, 10], "multipleOf": [2]}, 0.4)
    bounds |= {f"exclusive{key.title()}": True for key in bounds if key != "multipleOf" and rng.random() < 0.3}
    return rng.choice(
        [
            {"type": "string", **some(rng, {"minLength": [1, 2], "maxLength": [2, 3]}, 0.5)},
            *({"type": "string", "format": name} for name in rng.sample(sorted(FORMATS), 2)),
            *({"type": "string", "pattern": pattern} for pattern in rng.sample(PATTERNS, 2)),
            {"type": "string", "enum": ["a", "web"], **some(rng, {"default": ["a"]}, 0.5)},
            {"type": "integer", **bounds, **some(rng, {"format": ["int32", "int64"]}, 0.5)},
            {"type": "integer", "enum": [1, 2], "default": 1},
            {"type": "number", **bounds},
            {"type": "boolean"},
            {INT_OR_STRING: True, **some(rng, {"anyOf": [[{"type": "integer"}, {"type": "string"}]]}, 0.5)},
            {INT_OR_STRING: True, "pattern": r"^\d+$"},
            {PRESERVES: True},
        ]
    )


def _container(rng, depth):
    child = random_schema(rng, depth - 1)
    record = {"type": "object", "properties": {name: random_schema(rng, depth - 1) for name in NAMES}}
    choices = [{"required": [name]} for name in NAMES[:2]]
    rules = {"required": [["a"], ["a", "b"]], "oneOf": [choices], "anyOf": [choices], "not": choices, PRESERVES: [True]}
    key = rng.choice(({"required": ["a"]}, {"properties": {"a": {"type": "string", "default": "a"}}}))
    keyed = {"type": "object", "properties": {"a": {"type": "string"}, "b": child}, **key}
    return rng.choice(
        [
            *(record | some(rng, rules, 0.2) for _ in range(3)),
            {"type": "object", "default": {}, "properties": {"a": {"type": "string", "default": "a"}}},
            {"type": "object", "additionalProperties": child, **some(rng, {"maxProperties": [1]}, 0.3)},
            {"type": "object", **some(rng, {"additionalProperties": [True], PRESERVES: [True]}, 0.5)},
            {"type": "object", EMBEDS: True, PRESERVES: True},
            {"type": "array", "items": child, **some(rng, {"minItems": [1], "maxItems": [1], PRESERVES: [True]}, 0.2)},
            {"type": "array", "items": {"type": rng.choice(("string", "number"))}, "x-kubernetes-list-type": "set"},
            {"type": "array", "items": keyed, "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["a"]},
        ]
    )


def random_resource(rng, crd):
    fields = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]
    name = rng.choice(sorted(fields))
    return {
        "apiVersion": f"{crd['spec']['group']}/v1",
        "kind": "Widget",
        "metadata": {"name": "web"},
        "spec": {name: random_value(rng, fields[name])},
        **some(rng, {"status": [{}, {"phase": 1}, {"other": 1}]}, 0.04),
    }


def random_value(rng, schema):
    """Mostly of the right type."""
    if rng.random() < 0.12 or not (schema.keys() & {"type", INT_OR_STRING}):
        return rng.choice(ANYTHING)
    if schema.get(EMBEDS):
        metadata = [{"name": "a"}, {"name": 1}, {"nme": "a"}, {"labels": {"a": "b"}}, None]
        return some(rng, {"apiVersion": ["v1"], "kind": ["Pod"], "metadata": metadata}, 0.9)
    match schema.get("type"):
        case "object":
            others = schema.get("additionalProperties")
            children = schema.get("properties") or dict.fromkeys(NAMES, others if isinstance(others, dict) else {})
            value = {name: random_value(rng, child) for name, child in children.items() if rng.random() < 0.5}
            return value | some(rng, {"z": ANYTHING}, 0.08)
        case "array":
            items = [random_value(rng, schema["items"]) for _ in range(rng.randint(0, 2))]
            return items + items[:1] if rng.random() < 0.2 else items
        case "string":
            return rng.choice(FORMATS.get(schema.get("format")) or schema.get("enum", []) * 8 + TEXTS)
        case "boolean":
            return rng.random() < 0.5
    return rng.choice(NUMBERS if "type" in schema else [*NUMBERS, "12", "a"])


SCHEMA_DAMAGE = {
    "type": ["string", "object", "array", "int", "null", "", None, ["string"]],
    "default": [1, "a", {}, [], None],
    "description": ["a", 1],
    "summary": ["a", None],
    "required": [["a"], "a", True, []],
    "items": [{"type": "string"}, {}, [{"type": "string"}], [], None],
    "properties": [{"a": {"type": "string"}}, {"a": None}, {"a": "string"}, {"metadata": {"type": "object"}}, {}],
    "additionalProperties": [True, False, {"type": "string"}, {}],
    "pattern": ["^(?!a)", r"(a)\1", r"\d\z", "[(?=]", r"\\u", r"\12"],
    "anyOf": [[{"required": ["a"]}], [{"type": "object"}], [{"description": "a"}], [None], []],
    "minimum": [1, "1"],
    "maxLength": [1, 1.5],
    "exclusiveMinimum": [True, 1],
    "x-kubernetes-list-type": ["atomic", "set", "map", "list"],
    "x-kubernetes-list-map-keys": [["a"], ["z"], []],
    **dict.fromkeys(("$ref", "$schema", "id", "title", "example"), ("a", "")),
    **dict.fromkeys(("patternProperties", "definitions"), ({"a": {"type": "string"}}, {})),
    **dict.fromkeys(("uniqueItems", "nullable", PRESERVES, EMBEDS, INT_OR_STRING), (True, False)),
}
SPEC_DAMAGE = {
    "group": ["example", "other.example.com", "a.k8s.io", None],
    "scope": ["Cluster", "namespaced", None],
    "names": [{"kind": "Widget", "plural": "widgets", **more} for more in ({"shortNames": ["W"]}, {"singular": "w"})],
    "preserveUnknownFields": [True, False],
    "conversion": [{"strategy": "None"}, {"strategy": "Webhook"}],
}
COLUMNS = [{"name": "A", "type": name, "jsonPath": path} for name in ("date", "int") for path in (".a", "a")]
VERSION_DAMAGE = {
    "name": ["v2", "V1", "1.0", None],
    "storage": [False, None],
    "served": [False, None],
    "schema": [None, {}],
    "additionalPrinterColumns": [[column] for column in COLUMNS],
}


def mutated(rng, crd):
    """With one field changed."""
    version = crd["spec"]["versions"][0]
    if rng.random() < 0.05:
        crd["spec"]["versions"].append({**deepcopy(version), "name": "v2", "storage": rng.random() < 0.3})
    schema = rng.choice(list(_schemas_in(version["schema"]["openAPIV3Schema"])))
    owner, damage = rng.choice([(crd["spec"], SPEC_DAMAGE), (version, VERSION_DAMAGE), *[(schema, SCHEMA_DAMAGE)] * 8])
    key = rng.choice(sorted(damage))
    owner[key] = deepcopy(rng.choice(damage[key]))
    return crd


def _schemas_in(schema):
    yield schema
    for child in (*schema.get("properties", {}).values(), schema.get("items"), schema.get("additionalProperties")):
        if isinstance(child, dict):
            yield from _schemas_in(child)
