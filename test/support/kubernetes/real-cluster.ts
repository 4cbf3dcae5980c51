import { randomUUID } from "node:crypto";
import { expect, vi } from "vitest";
import { createHttpTransport } from "../../../lib/adapters/http-transport.ts";
import { JOIN_PERMISSIONS, ROLE_PERMISSIONS } from "../../../lib/core/kubernetes-permissions.ts";
import type { Permission } from "../../../lib/core/ports/kubernetes.ts";
import { ControlPlane, USER } from "./control-plane.ts";
import { PHASE_ANNOTATION, playKubelet } from "./kubelet.ts";
import type { BudgetFixture, PodFixture, TestCluster } from "./test-cluster.ts";

const RBAC = "/apis/rbac.authorization.k8s.io/v1";
const BUDGETS = "/apis/policy/v1/namespaces/default/poddisruptionbudgets";

function podObject(pod: PodFixture) {
  const { name, labels, owner = "ReplicaSet", phase = "Running" } = pod;
  // The owner itself is not made, so nothing replaces the pod.
  const reference = { apiVersion: "apps/v1", kind: owner, name, uid: randomUUID(), controller: true };
  return {
    metadata: {
      name,
      labels,
      annotations: { [PHASE_ANNOTATION]: phase, ...(owner === "mirror" && { "kubernetes.io/config.mirror": "1" }) },
      ownerReferences: owner === "mirror" || owner === "none" ? [] : [reference],
      finalizers: pod.isStuck ? ["example.com/stuck"] : [],
    },
    spec: {
      nodeName: pod.node,
      nodeSelector: pod.nodeSelector,
      tolerations: pod.tolerations,
      containers: [{ name: "main", image: "never-pulled" }],
      volumes: pod.emptyDir ? [{ name: "scratch", emptyDir: {} }] : [],
    },
  };
}

/** A real control plane with a make-believe kubelet. For what is not here, such as a ReplicaSet, use `plane.admin`. */
export class RealCluster implements TestCluster {
  readonly transport = createHttpTransport({ timeoutSeconds: 30 });
  private readonly stopKubelet;
  private readonly namespaces = new Set<string>();

  private constructor(readonly plane: ControlPlane) {
    this.stopKubelet = playKubelet(plane);
  }

  static async start() {
    const cluster = new RealCluster(await ControlPlane.start());
    await cluster.plane.admin("POST", `${RBAC}/clusterrolebindings`, {
      metadata: { name: USER },
      subjects: [{ kind: "User", name: USER }],
      roleRef: { kind: "ClusterRole", name: USER },
    });
    await cluster.setPermissions(JOIN_PERMISSIONS);
    return cluster;
  }

  kubeconfig(login?: "token" | "certificate") {
    return this.plane.kubeconfig(login);
  }

  async setPermissions(permissions: readonly Permission[]) {
    const rules = permissions.map(({ verb, resource, group = "" }) => ({
      apiGroups: [group],
      resources: [resource],
      verbs: [verb],
    }));
    await this.plane.admin("PUT", `${RBAC}/clusterroles/${USER}`, { metadata: { name: USER }, rules });
    // The authorizer works from a cache.
    for (const { verb, group, resource: path } of ROLE_PERMISSIONS) {
      const [resource, subresource] = path.split("/");
      const review = { spec: { user: USER, resourceAttributes: { verb, group, resource, subresource } } };
      await this.eventually(async () => {
        const { status } = await this.plane.admin("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review);
        expect(status.allowed).toBe(
          permissions.some((permission) => permission.verb === verb && permission.resource === path),
        );
      });
    }
  }

  async addNode(name: string, labels: Record<string, string> = {}) {
    await this.plane.admin("POST", "/api/v1/nodes", {
      metadata: { name, labels },
      spec: { providerID: `test://${name}` },
      status: {
        capacity: { cpu: "4", memory: "8Gi", pods: "110" },
        addresses: [{ type: "InternalIP", address: "10.0.0.1" }],
        conditions: [{ type: "Ready", status: "True" }],
      },
    });
    // Every node starts with the not-ready taint, which the controller then lifts.
    await this.eventually(async () => {
      expect((await this.plane.admin("GET", `/api/v1/nodes/${name}`)).spec.taints).toBeUndefined();
    });
  }

  async labelNode(name: string, labels: Record<string, string>) {
    await this.plane.admin("PATCH", `/api/v1/nodes/${name}`, { metadata: { labels } });
  }

  async addPod(pod: PodFixture) {
    const { name, namespace = "default", phase = "Running" } = pod;
    if (namespace !== "default" && !this.namespaces.has(namespace)) {
      this.namespaces.add(namespace);
      await this.plane.admin("POST", "/api/v1/namespaces", { metadata: { name: namespace } });
    }
    const pods = `/api/v1/namespaces/${namespace}/pods`;
    await this.plane.admin("POST", pods, podObject(pod));
    await this.eventually(async () => {
      const { spec, status } = await this.plane.admin("GET", `${pods}/${name}`);
      // Either it has started, or the scheduler has tried it and found it no place.
      if (spec.nodeName) expect(status.phase).toBe(phase);
      else expect(status.conditions).toContainEqual(expect.objectContaining({ reason: "Unschedulable" }));
    });
  }

  async addBudget({ name, selector, minAvailable }: BudgetFixture) {
    const spec = { minAvailable, selector: { matchLabels: selector } };
    await this.plane.admin("POST", BUDGETS, { metadata: { name }, spec });
    const labelSelector = Object.entries(selector).map((label) => label.join("="));
    // The controller may hear of a budget before it hears that the last of its pods is ready.
    await this.eventually(async () => {
      const { items } = await this.plane.admin("GET", `/api/v1/namespaces/default/pods?labelSelector=${labelSelector}`);
      const currentHealthy = items.filter(({ status }) => status.phase === "Running").length;
      const { status } = await this.plane.admin("GET", `${BUDGETS}/${name}`);
      expect(status).toMatchObject({ observedGeneration: 1, currentHealthy });
    });
  }

  async removeBudget(name: string) {
    await this.plane.admin("DELETE", `${BUDGETS}/${name}`);
  }

  /** It stays Terminating, since the namespace controller does not run. */
  async terminateNamespace(namespace: string) {
    await this.plane.admin("DELETE", `/api/v1/namespaces/${namespace}`);
    const probe = () =>
      this.plane.admin("POST", `/api/v1/namespaces/${namespace}/pods?dryRun=All`, podObject({ name: "probe" }));
    await this.eventually(() => expect(probe()).rejects.toThrow("NamespaceTerminating"));
  }

  eventually<T>(assertion: () => Promise<T>) {
    return vi.waitFor(assertion, { timeout: 60_000, interval: 100 });
  }

  async stop() {
    await this.stopKubelet();
    await this.plane.stop();
  }
}
