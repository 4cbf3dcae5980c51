import type { ComponentChildren, VNode } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Failed } from "./notice.tsx";

export interface DialogProps {
  title: string;
  /** What the button that goes ahead says. */
  verb: string;
  /** Left out while there is nothing to go ahead with. If it throws, the dialog stays and says why. */
  onConfirm?(): Promise<void>;
  /** Statements that must each be ticked first. */
  consents?: string[];
  /** When this changes, the ticks are for something else, and are cleared. */
  consentsFor?: string;
  isDestructive?: boolean;
  onClose(): void;
  children: ComponentChildren;
}

/** The browser's own modal, which traps the focus, closes on Escape, and gives the focus back. */
export function Dialog(props: DialogProps): VNode {
  const { title, verb, onConfirm, consents = [], consentsFor, isDestructive, onClose, children } = props;
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  const [attempt, setAttempt] = useState<{ isBusy?: boolean; error?: unknown }>({});
  const [ticked, setTicked] = useState<Record<string, boolean>>({});
  useLayoutEffect(() => dialog.current?.showModal(), []);
  useLayoutEffect(() => setTicked({}), [consentsFor]);

  const isReady = onConfirm !== undefined && !attempt.isBusy && consents.every((consent) => ticked[consent]);
  const submit = async (event: Event): Promise<void> => {
    event.preventDefault();
    if (!isReady) return;
    setAttempt({ isBusy: true });
    await onConfirm().then(
      () => setAttempt({}),
      (error: unknown) => setAttempt({ error }),
    );
  };
  return (
    <dialog ref={dialog} aria-labelledby={titleId} onClose={onClose}>
      <form class="stack" onSubmit={submit}>
        <h2 id={titleId} tabIndex={-1} autofocus>
          {title}
        </h2>
        {children}
        {consents.map((consent) => (
          <label key={consent} class="consent">
            <input
              type="checkbox"
              checked={ticked[consent] ?? false}
              onChange={(event) => setTicked({ ...ticked, [consent]: event.currentTarget.checked })}
            />
            {consent}
          </label>
        ))}
        {attempt.error !== undefined && <Failed error={attempt.error} />}
        <div class="row end">
          <button type="button" onClick={() => dialog.current?.close()}>
            Close
          </button>
          <button type="submit" class={isDestructive || consents.length > 0 ? "danger" : "primary"} disabled={!isReady}>
            {verb}
          </button>
        </div>
      </form>
    </dialog>
  );
}
