# muster move -f move.yaml
kind: move
clusterId: vke-demo
nodes: [i-abc]
to:
  nodePoolId: training
  kubernetesConfig:
    labels: { team: research }
drain: { timeoutMinutes: 30 }
confirmDiskWipe: true
