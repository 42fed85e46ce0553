# Each pod is also tried as the template of every kind of workload.
apiVersion: v1
kind: Pod
metadata:
  name: containers
  labels: {app: web, example.com/tier: front}
  annotations:
    example.com/Owner: shop
    controller.kubernetes.io/pod-deletion-cost: "10"
spec:
  serviceAccountName: default
  terminationGracePeriodSeconds: 20
  imagePullSecrets: [{name: registry}]
  initContainers:
    - {name: migrate, image: "shop/migrate:1", ports: [{containerPort: 80, hostPort: 8080}]}
    - name: proxy
      image: shop/proxy:1
      restartPolicy: Always
      startupProbe: {grpc: {port: 9000, service: health}, failureThreshold: 30}
      lifecycle: {preStop: {exec: {command: [drain]}}}
  containers:
    - name: app
      image: shop/web:1.4.2
      imagePullPolicy: IfNotPresent
      terminationMessagePolicy: FallbackToLogsOnError
      ports:
        - {name: http, containerPort: 80, hostPort: 8080, protocol: TCP}
        - {name: quic, containerPort: 80, hostPort: 8080, protocol: UDP, hostIP: 10.0.0.1}
      livenessProbe:
        httpGet: {path: /live, port: http, scheme: HTTPS, httpHeaders: [{name: X-Probe, value: live}]}
        successThreshold: 1
        terminationGracePeriodSeconds: 5
      readinessProbe: {tcpSocket: {port: 80}, periodSeconds: 5, successThreshold: 2}
      lifecycle:
        postStart: {httpGet: {port: 80}}
        preStop: {sleep: {seconds: 10}}
---
apiVersion: v1
kind: Pod
metadata: {name: environment}
spec:
  containers:
    - name: app
      image: shop/web:1.4.2
      env:
        - {name: MODE, value: live}
        - {name: LEVEL, valueFrom: {configMapKeyRef: {name: web, key: log.level, optional: true}}}
        - {name: TOKEN, valueFrom: {secretKeyRef: {name: web, key: token}}}
        - {name: NODE, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: spec.nodeName}}}
        - {name: ADDRESSES, valueFrom: {fieldRef: {fieldPath: status.podIPs}}}
        - {name: APP, valueFrom: {fieldRef: {fieldPath: "metadata.labels['app']"}}}
        - {name: CORES, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1m}}}
        - {name: BYTES, valueFrom: {resourceFieldRef: {resource: requests.memory, divisor: 1Mi}}}
      envFrom:
        - {prefix: WEB_, configMapRef: {name: web}}
        - {secretRef: {name: web}}
---
apiVersion: v1
kind: Pod
metadata: {name: resources}
spec:
  priorityClassName: high
  runtimeClassName: sandbox
  initContainers:
    - name: migrate
      image: shop/migrate:1
      resources: {requests: {cpu: 100m}, limits: {cpu: 1}}
  containers:
    - name: app
      image: shop/web:1.4.2
      resources:
        requests: {cpu: 500m, memory: 256Mi, ephemeral-storage: 1Gi, example.com/gpu: 1, hugepages-2Mi: 4Mi}
        limits: {cpu: 1, memory: 512Mi, example.com/gpu: 1, hugepages-2Mi: 4Mi}
      resizePolicy:
        - {resourceName: cpu, restartPolicy: NotRequired}
    - name: cache
      image: shop/cache:1
      resources: {limits: {memory: 1Gi, hugepages-1Gi: 1Gi}}
