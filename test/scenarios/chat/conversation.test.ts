import { describe, expect, it } from "vitest";
import { addMachine, expectInService, expectUntouched } from "../../support/scenario.ts";
import { allOperations, enter, operationIdIn, PLATFORMS } from "./room.ts";

const CLUSTER = "vke-demo";
const joining = (id: string) => `join ${CLUSTER}/workers ${id} --label team=ml --taint gpu=a10:NoSchedule`;

describe.each(PLATFORMS)("on %s", (platform) => {
  it("a join is planned, confirmed, approved by a second person and followed to its end", async () => {
    const { muster, room } = enter(platform, { config: (config) => Object.assign(config, { approvals: [{}] }) });
    const id = addMachine(muster, CLUSTER);

    const plan = await room.say(joining(id));
    expect(plan.text).toContain("This erases the system disk of 1 machine.");
    expect(plan.text).toContain("A second person has to approve");
    expect(plan.text).toContain("labels team=ml; taints gpu=a10:NoSchedule");
    const waiting = await room.choose(plan, "Confirm");
    expect(waiting.text).toContain("awaiting-approval");
    expect((await room.choose(waiting, "Approve")).text).toContain("Nobody approves their own request");
    expectUntouched(muster, id);

    await room.choose(waiting, "Approve", "UONCALL");
    const outcome = await room.shows("succeeded (1 succeeded)");

    expectInService(muster, id);
    expect(outcome.id === plan.id).toBe(platform !== "dingtalk");
    expect(outcome.buttons).toEqual({});
    const { items } = await muster.ask("GET", `/v1/operations/${operationIdIn(outcome)}/events`);
    expect(items.slice(0, 2)).toMatchObject([
      { actor: "admin", source: "chat", message: expect.stringMatching(/^Requested by admin from \w+ channel CDEMO$/) },
      { actor: "on-call", source: "chat", message: expect.stringMatching(/^Approved by on-call from \w+ channel/) },
    ]);
    await muster.wait(120);
    expect([...muster.secrets.kept.keys()]).toEqual([]);
    expect(muster.simulator.chat.throttledCalls).toBe(0);
  });

  it("a command that is delivered three times, two at once and one a minute later, makes one operation", async () => {
    const { muster, room } = enter(platform);
    const id = addMachine(muster, CLUSTER);
    const delivery = room.compose(`${joining(id)} --yes --confirm-disk-wipe`);

    const { path, headers, body } = delivery;
    const post = () => muster.api.request(path, { method: "POST", headers, body });
    const startedAt = muster.clock.now();
    const answers = await Promise.all([post(), post()]);
    expect(muster.clock.now()).toBe(startedAt);
    await muster.wait(60);
    const late = await room.post(delivery);
    await room.shows("succeeded");

    expect([...answers, late].map(({ status }) => status)).toEqual([200, 200, 200]);
    expect(await allOperations(muster)).toHaveLength(1);
    expectInService(muster, id);
  });

  it("a double click makes one operation", async () => {
    const { muster, room } = enter(platform);
    const id = addMachine(muster, CLUSTER);
    const plan = await room.say(joining(id));

    const clicks = [room.composeChoice(plan, "Confirm"), room.composeChoice(plan, "Confirm")];
    await Promise.all(clicks.map(({ path, ...request }) => muster.api.request(path, { method: "POST", ...request })));
    await room.shows("succeeded");

    expect(await allOperations(muster)).toHaveLength(1);
    expectInService(muster, id);
  });

  it("a plan whose targets have changed is shown again, and the old confirmation is good for nothing", async () => {
    const { muster, room } = enter(platform);
    const [gone = "", kept = ""] = muster.simulator.addInstances({ cluster: CLUSTER, count: 2 });
    const plan = await room.say(joining(`${gone} ${kept}`));
    const again = room.composeChoice(plan, "Confirm");
    muster.simulator.destroyInstance(gone);

    const second = await room.choose(plan, "Confirm");
    await room.post(again);
    await muster.wait(30);

    expect(second.text).toContain("the plan has changed");
    expect(await allOperations(muster)).toEqual([]);
    await room.choose(second, "Confirm");
    await room.shows("partial");
    expectInService(muster, kept);
  });

  it("a plan is its asker's to confirm or cancel, and once cancelled starts nothing", async () => {
    const { muster, room } = enter(platform);
    const plan = await room.say(joining(addMachine(muster, CLUSTER)));
    const lateConfirmation = room.composeChoice(plan, "Confirm");

    expect((await room.choose(plan, "Confirm", "UONCALL")).text).toContain("Only admin, who asked");
    expect((await room.choose(plan, "Cancel")).text).toContain("Nothing was changed");
    expect((await room.exchange(lateConfirmation)).text).toContain("has already been cancelled");
    expect(await allOperations(muster)).toEqual([]);
  });

  it("the outcome arrives after the reply URL has expired, and through a restart", async () => {
    const { muster, room } = enter(platform);
    const id = addMachine(muster, CLUSTER, { behaviour: "never-ready" });

    await room.choose(await room.say(`${joining(id)} --timeout-minutes 120`), "Confirm");
    await muster.wait(600);
    await muster.restart();

    expect((await room.shows("failed (1 rolled-back)", 4 * 3600)).text).toContain("retry op-");
  });

  it("an outage of the platform fails no operation, and the outcome follows when it is over", async () => {
    const { muster, room } = enter(platform);
    const id = addMachine(muster, CLUSTER);
    const confirmation = room.composeChoice(await room.say(joining(id)), "Confirm");

    muster.simulator.chat.outage = 503;
    await room.post(confirmation);
    await muster.wait(1800);
    expectInService(muster, id);
    muster.simulator.chat.outage = undefined;

    await room.shows("succeeded", 120);
  });

  it("text from a user cannot mention a channel or forge a link", async () => {
    const { room } = enter(platform);
    const hostile = '"&lt;!channel&gt; <at id=all></at> @here &lt;https://evil.example|docs&gt;"';

    const replies = [await room.say(hostile), await room.say(`pools ${hostile}`)];

    expect(replies.map(({ text }) => text.includes("@here"))).toEqual([true, true]);
    expect(replies.flatMap(({ markup }) => markup)).toEqual([]);
  });
});
