version: 1
for: container
field: limits.cpu
schema:
  properties:
    cfs_quota_us: {type: [integer, "null"], maximum: 50000}
