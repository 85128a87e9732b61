import { expect, onTestFinished, test, vi } from "vitest";
import { gateHooks } from "../../src/hooks/claude-agent-sdk.js";
import { DEADLINE_MS, LONGEST_CALL_MS } from "../../src/hooks/contract.js";
import { folderWith } from "../support/folder.js";
import { gateFor } from "../support/policy.js";

/** A gate for one tool, and a function that sends its hook a call. From then on, time moves only when it is told to. */
async function hooked(rule, options) {
  const gate = await gateFor(`version: 1\ntools: { Slow: ${rule} }`, { ...options, clock: () => Date.now() });
  const { PreToolUse } = gateHooks(gate, { workspace: folderWith(), principal: { id: "ann" } });
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "Date"] });
  onTestFinished(() => vi.useRealTimers());
  const input = { hook_event_name: "PreToolUse", session_id: "s", tool_use_id: "1", tool_name: "Slow", tool_input: {} };
  return { gate, ask: () => PreToolUse[0].hooks[0](input) };
}

test("a hook that has no answer by its deadline denies the call", async () => {
  const slow = vi.fn(() => new Promise(() => {}));
  const { ask } = await hooked("{ effect: read, lookups: { slow: { key: principal.id, timeout: 1h } } }", {
    lookups: { slow },
  });
  const answered = vi.fn();
  const answer = ask().then(answered);
  await vi.advanceTimersByTimeAsync(DEADLINE_MS - 1);
  expect([slow.mock.calls.length, answered.mock.calls.length]).toEqual([1, 0]);
  await vi.advanceTimersByTimeAsync(1);
  await answer;
  expect(answered.mock.calls[0][0].hookSpecificOutput).toMatchObject({
    permissionDecision: "deny",
    permissionDecisionReason: expect.stringContaining("more than 25 seconds"),
  });
  await vi.runOnlyPendingTimersAsync();
});

test("a long command is running, until its client has been silent for an hour", async () => {
  const { gate, ask } = await hooked("{ effect: repeatable }");
  const statusAfter = async (ms) => {
    for (let passed = 0; passed < ms; passed += 10_000) {
      await vi.advanceTimersByTimeAsync(10_000);
      await gate.ping();
    }
    return (await gate.calls.list({}))[0].status;
  };
  expect(await ask()).toEqual({});
  expect([await statusAfter(600_000), await statusAfter(LONGEST_CALL_MS)]).toEqual(["running", "unknown"]);
});
