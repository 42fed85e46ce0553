"""What other tools do with objects: make pods from a source that is not in the input, or run them as hooks."""

from __future__ import annotations

from k8slint.kube.objects import KubeObject

# By API group. A kind that is left out is only missing from the count of what was not checked.
_POD_MAKERS = {
    "acid.zalan.do": "postgresql",
    "actions.summerwind.dev": "Runner RunnerDeployment RunnerSet",
    "agent.k8s.elastic.co": "Agent",
    "apm.k8s.elastic.co": "ApmServer",
    "argoproj.io": "Application ApplicationSet ArgoCD CronWorkflow EventBus EventSource Sensor Workflow",
    "beat.k8s.elastic.co": "Beat",
    "ceph.rook.io": "CephCluster CephFilesystem CephNFS CephObjectStore",
    "clickhouse.altinity.com": "ClickHouseInstallation",
    "dragonflydb.io": "Dragonfly",
    "elasticsearch.k8s.elastic.co": "Elasticsearch",
    "fleet.cattle.io": "Bundle GitRepo",
    "flink.apache.org": "FlinkDeployment",
    "fluxcd.controlplane.io": "FluxInstance ResourceSet",
    "grafana.integreatly.org": "Grafana",
    "helm.cattle.io": "HelmChart",
    "helm.crossplane.io": "Release",
    "helm.fluxcd.io": "HelmRelease",
    "helm.toolkit.fluxcd.io": "HelmRelease",
    "install.istio.io": "IstioOperator",
    "jaegertracing.io": "Jaeger",
    "k8s.keycloak.org": "Keycloak",
    "k8s.mariadb.com": "MariaDB MaxScale",
    "kafka.strimzi.io": "Kafka KafkaBridge KafkaConnect KafkaMirrorMaker2 KafkaNodePool",
    "kappctrl.k14s.io": "App",
    "kibana.k8s.elastic.co": "Kibana",
    "kubevirt.io": "KubeVirt VirtualMachine VirtualMachineInstance",
    "loki.grafana.com": "LokiStack",
    "minio.min.io": "Tenant",
    "mongodbcommunity.mongodb.com": "MongoDBCommunity",
    "monitoring.coreos.com": "Alertmanager Prometheus PrometheusAgent ThanosRuler",
    "mysql.oracle.com": "InnoDBCluster",
    "opensearch.opster.io": "OpenSearchCluster",
    "opentelemetry.io": "OpenTelemetryCollector",
    "operator.knative.dev": "KnativeEventing KnativeServing",
    "operator.victoriametrics.com": "VLogs VLSingle VMAgent VMAlert VMAlertmanager VMAuth VMCluster VMSingle",
    "operators.coreos.com": "Subscription",
    "packaging.carvel.dev": "PackageInstall",
    "postgres-operator.crunchydata.com": "PostgresCluster",
    "postgresql.cnpg.io": "Cluster Pooler",
    "psmdb.percona.com": "PerconaServerMongoDB",
    "pxc.percona.com": "PerconaXtraDBCluster",
    "rabbitmq.com": "RabbitmqCluster",
    "redis.redis.opstreelabs.in": "Redis RedisCluster RedisReplication RedisSentinel",
    "serving.kserve.io": "InferenceService",
    "sparkoperator.k8s.io": "ScheduledSparkApplication SparkApplication",
    "tekton.dev": "PipelineRun TaskRun",
}


def makes_pods(obj: KubeObject) -> bool:
    """Whether a controller is known to make pods for this object that no template in it describes."""
    return not obj.pods and obj.kind in _POD_MAKERS.get(obj.group, "").split()


def is_hook(obj: KubeObject) -> bool:
    """Helm or Argo CD may make it, and delete it, before anything else exists."""
    annotations = obj.metadata.get("annotations", {})
    return "helm.sh/hook" in annotations or "argocd.argoproj.io/hook" in annotations
