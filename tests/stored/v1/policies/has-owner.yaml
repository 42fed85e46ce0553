kinds: [Pod]
namespaces: [shop]
severity: error
message: Name an owner.
why: Someone has to be paged.
schema:
  properties:
    metadata: {required: [labels]}
