"""The custom resources whose pods are modelled, as data. The counts, names and defaults are each operator's own.

Paths are dotted, and start at a description's `root`. In names and labels, `{name}` is the custom resource's name,
`{part}` the description's part, and `{parent}` the name of the object that it inherits from.
"""

from __future__ import annotations

from collections.abc import Mapping

from k8slint.hints import NamedTuple
from k8slint.kube.paths import Json


class ContainerDescription(NamedTuple):
    name: str
    resources: str = ""
    """Its `resources` block. A container of this name in one of the `pod_specs` is laid over that."""
    overrides: str = ""
    """A block that is laid over both."""
    defaults: Mapping[str, Json] = {}
    """Each value holds unless it is given."""
    fallback: Mapping[str, Json] = {}
    """Holds only if no request or limit at all is given."""
    heap: str = ""
    """The value of the JVM's `-Xmx`."""
    only_with: str = ""
    is_init: bool = False


class FieldIs(NamedTuple):
    """A condition on the custom resource. Its path starts at the top."""

    path: tuple[str, ...]
    value: object
    default: object = None


class Parent(NamedTuple):
    """The object that a label names. Its fields under `root` stand in for those that the custom resource lacks."""

    key: str
    label: str
    root: str


class PodDescription(NamedTuple):
    """One set of pods. A kind that makes several has a description for each."""

    pod_name: str
    """What the pods' names start with."""
    containers: tuple[ContainerDescription, ...]
    root: str = "spec"
    """There are no such pods without it. If it ends in `[]`, each item of that list is a set, named by its `name`."""
    part: str = ""
    replicas: tuple[str, ...] = ("replicas",)
    """The first of these that is given counts."""
    default_replicas: int = 1
    shards: str = ""
    pod_specs: tuple[str, ...] = ()
    """Mappings that hold fields of a pod spec. Later ones win, and their containers are merged by name."""
    fields: Mapping[str, str] = {}
    """Fields of the pod spec that are written somewhere else."""
    labels: Mapping[str, str] = {}
    extra_labels: str = ""
    init_inherits: bool = False
    """An init container with no resources gets those of the first container."""
    parent: Parent | None = None
    replaced_by: str = ""
    """A kind that takes over these pods, if one of its objects has this one as its parent."""
    absent_if: tuple[FieldIs, ...] = ()
    stopped_if: tuple[FieldIs, ...] = ()
    on_each_node_if: tuple[FieldIs, ...] = ()
    apart_if: tuple[FieldIs, ...] = ()
    """If all of these hold, no two of the pods share a node, or the domain that `topology_key` names."""
    topology_key: str = ""


def _both(**amounts: str) -> Json:
    return {"requests": amounts, "limits": amounts}


def _annotation(name: str, value: str) -> FieldIs:
    return FieldIs(("metadata", "annotations", name), value)


# The reloader's size is a flag of the operator. These are the defaults of that flag.
_RELOADERS = (
    ContainerDescription("config-reloader", defaults=_both(cpu="10m", memory="50Mi")),
    ContainerDescription("init-config-reloader", defaults=_both(cpu="10m", memory="50Mi"), is_init=True),
)
_SOME_MEMORY = {"requests": {"memory": "200Mi"}}


def _monitoring(app: str, prefix: str, name_label: str, *containers: ContainerDescription) -> PodDescription:
    labels = {"app.kubernetes.io/name": app, "app.kubernetes.io/instance": "{name}", name_label: "{name}"}
    return PodDescription(
        f"{prefix}-{{name}}", containers, pod_specs=("",), labels=labels, extra_labels="podMetadata.labels"
    )


