import { describe, expect, it } from "vitest";
import { setUp } from "./set-up.ts";

const status = (Phase: string, Type: string) => ({ Phase, Conditions: [{ Type }] });

describe("a join on VKE", () => {
  it("wipes the disk, shows in lists a little later, and is Running within five minutes", async () => {
    const { simulator, machines, join, row, pass, workers } = setUp();
    const [id] = machines();

    const { Ids } = await join([id], { NodePoolId: workers });
    expect(await row(id)).toBeUndefined();
    pass(2);
    expect(await row(id)).toMatchObject({ Id: Ids[0], MetadataName: "", Status: status("Creating", "Progressing") });
    pass(298);

    const { MetadataName, Status } = await row(id);
    expect(Status).toEqual(status("Running", "Ok"));
    expect(simulator.instance(id)).toMatchObject({ diskWipes: 1, pool: "workers", name: `vke-${Ids[0]}` });
    expect(simulator.instance(id).node).toMatchObject({
      metadata: { name: MetadataName, labels: { "cluster.vke.volcengine.com/machine-name": Ids[0] } },
    });
    expect(simulator.instance(id).node.spec).toEqual({ providerID: `volcengine://${id}` });
  });

  it("gives a kubeconfig that works after five seconds", async () => {
    const { vke, kubernetesClient, pass } = setUp();
    await vke("CreateKubeconfig", { ClusterId: "vke-demo", Type: "Public", ValidDuration: 1 });
    const call = kubernetesClient(atob((await vke("ListKubeconfigs")).Items[0].Kubeconfig));

    expect((await call("GET", "/api/v1/nodes")).status).toBe(401);
    pass(5);
    expect((await call("GET", "/api/v1/nodes")).json.items).toHaveLength(1);
    pass(3600);
    expect((await call("GET", "/api/v1/nodes")).status).toBe(401);
  });
});
