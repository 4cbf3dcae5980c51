import type { ComponentChildren, VNode } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { announceFailure, Failed } from "./notice.tsx";

export interface DialogProps {
  title: string;
  /** What the button that goes ahead says. */
  verb: string;
  closeVerb?: string;
  /** Left out while there is nothing to go ahead with. If it throws, the dialog stays and says why. */
  onConfirm?(): Promise<void>;
  isDestructive?: boolean;
  onClose(): void;
  children: ComponentChildren;
}

/** For when the button that opened a dialog has gone, or is about to. */
function rescueFocus(): void {
  if (document.activeElement === document.body) document.querySelector<HTMLElement>("main h1")?.focus();
}

/** The browser's own modal, which traps the focus, closes on Escape, and gives the focus back. */
export function Dialog({
  title,
  verb,
  closeVerb = "Close",
  onConfirm,
  isDestructive,
  onClose,
  children,
}: DialogProps): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  const [attempt, setAttempt] = useState<{ isBusy?: boolean; error?: unknown }>({});
  useLayoutEffect(() => {
    dialog.current?.showModal();
    return () => void setTimeout(rescueFocus);
  }, []);

  // The browser's `close` event comes late, and would close a dialog that a quick key has opened again.
  const isClosed = useRef(false);
  const close = (): void => {
    if (isClosed.current) return;
    isClosed.current = true;
    dialog.current?.close();
    onClose();
  };
  const submit = async (event: Event): Promise<void> => {
    event.preventDefault();
    if (!onConfirm || attempt.isBusy) return;
    setAttempt({ isBusy: true });
    try {
      await onConfirm();
      setAttempt({});
    } catch (error) {
      if (dialog.current?.open) setAttempt({ error });
      else announceFailure(`${title}: this did not go through`, error);
    }
  };
  return (
    <dialog
      ref={dialog}
      aria-labelledby={titleId}
      // A file picker's `cancel` bubbles up to here too.
      onCancel={(event) => event.target === dialog.current && close()}
      onClose={close}
    >
      <form onSubmit={submit}>
        <h2 id={titleId} tabIndex={-1} autofocus>
          {title}
        </h2>
        <div class="stack">{children}</div>
        <div class="dialog-foot">
          {attempt.error !== undefined && <Failed error={attempt.error} />}
          <div class="row end">
            <button type="button" onClick={close}>
              {closeVerb}
            </button>
            <button
              type="submit"
              class={isDestructive ? "danger" : "primary"}
              disabled={!onConfirm}
              aria-disabled={attempt.isBusy}
            >
              {verb}
            </button>
          </div>
        </div>
      </form>
    </dialog>
  );
}