---
apiVersion: v1
kind: Pod
metadata: {name: pod-resources}
spec:
  resources:
    requests: {cpu: 1}
    limits: {cpu: 2, memory: 1Gi, hugepages-2Mi: 8Mi}
  initContainers:
    - {name: migrate, image: "shop/migrate:1", resources: {limits: {cpu: 500m}}}
    - {name: proxy, image: "shop/proxy:1", restartPolicy: Always, resources: {requests: {cpu: 100m, memory: 256Mi}}}
  containers:
    - {name: app, image: "shop/web:1", resources: {requests: {cpu: 500m}, limits: {cpu: 1, memory: 512Mi}}}
    - {name: cache, image: "shop/cache:1", resources: {limits: {memory: 256Mi, hugepages-2Mi: 4Mi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: devices}
spec:
  resourceClaims:
    - {name: gpu, resourceClaimName: shared-gpu}
    - {name: nic, resourceClaimTemplateName: fast-nic}
  containers:
    - name: app
      image: shop/web:1
      resources: {claims: [{name: gpu}, {name: nic, request: first}]}
      resizePolicy: [{resourceName: memory, restartPolicy: NotRequired}]
---
apiVersion: v1
kind: Pod
metadata: {name: volumes}
spec:
  containers:
    - name: app
      image: shop/web:1.4.2
      securityContext: {privileged: true}
      volumeMounts:
        - {name: config, mountPath: /etc/web, subPath: web.ini, readOnly: true, recursiveReadOnly: IfPossible}
        - {name: host, mountPath: /host, mountPropagation: Bidirectional}
        - {name: cache, mountPath: /cache, subPathExpr: $(POD), mountPropagation: HostToContainer}
      volumeDevices: [{name: disk, devicePath: /dev/xvda}]
  volumes:
    - {name: cache, emptyDir: {medium: Memory, sizeLimit: 1Gi}}
    - {name: config, configMap: {name: web, defaultMode: 420, items: [{key: web.ini, path: web.ini, mode: 256}]}}
    - {name: keys, secret: {secretName: web, items: [{key: token, path: keys/token}]}}
    - {name: host, hostPath: {path: /var/log, type: Directory}}
    - {name: disk, persistentVolumeClaim: {claimName: disk}}
    - {name: shared, nfs: {server: nas.example.com, path: /export}}
    - {name: vault, csi: {driver: secrets.example.com, nodePublishSecretRef: {name: vault}}}
    - name: scratch
      ephemeral:
        volumeClaimTemplate:
          metadata: {labels: {use: scratch}}
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: projections}
spec:
  containers: [{name: app, image: "shop/web:1"}]
  volumes:
    - name: about
      downwardAPI:
        items:
          - {path: labels, fieldRef: {fieldPath: metadata.labels}}
          - {path: owner, fieldRef: {fieldPath: "metadata.annotations['owner']"}, mode: 256}
          - {path: cores, resourceFieldRef: {containerName: app, resource: limits.cpu}}
    - name: all
      projected:
        defaultMode: 420
        sources:
          - {serviceAccountToken: {path: token, expirationSeconds: 3600, audience: vault}}
          - {configMap: {name: web, items: [{key: ca.crt, path: ca.crt}]}}
          - {secret: {name: web, items: [{key: key, path: key}]}}
          - {downwardAPI: {items: [{path: name, fieldRef: {fieldPath: metadata.name}}]}}
---
apiVersion: v1
kind: Pod
metadata: {name: drivers}
spec:
  containers: [{name: app, image: "shop/web:1"}]
  volumes:
    - {name: ebs, awsElasticBlockStore: {volumeID: vol-1, partition: 1}}
    - {name: gce, gcePersistentDisk: {pdName: disk, readOnly: true}}
    - {name: file, azureFile: {secretName: azure, shareName: share}}
    - {name: iscsi, iscsi: {targetPortal: "10.0.0.1:3260", iqn: "iqn.2020-01.com.example:disk", lun: 0}}
    - {name: fc, fc: {targetWWNs: [500a0982991b8dc5], lun: 2}}
    - {name: git, gitRepo: {repository: "https://example.com/web.git", directory: web}}
    - {name: flex, flexVolume: {driver: example/lvm, options: {size: 1g}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: security
  annotations:
    container.apparmor.security.beta.kubernetes.io/app: localhost/web
    seccomp.security.alpha.kubernetes.io/pod: runtime/default
spec:
  os: {name: linux}
  hostUsers: false
  shareProcessNamespace: true
  securityContext:
    runAsUser: 1000
    fsGroup: 2000
    fsGroupChangePolicy: OnRootMismatch
    supplementalGroups: [3000]
    seccompProfile: {type: RuntimeDefault}
    sysctls: [{name: net.core.somaxconn, value: "1024"}, {name: kernel.shm_rmid_forced, value: "1"}]
  containers:
    - name: app
      image: shop/web:1.4.2
      securityContext:
        allowPrivilegeEscalation: false
        runAsGroup: 1000
        procMount: Unmasked
        capabilities: {add: [SYS_ADMIN], drop: [ALL]}
        seccompProfile: {type: Localhost, localhostProfile: profiles/web.json}
        appArmorProfile: {type: Localhost, localhostProfile: web}
---
apiVersion: v1
kind: Pod
metadata: {name: windows}
spec:
  os: {name: windows}
  hostNetwork: true
  securityContext:
    windowsOptions: {hostProcess: true, runAsUserName: 'NT AUTHORITY\SYSTEM', gmsaCredentialSpecName: web}
  containers:
    - {name: app, image: "shop/web:1", securityContext: {runAsNonRoot: true, windowsOptions: {hostProcess: true}}}
---
apiVersion: v1
kind: Pod
metadata: {name: network}
spec:
  hostNetwork: true
  hostname: web
  subdomain: shop
  dnsPolicy: None
  dnsConfig:
    nameservers: [10.0.0.10, "fd00::10"]
    searches: [shop.svc.cluster.local, example.com.]
    options: [{name: ndots, value: "2"}]
  hostAliases: [{ip: 10.0.0.1, hostnames: [db.example.com]}]
  readinessGates: [{conditionType: example.com/ready}]
  initContainers: [{name: migrate, image: "shop/migrate:1", ports: [{containerPort: 80}]}]
  containers:
    - {name: app, image: "shop/web:1", ports: [{containerPort: 80, hostPort: 80}, {containerPort: 443}]}
    - {name: metrics, image: "shop/metrics:1", ports: [{containerPort: 8080}]}
---
apiVersion: v1
kind: Pod
metadata: {name: placement, labels: {app: web, version: v1}}
spec:
  containers: [{name: app, image: "shop/web:1"}]
  nodeSelector: {kubernetes.io/os: linux}
  schedulingGates: [{name: example.com/quota}]
  tolerations:
    - {key: dedicated, operator: Equal, value: shop, effect: NoSchedule}
    - {key: example.com/down, operator: Exists, effect: NoExecute, tolerationSeconds: 60}
    - {operator: Exists}
  topologySpreadConstraints:
    - maxSkew: 1
      minDomains: 2
      topologyKey: zone
      whenUnsatisfiable: DoNotSchedule
      nodeTaintsPolicy: Honor
      labelSelector: {matchLabels: {app: web}}
      matchLabelKeys: [version]
    - {maxSkew: 2, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway}
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
          - matchExpressions: [{key: zone, operator: In, values: [a, b]}, {key: cores, operator: Gt, values: ["4"]}]
          - matchFields: [{key: metadata.name, operator: NotIn, values: [node-1]}]
      preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 10, preference: {matchExpressions: [{key: disk, operator: NotIn, values: [slow]}]}}
    podAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - topologyKey: zone
          namespaces: [shop]
          namespaceSelector: {matchLabels: {team: shop}}
          labelSelector: {matchExpressions: [{key: app, operator: Exists}]}
          matchLabelKeys: [version]
          mismatchLabelKeys: [tenant]
    podAntiAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 100, podAffinityTerm: {topologyKey: host, labelSelector: {matchLabels: {app: web}}}}
