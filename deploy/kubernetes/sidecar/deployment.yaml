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
          # The pod is out of service whenever this container is not running. So a shell restarts
          # the monitor inside it, and it has no probe and no memory limit.
          command:
            - sh
            - -c
            - |
              trap 'kill $!; wait; exit 0' TERM
              while true; do
                threshold-monitor "$@" & wait $!
                echo "threshold-monitor exited with $?; starting it again in 5 s" >&2
                sleep 5 & wait $!
              done
            - sh
          args: [serve, --config=/etc/threshold-monitor/config.yaml]
          ports: [{name: monitor-metrics, containerPort: 19465}]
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
          configMap: {name: classifier-monitor, optional: true}
        - name: monitor-data
          emptyDir: {}
