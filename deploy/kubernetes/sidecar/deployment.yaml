apiVersion: apps/v1
kind: Deployment
metadata:
  name: classifier
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: classifier}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: classifier
        threshold-monitor/job: classifier
    spec:
      containers:
        # Yours. It posts to http://127.0.0.1:19464.
        - name: classifier
          image: classifier:local
      initContainers:
        - name: threshold-monitor
          image: threshold-monitor:local
          # Makes it a native sidecar: started before the classifier, and stopped after it.
          restartPolicy: Always
          args: [serve, --config=/etc/threshold-monitor/config.yaml]
          ports: [{name: monitor-metrics, containerPort: 19465}]
          # No readiness or startup probe: a failing monitor must not hold the classifier back.
          livenessProbe:
            httpGet: {path: /-/healthy, port: 19465}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: 50m, memory: 256Mi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: monitor-config, mountPath: /etc/threshold-monitor, readOnly: true}
            - {name: monitor-data, mountPath: /data}
      volumes:
        - name: monitor-config
          configMap: {name: classifier-monitor}
        - name: monitor-data
          emptyDir: {}
