import { useEffect, useState } from "preact/hooks";

// Pages live in the fragment, as in `#/operations?status=failed`, so the service has one page to serve.

export type Section = "operations" | "clusters" | "schedules";

export interface Route {
  section: string;
  /** Which operation, cluster or schedule. */
  name?: string;
  query: Record<string, string>;
}

export function linkTo(section: Section, name?: string, query: Record<string, string | undefined> = {}): string {
  const given = Object.entries(query).flatMap(([key, value]) => (value ? [[key, value]] : []));
  const search = given.length > 0 ? `?${new URLSearchParams(given)}` : "";
  return `#/${section}${name ? `/${encodeURIComponent(name)}` : ""}${search}`;
}

function currentRoute(): Route {
  const [path = "", search] = location.hash.split("?");
  const [, section, name] = path.split("/");
  const query = Object.fromEntries(new URLSearchParams(search));
  try {
    return { section: section || "operations", name: name ? decodeURIComponent(name) : undefined, query };
  } catch {
    return { section: path, query };
  }
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => {
    const follow = (): void => setRoute(currentRoute());
    addEventListener("hashchange", follow);
    follow();
    return () => removeEventListener("hashchange", follow);
  }, []);
  return route;
}
