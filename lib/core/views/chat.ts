import { z } from "zod";
import { PLATFORMS } from "../config/chat.ts";

export const ChatRefusal = z
  .object({
    id: z.string(),
    at: z.iso.datetime(),
    platform: z.enum(PLATFORMS),
    team: z.string(),
    userId: z.string().optional(),
    user: z.string().optional().describe("The user's name in the config, if they are in it."),
    channelId: z.string(),
    command: z.string().optional().describe("Only its first word: the rest may hold a secret."),
    code: z.string(),
    message: z.string(),
  })
  .meta({ id: "ChatRefusal" });
export type ChatRefusal = z.infer<typeof ChatRefusal>;

export const ChatPlatformView = z
  .object({
    platform: z.enum(PLATFORMS),
    webhookPath: z.string(),
    apiUrl: z.string().describe("Where Muster sends its messages."),
  })
  .meta({ id: "ChatPlatform" });
export type ChatPlatformView = z.infer<typeof ChatPlatformView>;
