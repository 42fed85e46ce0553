"""What each type of volume needs."""

from k8slint.kube.validation import gates
from k8slint.kube.validation.blocks import Block, check_unique
from k8slint.kube.validation.containers import PULL_POLICIES
from k8slint.kube.validation.environment import IDENTITY_FIELDS, check_field_reference, check_resource_reference
from k8slint.kube.validation.formats import RELATIVE_PATH, Format
from k8slint.kube.validation.metadata import check_labels_and_annotations
from k8slint.kube.validation.resources import check_amount

_FILE_PATH = Format(
    "invalid-path",
    "file path",
    "Write a relative path that neither starts with `..` nor steps up.",
    lambda text: RELATIVE_PATH.accepts(text) and not text.startswith(".."),
)
_VOLUME_FIELDS = (*IDENTITY_FIELDS, "metadata.labels", "metadata.annotations")
_PROJECTIONS = ("secret", "configMap", "downwardAPI", "serviceAccountToken")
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
    files: list[Block] = []
    for projection in projected.each("sources"):
        if (chosen := projection.at_most_one(_PROJECTIONS)) is None:
            continue
        source = projection[chosen]
        if chosen == "serviceAccountToken":
            source.require_match("path", _FILE_PATH)
            source.between("expirationSeconds", 600, 2**32)
        else:
            if chosen != "downwardAPI":
                source.require("name")
            _check_files(source)
            files += source.each("items")
    check_unique(files, "path", "projected files")


def _check_ephemeral(source: Block) -> None:
    from k8slint.kube.validation.claims import check_claim_spec

    template = source["volumeClaimTemplate"]
    metadata = template["metadata"]
    check_labels_and_annotations(metadata)
    metadata.forbid_filled(*(metadata.data.keys() - {"labels", "annotations"}), when="on an ephemeral volume's claim")
    check_claim_spec(template["spec"])
