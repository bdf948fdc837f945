# Three nodes. Brokers and clients list all of them:
#   namesrvAddr=routelog-0:9876;routelog-1:9876;routelog-2:9876
# Never put one load-balanced Service in front: a broker would register with only one node.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: routelog
spec:
  serviceName: routelog
  replicas: 3
  podManagementPolicy: Parallel # no node needs another to start
  selector:
    matchLabels: {app: routelog}
  template:
    metadata:
      labels: {app: routelog}
    spec:
      enableServiceLinks: false # they would set ROUTELOG_* variables
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch # or each start would open the data files to the group
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: routelog}
      containers:
        - name: routelog
          image: routelog:1 # built from the Dockerfile, and pushed to your registry
          args:
            - serve
            - --metrics-listen=:9881
            - --log-format=json
            # The pods' own names, not their Services': that is how a node finds itself in the list.
            - --peers=routelog-0.routelog:9876,routelog-1.routelog:9876,routelog-2.routelog:9876
          envFrom: # ROUTELOG_ALLOW_BROKERS, ROUTELOG_ALLOW_ADMIN and any other setting
            - secretRef: {name: routelog, optional: true}
          ports:
            - {name: namesrv, containerPort: 9876}
            - {name: metrics, containerPort: 9881}
          startupProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 1
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            # A rollout waits for this, so brokers register with a restarted node before the next one stops. The Services
            # do not wait for it. minReadySeconds would do nothing here before Kubernetes 1.34.
            initialDelaySeconds: 60
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          resources: # see ../setup.md#1-size-the-machines
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/routelog}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: routelog
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: routelog}
---
# Names the pods for each other and for Prometheus.
apiVersion: v1
kind: Service
metadata:
  name: routelog
  labels: {app: routelog}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: routelog}
  ports:
    - {name: namesrv, port: 9876}
    - {name: metrics, port: 9881}
---
# A Service for each pod gives it an IP address that outlasts the pod.
apiVersion: v1
kind: Service
metadata:
  name: routelog-0
spec:
  publishNotReadyAddresses: true
  selector: {statefulset.kubernetes.io/pod-name: routelog-0}
  ports:
    - {name: namesrv, port: 9876}
---
apiVersion: v1
kind: Service
metadata:
  name: routelog-1
spec:
  publishNotReadyAddresses: true
  selector: {statefulset.kubernetes.io/pod-name: routelog-1}
  ports:
    - {name: namesrv, port: 9876}
---
apiVersion: v1
kind: Service
metadata:
  name: routelog-2
spec:
  publishNotReadyAddresses: true
  selector: {statefulset.kubernetes.io/pod-name: routelog-2}
  ports:
    - {name: namesrv, port: 9876}
