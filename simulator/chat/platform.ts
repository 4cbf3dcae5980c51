import type { Received, Reply } from "../http.ts";
import type { Agenda } from "../model/agenda.ts";

/** A message as people see it. */
export interface Shown {
  text: string;
  /** Each button's label, and what the platform sends back when it is pressed. */
  buttons: Record<string, unknown>;
  /** Whatever in it the platform would turn into a mention or a link. */
  markup: string[];
}

export interface Message extends Shown {
  id: string;
  platform: string;
  channel: string;
  /** Only this user sees it. */
  visibleTo?: string;
  /** What it said before each update. */
  earlier: string[];
  /** Rises with each message and update, so that a reader can ask for what is new. */
  version: number;
}

export interface Speaker {
  user: string;
  channel: string;
}

/** A signed request, for the caller to post to Muster. */
export interface Delivery {
  path: string;
  headers: Record<string, string>;
  body: string;
}

/** One platform: its API, and the webhook requests that it sends. */
export interface Platform {
  /** Its section of muster.yaml. */
  settings: Record<string, unknown>;
  secrets: Record<string, string>;
  /** `path` is what follows the platform's own prefix. */
  serve(path: string, request: Received): Reply;
  say(speaker: Speaker, text: string): Delivery;
  /** Absent where there are no buttons. */
  click?(speaker: Speaker, message: Message, button: unknown): Delivery;
  /** What the speaker sees of the webhook's own answer, if anything. */
  readAnswer(body: unknown): Shown | undefined;
}

/** What the platforms share: the time, the messages, and counts of recent calls. */
export class Stage {
  readonly messages: Message[] = [];
  #version = 0;
  #serial = 0;
  readonly #calls = new Map<string, number[]>();

  constructor(
    readonly agenda: Agenda,
    readonly origin: string,
  ) {}

  /** A simulator that is started again must not repeat an id, or Muster would take it for a redelivery. */
  newId(): string {
    return `${Math.floor(this.agenda.now / 1000)}.${String(++this.#serial).padStart(6, "0")}`;
  }

  post(place: Pick<Message, "platform" | "channel" | "visibleTo">, shown: Shown): Message {
    const message = { ...place, ...shown, id: this.newId(), earlier: [], version: ++this.#version };
    this.messages.push(message);
    return message;
  }

  update(message: Message, shown: Shown): void {
    Object.assign(message, shown, { earlier: [...message.earlier, message.text], version: ++this.#version });
  }

  find(platform: string, id: unknown): Message | undefined {
    return this.messages.find((message) => message.platform === platform && message.id === id);
  }

  /** Counts a call, unless it would be more than `most` within `seconds`. */
  allows(key: string, most: number, seconds: number): boolean {
    const { now } = this.agenda;
    const recent = (this.#calls.get(key) ?? []).filter((at) => now - at < this.agenda.span(seconds));
    if (recent.length >= most) return false;
    this.#calls.set(key, [...recent, now]);
    return true;
  }
}

export const TEAM = "TDEMO";
