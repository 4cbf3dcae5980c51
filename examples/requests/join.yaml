# muster join -f join.yaml
kind: join
clusterId: vke-demo
nodePoolId: workers
instanceIds: [i-abc, i-def]
confirmDiskWipe: true # Joining reinstalls the system disk.
kubernetesConfig:
  labels: { team: ml }
  taints: ["gpu=a10:NoSchedule"]
readyWhen:
  allocatable: { nvidia.com/gpu: 8 } # Held until the driver works, too.
canary: 1
