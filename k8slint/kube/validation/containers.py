"""One container: its image, ports, restart policy, probes and hooks."""

from __future__ import annotations

from k8slint.kube.problems import set_value
from k8slint.kube.validation import gates
from k8slint.kube.validation.blocks import Block, check_unique
from k8slint.kube.validation.environment import check_environment
from k8slint.kube.validation.formats import DNS_LABEL, patterned
from k8slint.kube.validation.ports import PORT_NAME, PROTOCOLS, check_port_number, require_port
from k8slint.kube.validation.resources import check_container_resources

PULL_POLICIES = ("Always", "IfNotPresent", "Never")
RESTART_POLICIES = ("Always", "OnFailure", "Never")
_PROBES = ("livenessProbe", "readinessProbe", "startupProbe")
_PROBE_NUMBERS = ("initialDelaySeconds", "timeoutSeconds", "periodSeconds", "successThreshold", "failureThreshold")
_CONTAINER_NAME = DNS_LABEL.called("container name")
_HEADER_NAME = patterned("invalid-name", "header name", "Use letters, digits and `-`.", r"[-A-Za-z0-9]+")
_DEFAULT_GRACE_SECONDS = 30
_ANY_RESTART_POLICY = 34
"""The release that brought restart rules as alpha lets any value through, on any container."""


def check_container(container: Block, spec: Block) -> None:
    is_init = container.path[-2] == "initContainers"
    container.require_match("name", _CONTAINER_NAME)
    _check_image(container)
    container.one_of("imagePullPolicy", PULL_POLICIES)
    container.one_of("terminationMessagePolicy", ("File", "FallbackToLogsOnError"))
    _check_ports(container)
    check_environment(container)
    check_container_resources(container, spec)
    if "restartPolicy" in container or "restartPolicyRules" in container:
        _check_restart_policy(container, is_init)
    if is_init and not _is_meant_as_sidecar(container):
        for key in (*_PROBES, "lifecycle"):
            if key in container:
                fault = f"An init container cannot have `{key}`"
                cure = "Remove it, or make this a sidecar with `restartPolicy: Always`."
                also = [container.see("restartPolicy", "its policy")] if "restartPolicy" in container else []
                container.refuse("invalid-probe", key, fault, cure, *also, on_key=True)
        return
    for key in _PROBES:
        if key in container:
            _check_probe(container[key], key)
    if lifecycle := container.optional("lifecycle"):
        for key in ("postStart", "preStop"):
            if key in lifecycle:
                _check_hook(lifecycle[key], spec)


def _is_meant_as_sidecar(container: Block) -> bool:
    """Where a slip in letter case is refused itself, the probes are not at fault too."""
    policy: str = container.get("restartPolicy", "")
    return policy == "Always" or (policy.lower() == "always" and container.version != _ANY_RESTART_POLICY)


def _check_image(container: Block) -> None:
    if not (image := container.get("image")):
        container.require("image")
    elif image != image.strip():
        fault = "The image has white space around it"
        fix = set_value(container.path_of("image"), image.strip(), safe=True) if image.strip() else None
        container.for_pods().refuse("invalid-value", "image", fault, "Remove that.", fix=fix)


def _check_ports(container: Block) -> None:
    ports = container.each("ports")
    for port in ports:
        require_port(port, "containerPort")
        port.matches("name", PORT_NAME)
        port.one_of("protocol", PROTOCOLS)
        if port.get("hostPort"):
            check_port_number(port, "hostPort")
    check_unique(ports, "name", "ports")


def _check_restart_policy(container: Block, is_init: bool) -> None:
    rule = "invalid-restart-policy"
    if container.version >= gates.CONTAINER_RESTART_RULES:
        container.one_of("restartPolicy", RESTART_POLICIES, strict=True, rule=rule)
        if "restartPolicy" in container or not is_init:
            _check_restart_rules(container)
    elif container.version == _ANY_RESTART_POLICY:
        return
    elif is_init:
        container.one_of("restartPolicy", ("Always",), strict=True, rule=rule)
    else:
        container.forbid("restartPolicy", when="on a container that is not an init container", rule=rule)


def _check_restart_rules(container: Block) -> None:
    if rules := container.each("restartPolicyRules"):
        container.require("restartPolicy", when="with `restartPolicyRules`")
        container.at_most_items("restartPolicyRules", 20)
    for rule in rules:
        rule.require_one_of("action", ("Restart", "RestartAllContainers"))
        rule["exitCodes"].require_one_of("operator", ("In", "NotIn"))
        rule["exitCodes"].at_most_items("values", 255)


def _check_probe(probe: Block, key: str) -> None:
    _check_action(probe, ("exec", "httpGet", "tcpSocket", "grpc"))
    probe.not_negative(*_PROBE_NUMBERS)
    if key == "readinessProbe":
        probe.forbid("terminationGracePeriodSeconds", when="on a readiness probe", rule="invalid-probe")
        return
    probe.between("terminationGracePeriodSeconds", 1)
    if probe.get("successThreshold", 1) > 1:
        fault = (
            f"`successThreshold` is {probe.get('successThreshold')}, but only a readiness probe may have more than 1"
        )
        fix = set_value(probe.path_of("successThreshold"), 1)
        probe.refuse("invalid-probe", "successThreshold", fault, "Write 1.", fix=fix)


def _check_hook(hook: Block, spec: Block) -> None:
    if _check_action(hook, ("exec", "httpGet", "tcpSocket", "sleep")) != "sleep":
        return
    sleep, grace = hook["sleep"], spec.get("terminationGracePeriodSeconds", _DEFAULT_GRACE_SECONDS)
    if hook.version < gates.ZERO_SLEEP:
        sleep.require("seconds")
        sleep.between("seconds", 1)
    else:
        sleep.not_negative("seconds")
    if (seconds := sleep.get("seconds", 0)) > (1 if grace < 0 and hook.kind == "Pod" else grace):
        fault = f"The hook sleeps for {seconds} s, longer than the grace period of {grace} s"
        cure = "Shorten it, or raise `terminationGracePeriodSeconds`."
        sleep.refuse("invalid-probe", "seconds", fault, cure, spec.see("terminationGracePeriodSeconds", "the period"))


def _check_action(owner: Block, actions: tuple[str, ...]) -> str | None:
    chosen = owner.exactly_one(actions)
    if chosen == "exec":
        owner[chosen].require("command")
    elif chosen in ("httpGet", "tcpSocket", "grpc"):
        action = owner[chosen]
        require_port(action, "port")
        action.one_of("scheme", ("HTTP", "HTTPS"))
        for header in action.each("httpHeaders"):
            header.require_match("name", _HEADER_NAME)
    return chosen
