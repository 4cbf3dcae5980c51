# muster configure -f configure.yaml
kind: configure
clusterId: vke-demo
selector: team=ml
kubernetesConfig:
  labels: { shift: night }
removeTaints: [gpu]
