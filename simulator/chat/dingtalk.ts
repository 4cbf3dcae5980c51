import { createHmac } from "node:crypto";
import { z } from "zod";
import { json, type Received, type Reply, readJson } from "../http.ts";
import { type Delivery, type Platform, type Speaker, type Stage, TEAM } from "./platform.ts";

const APP_SECRET = "simulated-dingtalk-app-secret";
const ROBOT = { token: "simulated-dingtalk-robot-token", secret: "SECsimulated-dingtalk-robot" };

/** The one group that has a custom robot. */
export const ROBOT_CHANNEL = "CDEMO";

const SESSION_MS = 90 * 60 * 1000;
const HOUR_MS = 3600 * 1000;
const BLOCK_SECONDS = 600;

const messageSchema = z.object({
  msgtype: z.literal("text"),
  text: z.object({ content: z.string().refine((content) => Buffer.byteLength(content) <= 20_000) }),
  at: z.object({ isAtAll: z.boolean().optional(), atUserIds: z.array(z.string()).optional() }).optional(),
});

function signature(milliseconds: number, secret: string): string {
  return createHmac("sha256", secret).update([milliseconds, secret].join("\n")).digest("base64");
}

function result(errcode: number, errmsg: string): Reply {
  return json(200, { errcode, errmsg });
}

export class DingTalk implements Platform {
  readonly secrets = {
    DINGTALK_APP_SECRET: APP_SECRET,
    DINGTALK_ROBOT_TOKEN: ROBOT.token,
    DINGTALK_ROBOT_SECRET: ROBOT.secret,
  };
  readonly settings;
  readonly #stage: Stage;
  readonly #sessions = new Map<string | null, { channel: string; expiresAt: number }>();
  #blockedUntil = 0;
  #lastSignedAt = 0;

  constructor(stage: Stage) {
    this.#stage = stage;
    const { origin } = stage;
    this.settings = {
      appSecret: "DINGTALK_APP_SECRET",
      apiUrl: `${origin}/dingtalk`,
      replyHosts: [new URL(origin).hostname],
    };
  }

  serve(path: string, request: Received): Reply {
    const query = request.url.searchParams;
    const { agenda } = this.#stage;
    if (path === "/robot/sendBySession") {
      const session = this.#sessions.get(query.get("session"));
      if (!session || session.expiresAt < agenda.now) return result(300001, "session does not exist");
      return this.#post(session.channel, request);
    }
    if (path !== "/robot/send" || query.get("access_token") !== ROBOT.token)
      return result(300005, "token is not exist");
    const signedAt = Number(query.get("timestamp"));
    const isSigned =
      Math.abs(agenda.now - signedAt) < HOUR_MS && query.get("sign") === signature(signedAt, ROBOT.secret);
    if (!isSigned) return result(310000, "sign not match");
    if (!this.#stage.allows("dingtalk robot", 20, 60)) this.#blockedUntil = agenda.now + agenda.span(BLOCK_SECONDS);
    return agenda.now < this.#blockedUntil ? result(130101, "send too fast") : this.#post(ROBOT_CHANNEL, request);
  }

  say({ user, channel }: Speaker, text: string): Delivery {
    // Virtual time stands still between two messages, which real time never quite does.
    const now = Math.max(Math.floor(this.#stage.agenda.now), this.#lastSignedAt + 1);
    this.#lastSignedAt = now;
    const id = this.#stage.newId();
    this.#sessions.set(id, { channel, expiresAt: now + SESSION_MS });
    const body = JSON.stringify({
      msgId: `msg${id}`,
      msgtype: "text",
      text: { content: ` ${text}` },
      conversationId: channel,
      conversationType: "2",
      senderStaffId: user || undefined,
      senderCorpId: TEAM,
      createAt: now,
      sessionWebhook: `${this.#stage.origin}/dingtalk/robot/sendBySession?session=${id}`,
      sessionWebhookExpiredTime: now + SESSION_MS,
    });
    const headers = { "Content-Type": "application/json", timestamp: String(now), sign: signature(now, APP_SECRET) };
    return { path: "/chat/dingtalk", headers, body };
  }

  /** Nothing in the webhook's answer is shown. */
  readAnswer(): undefined {
    return undefined;
  }

  #post(channel: string, request: Received): Reply {
    const { data } = messageSchema.safeParse(readJson(request.body));
    if (!data) return result(40035, "invalid parameter");
    const markup = [...(data.at?.isAtAll ? ["@all"] : []), ...(data.at?.atUserIds ?? [])];
    this.#stage.post({ platform: "dingtalk", channel }, { text: data.text.content, buttons: {}, markup });
    return result(0, "ok");
  }
}
