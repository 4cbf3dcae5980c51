import type { ChatMessage, Delivery } from "../../../simulator/index.ts";
import type { Harness, HarnessOptions } from "../../support/harness.ts";
import { start } from "../../support/scenario.ts";

export const PLATFORMS = ["slack", "feishu", "dingtalk"];

/** One channel of one platform, as the people in it see it. */
export class Room {
  constructor(
    readonly muster: Harness,
    readonly platform: string,
    readonly channel = "CDEMO",
  ) {}

  get messages() {
    return this.muster.simulator.chat.messages.filter(
      ({ platform, channel, text }) => platform === this.platform && channel === this.channel && text !== "On it.",
    );
  }

  /** The request that the platform would send. */
  compose(text: string, user = "UADMIN") {
    return this.muster.simulator.chat.say({ platform: this.platform, channel: this.channel, user, text });
  }

  /** The request for pressing a button, or, where there are none, for typing what the message says to. */
  composeChoice(message: ChatMessage, button: string, user = "UADMIN") {
    const { platform } = this;
    if (platform !== "dingtalk")
      return this.muster.simulator.chat.click({ platform, user, message: message.id, button });
    const [, command] = new RegExp(`^To ${button}, say: (.*)$`, "im").exec(message.text) ?? [];
    if (!command) throw new Error(`Nothing says how to ${button} in: ${message.text}`);
    return this.compose(command, user);
  }

  async post({ path, headers, body }: Delivery, user = "UADMIN") {
    const response = await this.muster.settle(this.muster.api.request(path, { method: "POST", headers, body }));
    const answer = await response.text();
    this.muster.simulator.chat.answer({ platform: this.platform, channel: this.channel, user, body: answer });
    return { status: response.status, body: answer };
  }

  /** Delivers the request, and returns the next message that is posted or changed, as it then stood. */
  async exchange(delivery: Delivery, user = "UADMIN") {
    // Nobody types two commands in one instant.
    await this.muster.wait(1);
    const seen = Math.max(0, ...this.messages.map(({ version }) => version));
    await this.post(delivery, user);
    return this.next(({ version }) => version > seen, 300);
  }

  say(text: string, user?: string) {
    return this.exchange(this.compose(text, user), user);
  }

  choose(message: ChatMessage, button: string, user?: string) {
    return this.exchange(this.composeChoice(message, button, user), user);
  }

  /** Waits for a message that says this. */
  shows(text: string, withinSeconds = 3600) {
    return this.next((message) => message.text.includes(text), withinSeconds);
  }

  private async next(isIt: (message: ChatMessage) => boolean, withinSeconds: number) {
    await this.muster.time.run(withinSeconds, () => this.messages.some(isIt));
    const message = this.messages.findLast(isIt);
    if (!message)
      throw new Error(`It never came. The room has:\n${this.messages.map(({ text }) => text).join("\n\n")}`);
    return structuredClone(message);
  }
}

/** DingTalk is trusted here like the others, unless the test's own config says otherwise. */
export function enter(platform: string, options: HarnessOptions = {}) {
  const muster = start({
    ...options,
    config(config) {
      config.chat.dingtalk.allowDestructive = true;
      options.config?.(config);
    },
  });
  return { muster, room: new Room(muster, platform) };
}

export async function allOperations(muster: Harness) {
  return (await muster.ask("GET", "/v1/operations")).items;
}

export function operationIdIn({ text }: ChatMessage) {
  return /op-\w+/.exec(text)?.[0] ?? "";
}
