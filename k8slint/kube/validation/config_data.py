"""ConfigMaps and Secrets. No message holds a value."""

from __future__ import annotations

from k8slint.kube.validation.blocks import Block
from k8slint.kube.validation.formats import DATA_KEY
from k8slint.kube.validation.metadata import byte_length
from k8slint.kube.wording import quoted

_MOST_BYTES = 1024 * 1024
_DOCKER_KEYS = {"kubernetes.io/dockercfg": ".dockercfg", "kubernetes.io/dockerconfigjson": ".dockerconfigjson"}
_REQUIRED_KEYS = {
    "kubernetes.io/tls": ("tls.crt", "tls.key"),
    "kubernetes.io/ssh-auth": ("ssh-privatekey",),
    **{secret_type: (key,) for secret_type, key in _DOCKER_KEYS.items()},
}


def check_config_map(root: Block) -> None:
    text, binary = root["data"], root["binaryData"]
    _check_entries(root, text, binary)
    for key in binary.data:
        if key in text:
            fault = f"{quoted(key)} is in both `data` and `binaryData`"
            binary.refuse("duplicate-entry", key, fault, "Keep one of them.", text.see(key, "the other"), on_key=True)


def check_secret(root: Block) -> None:
    text, binary = root["stringData"], root["data"]
    _check_entries(root, text, binary)
    secret_type, keys = root.get("type"), {*text.data, *binary.data}
    if secret_type == "kubernetes.io/service-account-token":
        root["metadata"]["annotations"].require("kubernetes.io/service-account.name")
    elif not all(_has_readable_keys(root, block) for block in (text, binary)):
        return
    elif secret_type == "kubernetes.io/basic-auth" and keys.isdisjoint(("username", "password")):
        _refuse_missing_key(root, "username", "`username` or `password`")
    elif missing := [key for key in _REQUIRED_KEYS.get(secret_type, ()) if key not in keys]:
        _refuse_missing_key(root, missing[0], " and ".join(f"`{key}`" for key in missing))
    elif secret_type in _DOCKER_KEYS:
        _check_docker_config(text, binary, _DOCKER_KEYS[secret_type])
    elif secret_type == "kubernetes.io/ssh-auth":
        (text if "ssh-privatekey" in text else binary).require("ssh-privatekey")


def _has_readable_keys(root: Block, entries: Block) -> bool:
    """False where a key was dropped, because its value or the whole mapping is of the wrong type."""
    lost = (path for path in root.review.obj.unreadable if path[:1] == entries.path)
    return all(len(path) > 1 and path[1] in entries.data for path in lost)


def _check_entries(root: Block, text: Block, binary: Block) -> None:
    text.keys_match(DATA_KEY)
    binary.keys_match(DATA_KEY)
    text_size = sum(map(byte_length, text.data.values()))
    binary_size = sum(_decoded_size(value) for key, value in binary.data.items() if key not in text)
    if text_size + binary_size > _MOST_BYTES:
        fault = f"The values take {text_size + binary_size:,} bytes, of {_MOST_BYTES:,} allowed"
        larger = text if text_size > binary_size else binary
        larger.refuse("too-large", (), fault, f"Split the {root.kind}, or use a volume.", on_key=True)


def _decoded_size(value: str | list[int]) -> int:
    if isinstance(value, list):
        return len(value)
    return (len(value) - value.count("\n") - value.count("\r") - value.count("=")) * 3 // 4


def _refuse_missing_key(root: Block, key: str, needed: str) -> None:
    holder = "stringData" if "stringData" in root and "data" not in root else "data"
    fault = f"A Secret of type `{root.get('type')}` needs {needed}"
    root.refuse("missing-field", (holder, key), fault, "Add what is missing, or write `type: Opaque`.")


def _check_docker_config(text: Block, binary: Block, key: str) -> None:
    import base64
    import json

    holder = text if key in text else binary
    content = holder.get(key)
    if holder is binary:
        decoded = bytes(content) if isinstance(content, list) else base64.b64decode(content)
        content = decoded.decode(errors="replace")
    try:
        is_object = isinstance(json.loads(content, parse_constant=int), dict | None)  # `int` refuses NaN.
    except (ValueError, RecursionError):
        is_object = False
    if not is_object:
        cure = "Make it with `kubectl create secret docker-registry`."
        holder.refuse("invalid-value", key, f"`{key}` does not hold a JSON object", cure)
