# muster scale -f scale.yaml
kind: scale
clusterId: vke-demo
nodePoolId: workers
size: 3 # Or a step, such as `by: -1`.
standby: [i-abc, i-def] # Your own machines join first, and are kept when they leave.
buy: true # The cloud supplies the rest.
confirmDiskWipe: true
kubernetesConfig:
  labels: { team: ml }
