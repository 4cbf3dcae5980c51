# Joins one machine of yours to a VKE pool, and adds a group of task nodes to an EMR cluster.
#   muster apply -f examples/templates/nodes.pulumi.yaml --stack ingest --account vke --param instanceId=i-abc
name: ingest
runtime: yaml

config:
  instanceId:
    type: String
    description: The machine to join. Joining reinstalls its system disk.
  team: data # Short for a default.
  taskNodes:
    type: Integer
    default: 2 # Change it and apply again, and the group is scaled.

variables:
  groupName: ${pulumi.stack}-tasks

resources:
  worker:
    type: bytepluscc:vke:Node
    properties:
      clusterId: vke-demo
      nodePoolId: workers # An id or a name. Left out: the default pool.
      instanceId: ${instanceId}
      keepInstanceName: true
      kubernetesConfig: # Labels and taints change in place.
        labels:
          - { key: team, value: "${team}" }
        taints:
          - { key: dedicated, value: "${team}", effect: NoSchedule }

  tasks:
    type: bytepluscc:emr:NodeGroup
    properties:
      clusterId: emr-demo
      nodeGroupName: ${groupName}
      nodeGroupType: TASK
      nodeCount: ${taskNodes}
      chargeType: POST
      ecsInstanceTypes: [ecs.g3i.2xlarge]
      subnetIds: [subnet-demo]
      systemDisk: { volumeType: ESSD_FlexPL, size: 80 }
      dataDisks:
        - { volumeType: ESSD_FlexPL, size: 100, count: 1 }
    options:
      dependsOn:
        - ${worker}

outputs:
  nodeId: ${worker.nodeId}
  phase: ${worker.status.phase}
  groupId: ${tasks.nodeGroupId}
