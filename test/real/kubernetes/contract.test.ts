import { describe } from "vitest";
import { describeKubernetesContract } from "../../support/kubernetes/contract.ts";
import { RealCluster } from "../../support/kubernetes/real-cluster.ts";
import { startStandInCluster } from "../../support/kubernetes/stand-in-cluster.ts";

describe("a real control plane", () => describeKubernetesContract(RealCluster.start));
describe("the simulator's stand-in", () => describeKubernetesContract(startStandInCluster));
