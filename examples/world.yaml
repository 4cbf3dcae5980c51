# What the examples name, beside the simulator's own demo clusters.
#   muster simulate --dir sim --world examples/world.yaml
clusters:
  - id: vke-demo # It is there already, so this only adds a pool.
    pools: [{ name: training }]
  - id: cexample0cluster0001
    cloud: vke
    pools:
      - { name: ingest, id: pexample0nodepool0001 }
machines:
  - { cluster: vke-demo, ids: [i-abc, i-def], gpus: 8 }
  - cluster: cexample0cluster0001
    ids: [i-example0instance0001]
  # Muster does not take a cluster's last Ready node out unless an admin says so.
  - cluster: cexample0cluster0001
    pool: ingest
    count: 1
emrClusters:
  - { id: emr-example0cluster0001, subnet: subnet-example0001 }
