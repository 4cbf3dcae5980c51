import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { Failed } from "./parts/notice.tsx";
import { Page } from "./parts/page.tsx";

export function SignIn({ error, onToken }: { error?: unknown; onToken(token: string): Promise<void> }): VNode {
  const [token, setToken] = useState("");
  const [isBusy, setBusy] = useState(false);
  const submit = async (event: Event): Promise<void> => {
    event.preventDefault();
    setBusy(true);
    await onToken(token.trim());
    setBusy(false);
  };
  return (
    <form class="card padded stack" onSubmit={submit}>
      <span class="brand">Muster</span>
      <Page title="Sign in">
        <label>
          Token
          <input
            type="password"
            autocomplete="off"
            required
            value={token}
            onInput={(event) => setToken(event.currentTarget.value)}
          />
        </label>
        {error ? <Failed error={error} /> : null}
        <button type="submit" class="primary" disabled={isBusy}>
          Sign in
        </button>
        <p class="muted small">
          <code>muster token create</code> makes one. It is kept until you close this tab.
        </p>
      </Page>
    </form>
  );
}
