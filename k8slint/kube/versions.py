"""The Kubernetes releases that are modelled. A version is its minor number: 34 is 1.34."""

from __future__ import annotations

OLDEST = 30
NEWEST = 37

# The first release in which each behaviour is on by default.
SIDECAR_OOM_SCORE = 32
POD_LEVEL_RESOURCES = 34
SIDECAR_HOST_PORTS = 34
POD_LEVEL_DEFAULTS_AFTER_ADMISSION = 37
EMPTY_POD_RESOURCES_IGNORED = 37


# The first release in which the kubelet and the baseline Pod Security Standard allow each.
SAFE_SYSCTLS = {
    "kernel.shm_rmid_forced": 0,
    "net.ipv4.ip_local_port_range": 0,
    "net.ipv4.ip_unprivileged_port_start": 0,
    "net.ipv4.ping_group_range": 0,
    "net.ipv4.tcp_syncookies": 0,
    "net.ipv4.ip_local_reserved_ports": 27,
    "net.ipv4.tcp_fin_timeout": 29,
    "net.ipv4.tcp_keepalive_intvl": 29,
    "net.ipv4.tcp_keepalive_probes": 29,
    "net.ipv4.tcp_keepalive_time": 29,
    "net.ipv4.tcp_rmem": 32,
    "net.ipv4.tcp_wmem": 32,
    "net.ipv4.tcp_notsent_lowat": 37,
    "net.ipv4.tcp_slow_start_after_idle": 37,
}

# The first release whose kubelet cannot mount each. The API server still accepts them all.
REMOVED_VOLUME_TYPES = {
    "scaleIO": 22,
    "flocker": 25,
    "quobyte": 25,
    "storageos": 25,
    "glusterfs": 26,
    "cephfs": 31,
    "rbd": 31,
    "gitRepo": 33,
}


class _WithPatch(int):
    """A version that was given with its patch number, which only charts can ask for."""

    patch = 0


def full_version(version: int) -> str:
    return f"1.{version}.{version.patch if isinstance(version, _WithPatch) else 0}"


def parse_version(text: str) -> int:
    """The minor number of 1.34, v1.34.2 or v1.34.2-gke.1. Raises ValueError outside the modelled range."""
    major, _, rest = text.strip().removeprefix("v").partition(".")
    minor, _, rest = rest.partition(".")
    if major != "1" or minor not in map(str, range(OLDEST, NEWEST + 1)):
        raise ValueError(f"{text} is not a Kubernetes version from 1.{OLDEST} to 1.{NEWEST}")
    patch = rest.partition("-")[0].partition("+")[0]
    if not (patch.isdecimal() and len(patch) < 5):
        return int(minor)
    version = _WithPatch(minor)
    version.patch = int(patch)
    return version
