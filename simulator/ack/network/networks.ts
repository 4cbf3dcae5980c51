import { z } from "zod";
import type { Model } from "../../model/model.ts";
import type { Cluster } from "../../model/types.ts";
import { ApiError } from "../errors.ts";
import { ACCOUNT, REGION } from "../gateway.ts";

export const ZONES = ["k", "h", "j", "i"].map((letter) => `${REGION}-${letter}`);

/** An assumption: how long a VPC or a vSwitch takes to come or to go. */
const CHANGE_SECONDS = 5;

const unreserved = z.string().refine((text) => !/^(aliyun|acs:)|https?:\/\//.test(text), "reserved");
export const tagKey = unreserved.min(1).max(128);
export const tagValue = unreserved.max(128).default("");
export const tagsQuery = z
  .array(z.strictObject({ Key: tagKey, Value: tagValue }))
  .max(20)
  .default([]);

export interface Part {
  id: string;
  name: string;
  description: string;
  tags: Map<string, string>;
  status: "Pending" | "Available" | "Deleting";
  createdAt: number;
}

export interface Vpc extends Part {
  range: string;
  secondaryRanges: string[];
  userRanges: string[];
  ipv6Range: string;
  resourceGroupId: string;
  hasNatGateway: boolean;
}

export interface VSwitch extends Part {
  vpc: Vpc;
  zone: string;
  range: string;
  ipv6Range: string;
  /** The clusters whose interfaces are in it. */
  users: Set<Cluster>;
}

export interface Group extends Part {
  vpc?: Vpc;
  type: "normal" | "enterprise";
  resourceGroupId: string;
  /** By their ids. */
  rules: Map<string, Record<string, string>>;
  users: Set<Cluster>;
}

type Tag = { Key: string; Value: string };

/** The VPCs, vSwitches and security groups of the account. */
export class Networks {
  readonly vpcs = new Map<string, Vpc>();
  readonly vSwitches = new Map<string, VSwitch>();
  readonly groups = new Map<string, Group>();
  readonly #model: Model;

  /** The networks that the world's clusters name are there from the start. */
  constructor(model: Model) {
    this.#model = model;
    for (const cluster of model.clustersOn(ACCOUNT)) this.provideFor(cluster, "10.0.0.0/8", cluster.conventions.zone);
  }

  /** Makes the VPC and the vSwitch that a cluster names, unless they are there. */
  provideFor(cluster: Cluster, range: string, zone: string): void {
    const standing = (id: string): Part => ({ ...this.newPart("", id), id, status: "Available", createdAt: 0 });
    const vpc = this.vpcs.get(cluster.vpc) ?? {
      ...standing(cluster.vpc),
      range,
      secondaryRanges: [],
      userRanges: [],
      ipv6Range: "",
      resourceGroupId: "rg-default",
      hasNatGateway: false,
    };
    const vSwitch = this.vSwitches.get(cluster.subnet) ?? {
      ...standing(cluster.subnet),
      vpc,
      zone,
      range: range.replace(/0\.0\/\d+$/, `${this.vSwitchesIn(vpc).length * 16}.0/20`),
      ipv6Range: "",
      users: new Set(),
    };
    vSwitch.users.add(cluster);
    this.vpcs.set(vpc.id, vpc);
    this.vSwitches.set(vSwitch.id, vSwitch);
  }

  newId(prefix: string): string {
    return `${prefix}-bp1${this.#model.random.hex(`ack/${prefix}`).slice(0, 18)}`;
  }

  newPart(prefix: string, name = "", description = "", tags: Tag[] = []): Part {
    return {
      id: this.newId(prefix),
      name,
      description,
      tags: new Map(tags.map(({ Key, Value }) => [Key, Value])),
      status: "Pending",
      createdAt: this.#model.agenda.now,
    };
  }

  open<Each extends Part>(parts: Map<string, Each>, part: Each): void {
    parts.set(part.id, part);
    this.#model.agenda.after(CHANGE_SECONDS, () => {
      part.status = "Available";
    });
  }

  close<Each extends Part>(parts: Map<string, Each>, part: Each, status: Part["status"]): void {
    part.status = status;
    this.#model.agenda.after(CHANGE_SECONDS, () => parts.delete(part.id));
  }

  /** What a list shows for a filter: a new part is missing from it for a moment. */
  listed<Each extends Part>(parts: Map<string, Each>, filter: { ids?: string[]; name?: string; tags: Tag[] }): Each[] {
    const { agenda, timing } = this.#model;
    return [...parts.values()].filter(
      ({ id, name, tags, createdAt }) =>
        agenda.now >= createdAt + agenda.span(timing.listLagSeconds) &&
        (filter.ids?.includes(id) ?? true) &&
        (filter.name ?? name) === name &&
        filter.tags.every(({ Key, Value }) => tags.has(Key) && (!Value || tags.get(Key) === Value)),
    );
  }

  vpc(id: string): Vpc {
    return required(this.vpcs, id, "InvalidVpcId.NotFound");
  }

  vSwitch(id: string): VSwitch {
    return required(this.vSwitches, id, "InvalidVSwitchId.NotFound");
  }

  group(id: string, code = "InvalidSecurityGroupId.NotFound"): Group {
    return required(this.groups, id, code);
  }

  vSwitchesIn(vpc: Vpc): VSwitch[] {
    return [...this.vSwitches.values()].filter((vSwitch) => vSwitch.vpc === vpc);
  }

  release(cluster: Cluster): void {
    for (const { users } of [...this.vSwitches.values(), ...this.groups.values()]) users.delete(cluster);
  }
}

export function requireAvailable({ id, status }: Part, code: string): void {
  if (status !== "Available") throw new ApiError(400, code, `${id} is ${status}.`);
}

function required<Each>(parts: Map<string, Each>, id: string, code: string): Each {
  const part = parts.get(id);
  if (!part) throw new ApiError(404, code, `There is no ${id}.`);
  return part;
}
