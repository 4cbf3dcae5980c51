import { gunzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { Unavailable } from "../../lib/core/errors.ts";
import { secretHash } from "../../lib/core/hash.ts";
import { addMachine, expectInService, expectUntouched, join, start } from "../support/scenario.ts";

const VKE = "vke-demo";
const keyed = (key: string, token?: string) => ({ token, headers: { "idempotency-key": key } });

describe("the API", () => {
  it("answers with a problem that has a stable code", async () => {
    const expired = { name: "old", hash: secretHash("old"), role: "admin", clusters: "all", expiresAt: "2027-01-01" };
    const muster = start({ config: ({ tokens }) => tokens.push(expired) });
    const post = (body: unknown, token?: string) => muster.call("POST", "/v1/operations", body, { token });
    const request = join(VKE, ["i-1"]);

    const replies = [
      await post('{"initializeScript": hunter2}'),
      await post(`${"[".repeat(100_000)}${"]".repeat(100_000)}`),
      await post(request, ""),
      await post(request, "guess"),
      await post(request, "old"),
      await post(request, "viewer"),
      await post(join("ack-demo", ["i-1"]), "vke-operator"),
      await post({ ...request, initializeScript: "QUJD" }, "operator"),
      await muster.call("GET", "/v1/operations/op-nothing"),
      await muster.call("GET", "/v1/clusters/nowhere/pools"),
      await muster.call("GET", "/v2"),
      await post({ ...request, padding: "x".repeat(1024 * 1024) }),
      await post(join("vke-dmeo", ["i-1"])),
      await muster.call("GET", "/v1/operations?next=garbage"),
      await muster.call("GET", "/v1/tokens?next=garbage"),
      await muster.call("DELETE", "/v1/operations"),
    ];

    expect(replies.map(({ status, body }) => `${status} ${body.code}`)).toEqual([
      ...["400 unreadable", "400 unreadable", "401 unauthenticated", "401 unauthenticated", "401 token-expired"],
      ...["403 forbidden", "403 forbidden", "403 forbidden", "404 not-found", "404 not-found", "404 no-such-route"],
      ...["413 too-large", "422 invalid", "422 invalid", "422 invalid", "405 wrong-method"],
    ]);
    expect(new Set(replies.map(({ headers }) => headers.get("content-type")))).toEqual(
      new Set(["application/problem+json"]),
    );
    expect(replies.at(-1)?.headers.get("allow")).toContain("POST");
    expect(JSON.stringify(replies[0])).not.toContain("hunter2");
    expect(muster.simulator.state().cloudCalls).toBe(0);
  });

  it("compresses a plan for a client that takes that", async () => {
    const muster = start();
    const body = JSON.stringify(join("vke-demo", muster.simulator.addInstances({ cluster: "vke-demo", count: 20 })));
    const headers = { authorization: "Bearer operator", "accept-encoding": "gzip" };

    const reply = await muster.settle(
      Promise.resolve(muster.api.request("/v1/plans", { method: "POST", headers, body })),
    );

    expect(JSON.parse(gunzipSync(await reply.arrayBuffer()).toString()).targets).toHaveLength(20);
  });

  it("gives every fault of a request at once", async () => {
    const request = {
      clusterId: VKE,
      instanceIds: ["i/1"],
      timeoutMinute: 5,
      additionalContainerStorageEnabled: true,
      kubernetesConfig: { labels: { "a b": "c" } },
    };

    const { body } = await start().call("POST", "/v1/operations", request);

    expect(body.errors.map(({ path }) => path).sort()).toEqual([
      "containerStoragePath",
      "instanceIds[0]",
      "kubernetesConfig.labels[0].key",
      "timeoutMinute",
    ]);
  });

  it("makes one operation of one idempotency key, for each caller, and refuses the key with another body", async () => {
    const muster = start();
    const id = addMachine(muster, VKE);
    const request = join(VKE, [id]);
    const send = () =>
      muster.api.request("/v1/operations", {
        method: "POST",
        body: JSON.stringify(request),
        headers: { authorization: "Bearer operator", "idempotency-key": "k" },
      });

    const together = await Promise.all([send(), send(), send()].map(async (reply) => (await reply).json()));
    await muster.ended(together[0]);
    const { clusterId, ...rest } = request;
    const later = await muster.call(
      "POST",
      "/v1/operations",
      { ...rest, cluster_id: clusterId },
      keyed("k", "operator"),
    );
    const reused = await muster.call("POST", "/v1/operations", join(VKE, ["i-other"]), keyed("k", "operator"));
    const anothers = await muster.submit(request, keyed("k"));

    expect(new Set([...together, later.body].map((operation) => operation.id)).size).toBe(1);
    expect(later).toMatchObject({ status: 202, body: { status: "succeeded" } });
    expect(reused).toMatchObject({ status: 409, body: { code: "idempotency-key-reused" } });
    expect(anothers.id).not.toBe(later.body.id);
    expectInService(muster, id, 1);
  });

  it("turns a request down when its plan has changed, but not a repeat of one that it accepted", async () => {
    const muster = start();
    const member = addMachine(muster, VKE, { pool: "workers" });
    const fresh = addMachine(muster, VKE);
    const planned = async (ids: string[]) => {
      const { planDigest } = await muster.ask("POST", "/v1/plans", join(VKE, ids, { confirmDiskWipe: false }));
      return join(VKE, ids, { planDigest });
    };

    const harmless = await planned([member]);
    await muster.run({ kind: "remove", clusterId: VKE, nodes: [member], confirmDiskWipe: true });
    expect(await muster.call("POST", "/v1/operations", harmless)).toMatchObject({
      status: 409,
      body: { code: "plan-changed" },
    });

    const request = await planned([fresh]);
    const first = await muster.run(request, keyed("k"));
    expect(first.status).toBe("succeeded");
    expect((await muster.submit(request, keyed("k"))).id).toBe(first.id);
  });

  it("pages and filters operations, newest first, and hides those of other clusters", async () => {
    const muster = start();
    const ids = [];
    for (const cluster of [VKE, "ack-demo", VKE, VKE]) {
      ids.unshift((await muster.run(join(cluster, ["i-mistyped"]))).id);
      await muster.wait(1);
    }
    const list = (query: string, token?: string) => muster.ask("GET", `/v1/operations?${query}`, undefined, { token });
    const idsOf = ({ items }) => items.map(({ id }) => id);

    const first = await list("limit=3");
    const second = await list(`limit=3&next=${first.next}`);

    expect([idsOf(first), idsOf(second), second.next]).toEqual([ids.slice(0, 3), ids.slice(3), null]);
    expect(idsOf(await list("cluster=ack-demo&status=failed"))).toEqual([ids[2]]);
    expect(idsOf(await list("status=running"))).toEqual([]);
    expect(idsOf(await list("limit=3", "vke-operator"))).toEqual([ids[0], ids[1], ids[3]]);
    expect((await muster.call("GET", `/v1/operations/${ids[2]}`, undefined, { token: "vke-operator" })).status).toBe(
      404,
    );
  });

  it("refuses a cancel, a retry or a cleanup that makes no sense yet or any more", async () => {
    const muster = start();
    const operation = await muster.submit(join(VKE, [addMachine(muster, VKE)]));
    const codeOf = async (action: string) =>
      (await muster.call("POST", `/v1/operations/${operation.id}/${action}`)).body.code;

    expect([await codeOf("retry"), await codeOf("cleanup")]).toEqual(["not-ended", "nothing-to-clean-up"]);
    await muster.ended(operation);
    expect([await codeOf("retry"), await codeOf("cancel")]).toEqual(["nothing-to-retry", "already-ended"]);
  });

  it("lists the eligible machines, and why any cannot join now", async () => {
    const muster = start();
    const [free, busy] = [addMachine(muster, VKE), addMachine(muster, VKE)];
    const stopped = addMachine(muster, VKE, { status: "stopped" });
    const ineligible = addMachine(muster, VKE, { tags: {} });
    await muster.submit(join(VKE, [busy]));
    await muster.wait(30);

    const { items } = await muster.ask("GET", `/v1/clusters/${VKE}/machines`, undefined, { token: "viewer" });

    const reasons = new Map(items.map(({ id, canJoin, error }) => [id, error?.code ?? canJoin]));
    expect([free, busy, stopped, ineligible].map((id) => reasons.get(id))).toEqual([
      true,
      "locked",
      "instance-not-running",
      undefined,
    ]);
    expectUntouched(muster, free);
  });

  it("describes itself without a token, and every reference in the description leads somewhere", async () => {
    const { body } = await start().call("GET", "/openapi.json", undefined, { token: "" });

    expect(body.paths["/v1/operations"].post.responses["202"].content["application/json"].schema).toEqual({
      $ref: "#/components/schemas/Operation",
    });
    expect(JSON.stringify(body.components.schemas.Request)).toContain("confirmDiskWipe");
    const references = [...JSON.stringify(body).matchAll(/"\$ref":"([^"]+)"/g)].map(([, path]) =>
      path.replace("#/components/schemas/", ""),
    );
    expect(references.filter((name) => !(name in body.components.schemas))).toEqual([]);
  });
});

it("the API rides out a store that fails while it checks the token", async () => {
  let failures = 2;
  const muster = start();
  const get = muster.store.get.bind(muster.store);
  muster.store.get = (collection, key) =>
    failures-- > 0 ? Promise.reject(new Unavailable("reset")) : get(collection, key);

  expect((await muster.call("GET", "/v1/me")).status).toBe(200);
  expect(failures).toBeLessThan(0);
});
