# One training run, on a Ray cluster that lasts as long as it does. An overlay gives its command.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: mocaption-train
spec:
  # A retry gets a new cluster, and resumes from the checkpoint in the output.
  backoffLimit: 2
  preRunningDeadlineSeconds: 1800
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 300
  submitterPodTemplate:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext: &pod-security
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: submitter
          image: mocaption:0.1.0
          securityContext: &container-security
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: 100m, memory: 512Mi}
            limits: {cpu: "1", memory: 1Gi}
  rayClusterSpec:
    rayVersion: 2.61.0
    authOptions:
      mode: token
      secretName: mocaption-ray
    headGroupSpec:
      rayStartParams:
        num-cpus: "0" # it runs the driver, and no training worker
      template:
        spec:
          automountServiceAccountToken: false
          securityContext: *pod-security
          containers:
            - name: ray-head
              image: mocaption:0.1.0
              securityContext: *container-security
              envFrom: &storage-keys
                - secretRef: {name: mocaption-storage}
              env: &qdrant-key
                - name: QDRANT_API_KEY
                  valueFrom:
                    secretKeyRef: {name: mocaption-qdrant, key: api-key}
              ports:
                - {name: gcs-server, containerPort: 6379}
                - {name: dashboard, containerPort: 8265}
              resources:
                requests: {cpu: "2", memory: 8Gi}
                limits: {cpu: "2", memory: 8Gi}
              readinessProbe:
                httpGet: {path: /api/gcs_healthz, port: 8265}
                periodSeconds: 5
                timeoutSeconds: 5
                failureThreshold: 10
              livenessProbe: &raylet-alive
                httpGet: {path: /api/local_raylet_healthz, port: 52365}
                initialDelaySeconds: 30
                periodSeconds: 10
                timeoutSeconds: 5
                failureThreshold: 30
    workerGroupSpecs:
      - groupName: trainers
        replicas: 2
        minReplicas: 2
        maxReplicas: 2
        rayStartParams: {}
        template:
          spec:
            automountServiceAccountToken: false
            securityContext: *pod-security
            containers:
              - name: ray-worker
                image: mocaption:0.1.0
                securityContext: *container-security
                envFrom: *storage-keys
                env: *qdrant-key
                resources:
                  requests: {cpu: "4", memory: 8Gi}
                  limits: {cpu: "4", memory: 8Gi}
                readinessProbe:
                  httpGet: {path: /api/local_raylet_healthz, port: 52365}
                  periodSeconds: 5
                  timeoutSeconds: 5
                  failureThreshold: 10
                livenessProbe: *raylet-alive
