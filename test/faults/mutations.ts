/**
 * Names a piece of the product's source by its text alone, so that its file may move. White space does not count.
 * Text that is in several files takes `within`, a part of the right one's path.
 */
export type Edit = [text: string, replacement: string, within?: string];

/** A way of breaking Muster, made as its code is bundled. */
export interface Mutation {
  /** The number of the promise whose check has to catch it. */
  breaks: number;
  edits: Edit[];
}

function breaking(promise: number, ...edits: Edit[]): Mutation {
  return { breaks: promise, edits };
}

export const MUTATIONS: Record<string, Mutation> = {
  "no-retain-flag": breaking(1, ['RetainResources: ["Ecs"],', ""]),
  "release-on-removal": breaking(1, ['release_node: machines === "destroy"', "release_node: true"]),
  "every-machine-counts-as-bought": breaking(1, [
    "reasonToSpare(deps, cluster, member, machines.get(member.instanceId), confirmed)",
    "Promise.resolve(undefined)",
  ]),

  "no-consent-check": breaking(2, ["if (missing.length === 0) return target;", "return target;"]),
  "dingtalk-trusted": breaking(2, ["= !config.allowDestructive;", "= false;"]),
  "approval-not-awaited": breaking(2, [
    'created.status === "running" && startExecution(deps, created)',
    'created.status === "running" ? startExecution(deps, created) : deps.store.replace(operations, { ...created, status: "running" })',
  ]),
  "second-reboot": breaking(
    2,
    ["const wasUnsent = hadNoEffect(error) || error instanceof CheckFailed;", "const wasUnsent = true;", "roll"],
    ["if (isTransient(error)) return target;", "return target;", "roll/act"],
  ),

  "undo-detaches-earlier-member": breaking(3, ["if (attachedAt !== undefined) { if (isKept)", "{ if (isKept)"]),
  "unmet-minimum-unreported": breaking(3, ["pool.autoscaling.min > size)", "false)"]),
  "any-host-is-spare": breaking(3, [
    "if (refusal || facts.membershipFiles.length === 0) return refusal;",
    "return undefined;",
  ]),

  "no-instance-lock": breaking(4, ['if (holder?.status !== "running") {', "{"]),
  "no-epoch-check": breaking(
    4,
    ["operation?.execution.epoch !== state.epoch", "!operation"],
    ["current.execution.epoch !== this.state.epoch", "false"],
  ),
  "late-patch-unchecked": breaking(4, ["await confirm(); try {", "try {"]),

  "key-ignored": breaking(5, [
    "operationIdOf(actor.name, idempotencyKey); const heading",
    "operationIdOf(deps.newId()); const heading",
  ]),
  "chat-key-forgotten": breaking(5, ["idempotencyKey: exchange.id", "idempotencyKey: undefined"]),

  "no-restart": breaking(6, [": restart(deps, operation));", ": undefined);"]),
  "drain-has-no-deadline": breaking(6, [
    'run.ledger.pending("draining").filter(({ deadline }) => run.clock.hasPassed(deadline))',
    "[]",
  ]),
  "lost-event-not-resent": breaking(6, ["await recoverDeliveries(deps, operation);", ""]),

  "no-look-before-resend": breaking(7, [
    'if (!intent || !run.isDue("doubt", LOOK_EVERY_SECONDS)) return;',
    "return intent && run.update({ intent: undefined });",
  ]),
  "node-left-behind": breaking(
    7,
    ["if (node) await kubernetes.deleteNode(node);", ""],
    ["if (node) return awaitDeletion(run, target, node.name);", ""],
  ),
  "move-stays-in-cluster": breaking(7, [
    '"join", clusterId, instanceIds',
    '"join", clusterId: request.clusterId, instanceIds',
    "move",
  ]),

  "hold-lifted-early": breaking(8, [
    "labels: Object.fromEntries(labels), taints,",
    "labels: Object.fromEntries(labels), taints, isCordoned: false,",
  ]),
  "opened-without-taints": breaking(
    8,
    ["return hasLabels && hasTaints && touched.length === change.taints.length;", "return hasLabels;"],
    ["labels: Object.fromEntries(labels), taints,", "labels: Object.fromEntries(labels),"],
  ),

  "taints-replaced": breaking(9, ["const kept = taints.filter(isKept);", "const kept: T[] = [];"]),
  "nothing-carried": breaking(9, ["if (!carried) return change;", "return change;"]),
  "foreign-cordon-lifted": breaking(9, [
    "...(movedCordon && { isCordoned: before.isCordoned }),",
    "isCordoned: false,",
  ]),

  "budget-bypassed": breaking(10, ["const eviction = isForced ?", "const eviction = true ?"]),
  "blocked-pod-not-awaited": breaking(10, [
    "const isOver = isForced && isOverdue && isEvicted;",
    "const isOver = true;",
  ]),
  "volume-not-awaited": breaking(10, [
    "if (node.attachedVolumes.length === 0 || !node.isReady) return {};",
    "return {};",
  ]),

  "script-recorded": breaking(11, ["sealed: hashScripts(request, hash),", "sealed: request,"]),
  "token-kept": breaking(11, ["await deleteToken(this.context, id);", "void id;"]),

  "one-big-wave": breaking(12, ['=== "number") return maxUnavailable;', '=== "number") return 1000;']),
  "budget-not-shared": breaking(12, ["pool.limit - pool.out.size", "pool.limit - pool.own.out.length"]),
  "roll-skips-the-budget": breaking(
    12,
    [
      "await admitNextWave(run, rules);",
      "await admitNextWave(run, { drain: { ...rules.drain, maxUnavailable: 1000 } });",
      "roll",
    ],
    ['admitted(run, waveRules(run.request("roll")))', "admitted(run, { drain: { maxUnavailable: 1000 } })"],
  ),
  "no-brake": breaking(12, ["this.brake = brakeOf(look, pool, attempts);", "this.brake = undefined;"]),

  "digest-ignored": breaking(13, ["if (plan.planDigest !== planDigest) throw", "if (false) throw"]),
  "cancel-hides-its-wipe": breaking(13, ['erases: erasing(source.detachErases, "detach") }; }', "erases: [] }; }"]),
  "move-cancel-hides-its-wipes": breaking(13, [
    'if (!hasReached(context, target, "removing")) return stopOr(target, RESTORE);',
    "return stopOr(target, RESTORE);",
  ]),
};

