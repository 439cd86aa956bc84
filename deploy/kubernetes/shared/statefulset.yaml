apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: threshold-monitor
spec:
  # Never more without Kafka: a label posted to the Service would reach the wrong replica.
  replicas: 1
  serviceName: threshold-monitor
  # In order, a pod that cannot start would block the rollout that mends it.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: threshold-monitor}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: threshold-monitor
        threshold-monitor/job: threshold-monitor
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 60
      securityContext:
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
      containers:
        - name: threshold-monitor
          image: threshold-monitor:local
          args: [serve, --config=/etc/threshold-monitor/config.yaml]
          ports:
            - {name: http, containerPort: 19464}
            - {name: monitor-metrics, containerPort: 19465}
          # Healthy answers while the data directory is recovered, and ready only afterwards.
          livenessProbe:
            httpGet: {path: /-/healthy, port: 19465}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /-/ready, port: 19465}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 1Gi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: config, mountPath: /etc/threshold-monitor, readOnly: true}
            - {name: token, mountPath: /run/secrets/threshold-monitor, readOnly: true}
            - {name: data, mountPath: /data}
      volumes:
        - name: config
          configMap: {name: threshold-monitor}
        - name: token
          secret: {secretName: threshold-monitor-token}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        # `threshold-monitor check --config config.yaml --rate N` gives the size.
        resources:
          requests: {storage: 20Gi}
