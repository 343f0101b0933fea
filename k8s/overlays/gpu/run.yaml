# The paper's HumanML3D recipe on four GPUs: two pods with two each.
- op: add
  path: /spec/entrypoint
  value: >-
    mocaption train humanml3d address=auto
    data.path=s3://motion/HumanML3D output=s3://motion/models/humanml3d
    train.workers=4 train.gpu=true train.cpus_per_worker=4 train.zero_stage=2 train.precision=bf16
- op: replace
  path: /spec/rayClusterSpec/workerGroupSpecs/0/template/spec/containers/0/resources
  value:
    requests: {cpu: "8", memory: 32Gi, nvidia.com/gpu: "2"}
    limits: {cpu: "8", memory: 32Gi, nvidia.com/gpu: "2"}
- op: add
  path: /spec/rayClusterSpec/workerGroupSpecs/0/template/spec/tolerations
  value:
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
