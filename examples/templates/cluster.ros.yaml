# An ACK cluster with one pool, in a network of its own. The account needs allowProvisioning.
#   muster apply -f examples/templates/cluster.ros.yaml --stack shop --account ack
ROSTemplateFormatVersion: "2015-09-01"

Parameters:
  Env:
    Type: String
    Default: dev
    AllowedValues: [dev, prod]
  Nodes: # Change it and apply again, and the pool is scaled.
    Type: Number
    Default: 2
    MinValue: 0
    MaxValue: 10
  KeyPair:
    Type: String
    Default: demo

Conditions:
  IsProd:
    Fn::Equals: [{ Ref: Env }, prod]

Resources:
  Vpc:
    Type: ALIYUN::ECS::VPC
    Properties:
      VpcName: { Ref: ALIYUN::StackName }
      CidrBlock: 10.60.0.0/16 # The default, 172.16.0.0/12, would cover the cluster's ranges.

  Switch:
    Type: ALIYUN::ECS::VSwitch
    Properties:
      VpcId: { Ref: Vpc } # `!Ref Vpc` is the same.
      ZoneId:
        Fn::Select: [0, { Fn::GetAZs: { Ref: ALIYUN::Region } }]
      CidrBlock: 10.60.0.0/22

  Group:
    Type: ALIYUN::ECS::SecurityGroup
    Properties:
      VpcId: { Ref: Vpc }
      SecurityGroupIngress: # ACK adds no rules to a group that it is handed, so let the pods in.
        - { IpProtocol: all, PortRange: -1/-1, SourceCidrIp: 172.20.0.0/16 }

  Cluster:
    Type: ALIYUN::CS::ManagedKubernetesCluster
    Properties:
      Name:
        Fn::Sub: ${ALIYUN::StackName}-${Env}
      ClusterSpec:
        Fn::If: [IsProd, ack.pro.small, ack.standard]
      VpcId: { Ref: Vpc }
      VSwitchIds: [{ Ref: Switch }]
      SecurityGroupId: { Ref: Group }
      ContainerCidr: 172.20.0.0/16
      ServiceCidr: 172.21.0.0/20
      EndpointPublicAccess: true
      DisableRollback: false # By default, a failed apply keeps what it made.

  Web:
    Type: ALIYUN::CS::ClusterNodePool
    Properties:
      ClusterId: { Ref: Cluster }
      NodePoolInfo: { Name: web }
      ScalingGroup:
        DesiredSize: { Ref: Nodes }
        InstanceTypes: [ecs.g7.xlarge]
        VSwitchIds: [{ Ref: Switch }]
        SystemDiskCategory: cloud_essd
        SystemDiskSize: 120
        KeyPair: { Ref: KeyPair }
      KubernetesConfig:
        Runtime: containerd
        RuntimeVersion: 1.6.38
        Labels:
          - { Key: env, Value: { Ref: Env } }

Outputs:
  ClusterId:
    Value: { Ref: Cluster }
  Kubeconfig: # A secret: it goes to the secret store.
    Value:
      Fn::GetAtt: [Cluster, DefaultUserKubeConfig]
