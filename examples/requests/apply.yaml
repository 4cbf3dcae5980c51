# muster apply -f apply.yaml
# `muster apply` also takes a bare template, such as those in ../templates.
kind: apply
stack: ingest
account: vke
parameters: { instanceId: i-abc }
confirmDiskWipe: true
template: |
  name: ingest
  runtime: yaml
  config:
    instanceId: { type: String }
  resources:
    worker:
      type: bytepluscc:vke:Node
      properties:
        clusterId: vke-demo
        nodePoolId: workers
        instanceId: ${instanceId}
