import { createCipheriv, createHash } from "node:crypto";
import { z } from "zod";
import { json, type Received, type Reply, readJson } from "../http.ts";
import { type Delivery, type Message, type Platform, type Shown, type Speaker, type Stage, TEAM } from "./platform.ts";

const APP = { app_id: "cli_demo", app_secret: "simulated-feishu-app-secret" };
const ENCRYPT_KEY = "simulated-feishu-encrypt-key";
const VERIFICATION_TOKEN = "simulated-feishu-verification-token";

const TOKEN_SECONDS = 7200;
const MOST_CARD_BYTES = 30 * 1024;

const textSchema = z.object({ tag: z.enum(["plain_text", "lark_md"]), content: z.string() });

const cardSchema = z.object({
  config: z.object({ update_multi: z.literal(true) }),
  header: z.object({ title: textSchema }),
  elements: z.array(
    z.discriminatedUnion("tag", [
      z.object({ tag: z.literal("div"), text: textSchema }),
      z.object({
        tag: z.literal("action"),
        actions: z.array(z.object({ tag: z.literal("button"), text: textSchema, value: z.looseObject({}) })),
      }),
    ]),
  ),
});

const sendSchema = z.object({
  content: z.string(),
  receive_id: z.string().optional(),
  msg_type: z.literal("interactive").optional(),
  uuid: z.string().max(50).optional(),
});

function display({ header, elements }: z.infer<typeof cardSchema>): Shown {
  const texts = [header.title, ...elements.flatMap((element) => (element.tag === "div" ? [element.text] : []))];
  const actions = elements.flatMap((element) => (element.tag === "action" ? element.actions : []));
  const linksIn = (text: string): string[] => text.match(/\[[^\]]*\]\([^)]*\)/g) ?? [];
  return {
    text: texts.map(({ content }) => content).join("\n"),
    buttons: Object.fromEntries(actions.map(({ text, value }) => [text.content, value])),
    markup: texts.flatMap(({ tag, content }) => [
      ...(content.match(/<at\b[^>]*>/g) ?? []),
      ...(tag === "lark_md" ? linksIn(content) : []),
    ]),
  };
}

function failure(code: number, msg: string): Reply {
  return json(400, { code, msg });
}

export class Feishu implements Platform {
  readonly secrets = {
    FEISHU_APP_SECRET: APP.app_secret,
    FEISHU_ENCRYPT_KEY: ENCRYPT_KEY,
    FEISHU_VERIFICATION_TOKEN: VERIFICATION_TOKEN,
  };
  readonly settings;
  readonly #stage: Stage;
  /** When each access token expires. */
  readonly #tokens = new Map<string | undefined, number>();
  readonly #sentByUuid = new Map<string | undefined, Message>();

  constructor(stage: Stage) {
    this.#stage = stage;
    this.settings = {
      appId: APP.app_id,
      appSecret: "FEISHU_APP_SECRET",
      encryptKeySecret: "FEISHU_ENCRYPT_KEY",
      verificationTokenSecret: "FEISHU_VERIFICATION_TOKEN",
      apiUrl: `${stage.origin}/feishu`,
    };
  }

  serve(path: string, request: Received): Reply {
    const stage = this.#stage;
    const body = readJson(request.body);
    if (path === "/open-apis/auth/v3/tenant_access_token/internal") return this.#signIn(body);
    if ((this.#tokens.get(request.headers.authorization) ?? 0) <= stage.agenda.now) {
      return failure(99991663, "Invalid access token");
    }
    const { data: sent } = sendSchema.safeParse(body);
    const { data: card } = cardSchema.safeParse(readJson(sent?.content ?? ""));
    if (!sent || !card) return failure(230099, "Failed to create card content");
    if (Buffer.byteLength(request.body) > MOST_CARD_BYTES) return failure(230025, "The content is too long");

    const [, id] = /^\/open-apis\/im\/v1\/messages(?:\/(.+))?$/.exec(path) ?? [];
    if (!stage.allows(`feishu ${id ?? sent.receive_id}`, 5, 1)) return failure(230020, "Frequency limit");
    if (request.method === "PATCH") {
      const message = stage.find("feishu", id);
      if (!message) return failure(230011, "The message was withdrawn");
      stage.update(message, display(card));
      return json(200, { code: 0, msg: "success" });
    }
    if (!sent.receive_id || !sent.msg_type || request.url.searchParams.get("receive_id_type") !== "chat_id") {
      return failure(230001, "Invalid parameter");
    }
    const place = { platform: "feishu", channel: sent.receive_id };
    const message = this.#sentByUuid.get(sent.uuid) ?? stage.post(place, display(card));
    if (sent.uuid) this.#sentByUuid.set(sent.uuid, message);
    return json(200, { code: 0, msg: "success", data: { message_id: message.id } });
  }

  say({ user, channel }: Speaker, text: string): Delivery {
    return this.#event("im.message.receive_v1", {
      sender: { sender_id: { open_id: user }, sender_type: "user" },
      message: {
        message_id: `om_${this.#stage.newId()}`,
        chat_id: channel,
        chat_type: "group",
        message_type: "text",
        content: JSON.stringify({ text: `@_user_1 ${text}` }),
        mentions: [{ key: "@_user_1", name: "Muster" }],
      },
    });
  }

  click({ user }: Speaker, message: Message, value: unknown): Delivery {
    return this.#event("card.action.trigger", {
      operator: { open_id: user },
      action: { tag: "button", value },
      context: { open_message_id: message.id, open_chat_id: message.channel },
    });
  }

  readAnswer(body: unknown): Shown | undefined {
    const { data } = z.object({ toast: z.object({ content: z.string() }) }).safeParse(body);
    return data && { text: data.toast.content, buttons: {}, markup: [] };
  }

  #signIn(body: unknown): Reply {
    const credentials = z.object({ app_id: z.literal(APP.app_id), app_secret: z.literal(APP.app_secret) });
    if (!credentials.safeParse(body).success) return json(200, { code: 10014, msg: "app secret invalid" });
    const token = `t-${this.#stage.newId()}`;
    this.#tokens.set(`Bearer ${token}`, this.#stage.agenda.now + TOKEN_SECONDS * 1000);
    return json(200, { code: 0, msg: "ok", tenant_access_token: token, expire: TOKEN_SECONDS });
  }

  #event(event_type: string, event: object): Delivery {
    const now = Math.floor(this.#stage.agenda.now);
    const nonce = this.#stage.newId();
    const header = {
      event_id: nonce,
      event_type,
      create_time: String(now),
      token: VERIFICATION_TOKEN,
      tenant_key: TEAM,
    };
    const hashed = (text: string): Buffer => createHash("sha256").update(text).digest();
    const iv = hashed(nonce).subarray(0, 16);
    const cipher = createCipheriv("aes-256-cbc", hashed(ENCRYPT_KEY), iv);
    const sealed = Buffer.concat([iv, cipher.update(JSON.stringify({ schema: "2.0", header, event })), cipher.final()]);
    const body = JSON.stringify({ encrypt: sealed.toString("base64") });
    const seconds = String(Math.floor(now / 1000));
    const headers = {
      "Content-Type": "application/json",
      "X-Lark-Request-Timestamp": seconds,
      "X-Lark-Request-Nonce": nonce,
      "X-Lark-Signature": hashed([seconds, nonce, ENCRYPT_KEY, body].join("")).toString("hex"),
    };
    return { path: "/chat/feishu", headers, body };
  }
}
