"""The storage that a pod's volume and a PersistentVolume can both name."""

from k8slint.kube.validation.blocks import Block
from k8slint.kube.validation.formats import NO_BACKSTEPS, RELATIVE_PATH, SUBDOMAIN, Format

CSI_DRIVER = SUBDOMAIN._replace(
    noun="driver name", accepts=lambda text: len(text) <= 63 and SUBDOMAIN.accepts(text.lower()), longest=63
)
_ABSOLUTE_PATH = Format("invalid-path", "export path", "Start it with `/`.", lambda text: text.startswith("/"))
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
    source.between("lun", 0, 255)
    match driver:
        case "hostPath" | "local":
            source.require_match("path", NO_BACKSTEPS)
            source.one_of("type", _HOST_PATH_TYPES)
        case "nfs":
            source.matches("path", _ABSOLUTE_PATH)
        case "csi":
            source.require_match("driver", CSI_DRIVER)
            if secret := source.optional("nodePublishSecretRef"):
                secret.require_match("name", SUBDOMAIN)
        case "gitRepo":
            source.matches("directory", RELATIVE_PATH)
        case "azureDisk":
            source.one_of("cachingMode", ("None", "ReadOnly", "ReadWrite"), strict=True)
            source.one_of("kind", ("Shared", "Dedicated", "Managed"), strict=True)
        case "flocker":
            source.exactly_one(("datasetName", "datasetUUID"))
        case "fc" if source.get("targetWWNs"):
            source.require("lun")
            source.forbid_filled("wwids", when="together with `targetWWNs`")
        case "fc":
            source.require("wwids", when="without `targetWWNs`")