_PROMETHEUS = _monitoring(
    "prometheus",
    "prometheus",
    "prometheus",
    ContainerDescription("prometheus", "resources"),
    *_RELOADERS,
    ContainerDescription("thanos-sidecar", "thanos.resources", only_with="thanos"),
)
_PROMETHEUS_AGENT = _monitoring(
    "prometheus-agent",
    "prom-agent",
    "operator.prometheus.io/name",
    ContainerDescription("prometheus", "resources"),
    *_RELOADERS,
)
_ALERTMANAGER = _monitoring(
    "alertmanager",
    "alertmanager",
    "alertmanager",
    ContainerDescription("alertmanager", "resources", defaults=_SOME_MEMORY),
    *_RELOADERS,
)
_THANOS_RULER = _monitoring(
    "thanos-ruler",
    "thanos-ruler",
    "thanos-ruler",
    ContainerDescription("thanos-ruler", "resources", defaults=_SOME_MEMORY),
    _RELOADERS[0],
)

_POSTGRES = PodDescription(
    "{name}",
    (ContainerDescription("postgres", "resources"), ContainerDescription("bootstrap-controller", is_init=True)),
    replicas=("instances",),
    fields={
        "nodeSelector": "affinity.nodeSelector",
        "tolerations": "affinity.tolerations",
        "affinity.nodeAffinity": "affinity.nodeAffinity",
        "affinity.podAffinity": "affinity.additionalPodAffinity",
        "affinity.podAntiAffinity": "affinity.additionalPodAntiAffinity",
        "topologySpreadConstraints": "topologySpreadConstraints",
        "priorityClassName": "priorityClassName",
    },
    labels={"cnpg.io/cluster": "{name}", "cnpg.io/podRole": "instance"},
    extra_labels="inheritedMetadata.labels",
    init_inherits=True,
    stopped_if=(_annotation("cnpg.io/hibernation", "on"),),
    apart_if=(
        FieldIs(("spec", "affinity", "podAntiAffinityType"), "required"),
        FieldIs(("spec", "affinity", "enablePodAntiAffinity"), True, default=True),
    ),
    topology_key="affinity.topologyKey",
)
_POOLER = PodDescription(
    "{name}",
    (
        ContainerDescription("pgbouncer"),
        ContainerDescription("bootstrap-controller", "template.spec.resources", is_init=True),
    ),
    replicas=("instances",),
    pod_specs=("template.spec",),
    labels={"cnpg.io/poolerName": "{name}", "cnpg.io/podRole": "pooler"},
    extra_labels="template.metadata.labels",
)


def _jvm(name: str, block: str = "") -> ContainerDescription:
    prefix = f"{block}." if block else ""
    return ContainerDescription(name, f"{prefix}resources", heap=f"{prefix}jvmOptions.-Xmx", only_with=block)


def _strimzi(root: str, part: str, *containers: ContainerDescription) -> PodDescription:
    return PodDescription(
        "{name}-{part}",
        containers or (_jvm(part),),
        root,
        part,
        pod_specs=("template.pod",),
        labels={"strimzi.io/cluster": "{name}", "strimzi.io/name": "{name}-{part}", "strimzi.io/kind": "Kafka"},
        extra_labels="template.pod.metadata.labels",
    )


_NODE_POOL_KEY = "KafkaNodePool.kafka.strimzi.io"
_KAFKA = (
    _strimzi("spec.kafka", "kafka")._replace(
        default_replicas=0, replaced_by=_NODE_POOL_KEY, absent_if=(_annotation("strimzi.io/node-pools", "enabled"),)
    ),
    _strimzi("spec.zookeeper", "zookeeper")._replace(absent_if=(_annotation("strimzi.io/kraft", "enabled"),)),
    _strimzi(
        "spec.entityOperator",
        "entity-operator",
        _jvm("topic-operator", "topicOperator"),
        _jvm("user-operator", "userOperator"),
    ),
    _strimzi("spec.cruiseControl", "cruise-control"),
    _strimzi("spec.kafkaExporter", "kafka-exporter", ContainerDescription("{name}-kafka-exporter", "resources")),
)
_NODE_POOL = _strimzi("spec", "", _jvm("kafka"))._replace(
    pod_name="{parent}-{name}",
    labels={
        "strimzi.io/cluster": "{parent}",
        "strimzi.io/name": "{parent}-kafka",
        "strimzi.io/kind": "Kafka",
        "strimzi.io/pool-name": "{name}",
    },
    parent=Parent("Kafka.kafka.strimzi.io", "strimzi.io/cluster", "spec.kafka"),
)
_CONNECT = _strimzi("spec", "", _jvm("{name}-connect"))._replace(
    pod_name="{name}-connect",
    default_replicas=3,
    labels={"strimzi.io/cluster": "{name}", "strimzi.io/name": "{name}-connect", "strimzi.io/kind": "KafkaConnect"},
)


