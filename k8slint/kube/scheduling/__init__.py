"""The scheduler's hard rules: which nodes can take a pod. Which of them it prefers is not modelled."""
