"""What counts as a secret. In doubt, `may_be_secret` says yes, for masking, and `credential_in` says no, for rules."""

from __future__ import annotations

import re
from functools import lru_cache

from k8slint.hints import Any, Literal

URL_PASSWORD = r"://[^\s:/@]{0,100}:([^\s/@]{1,200})@"

_PASSWORD_NAMES = ("password", "passwd", "passphrase", "_pass")
_KEY_NAMES = ("secret", "token", "apikey", "api_key", "secret_key", "secretkey", "secret_access_key", "private_key")
_LOOSE_NAMES = r"(?<!by)pass$|pwd$|dsn$|passwords$|tokens$|credentials?$|.key$|secrets$"
# Under these, people write a Secret's name or one of its keys as often as a secret.
_AMBIGUOUS_NAMES = r"(?<!client)(?<!client_)secrets?$|(?<!api)(?<!api_)key$|credentials?$"
_REFERENCE_NAMES = r"existing|external_?secret|pull_?secret|proxy_pass|(?:topology|values|label|public|pub)_?key"
_REFERENCE = r"[a-z]+(?:[-_./][a-z]+)+|[A-Z]+(?:_[A-Z]+)+"
_PLACEHOLDER = r"\$\{\w+\}|\$\(\w+\)|\{\{[^{}]*[ .][^{}]*\}\}"

_SHORTEST_KEY = 8
_SWITCHES = ("true", "false", "yes", "no", "on", "off", "0", "1", "none", "null")
# A path, a URL, a reference to a vault or a variable, or text that is still to be replaced.
_INDIRECT = r"^(?:\.{0,2}/|[$<%@\[]|__|ENC[\[(]|(?:vault|arn|env|file|ref\+\w+|projects)[:/])|://|\$[({]|\{\{|\s"
_WORD = r"[a-z]+[0-9]{0,2}|[A-Z]+[0-9]{0,2}"
_WORD_OR_HASH = rf"{_WORD}|[a-z0-9]{{1,10}}"
_PRIVATE_KEY = r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----\s+[A-Za-z0-9+/]{40}"


def is_secret(data: Any) -> bool:
    """Whether it is meant as a Secret, however it is mistyped. A reference to one has a `name` of its own."""
    if not isinstance(data, dict):
        return False
    if "stringData" in data:
        return "metadata" in data or "apiVersion" in data
    if type(kind := data.get("kind")) is not str or kind.lower() not in ("secret", "secrets"):
        return False
    return "data" in data or "metadata" in data or ("apiVersion" in data and "name" not in data)


def may_be_secret(name: str, value: str) -> bool:
    """Of a value under a key, or in a variable, of this name."""
    meaning = _meaning(name)
    if not (meaning and value) or value.lower() in _SWITCHES or re.fullmatch(_PLACEHOLDER, value):
        return False
    if meaning == "secret" or credential_in(name, value):
        return True
    return meaning == "either" and not re.fullmatch(_REFERENCE, value)


@lru_cache(maxsize=4096)
def _meaning(name: str) -> Literal["secret", "reference", "either"] | None:
    name = _normal(name)
    if not (name.endswith(_PASSWORD_NAMES + _KEY_NAMES) or re.search(_LOOSE_NAMES, name)):
        return None
    if re.search(_REFERENCE_NAMES, name):
        return "reference"
    return "either" if re.search(_AMBIGUOUS_NAMES, name) else "secret"


def credential_in(name: str, value: str) -> str | None:
    """A name alone proves nothing: the value must fit too."""
    if "PRIVATE KEY" in value and re.search(_PRIVATE_KEY, value):
        return "a private key"
    is_url = "@" in value and "\n" not in value
    if is_url and (url := re.search(URL_PASSWORD, value)) and not re.search(_INDIRECT, url[1]):
        return "a URL with a password"
    name = _normal(name)
    if not value or not name.endswith(_PASSWORD_NAMES + _KEY_NAMES):
        return None
    if value.lower() in _SWITCHES or re.search(_INDIRECT, value.strip()):
        return None
    if name.endswith(_PASSWORD_NAMES):
        return None if name.endswith("proxy_pass") else "a password"
    return "a credential" if len(value) >= _SHORTEST_KEY and not _is_name(value) else None


def _normal(name: str) -> str:
    return name.lower().replace("-", "_").replace(".", "_")


def _is_name(value: str) -> bool:
    """`TLS_SECRET: web-tls` names a Secret, and `TOKEN: GITHUB_TOKEN` a variable."""
    first, *rest = re.split(r"[-_./]", value)
    return bool(re.fullmatch(_WORD, first)) and all(re.fullmatch(_WORD_OR_HASH, word) for word in rest)
