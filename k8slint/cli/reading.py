"""Takes the inventory for a command."""

from collections.abc import Sequence

from k8slint.config.settings import Settings
from k8slint.engine.inventory import Inventory, take_inventory


def read_inputs(paths: Sequence[str], settings: Settings) -> Inventory:
    return take_inventory(paths, settings)
