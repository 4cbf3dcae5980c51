import type { ComponentChildren, VNode } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { useKeptScroll } from "../use-kept.ts";

interface PageProps {
  title: string;
  /** A link to the page above. */
  parent?: ComponentChildren;
  badge?: ComponentChildren;
  subtitle?: ComponentChildren;
  actions?: ComponentChildren;
  children: ComponentChildren;
}

/** Each address has a `main` of its own. */
let lastOpened: Element | null | undefined;

/** Takes the focus as it opens, so that a screen reader says where a link has led. */
export function Page({ title, parent, badge, subtitle, actions, children }: PageProps): VNode {
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => {
    document.title = `${title} · Muster`;
  }, [title]);
  // Any later, or a second time as a placeholder gives way, and it could take the focus from where the person has put it.
  useLayoutEffect(() => {
    const main = heading.current?.closest("main");
    if (main !== lastOpened || document.activeElement === document.body)
      heading.current?.focus({ preventScroll: true });
    lastOpened = main;
  }, []);
  useKeptScroll();
  return (
    <>
      <div class="page-head">
        <div>
          {parent && <p class="parent small">{parent}</p>}
          <div class="row">
            <h1 ref={heading} tabIndex={-1}>
              {title}
            </h1>
            <span role="status">{badge}</span>
          </div>
          {subtitle && <p class="muted">{subtitle}</p>}
        </div>
        {actions && <div class="row">{actions}</div>}
      </div>
      {children}
    </>
  );
}

export function Section(props: { title: string; aside?: ComponentChildren; children: ComponentChildren }): VNode {
  return (
    <section aria-label={props.title}>
      <div class="section-head">
        <h2>{props.title}</h2>
        {props.aside}
      </div>
      {props.children}
    </section>
  );
}

/** Names and values. One without a value is left out. */
export function Facts({ facts }: { facts: Record<string, ComponentChildren> }): VNode {
  const known = Object.entries(facts).filter(([, value]) => value);
  return (
    <dl class="facts card padded">
      {known.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
