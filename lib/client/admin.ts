import { DiagnosticsView } from "../core/views/diagnostics.ts";
import { type List, listView } from "../core/views/envelopes.ts";
import { TokenView } from "../core/views/tokens.ts";
import { type CallOptions, type Connection, route } from "./connection.ts";
import type { PageQuery } from "./paging.ts";

/** A client's `admin`: looking after the service itself. Each call takes an admin of all clusters. */
export class Admin {
  constructor(private readonly connection: Connection) {}

  /** A check that fails is in the answer, and is not thrown. */
  diagnose(options?: CallOptions): Promise<DiagnosticsView> {
    return this.connection.call(DiagnosticsView, { path: "/v1/diagnostics", ...options });
  }

  listTokens(query?: PageQuery, options?: CallOptions): Promise<List<TokenView>> {
    return this.connection.call(listView(TokenView), { path: "/v1/tokens", query, ...options });
  }

  /** It cannot be undone. */
  async revokeToken(name: string, options?: CallOptions): Promise<TokenView> {
    return this.connection.call(TokenView, { method: "POST", path: route`/v1/tokens/${name}/revoke`, ...options });
  }
}
