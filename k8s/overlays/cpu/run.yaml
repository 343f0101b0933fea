# The compact model, on the two pods of four CPUs that the base has.
- op: add
  path: /spec/entrypoint
  value: >-
    mocaption train compact address=auto
    data.path=s3://motion/data/captions.jsonl output=s3://motion/models/compact
    train.workers=2 train.cpus_per_worker=4
