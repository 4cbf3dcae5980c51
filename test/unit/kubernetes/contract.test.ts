import { describeKubernetesContract } from "../../support/kubernetes/contract.ts";
import { startStandInCluster } from "../../support/kubernetes/stand-in-cluster.ts";

describeKubernetesContract(startStandInCluster);
