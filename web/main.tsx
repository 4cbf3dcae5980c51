import "./without-eval.ts";
import { render } from "preact";
import { App } from "./app.tsx";
import { adoptLinkedToken } from "./session.ts";

adoptLinkedToken();
// A link pasted over an open console changes only the fragment.
addEventListener("hashchange", () => adoptLinkedToken() && location.reload());
render(<App />, document.getElementById("app") ?? document.body);
