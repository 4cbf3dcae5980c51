import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";

const FIRST_ROWS = 100;

/** The first hundred items, and a button for the rest. */
export function useCapped<T>(items: T[]): [shown: T[], more: VNode | null] {
  const [isFull, setFull] = useState(false);
  if (isFull || items.length <= FIRST_ROWS) return [items, null];
  return [
    items.slice(0, FIRST_ROWS),
    <button key="more" type="button" class="more" onClick={() => setFull(true)}>
      Show all {items.length.toLocaleString("en")}
    </button>,
  ];
}

interface TableProps<T> {
  /** Tables of one class line their columns up. */
  class?: string;
  items: T[];
  keyOf(item: T, index: number): string | number;
  /** By heading. On a phone each row becomes a card, with the first column as its title. */
  columns: Record<string, (item: T) => ComponentChildren>;
}

export function Table<T>({ items, keyOf, columns, ...table }: TableProps<T>): VNode {
  const [shown, more] = useCapped(items);
  return (
    <div class="card">
      <table {...table}>
        <thead>
          <tr>
            {Object.keys(columns).map((heading) => (
              <th key={heading} scope="col">
                {heading}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {shown.map((item, index) => (
            <tr key={keyOf(item, index)}>
              {Object.entries(columns).map(([heading, cell]) => {
                const content = cell(item);
                return (
                  <td key={heading} data-heading={heading}>
                    {content || content === 0 ? <div>{content}</div> : null}
                  </td>
                );
              })}
            </tr>
          ))}
        </tbody>
      </table>
      {more}
    </div>
  );
}
