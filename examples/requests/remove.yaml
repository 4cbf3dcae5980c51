# muster remove -f remove.yaml
kind: remove
clusterId: vke-demo
nodes: [i-abc, i-def]
drain: { maxUnavailable: 2, deleteEmptyDirData: true }
confirmDiskWipe: true # VKE and CCE reinstall a machine that leaves.