/**
 * For each mutation that few seeds catch, a scenario that does: its file in test/scenarios, and a part of its name.
 * Unlike a pinned seed, it holds when the code or the workload changes.
 */
export const DIRECT_TESTS: Record<string, [file: string, name: string]> = {
  "every-machine-counts-as-bought": ["scale/shrink", "never chooses a joined machine"],
  "dingtalk-trusted": ["chat/access", "has what wipes a disk approved from elsewhere"],
  "unmet-minimum-unreported": ["scale/grow", "says that an autoscaled pool will go on buying"],
  "any-host-is-spare": ["hosts/checks", "is refused by a join and by a removal"],
  "no-instance-lock": ["join/resilience", "that races another for one instance"],
  "no-epoch-check": ["late-handlers", "a step of an execution that has been replaced"],
  "late-patch-unchecked": ["late-handlers", "stays rolled back when its patch arrives after the undo"],
  "no-look-before-resend": ["join/resilience", "is made once, and tracked to the end"],
  "move-stays-in-cluster": ["move", "takes a machine to another cluster"],
  "foreign-cordon-lifted": ["remove", "leaves somebody else's cordon on"],
  "volume-not-awaited": ["drain", "waits for volumes to detach"],
  "budget-not-shared": ["move/budget", "is shared by moves that start together"],
  "second-reboot": ["roll/reboot", "reboots once through a"],
  "no-brake": ["repair/brakes", "repairs nothing when half of a pool is unhealthy"],
  "digest-ignored": ["approvals/shown", "gets a 409 and the new plan"],
  "cancel-hides-its-wipe": ["approvals/shown", "gets a 409 once another wave has been attached"],
  "move-cancel-hides-its-wipes": ["approvals/shown", "of a move says that going back reinstalls the machine"],
};
