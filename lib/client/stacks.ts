import { type List, listView } from "../core/views/envelopes.ts";
import { StackSummary, StackView } from "../core/views/stack.ts";
import { type CallOptions, type Connection, route } from "./connection.ts";
import type { PageQuery } from "./paging.ts";

/** A client's `stacks`. They are made and ended by submitting an `apply` or a `destroy`. */
export class Stacks {
  constructor(private readonly connection: Connection) {}

  /** In the order of their names. */
  list(query?: PageQuery, options?: CallOptions): Promise<List<StackSummary>> {
    return this.connection.call(listView(StackSummary), { path: "/v1/stacks", query, ...options });
  }

  /** With its resources and outputs. */
  async get(name: string, options?: CallOptions): Promise<StackView> {
    return this.connection.call(StackView, { path: route`/v1/stacks/${name}`, ...options });
  }
}
