import { z } from "zod";
import { messageOf } from "../../lib/core/errors.ts";
import { UsageError } from "../exit.ts";

const Message = z.object({
  id: z.string(),
  platform: z.string(),
  channel: z.string(),
  visibleTo: z.string().optional(),
  text: z.string(),
  buttons: z.record(z.string(), z.unknown()),
  earlier: z.array(z.string()),
  version: z.number(),
});
export type Message = z.infer<typeof Message>;

const Delivery = z.object({ path: z.string(), headers: z.record(z.string(), z.string()), body: z.string() });

export interface Speaker {
  platform: string;
  user: string;
  channel: string;
}

/** Plays the platform's servers: the simulator signs each request, and this posts it to the real webhook. */
export class StandIn {
  constructor(
    private readonly simulatorOrigin: string,
    private readonly musterUrl: string,
  ) {}

  async messages(): Promise<Message[]> {
    return z.object({ messages: z.array(Message) }).parse(await this.control("messages")).messages;
  }

  async say(speaker: Speaker, text: string): Promise<void> {
    await this.deliver(speaker, await this.control("say", { ...speaker, text }));
  }

  async click(speaker: Speaker, message: Message, button: string): Promise<void> {
    await this.deliver(speaker, await this.control("click", { ...speaker, message: message.id, button }));
  }

  private async deliver(speaker: Speaker, signed: unknown): Promise<void> {
    const { path, headers, body } = Delivery.parse(signed);
    const answer = await this.send("Muster's webhook", this.musterUrl.replace(/\/+$/, "") + path, { headers, body });
    await this.control("answer", { ...speaker, body: answer });
  }

  private async control(route: string, body?: object): Promise<unknown> {
    const url = `${this.simulatorOrigin}/sim/chat/${route}`;
    return JSON.parse(await this.send("The simulator", url, { body: body && JSON.stringify(body) }));
  }

  private async send(what: string, url: string, init: RequestInit): Promise<string> {
    const method = init.body === undefined ? "GET" : "POST";
    const response = await fetch(url, { ...init, method, redirect: "error" }).catch((error: unknown) => {
      throw new UsageError(`${what} does not answer (${messageOf(error)}). Is it still running?`);
    });
    const text = await response.text();
    if (response.ok) return text;
    throw new UsageError(`${what} answered ${response.status}: ${text.slice(0, 300)}`);
  }
}
