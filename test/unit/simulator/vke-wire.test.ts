import { describe, expect, it } from "vitest";
import { receive } from "../../../simulator/http.ts";
import { verifySignature } from "../../../simulator/vke/signature.ts";
import { vectors } from "../../data/byteplus-signing.json";
import { setUp } from "./set-up.ts";

const signed = vectors.flatMap((vector) => ["expected", "nodeSdk"].map((form) => ({ ...vector, form })));

describe.each(signed)("the signature $name in its $form form", ({ input, expected, form, ...vector }) => {
  const { headers, authorization } = form === "expected" ? expected : vector.nodeSdk;
  const url = `https://${input.host}/?${expected.canonicalQuery.split("&").reverse().join("&")}`;
  const request = { method: input.method, url, headers: { ...headers, authorization }, body: input.body };
  const keys = { ...input, sessionToken: input.sessionToken ?? undefined };
  const signedAt = Date.parse(input.time);

  function verdict({ sent = {}, held = {}, seconds = 0 }) {
    try {
      const findKeys = (id: string) => [{ ...keys, ...held }].find(({ accessKeyId }) => accessKeyId === id);
      return verifySignature(receive({ ...request, ...sent }), findKeys, signedAt + seconds * 1000).service;
    } catch (error) {
      return error.code;
    }
  }

  it("is accepted for fifteen minutes", () => {
    expect(verdict({ seconds: 900 })).toBe(input.service);
    expect(verdict({ seconds: 901 })).toBe("InvalidTimestamp");
  });

  it("is refused once the request or the keys differ", () => {
    expect(verdict({ sent: { body: `${input.body} ` } })).toBe("SignatureDoesNotMatch");
    expect(verdict({ sent: { url: `${url}&More=1` } })).toBe("SignatureDoesNotMatch");
    expect(verdict({ sent: { headers } })).toBe("MissingAuthenticationToken");
    expect(verdict({ held: { accessKeyId: "another" } })).toBe("InvalidAccessKey");
    expect(verdict({ held: { sessionToken: "another" } })).toBe("InvalidSecretToken");
    expect(verdict({ held: { expiresAt: signedAt } })).toBe("InvalidSecretToken");
  });
});

describe("VKE's lists", () => {
  it("come ten to a page, take an empty filter as none, and match names loosely", async () => {
    const { vke, machines } = setUp();
    machines({ pool: "workers", count: 11, name: "web-10" });

    const all = await vke("ListNodes", { Filter: { ClusterIds: [], InstanceIds: [] } });
    expect([all.Items.length, all.TotalCount]).toEqual([10, 12]);
    expect((await vke("ListNodes", { PageNumber: 2, Filter: { Name: "web-1" } })).Items).toHaveLength(1);
    expect((await vke("ListNodePools", { Filter: { Name: "work" } })).Items).toMatchObject([{ Name: "workers" }]);
    expect(await vke("ListNodes", { PageSize: 101 })).toEqual({ status: 400, code: "InvalidParameter.PageSize" });
  });

  it("find nodes by their token and by their status, even one that nobody has heard of", async () => {
    const { simulator, vke, machines, join, pass } = setUp();
    const [first, second] = machines({ count: 2 });
    await join([first], { ClientToken: "one" });
    await join([second], { ClientToken: "two" });
    pass(2);
    simulator.forcePhase(second, { phase: "Hibernating", conditions: ["Cold"] });

    const found = async (Filter: object) => (await vke("ListNodes", { Filter })).Items.map((item) => item.InstanceId);
    expect(await found({ CreateClientToken: "one" })).toEqual([first]);
    expect(await found({ Statuses: [{ Phase: "Hibernating", "Conditions.Type": "Cold" }] })).toEqual([second]);
  });

  it("tell an unknown action from a missing parameter and a missing cluster", async () => {
    const { vke, join } = setUp();
    expect(await vke("constructor")).toEqual({ status: 404, code: "InvalidActionOrVersion" });
    expect(await vke("CreateNodes")).toEqual({ status: 400, code: "MissingParameter.ClusterId" });
    expect(await join(["i-1"], { ClusterId: "other" })).toEqual({ status: 404, code: "NotFound.Cluster" });
  });
});

describe("ECS", () => {
  it("pages by token, filters by tag, and leaves unknown ids out", async () => {
    const { ecs, machines } = setUp();
    const ids = machines({ count: 12 });
    const eligible = { "TagFilters.1.Key": "muster", "TagFilters.1.Values.1": "eligible" };

    const first = await ecs("DescribeInstances", eligible);
    const second = await ecs("DescribeInstances", { ...eligible, NextToken: first.NextToken });
    expect([...first.Instances, ...second.Instances].map(({ InstanceId }) => InstanceId)).toEqual(ids);
    expect([first.Instances.length, second.NextToken]).toEqual([10, ""]);
    expect(
      (await ecs("DescribeInstances", { "InstanceIds.1": "i-no", "InstanceIds.2": ids[0] })).Instances,
    ).toHaveLength(1);
    machines({ count: 989 });
    expect((await ecs("DescribeInstances", eligible)).code).toBe("LimitExceeded.MaximumTagFilterResults");
  });

  it("hides one machine's failure in a 200, and a stopped member shows as failed", async () => {
    const { ecs, machines, row, pass } = setUp();
    const [id] = machines({ pool: "workers" });
    expect(await ecs("StopInstances", { "InstanceIds.1": id, "InstanceIds.2": "i-no" })).toMatchObject({
      status: 200,
      OperationDetails: [{ InstanceId: id }, { Error: { Code: "InvalidInstance.NotFound" } }],
    });
    pass(20);
    expect((await row(id)).Status).toEqual({ Phase: "Failed", Conditions: [{ Type: "NotReady" }] });
  });
});

describe("a VKE kubeconfig", () => {
  const request = { ClusterId: "vke-demo", Type: "Public", ValidDuration: 1 };

  it("works from five seconds after it is made until it expires", async () => {
    const { vke, kubernetesClient, pass } = setUp();
    await vke("CreateKubeconfig", request);
    const call = kubernetesClient(atob((await vke("ListKubeconfigs")).Items[0].Kubeconfig));

    expect((await call("GET", "/api/v1/nodes")).status).toBe(401);
    pass(5);
    expect((await call("GET", "/api/v1/nodes")).json.items).toHaveLength(1);
    pass(3600);
    expect((await call("GET", "/api/v1/nodes")).status).toBe(401);
  });

  it("counts towards a quota of five until it is deleted, expired or not", async () => {
    const { vke, pass } = setUp();
    const made = await Promise.all(Array.from({ length: 5 }, () => vke("CreateKubeconfig", request)));
    const deleteOne = () => vke("DeleteKubeconfigs", { ClusterId: "vke-demo", Ids: [made[0].Id] });

    expect((await deleteOne()).code).toBe("OperationDenied.KubeconfigStatus");
    pass(7200);
    expect((await vke("CreateKubeconfig", request)).code).toBe("LimitExceeded.KubeconfigNumber");
    await deleteOne();
    expect((await vke("CreateKubeconfig", request)).status).toBe(200);
  });
});
