import { expect, it } from "vitest";
import { runCli } from "./run-cli.ts";

const list = (item: object) => ({ items: [item], next: null });
const routes = {
  "GET /v1/accounts/ack/clusters": list({
    id: "c1",
    name: "shop",
    health: "busy",
    cloudState: "initial",
    networkId: "vpc-1",
  }),
  "GET /v1/accounts/ack/clusters/c1/pools": list({
    id: "np1",
    name: "web",
    isDefault: false,
    health: "ready",
    cloudState: "active",
    size: 2,
    labels: {},
    taints: [],
  }),
  "GET /v1/accounts/ack/kubernetes-versions": list({
    version: "1.32.1-aliyun.1",
    runtimes: [{ name: "containerd", version: "1.6" }],
  }),
  "GET /v1/accounts/ack/service-cidr": { serviceCidr: "172.21.0.0/20", avoids: [] },
};

it.each([
  ["clusters ack --state initial", /c1 +shop +initial .*vpc-1/],
  ["pools ack c1", /np1 +web +active +2/],
  ["versions ack --prefix 1.32 --latest", /1\.32\.1-aliyun\.1 +containerd 1\.6/],
  ["service-cidr ack --vpc-id vpc-1", /^172\.21\.0\.0\/20\n$/],
  ["service-cidr ack --json", /"serviceCidr"/],
])("muster lookup %s prints the answer", async (line, expected) => {
  expect(await runCli(`lookup ${line}`, { routes })).toMatchObject({
    exitCode: 0,
    stdout: expect.stringMatching(expected),
  });
});
