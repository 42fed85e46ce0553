"""A pod's volumes, and the containers' mounts of them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from k8slint.kube.paths import FieldPath
from k8slint.kube.validation import gates
from k8slint.kube.validation.blocks import Block, check_unique
from k8slint.kube.validation.formats import DNS_LABEL, NO_BACKSTEPS, RELATIVE_PATH
from k8slint.kube.validation.volume_sources import check_volume_source
from k8slint.kube.wording import did_you_mean, quoted

_VOLUME_NAME = DNS_LABEL.called("volume name")
_MOST_SUGGESTIONS = 50


def check_volumes(spec: Block, containers: Sequence[Block], claims: Sequence[Block]) -> None:
    claimed = {claim.get("name") for claim in claims}
    # A StatefulSet's claim replaces the volume of the same name.
    volumes = [volume for volume in spec.each("volumes") if volume.get("name", "") not in claimed]
    for volume in (*volumes, *claims):
        volume.require_match("name", _VOLUME_NAME)
    check_unique(volumes, "name", "volumes")
    sources = {volume.get("name"): check_volume_source(volume) for volume in volumes}
    sources |= dict.fromkeys(claimed, "persistentVolumeClaim")
    undefined: dict[str, Block] = {}
    for container in containers:
        mounts, devices = container.each("volumeMounts"), container.each("volumeDevices")
        for user in (*mounts, *devices):
            if user.require("name") and user.get("name") not in sources:
                undefined.setdefault(user.get("name"), user)
        check_unique(mounts, "mountPath", "mounts")
        for mount in mounts:
            _check_mount(mount, container)
        if devices:
            _check_devices(devices, mounts, sources)
    if undefined and _are_names_known(spec, sources):
        for user in undefined.values():
            _refuse_undefined(user, "name", sources)
    if spec.version >= gates.ENV_FILES:
        for variable in (variable for container in containers for variable in container.each("env")):
            if "fileKeyRef" in variable.get("valueFrom", ()) and _are_names_known(spec, sources):
                _check_env_file(variable["valueFrom"]["fileKeyRef"], sources)


def _check_env_file(reference: Block, sources: Mapping[str, str]) -> None:
    name = reference.get("volumeName")
    if name and name not in sources:
        _refuse_undefined(reference, "volumeName", sources)
    elif name and sources[name] != "emptyDir":
        fault = f"The volume {quoted(name)} is not an `emptyDir`, and `fileKeyRef` can read no other"
        reference.refuse("conflicting-fields", "volumeName", fault, "Let an init container copy the file into one.")


def _are_names_known(spec: Block, names: Iterable[str]) -> bool:
    """Where a volume's name is invalid, lost or a placeholder, any mount may have meant that one."""
    is_lost = any(map(_holds_volume_name, spec.review.obj.unreadable))
    return not is_lost and all(name and _VOLUME_NAME.accepts(name) for name in names)


def _holds_volume_name(path: FieldPath) -> bool:
    keys = [step for step in path if isinstance(step, str) and step not in ("metadata", "name")]
    return keys[-1:] in (["volumes"], ["volumeClaimTemplates"])


def _refuse_undefined(user: Block, key: str, sources: Mapping[str, str]) -> None:
    name = user.get(key)
    hint = did_you_mean(name, sources).strip() if len(sources) <= _MOST_SUGGESTIONS else ""
    user.refuse("undefined-volume", key, f"The pod has no volume {quoted(name)}", hint or "Add it to `volumes`.")


def _check_mount(mount: Block, container: Block) -> None:
    mount.require("mountPath")
    if len(mount.data) == 2 and "name" in mount:
        return
    if sub_path := mount.at_most_one(("subPath", "subPathExpr")):
        mount.matches(sub_path, RELATIVE_PATH)
    mount.one_of("mountPropagation", ("None", "HostToContainer", "Bidirectional"), strict=True)
    if mount.get("mountPropagation") == "Bidirectional" and not container["securityContext"].get("privileged"):
        fault = "Only a privileged container may have a `Bidirectional` mount"
        mount.refuse("conflicting-fields", "mountPropagation", fault, "Write `HostToContainer`, or set `privileged`.")
    if "recursiveReadOnly" in mount and mount.version >= gates.RECURSIVE_READ_ONLY:
        mount.one_of("recursiveReadOnly", ("Disabled", "IfPossible", "Enabled"), strict=True)
        if mount.get("recursiveReadOnly") in ("IfPossible", "Enabled"):
            if not mount.get("readOnly"):
                mount.forbid("recursiveReadOnly", when="without `readOnly: true`")
            if mount.get("mountPropagation", "None") != "None":
                mount.forbid("recursiveReadOnly", when="together with `mountPropagation`")


def _check_devices(devices: Sequence[Block], mounts: Sequence[Block], sources: Mapping[str, str]) -> None:
    check_unique(devices, "name", "devices")
    check_unique(devices, "devicePath", "devices")
    mounted = {
        key: {mount.get(field): mount.see(field, "the mount") for mount in mounts if mount.get(field)}
        for key, field in (("name", "name"), ("devicePath", "mountPath"))
    }
    for device in devices:
        device.require_match("devicePath", NO_BACKSTEPS)
        if sources.get(device.get("name"), "ephemeral") not in ("persistentVolumeClaim", "ephemeral"):
            fault = f"The volume {quoted(device.get('name'))} is not a claim, and only a claim can be a block device"
            device.refuse("conflicting-fields", "name", fault, "Move it to `volumeMounts`.")
        for key, taken in mounted.items():
            if also := taken.get(device.get(key)):
                fault = f"{quoted(device.get(key))} is in both `volumeDevices` and `volumeMounts`"
                device.refuse("duplicate-entry", key, fault, "Keep one of them.", also)
