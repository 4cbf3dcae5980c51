import { describe, expect, it } from "vitest";
import { buildRequest, REQUEST_COMMANDS } from "../../../lib/core/commands/build.ts";
import { joinSettings } from "../../../lib/core/requests/join-settings.ts";

function build(line: string, flags: Record<string, string | string[]> = {}, file?: unknown) {
  const [name, ...words] = line.split(" ");
  const command = REQUEST_COMMANDS.find((candidate) => candidate.name === name);
  if (!command) throw new Error(`no command ${name}`);
  const given = Object.fromEntries(Object.entries(flags).map(([flag, value]) => [flag, [value].flat()]));
  return buildRequest(command, { words, flags: given, file });
}

describe("request commands", () => {
  it("have a flag for every setting of a join", () => {
    const request = build("join prod/gpu i-abc i-def", {
      "confirm-disk-wipe": "",
      "confirm-data-disk-wipe": "",
      label: ["team=ml,shift=day", "empty"],
      taint: "gpu=a10:NoExecute",
      cordon: "",
      "keep-instance-name": "",
      "image-id": "image-1",
      "initialize-script": "aGk=",
      "key-pair": "ops",
      "container-storage-path": "/dev/vdb",
      "ready-when": "nvidia.com/gpu=8",
      canary: "2",
      "max-failures": "3",
      "timeout-minutes": "5",
      "on-failure": "keep",
      "host-key": "i-abc=SHA256:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA",
    });

    expect(request).toEqual({
      kind: "join",
      clusterId: "prod",
      nodePoolId: "gpu",
      instanceIds: ["i-abc", "i-def"],
      confirmDiskWipe: true,
      confirmDataDiskWipe: true,
      hostKeys: { "i-abc": "SHA256:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA" },
      kubernetesConfig: {
        cordon: true,
        labels: [
          { key: "team", value: "ml" },
          { key: "shift", value: "day" },
          { key: "empty", value: "" },
        ],
        taints: [{ key: "gpu", value: "a10", effect: "NoExecute" }],
      },
      keepInstanceName: true,
      imageId: "image-1",
      initializeScript: "aGk=",
      keyPair: "ops",
      containerStoragePath: "/dev/vdb",
      additionalContainerStorageEnabled: true,
      readyWhen: { allocatable: { "nvidia.com/gpu": "8" } },
      canary: 2,
      maxFailures: 3,
      timeoutMinutes: 5,
      onFailure: "keep",
    });
    expect(Object.keys(request)).toEqual(expect.arrayContaining(Object.keys(joinSettings)));
  });

  it("lay words and flags over a file, however it spells its fields", () => {
    const file = {
      ClusterId: "staging",
      InstanceId: "i-old",
      timeout_minutes: "9",
      KubernetesConfig: { Labels: { team: "web", tier: "gold" }, Taints: ["gpu=t4:NoSchedule"] },
    };

    expect(
      build("join prod i-new", { label: "team=ml", taint: "gpu=a10", "timeout-minutes": "5" }, file),
    ).toMatchObject({
      clusterId: "prod",
      instanceIds: ["i-new"],
      timeoutMinutes: 5,
      kubernetesConfig: {
        labels: [
          { key: "team", value: "ml" },
          { key: "tier", value: "gold" },
        ],
        taints: [{ key: "gpu", value: "a10", effect: "NoSchedule" }],
      },
    });
  });

  it.each([
    ["training", { nodePoolId: "training" }],
    ["research/gpu", { clusterId: "research", nodePoolId: "gpu" }],
    ["research/", { clusterId: "research" }],
  ])("read --to %s, and keep the drain's settings apart from the join's", (to, place) => {
    const flags = { to, "timeout-minutes": "7", "drain-timeout-minutes": "3", force: "" };

    expect(build("move prod i-abc", flags)).toMatchObject({
      nodes: ["i-abc"],
      drain: { timeoutMinutes: 3, force: true },
      to: { ...place, timeoutMinutes: 7 },
    });
  });

  it("read kubectl's forms of label, taint and cordon", () => {
    expect(build("label prod node-1 c|p|n team=ml shift-")).toMatchObject({
      kind: "configure",
      nodes: ["node-1", "c|p|n"],
      kubernetesConfig: { labels: [{ key: "team", value: "ml" }] },
      removeLabels: ["shift"],
    });
    expect(build("taint prod gpu:NoExecute old:NoSchedule- older-", { selector: "team=ml" })).toMatchObject({
      selector: "team=ml",
      kubernetesConfig: { taints: [{ key: "gpu", effect: "NoExecute" }] },
      removeTaints: [{ key: "old", effect: "NoSchedule" }, { key: "older" }],
    });
    expect(build("cordon prod i-abc")).toMatchObject({ kubernetesConfig: { cordon: true } });
    expect(build("uncordon prod i-abc")).toMatchObject({ kubernetesConfig: { cordon: false } });
  });

  it.each([
    ["join prod i-abc", { label: ["a=b", "bad key=x"] }, /--label bad key=x \(key\): must be/],
    ["join prod i-abc", { canary: "many" }, /--canary: must be a whole number/],
    ["join prod i-abc", { canary: ["1", "2"] }, /--canary: is given twice/],
    ["join prod i-abc", { "image-id": "" }, /--image-id: needs a value/],
    ["join prod i-abc", { "ready-when": "gpu" }, /--ready-when \(gpu\): /],
    ["configure prod i-abc", { cordon: "", uncordon: "" }, /--uncordon: contradicts --cordon/],
    ["remove prod i-abc", { selector: "a=b" }, /either nodes, or nodePoolId or selector/],
    ["remove prod/gpu i-abc", {}, /give either nodes, or nodePoolId/],
    ["join prod i-abc", { label: "zones=a,b" }, /--label zones=a,b: a value cannot hold a comma/],
    ["join prod i-abc", { taint: "zones=a,b:NoSchedule" }, /a value cannot hold a comma/],
    ["join metal ubuntu@10.0.0.2", {}, /the SSH user and port go in the cluster's config/],
    ["join metal 10.0.0.2:2222", {}, /the SSH user and port go in the cluster's config/],
    ["roll metal/workers", { script: "patch.sh" }, /--script: must be Base64.*--script-file/],
    ["label prod i-abc team", {}, /say what to change/],
  ])("refuse `%s` with %o, naming what was typed", (line, flags, message) => {
    expect(() => build(line, flags)).toThrow(message);
  });

  it("refuse a file of another kind", () => {
    expect(() => build("join", {}, { kind: "remove", clusterId: "prod", nodes: "i-abc" })).toThrow(/muster remove/);
  });
});
