import { describe, expect, it } from "vitest";
import { drive, IN_DEMO_VPC, MACHINES } from "./drive.ts";

const tags = [{ key: "team", value: "web" }];
const tagged = ({ mark, subject }) => ({
  RegionId: "cn-hangzhou",
  ClientToken: subject.token,
  "Tag.1.Key": "team",
  "Tag.1.Value": "web",
  "Tag.2.Key": mark.key,
  "Tag.2.Value": mark.value,
});
const ssh = { ipProtocol: "tcp", portRange: "22/22", sourceCidrIp: "10.1.0.0/16" };
const vSwitch = { vpcId: "vpc-demo", zoneId: "cn-hangzhou-i", cidrBlock: "10.9.0.0/24" };

it("gives a template the zones and the identity, and asks only for what is wanted", async () => {
  const { provisioner, simulator } = drive();
  expect((await provisioner.templateContext(["zones"])).zones).toContain("cn-hangzhou-h");
  expect(simulator.state().callsByAction).toEqual({ DescribeZones: 1 });
  expect(await provisioner.templateContext(["tenantId"])).toEqual({
    accountId: "200000000000000002",
    tenantId: "1000000000000001",
  });
});

describe("a VPC and its vSwitch", () => {
  it("send every property, and read every output", async () => {
    const { made, query, simulator } = drive();
    const ipv6 = "2001:db8:0:700::/56";
    const vpc = await made("vpc", {
      vpcName: "net",
      description: "网络 one",
      tags,
      cidrBlock: "10.4.0.0/16",
      secondaryCidrBlocks: ["10.5.0.0/16", "10.6.0.0/16"],
      userCidr: "30.0.0.0/8,31.0.0.0/8",
      resourceGroupId: "rg-1",
      enableIpv6: true,
      ipv6CidrBlock: ipv6,
      ipv6Isp: "ChinaMobile",
    });
    expect(query("CreateVpc")).toEqual({
      ...tagged(vpc),
      VpcName: "net",
      Description: "网络 one",
      CidrBlock: "10.4.0.0/16",
      UserCidr: "30.0.0.0/8,31.0.0.0/8",
      ResourceGroupId: "rg-1",
      EnableIpv6: "true",
      Ipv6CidrBlock: ipv6,
      Ipv6Isp: "ChinaMobile",
    });
    expect(simulator.state().callsByAction.AssociateVpcCidrBlock).toBe(2);
    expect(vpc.outputs).toEqual({
      id: vpc.id,
      vpcName: "net",
      vRouterId: expect.stringMatching(/^vrt-/),
      routeTableId: expect.stringMatching(/^vtb-/),
    });

    const part = await made("vswitch", {
      vpcId: vpc.id,
      zoneId: "cn-hangzhou-i",
      cidrBlock: "10.6.1.0/24",
      vSwitchName: "nodes",
      description: "one",
      tags,
      ipv6CidrBlock: 0,
      vpcIpv6CidrBlock: ipv6,
    });
    expect(query("CreateVSwitch")).toEqual({
      ...tagged(part),
      VpcId: vpc.id,
      ZoneId: "cn-hangzhou-i",
      CidrBlock: "10.6.1.0/24",
      VSwitchName: "nodes",
      Description: "one",
      Ipv6CidrBlock: "0",
      VpcIpv6CidrBlock: ipv6,
    });
    expect(part.outputs).toEqual({ id: part.id, vSwitchName: "nodes", ipv6CidrBlock: "2001:db8:0:700::/64" });
  });

  it("change in place", async () => {
    const { made, query } = drive();
    const vpc = await made("vpc", { cidrBlock: "10.4.0.0/16" });
    await vpc.change({ vpcName: "new", description: "newer", cidrBlock: "10.4.0.0/15", enableIpv6: true });
    expect(query("ModifyVpcAttribute")).toMatchObject({
      VpcName: "new",
      Description: "newer",
      CidrBlock: "10.4.0.0/15",
      EnableIPv6: "true",
    });
    const part = await made("vswitch", vSwitch);
    expect((await part.change({ vSwitchName: "new", description: "newer" })).outputs.vSwitchName).toBe("new");
    expect(query("ModifyVSwitchAttribute").Description).toBe("newer");
  });

  it("wait their turn to be made, and for what depends on them to go", async () => {
    const { made, resource, simulator } = drive();
    const vpc = await made("vpc", { cidrBlock: "10.0.0.0/8" });
    const parts = ["10.1.0.0/24", "10.2.0.0/24"].map((cidrBlock) =>
      resource("vswitch", { ...vSwitch, vpcId: vpc.id, cidrBlock }),
    );
    await Promise.all(parts.map((part) => part.create()));
    expect(simulator.state().callsByAction.CreateVSwitch).toBeGreaterThan(2);
    await expect(vpc.driver.delete(vpc.subject)).rejects.toMatchObject({ name: "Busy" });
    for (const part of [...parts, vpc]) await part.destroy();
    expect(simulator.networkIds()).toEqual(["vpc-demo", "subnet-demo"]);
    expect(await vpc.driver.delete({ ...vpc.subject, memo: {} })).toBeUndefined();
  });
});

