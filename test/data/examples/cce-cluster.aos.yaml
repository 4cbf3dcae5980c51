# Our own example; never run on AOS.
# The pool is listed before its cluster on purpose: order comes from the references.
tosca_definitions_version: huaweicloud_tosca_version_1_0
description: One CCE cluster in an existing VPC, with one pool of workers.

inputs:
  env:
    type: string
    default: dev
    description: Picks the cluster size and goes into the cluster name.
    constraints:
      valid_values: [dev, prod]
  vpc-id:
    type: HuaweiCloud.VPC.VPC.Id
    description: An existing VPC.
  subnet-id:
    type: HuaweiCloud.VPC.Subnet.Id
    description: Network id of a subnet in that VPC.
  zone:
    type: HuaweiCloud.ECS.AvailabilityZone.Name
    default: ap-southeast-1a
  key-name:
    type: HuaweiCloud.ECS.KeyPair.Name
    description: Key pair for logging in to the nodes.
  node-count:
    type: integer
    default: 2
    constraints:
      in_range: [1, 50]

conditions:
  is-prod:
    cond_eq: [{get_input: env}, prod]

node_templates:
  workers:
    type: HuaweiCloud.CCE.NodePool
    properties:
      clusterId: {get_reference: cluster}
      name: workers
      instances: {get_input: node-count}
      flavor: c7.large.2
      availabilityZone: {get_input: zone}
      os: Huawei Cloud EulerOS 2.0
      sshKeyName: {get_input: key-name}
      rootVolume: {volumeType: SSD, size: 50}
      dataVolumes:
        - {volumeType: SSD, size: 100}
      labels:
        - {key: team, value: data}
        - {key: env, value: {get_input: env}}
      publicIp:
        eip:
          ipType: 5_bgp
          bandwidth: {shareType: PER, size: 5}
      preInstall: |
        mkdir -p /var/lib/example
      postInstall: |
        date -u > /var/lib/example/installed-at
    requirements:
      - dependency:
          node: cluster

  cluster:
    type: HuaweiCloud.CCE.Cluster
    properties:
      name:
        concat: [demo-, {get_input: env}]
      description: Made from the example template.
      flavor:
        cond_if: [is-prod, cce.s2.small, cce.s1.small]
      multiAZ:
        cond_if: [is-prod, true, false]
      version: v1.31
      vpcId: {get_input: vpc-id}
      subnetId: {get_input: subnet-id}
      networkMode: overlay_l2
      containerNetworkCIDR: 172.16.0.0/16
      kubeProxyMode: iptables

outputs:
  cluster-id:
    description: Id of the new cluster.
    value:
      get_attribute: [cluster, refID]
  pool-path:
    description: Cluster name and pool name.
    value:
      concat: [{get_attribute: [cluster, refName]}, /, {get_attribute: [workers, refName]}]
