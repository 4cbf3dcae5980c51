import { describe, expect, it } from "vitest";
import { addMachine, expectInService, join } from "../../support/scenario.ts";
import { save, schedule } from "../schedules/set-up.ts";
import { enter, PLATFORMS } from "./room.ts";

const CLUSTER = "vke-demo";

function enterClusterChannel(platform: string, approvals: object[] = []) {
  return enter(platform, {
    config(config) {
      config.clusters[CLUSTER].channel = `${platform}-demo`;
      config.approvals = approvals;
    },
  });
}

describe.each(PLATFORMS)("a cluster's channel on %s", (platform) => {
  it("hears of that cluster's failures and leftovers, and not of its successes", async () => {
    const { muster, room } = enterClusterChannel(platform);

    for (const behaviour of ["healthy", "init-fails", "cleanup-fails"] as const) {
      await muster.run(join(CLUSTER, [addMachine(muster, CLUSTER, { behaviour })]));
    }
    await muster.run(join("ack-demo", ["i-missing"]));
    await muster.wait(60);

    expect(room.messages.map(({ text }) => text.split("\n")[0])).toEqual([
      "join vke-demo: failed (1 rolled-back)",
      "join vke-demo: needs-attention (1 needs-attention)",
    ]);
  });

  it("is asked to approve what came through the API", async () => {
    const { muster, room } = enterClusterChannel(platform, [{}]);
    const id = addMachine(muster, CLUSTER);
    await muster.submit(join(CLUSTER, [id]));

    const announcement = await room.shows("awaiting-approval");
    expect(announcement.text).toMatch(new RegExp(`asked by admin \\(api\\).*erases system disks.*${id}`, "s"));
    await room.choose(announcement, "Approve", "UONCALL");

    expect((await room.shows("succeeded")).text).toContain("approved by on-call");
    expectInService(muster, id);
  });

  it("hears once of a schedule that awaits approval, however often it is saved", async () => {
    const { muster, room } = enterClusterChannel(platform, [{}]);

    await save(muster, schedule({ "09:00": 3 }));
    await muster.wait(5);
    await save(muster, schedule({ "09:00": 3 }));
    await muster.wait(120);

    expect(room.messages.map(({ text }) => text)).toEqual([
      expect.stringMatching(/^schedule shifts: awaiting-approval.*saved by admin.*muster schedule approve shifts/s),
    ]);
  });

  it("hears of each of a burst of failures, through an outage and inside the rate limit", async () => {
    const { muster, room } = enterClusterChannel(platform);
    muster.simulator.chat.outage = 503;
    for (let count = 0; count < 25; count++) await muster.submit(join(CLUSTER, [`i-missing${count}`]));
    await muster.wait(10);
    muster.simulator.chat.outage = undefined;

    await muster.until(() => muster.engine.runningNames.length === 0, 4 * 3600);

    expect(room.messages).toHaveLength(25);
    if (platform === "dingtalk") expect(muster.simulator.chat.throttledCalls).toBe(0);
  });
});

it.each([
  ["slack-dmeo", {}, 'is not under chat.channels; did you mean "slack-demo"?'],
  ["slack-demo", { clusters: "ack-demo" }, "is limited to other clusters"],
  ["dingtalk-demo", { robot: undefined }, "posting takes chat.channels.dingtalk-demo.robot"],
])("refuses a cluster's channel that could not be told: %s %j", (channel, change, message) => {
  const config = ({ clusters, chat }: Record<string, Record<string, Record<string, object | string>>>) => {
    Object.assign(clusters?.[CLUSTER] ?? {}, { channel });
    Object.assign(chat?.channels?.[channel] ?? {}, change);
  };

  expect(() => enter("slack", { config })).toThrow(message);
});