describe("a security group", () => {
  it("sends every property, and every field of a rule", async () => {
    const { made, query } = drive();
    const rule = {
      ipProtocol: "udp",
      portRange: "53/53",
      sourcePortRange: "1/9",
      policy: "drop",
      priority: 7,
      description: "dns",
      nicType: "internet",
    };
    const ranges = {
      sourceCidrIp: "10.1.0.0/16",
      destCidrIp: "10.2.0.1",
      ipv6SourceCidrIp: "2001:db8::/64",
      ipv6DestCidrIp: "2001:db8:1::/64",
    };
    const peers = (side: string) =>
      Object.fromEntries(
        ["GroupId", "GroupOwnerId", "GroupOwnerAccount", "PrefixListId"].map((peer) => [side + peer, peer]),
      );
    const [ingress, egress] = ["source", "dest"].map((side) => ({ ...rule, ...ranges, ...peers(side) }));
    const group = await made("security-group", {
      vpcId: "vpc-demo",
      securityGroupName: "web",
      description: "one",
      resourceGroupId: "rg-1",
      tags,
      securityGroupIngress: [ingress],
      securityGroupEgress: [egress],
    });
    expect(query("CreateSecurityGroup")).toEqual({
      ...tagged(group),
      VpcId: "vpc-demo",
      SecurityGroupName: "web",
      Description: "one",
      ResourceGroupId: "rg-1",
      SecurityGroupType: "normal",
    });
    const onWire = (fields: object) =>
      Object.fromEntries(
        Object.entries({ ...fields, nicType: "intranet" }).map(([key, value]) => [
          `Permissions.1.${key[0].toUpperCase()}${key.slice(1)}`,
          `${value}`,
        ]),
      );
    expect(query("AuthorizeSecurityGroup")).toMatchObject(onWire(ingress));
    expect(query("AuthorizeSecurityGroupEgress")).toMatchObject(onWire(egress));
    expect(group.outputs).toEqual({ id: group.id, securityGroupName: "web" });
  });

  it("changes its own rules and tags, and leaves those of others", async () => {
    const { made, query, simulator } = drive();
    const [others, dropped, added] = ["80/80", "81/81", "82/82"].map((portRange) => ({ ...ssh, portRange }));
    const group = await made("security-group", {
      vpcId: "vpc-demo",
      tags,
      securityGroupIngress: [ssh, others, dropped],
    });
    group.subject.spec.securityGroupIngress.splice(1, 1);
    await group.change({
      tags: [{ key: "env", value: "dev" }],
      securityGroupIngress: [{ ...ssh, description: "ssh" }, added],
    });
    expect(query("AuthorizeSecurityGroup")["Permissions.1.PortRange"]).toBe("82/82");
    expect(Object.keys(query("RevokeSecurityGroup")).filter((key) => key.includes("RuleId"))).toHaveLength(1);
    expect(query("ModifySecurityGroupRule").Description).toBe("ssh");
    expect([query("UntagResources")["TagKey.1"], query("TagResources")["Tag.1.Key"]]).toEqual(["team", "env"]);
    expect(simulator.state().callsByAction).toMatchObject({ AuthorizeSecurityGroup: 2, RevokeSecurityGroup: 1 });
  });
});

describe.each([
  ["vpc", "CreateVpc", { vpcName: "twin" }],
  ["vswitch", "CreateVSwitch", vSwitch],
  ["security-group", "CreateSecurityGroup", { vpcId: "vpc-demo", securityGroupName: "twin" }],
  ["ack-cluster", "CreateCluster", { name: "twin", ...IN_DEMO_VPC }],
  [
    "ack-node-pool",
    "CreateClusterNodePool",
    { clusterId: "ack-demo", nodePoolInfo: { name: "twin" }, scalingGroup: MACHINES },
  ],
])("a %s whose reply was lost", (type, action, fields) => {
  it("is found by its mark once it is listed, and not by a namesake's order", async () => {
    const { resource, simulator, pass } = drive();
    const { driver, subject } = resource(type, fields);
    simulator.failNext(action, "lostReply");
    await expect(driver.create(subject)).rejects.toMatchObject({ name: "Unavailable" });
    expect(await driver.find(subject)).toBeUndefined();
    pass(driver.settleSeconds);
    const { id } = await driver.find(subject);
    expect(await driver.find(resource(type, fields).subject)).toBeUndefined();
    if (driver.hasClientToken) expect((await driver.create(subject)).id).toBe(id);
    else await expect(driver.create(resource(type, fields).subject)).rejects.toThrow(/already/);
  });
});
