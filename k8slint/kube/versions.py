"""The Kubernetes releases that are modelled. A version is its minor number: 34 is 1.34."""

OLDEST = 30
NEWEST = 37

# The first release in which each behaviour is on by default.
SIDECAR_OOM_SCORE = 32
POD_LEVEL_RESOURCES = 34
SIDECAR_HOST_PORTS = 34
POD_LEVEL_LIMIT_DEFAULTS = 37
EMPTY_POD_RESOURCES_IGNORED = 37


def parse_version(text: str) -> int:
    """The minor number of 1.34, v1.34.2 or v1.34.2-gke.1. Raises ValueError outside the modelled range."""
    major, _, rest = text.strip().removeprefix("v").partition(".")
    minor = rest.partition(".")[0]
    if major != "1" or minor not in map(str, range(OLDEST, NEWEST + 1)):
        raise ValueError(f"{text} is not a Kubernetes version from 1.{OLDEST} to 1.{NEWEST}")
    return int(minor)
