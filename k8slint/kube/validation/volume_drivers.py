"""The storage that a pod's volume and a PersistentVolume can both name."""

from __future__ import annotations

from k8slint.kube.validation.blocks import Block
from k8slint.kube.validation.formats import NO_BACKSTEPS, RELATIVE_PATH, SUBDOMAIN, TextFormat, patterned

_CSI_DRIVER = SUBDOMAIN._replace(
    noun="driver name", accepts=lambda text: len(text) <= 63 and SUBDOMAIN.accepts(text.lower()), longest=63
)
_ABSOLUTE_PATH = TextFormat("invalid-path", "export path", "Start it with `/`.", lambda text: text.startswith("/"))
_ISCSI_NAME = patterned(
    "invalid-name",
    "iSCSI name",
    "Write one like `iqn.2020-01.com.example:disk`.",
    r"iqn\.[0-9]{4}-[0-9]{2}\.[-.A-Za-z0-9]+:[^,;*&$|\s]+|eui.[A-Za-z0-9]{16}|naa.[A-Za-z0-9]{32}",
)
_FLEX_OPTION = TextFormat(
    "invalid-name",
    "option",
    "The domains `kubernetes.io` and `k8s.io` are reserved.",
    lambda text: not f".{text.partition('/')[0].lower()}".endswith((".kubernetes.io", ".k8s.io")),
)
_HOST_PATH_TYPES = ("Directory", "DirectoryOrCreate", "File", "FileOrCreate", "Socket", "CharDevice", "BlockDevice")
_REQUIRED = {
    "awsElasticBlockStore": ("volumeID",),
    "azureDisk": ("diskName", "diskURI"),
    "azureFile": ("secretName", "shareName"),
    "cephfs": ("monitors",),
    "cinder": ("volumeID",),
    "flexVolume": ("driver",),
    "gcePersistentDisk": ("pdName",),
    "gitRepo": ("repository",),
    "glusterfs": ("endpoints", "path"),
    "iscsi": ("targetPortal", "iqn"),
    "nfs": ("server", "path"),
    "photonPersistentDisk": ("pdID",),
    "portworxVolume": ("volumeID",),
    "quobyte": ("registry", "volume"),
    "rbd": ("monitors", "image"),
    "scaleIO": ("gateway", "system", "volumeName"),
    "storageos": ("volumeName",),
    "vsphereVolume": ("volumePath",),
}


def check_driver(source: Block, driver: str) -> None:
    source.require(*_REQUIRED.get(driver, ()))
    source.between("partition", 0, 255)
    match driver:
        case "hostPath" | "local":
            source.require_match("path", NO_BACKSTEPS)
            source.one_of("type", _HOST_PATH_TYPES)
        case "nfs":
            source.matches("path", _ABSOLUTE_PATH)
        case "csi":
            source.require_match("driver", _CSI_DRIVER)
            if secret := source.optional("nodePublishSecretRef"):
                secret.require_match("name", SUBDOMAIN)
        case "iscsi":
            _check_iscsi(source)
        case "flexVolume":
            source["options"].keys_match(_FLEX_OPTION)
        case "gitRepo":
            source.matches("directory", RELATIVE_PATH)
        case "azureDisk":
            _check_azure_disk(source)
        case "flocker":
            source.exactly_one(("datasetName", "datasetUUID"))
        case "fc":
            _check_fibre_channel(source)


def _check_azure_disk(source: Block) -> None:
    source.one_of("cachingMode", ("None", "ReadOnly", "ReadWrite"), strict=True)
    source.one_of("kind", ("Shared", "Dedicated", "Managed"), strict=True)
    start = "/subscriptions/" if source.get("kind") == "Managed" else "https://"
    if not source.get("diskURI", start).startswith(start):
        fault, also = f"For this kind of disk, `diskURI` must start with `{start}`", source.see("kind", "the kind")
        source.refuse("invalid-address", "diskURI", fault, "Change it, or `kind`.", also)


def _check_iscsi(source: Block) -> None:
    source.matches("iqn", _ISCSI_NAME)
    source.matches("initiatorName", _ISCSI_NAME, strict=True)
    source.between("lun", 0, 255)
    if source.get("chapAuthDiscovery") or source.get("chapAuthSession"):
        source.require("secretRef", when="for CHAP")


def _check_fibre_channel(source: Block) -> None:
    if source.get("targetWWNs"):
        source.require("lun")
        source.between("lun", 0, 255)
        source.forbid_filled("wwids", when="together with `targetWWNs`")
    else:
        source.require("wwids", when="without `targetWWNs`")
