# The service, at http://mocaption-serve-svc:8000. Serve adds replicas, and Ray's autoscaler the pods for them.
apiVersion: ray.io/v1
kind: RayService
metadata:
  name: mocaption
spec:
  excludeHeadPodFromServeSvc: true
  serveConfigV2: |
    http_options: {host: 0.0.0.0, port: 8000}
    applications:
      - name: gateway
        import_path: mocaption.serving.declared:gateway
        route_prefix: /
        args: {max_requests: 256, max_upload_mib: 512}
        deployments:
          - name: gateway
            ray_actor_options: {num_cpus: 0.5}
            autoscaling_config: {min_replicas: 2, max_replicas: 8, target_ongoing_requests: 64}
      - name: model-first
        import_path: mocaption.serving.declared:model
        route_prefix: null
        args:
          model: null # the starter, or such as s3://motion/models/compact
          db: http://qdrant:6333
          stages:
            all: {cpus: 1, gpus: 0, max_replicas: 4}
            caption: {max_replicas: 12}
  rayClusterConfig:
    rayVersion: 2.61.0
    authOptions:
      mode: token
      secretName: mocaption-ray
    enableInTreeAutoscaling: true
    autoscalerOptions:
      version: v2
      idleTimeoutSeconds: 120
      securityContext: &container-security
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
      resources:
        requests: {cpu: 100m, memory: 512Mi}
        limits: {cpu: 500m, memory: 512Mi}
    headGroupSpec:
      rayStartParams:
        num-cpus: "0" # it runs Serve's controller, and no replica
      template:
        spec: # it keeps its service account's token, with which the autoscaler asks for pods
          restartPolicy: Never
          securityContext: &pod-security
            runAsNonRoot: true
            runAsUser: 1000
            runAsGroup: 1000
            fsGroup: 1000
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: ray-head
              image: mocaption:0.1.0
              securityContext: *container-security
              envFrom: &storage-keys
                - secretRef: {name: mocaption-storage, optional: true}
              env: &variables
                - name: QDRANT_API_KEY
                  valueFrom:
                    secretKeyRef: {name: mocaption-qdrant, key: api-key}
                - name: MOCAPTION_READ_KEYS
                  valueFrom:
                    secretKeyRef: {name: mocaption-read, key: keys}
                - name: MOCAPTION_WRITE_KEYS
                  valueFrom:
                    secretKeyRef: {name: mocaption-write, key: keys}
                - name: RAY_SERVE_HTTP_PROXY_CALLBACK_IMPORT_PATH
                  value: mocaption.serving.declared.proxy_middleware
              ports:
                - {name: gcs-server, containerPort: 6379}
                - {name: dashboard, containerPort: 8265}
                - {name: serve, containerPort: 8000}
              resources:
                requests: {cpu: "1", memory: 4Gi}
                limits: {cpu: "2", memory: 4Gi}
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
      - groupName: stages
        replicas: 2
        minReplicas: 2
        maxReplicas: 16 # room for two models at their largest, as a swap may need
        rayStartParams: {}
        template:
          spec:
            restartPolicy: Never
            automountServiceAccountToken: false
            securityContext: *pod-security
            containers:
              - name: ray-worker
                image: mocaption:0.1.0
                securityContext: *container-security
                envFrom: *storage-keys
                env: *variables
                ports:
                  - {name: serve, containerPort: 8000}
                resources:
                  requests: {cpu: "4", memory: 12Gi}
                  limits: {cpu: "4", memory: 12Gi}
                readinessProbe: # Ray's proxy, which also fails this while its node is drained
                  httpGet: {path: /-/healthz, port: serve}
                  periodSeconds: 5
                  timeoutSeconds: 5
                  failureThreshold: 1
                livenessProbe: *raylet-alive
