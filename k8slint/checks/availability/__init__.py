"""Staying up through rollouts, drains and the loss of a node."""
