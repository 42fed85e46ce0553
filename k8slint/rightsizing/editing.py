"""Chooses the layer that takes each edit, so that the samples of one environment change no other."""

from __future__ import annotations

from collections.abc import Sequence

from k8slint.config.settings import Settings
from k8slint.engine.inventory import Inventory
from k8slint.engine.session import Session
from k8slint.fixes.planning import Plan, plan_fixes
from k8slint.rightsizing.advising import Proposal


def plan_edits(proposals: Sequence[Proposal], inventory: Inventory, session: Session, settings: Settings) -> Plan:
    """An environment's number is changed where it stands, or overridden in the last values or patch above that.

    The likelier way is tried first, and the other for what was refused. Rendering again decides.
    """
    requests = [(each.entry, each.fix) for each in proposals]
    has_siblings = bool(settings.only_environments) or len({each.name for each in inventory.environments} - {None}) > 1
    overriding = {number for number, each in enumerate(proposals) if has_siblings and _looks_shared(each)}
    plan = plan_fixes(requests, inventory, session, settings, overriding)
    refused = {id(each.fix) for each in plan.refused}
    retried = {number for number, each in enumerate(proposals) if id(each.fix) in refused and _can_override(each)}
    if not retried:
        return plan
    second = plan_fixes(requests, inventory, session, settings, overriding ^ retried)
    return second if len(second.made) > len(plan.made) else plan


def _looks_shared(proposal: Proposal) -> bool:
    """An environment's own files are mostly named after it, as values-production.yaml is."""
    targets = (proposal.entry.edit_target(edit.path) for edit in proposal.fix.edits)
    return any(proposal.environment not in each.file for each in targets if each and proposal.environment)


def _can_override(proposal: Proposal) -> bool:
    targets = (proposal.entry.edit_target(edit.path) for edit in proposal.fix.edits)
    return bool(proposal.environment) and any(each and each.override for each in targets)
