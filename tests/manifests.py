"""Small valid manifests to vary in tests."""

import yaml

SOUND = {"requests": {"cpu": "100m", "memory": "256Mi"}, "limits": {"memory": "256Mi"}}


def container(name="app", **fields):
    return {"name": name, "image": "shop/web:1.4.2", **fields}


def pod(*containers, name="web", metadata=None, **spec):
    spec = {"containers": list(containers) or [container(resources=SOUND)], **spec}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, **(metadata or {})}, "spec": spec}


def deployment(*containers, name="web", metadata=None, **spec):
    template = {"metadata": {"labels": {"app": name}}, "spec": pod(*containers, **spec)["spec"]}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name, **(metadata or {})},
        "spec": {"selector": {"matchLabels": {"app": name}}, "template": template},
    }


class _NoAliases(yaml.SafeDumper):
    def ignore_aliases(self, data):
        return True


def dump(*objects):
    return yaml.dump_all(objects, Dumper=_NoAliases, sort_keys=False)
