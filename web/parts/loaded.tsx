import type { ComponentChildren, VNode } from "preact";
import type { Load } from "../use-load.ts";
import { Failed } from "./notice.tsx";

export function Loading(): VNode {
  return (
    <p class="loading" role="status">
      Loading…
    </p>
  );
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }): VNode {
  return (
    <div class="card empty">
      <strong>{title}</strong>
      {children && <p class="muted">{children}</p>}
    </div>
  );
}

/** What has loaded, or why nothing has. Data that could not be refreshed stays, and says so. */
export function Loaded<T>({ load, children }: { load: Load<T>; children(data: T): ComponentChildren }): VNode {
  const { data, error, reload } = load;
  const title = data === undefined ? "This could not be loaded" : "What you see may be out of date";
  return (
    <>
      {error !== undefined && <Failed error={error} title={title} onRetry={reload} />}
      {data === undefined ? error === undefined && <Loading /> : children(data)}
    </>
  );
}
