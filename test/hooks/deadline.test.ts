import { expect, onTestFinished, test, vi } from "vitest";
import { gateHooks } from "../../src/hooks/claude-agent-sdk.js";
import { DEADLINE_MS } from "../../src/hooks/contract.js";
import { folderWith } from "../support/folder.js";
import { gateFor } from "../support/policy.js";

test("a hook that has no answer by its deadline denies the call", async () => {
  const asked = {};
  const isAsked = new Promise((resolve) => Object.assign(asked, { resolve }));
  const policy = "version: 1\ntools: { Slow: { effect: read, lookups: { slow: { key: principal.id, timeout: 1h } } } }";
  const gate = await gateFor(policy, { lookups: { slow: () => new Promise(asked.resolve) } });
  const { PreToolUse } = gateHooks(gate, { workspace: folderWith(), principal: { id: "ann" } });
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => vi.useRealTimers());

  const answered = vi.fn();
  const input = { hook_event_name: "PreToolUse", session_id: "s", tool_use_id: "1", tool_name: "Slow", tool_input: {} };
  const answer = PreToolUse[0].hooks[0](input).then(answered);
  const finishLookup = await isAsked;
  await vi.advanceTimersByTimeAsync(DEADLINE_MS - 1);
  expect(answered).not.toHaveBeenCalled();
  await vi.advanceTimersByTimeAsync(1);
  await answer;
  expect(answered.mock.calls[0][0].hookSpecificOutput).toMatchObject({
    permissionDecision: "deny",
    permissionDecisionReason: expect.stringContaining("more than 25 seconds"),
  });
  finishLookup(null);
});
