kube-version: "1.34"
namespace: shop
profile: strict
fail-on: error
exclude: [vendor/]
allow-unchecked: [overlays/upstream/]
variables: {MEMORY: 1Gi}
baseline: baseline.json
own-rules: [policies/]
rules:
  memory-overcommit: {severity: warning, ratio: 2}
overrides:
  - paths: [dev/]
    rules: {best-effort-pod: off}
