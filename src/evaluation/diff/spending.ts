// Shows a change to a budget as a running gate would meet it: what was spent under the old policy stays.
import { lookupsOf, standInsForReconcile } from "../../authoring/player.js";
import { ALLOWED, type Decision } from "../../decision/decision.js";
import type { Gate } from "../../gate/api.js";
import { createGate } from "../../gate/gate.js";
import { type Window, windowEdge, windowReachMs } from "../../money/window.js";
import type { Policy } from "../../policy/model.js";
import { recordName } from "../probe/oracle/data.js";
import { Sandbox } from "../probe/sandbox.js";
import type { Step } from "../probe/scene.js";

/** How each policy decided a call, and what came before it, in words. */
export interface Decided {
  before: Decision | undefined;
  after: Decision | undefined;
  circumstance?: string;
}

const MAX_CALLS = 1000;

/** When to spend, and how long to wait, so that a window has let go of it as soon as it can. */
function waitsFor(window: Window | undefined, now: number): [first: number, then: number] {
  if (window === undefined) return [0, 0];
  const reach = windowReachMs(window);
  return typeof window === "object" ? [windowEdge(window, now + reach) - now, 1] : [0, reach + 1];
}

/** Repeats a call until the old policy refuses it, and then puts it to the new one on the same ledger. */
export async function spendAndReload(old: Policy, now: Policy, call: Step, newWindow?: Window): Promise<Decided> {
  let gate!: Gate;
  let clock = Date.now;
  const sandbox = new Sandbox(old, async (options) => {
    const found = lookupsOf(now, (name) => (key) => call.scene.records.get(recordName(name, key)));
    clock = options.clock ?? clock;
    gate = await createGate({ ...options, lookups: { ...found, ...standInsForReconcile(now), ...options.lookups } });
    return gate;
  });
  try {
    await sandbox.reset();
    await sandbox.openConversation(call);
    const [first, then] = waitsFor(newWindow, clock());
    let count = 0;
    const play = (afterMs = 0): ReturnType<Sandbox["play"]> => sandbox.play({ ...call, request: `r${count}`, afterMs });
    while (count < MAX_CALLS && (await play(count === 0 ? first : 0)).run) count++;
    const before = (await play(then)).decision;
    await gate.reload(now);
    const waited = newWindow === undefined ? "" : ", once the new window has passed";
    const circumstance = count > 0 ? `after ${count} like it under the old policy${waited}` : undefined;
    return { before, after: (await play()).decision ?? ALLOWED, circumstance };
  } finally {
    await sandbox.close();
  }
}
