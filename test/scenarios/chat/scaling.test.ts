import { expect, it } from "vitest";
import { start } from "../../support/scenario.ts";
import { members, runUntil, save, schedule } from "../schedules/set-up.ts";
import { allOperations, enter, PLATFORMS, Room } from "./room.ts";

it.each(PLATFORMS)("on %s, `scale prod/gpu 8` is planned, confirmed and followed to its end", async (platform) => {
  const { muster, room } = enter(platform, {
    world: { clusters: [{ id: "prod", cloud: "vke", pools: [{ name: "gpu" }] }] },
  });

  const plan = await room.say("scale prod/gpu 8");
  expect(plan.text).toMatch(/^Plan: scale prod\/gpu, from 0 to 8 nodes.*buys 8 machines/s);
  expect(muster.simulator.pool("prod", "gpu").members.size).toBe(0);
  expect((await room.choose(plan, "Confirm")).text).toContain("scale prod: running");
  const outcome = await room.shows("scale prod: succeeded (8 succeeded)");

  const nodes = muster.simulator.state().instances.filter(({ pool }) => pool === "gpu");
  expect(nodes.map(({ phase }) => phase)).toEqual(Array(8).fill("running"));
  if (platform === "dingtalk") expect(room.messages).toHaveLength(3);
  else expect(room.messages).toMatchObject([{ id: plan.id, earlier: expect.arrayContaining([plan.text]) }]);
  expect(outcome.buttons).toEqual({});
  expect(muster.simulator.chat.throttledCalls).toBe(0);
});

it("asks again when the same size has come to mean buying more", async () => {
  const { muster, room } = enter("slack");
  const resize = (size: number) => muster.run({ kind: "scale", clusterId: "vke-demo", nodePoolId: "workers", size });
  await resize(2);
  const plan = await room.say("scale vke-demo/workers 3");
  await resize(1);

  expect((await room.choose(plan, "Confirm")).text).toMatch(/the plan has changed.*buys 2 machines/s);
});

it("lets DingTalk alone grow a pool, and not shrink it", async () => {
  const muster = start();
  const room = new Room(muster, "dingtalk");
  await room.say("scale vke-demo/workers 2 --yes");
  await room.shows("succeeded");

  const waiting = await room.say("scale vke-demo/workers -1 --yes");

  expect(waiting.text).toMatch(/awaiting-approval.*destroys 1 machine that the pool bought/s);
  expect(members(muster)).toHaveLength(2);
});

it("lists, pauses and resumes a schedule, and tells the cluster's channel of its firing", async () => {
  const { muster, room } = enter("slack", {
    config: ({ clusters }) => Object.assign(clusters["vke-demo"], { channel: "slack-demo" }),
  });
  await save(muster, schedule({ "08:10": 3, "08:30": 1 }));

  expect((await room.say("schedule list")).text).toMatch(
    /shifts · vke-demo\/workers · active · next: size 3 at .*08:10 UTC/,
  );
  expect((await room.say("schedule pause shifts", "UONCALL")).text).toContain("paused by on-call");
  await runUntil(muster, "08:20");
  expect(await allOperations(muster)).toEqual([]);
  expect((await room.say("schedule resume shifts")).text).toContain("is active");

  expect((await room.shows("scale vke-demo: succeeded")).text).toContain("(schedule)");
  expect(members(muster)).toHaveLength(1);
});