def _elastic(app: str, pod_name: str, init: str, root: str) -> PodDescription:
    return PodDescription(
        pod_name,
        (
            ContainerDescription(app, overrides="resources", fallback=_both(memory="2Gi")),
            ContainerDescription(init, fallback=_both(cpu="100m", memory="50Mi"), is_init=True),
        ),
        root,
        replicas=("count",),
        default_replicas=0,
        pod_specs=("podTemplate.spec",),
        extra_labels="podTemplate.metadata.labels",
        init_inherits=True,
    )


_ELASTICSEARCH = _elastic(
    "elasticsearch", "{name}-es-{part}", "elastic-internal-init-filesystem", "spec.nodeSets[]"
)._replace(
    labels={
        "common.k8s.elastic.co/type": "elasticsearch",
        "elasticsearch.k8s.elastic.co/cluster-name": "{name}",
        "elasticsearch.k8s.elastic.co/statefulset-name": "{name}-es-{part}",
    }
)
_KIBANA = _elastic("kibana", "{name}-kb", "elastic-internal-init", "spec")._replace(
    labels={"common.k8s.elastic.co/type": "kibana", "kibana.k8s.elastic.co/name": "{name}"}
)

_RABBITMQ = PodDescription(
    "{name}-server",
    (
        ContainerDescription(
            "rabbitmq",
            "resources",
            fallback={"requests": {"cpu": "1", "memory": "2Gi"}, "limits": {"cpu": "2", "memory": "2Gi"}},
        ),
        ContainerDescription("setup-container", defaults=_both(cpu="20m", memory="64Mi"), is_init=True),
    ),
    replicas=("override.statefulSet.spec.replicas", "replicas"),
    pod_specs=("", "override.statefulSet.spec.template.spec"),
    labels={
        "app.kubernetes.io/name": "{name}",
        "app.kubernetes.io/component": "rabbitmq",
        "app.kubernetes.io/part-of": "rabbitmq",
    },
    extra_labels="override.statefulSet.spec.template.metadata.labels",
)

Descriptions = Mapping[str, tuple[PodDescription, ...]]
"""By `KubeObject.key`."""

OPERATOR_KINDS: Descriptions = {
    "Prometheus.monitoring.coreos.com": (_PROMETHEUS._replace(shards="shards"),),
    "PrometheusAgent.monitoring.coreos.com": (
        _PROMETHEUS_AGENT._replace(shards="shards", on_each_node_if=(FieldIs(("spec", "mode"), "DaemonSet"),)),
    ),
    "Alertmanager.monitoring.coreos.com": (_ALERTMANAGER,),
    "ThanosRuler.monitoring.coreos.com": (_THANOS_RULER,),
    "Cluster.postgresql.cnpg.io": (_POSTGRES,),
    "Pooler.postgresql.cnpg.io": (_POOLER,),
    "Kafka.kafka.strimzi.io": _KAFKA,
    _NODE_POOL_KEY: (_NODE_POOL,),
    "KafkaConnect.kafka.strimzi.io": (_CONNECT,),
    "Elasticsearch.elasticsearch.k8s.elastic.co": (_ELASTICSEARCH,),
    "Kibana.kibana.k8s.elastic.co": (_KIBANA,),
    "RabbitmqCluster.rabbitmq.com": (_RABBITMQ,),
}
