# A CCE cluster with one pool, in a VPC that exists. The account needs allowProvisioning.
#   muster apply -f examples/templates/cluster.aos.yaml --stack reports --account cce
tosca_definitions_version: huaweicloud_tosca_version_1_0

inputs:
  vpc: { type: HuaweiCloud.VPC.VPC.Id, default: vpc-demo }
  subnet: { type: HuaweiCloud.VPC.Subnet.Id, default: subnet-demo } # The subnet's network id.
  key-pair: { type: HuaweiCloud.ECS.KeyPair.Name, default: demo }
  highly-available: { type: boolean, default: false }
  nodes: # Change it and apply again, and the pool is scaled.
    type: integer
    default: 2
    constraints: { in_range: [0, 50] }

conditions:
  has-three-masters:
    cond_eq: [{ get_input: highly-available }, true]

node_templates:
  cluster: # With no name, it gets one that is made from the stack's.
    type: HuaweiCloud.CCE.Cluster
    properties:
      flavor:
        cond_if: [has-three-masters, cce.s2.small, cce.s1.small]
      multiAZ: { get_input: highly-available }
      vpcId: { get_input: vpc }
      subnetId: { get_input: subnet }
      containerNetworkCIDR: 172.22.0.0/16

  workers:
    type: HuaweiCloud.CCE.NodePool
    properties:
      clusterId: { get_reference: cluster } # This orders the two, as well.
      name: workers
      instances: { get_input: nodes }
      flavor: c7.large.2
      availabilityZone:
        concat: [{ get_input: HuaweiCloud.Region }, a]
      sshKeyName: { get_input: key-pair }
      rootVolume: { volumeType: SSD, size: 50 }
      dataVolumes:
        - { volumeType: SSD, size: 100 }
      labels: { team: reports }
      postInstall: # A script is kept in the secret store.
        base64_encode: date -u > /var/log/joined-at

outputs:
  cluster-id:
    value: { get_attribute: [cluster, refID] }
  cluster-name:
    value: { get_attribute: [cluster, refName] }
