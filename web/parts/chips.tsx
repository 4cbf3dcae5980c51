import type { VNode } from "preact";

export function Chips({ texts }: { texts: string[] }): VNode {
  return (
    <ul class="chips">
      {texts.map((text) => (
        <li key={text}>{text}</li>
      ))}
    </ul>
  );
}
