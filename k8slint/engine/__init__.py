"""One run: tasks and workers, scopes, rule selection, suppression, baseline."""
