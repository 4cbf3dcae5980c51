import type { Dependencies } from "../../core/ports/dependencies.ts";
import type { ChatContext } from "./context.ts";
import { DingTalk } from "./dingtalk/dingtalk.ts";
import { Feishu } from "./feishu/feishu.ts";
import { Slack } from "./slack/slack.ts";

export function connectPlatforms(context: ChatContext): Dependencies["chat"] {
  const { slack, feishu, dingtalk } = context.config.chat;
  return {
    slack: slack && new Slack(context, slack),
    feishu: feishu && new Feishu(context, feishu),
    dingtalk: dingtalk && new DingTalk(context, dingtalk),
  };
}
