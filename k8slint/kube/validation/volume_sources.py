"""What each type of volume needs."""

from __future__ import annotations

from k8slint.kube.problems import SeeAlso
from k8slint.kube.validation import gates
from k8slint.kube.validation.blocks import Block
from k8slint.kube.validation.containers import PULL_POLICIES
from k8slint.kube.validation.environment import IDENTITY_FIELDS, check_field_reference, check_resource_reference
from k8slint.kube.validation.formats import RELATIVE_PATH, SUBDOMAIN, SUBDOMAIN_PATTERN, TextFormat, patterned
from k8slint.kube.validation.metadata import check_labels_and_annotations
from k8slint.kube.validation.resources import check_amount
from k8slint.kube.validation.selectors import check_selector
from k8slint.kube.wording import quoted

_FILE_PATH = TextFormat(
    "invalid-path",
    "file path",
    "Write a relative path that neither starts with `..` nor steps up.",
    lambda text: RELATIVE_PATH.accepts(text) and not text.startswith(".."),
)
_VOLUME_FIELDS = (*IDENTITY_FIELDS, "metadata.labels", "metadata.annotations")
_PROJECTIONS = ("secret", "configMap", "downwardAPI", "serviceAccountToken")
_ALL_PROJECTIONS = (*_PROJECTIONS, "clusterTrustBundle", "podCertificate")
_CERTIFICATE_PATHS = ("credentialBundlePath", "keyPath", "certificateChainPath")
_KEY_TYPES = ("RSA3072", "RSA4096", "ECDSAP256", "ECDSAP384", "ECDSAP521", "ED25519")
_SIGNER_NAME = patterned(
    "invalid-name",
    "signer name",
    "Write a domain and a path, like `example.com/signer`.",
    rf"(?=[^/]*\.){SUBDOMAIN_PATTERN}/{SUBDOMAIN_PATTERN}",
)
_BUNDLE_NAME = SUBDOMAIN._replace(accepts=lambda text: SUBDOMAIN.accepts(text.rpartition(":")[2]))
_HOUR, _DAY = 3600, 86400
_HIGHEST_MODE = 0o777


def check_volume_source(volume: Block) -> str:
    """Returns the type of the volume."""
    if "image" in volume and volume.version < gates.IMAGE_VOLUMES:
        return "image"
    chosen = volume.at_most_one(volume.data.keys() - {"name"}) or "emptyDir"
    source = volume[chosen]
    match chosen:
        case "emptyDir":
            check_amount(source, "sizeLimit")
        case "persistentVolumeClaim":
            source.require("claimName")
        case "configMap" | "secret":
            source.require("name" if chosen == "configMap" else "secretName")
            _check_files(source)
        case "downwardAPI":
            _check_files(source)
        case "projected":
            _check_projected(source)
        case "ephemeral":
            _check_ephemeral(source)
        case "image":
            source.for_pods().require("reference")
            source.one_of("pullPolicy", PULL_POLICIES)
        case _:
            from k8slint.kube.validation.volume_drivers import check_driver

            check_driver(source, chosen)
    return chosen


def _check_files(source: Block) -> None:
    _check_mode(source, "defaultMode")
    for item in source.each("items"):
        item.require_match("path", _FILE_PATH)
        _check_mode(item, "mode")
        if source.path[-1] != "downwardAPI":
            item.require("key")
        elif (chosen := item.exactly_one(("fieldRef", "resourceFieldRef"))) == "fieldRef":
            check_field_reference(item[chosen], _VOLUME_FIELDS)
        elif chosen:
            item[chosen].require("containerName")
            check_resource_reference(item[chosen])


def _check_mode(owner: Block, key: str) -> None:
    mode = owner.get(key, 0)
    if not 0 <= mode <= _HIGHEST_MODE:
        is_octal = len(str(mode)) == 3 and set(str(mode)) <= set("01234567")
        cure = f"For octal, write `0{mode}`, or {int(str(mode), 8)}." if is_octal else "Write one from 0 to `0777`."
        owner.refuse("out-of-range", key, f"{mode} is not a file mode", cure)


def _check_projected(projected: Block) -> None:
    _check_mode(projected, "defaultMode")
    files: list[tuple[Block, str]] = []
    has_certificates = projected.version >= gates.CERTIFICATE_PROJECTIONS
    for projection in projected.each("sources"):
        if (chosen := projection.at_most_one(_ALL_PROJECTIONS if has_certificates else _PROJECTIONS)) is None:
            continue
        source = projection[chosen]
        if chosen == "serviceAccountToken":
            source.require_match("path", _FILE_PATH)
            source.between("expirationSeconds", 600, 2**32)
        elif chosen == "clusterTrustBundle":
            _check_trust_bundle(source)
            files.append((source, "path"))
        elif chosen == "podCertificate":
            _check_pod_certificate(source)
            files += ((source, key) for key in _CERTIFICATE_PATHS)
        else:
            if chosen != "downwardAPI":
                source.require("name")
            _check_files(source)
            files += ((item, "path") for item in source.each("items"))
    _check_distinct_paths(files)


def _check_distinct_paths(files: list[tuple[Block, str]]) -> None:
    first_with: dict[str, SeeAlso] = {}
    for owner, key in files:
        if (path := owner.get(key)) in first_with:
            fault = f"Two projected files have the path {quoted(path)}"
            owner.refuse("duplicate-entry", key, fault, "Change or remove one.", first_with[path])
        elif path:
            first_with[path] = owner.see(key, "the first")


def _check_trust_bundle(source: Block) -> None:
    source.require_match("path", _FILE_PATH)
    source.matches("name", _BUNDLE_NAME, strict=True)
    source.matches("signerName", _SIGNER_NAME, strict=True)
    if source.exactly_one(("name", "signerName")) == "name":
        source.forbid("labelSelector", when="together with `name`")
    check_selector(source, "labelSelector")


def _check_pod_certificate(source: Block) -> None:
    source.require_match("signerName", _SIGNER_NAME)
    source.require_one_of("keyType", _KEY_TYPES)
    is_built_in = f".{source.get('signerName', '').partition('/')[0]}".endswith(".kubernetes.io")
    source.between("maxExpirationSeconds", _HOUR, _DAY if is_built_in else 91 * _DAY)
    for key in _CERTIFICATE_PATHS:
        source.matches(key, _FILE_PATH)
    if not any(map(source.get, _CERTIFICATE_PATHS)):
        source.lacks((), "`podCertificate` names no file", "Add `credentialBundlePath`.")


def _check_ephemeral(source: Block) -> None:
    from k8slint.kube.validation.claims import check_claim_spec

    template = source["volumeClaimTemplate"]
    metadata = template["metadata"]
    check_labels_and_annotations(metadata)
    metadata.forbid_filled(*(metadata.data.keys() - {"labels", "annotations"}), when="on an ephemeral volume's claim")
    check_claim_spec(template["spec"])
