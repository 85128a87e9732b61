import type { Policy } from "../../policy/model.js";
import { type Doubt, some } from "./doubt.js";
import { strangeChanges } from "./fingerprint.js";

/** What says nothing of its own about calls, or is compared tool by tool. */
const NOT_SETTINGS = "digest file files loadedAt document tools budgets references warnings locate problemAt".split(
  " ",
);

/** Compares the settings that stand at the top of two policies. */
export function compareSettings(before: Policy, after: Policy): Doubt[] {
  const [was, is] = [before, after].map(({ limits, holds, retention }) => ({ ...limits, ...holds, ...retention })) as [
    Settings,
    Settings,
  ];
  const opened = [...after.openMcpMethods].filter((method) => !before.openMcpMethods.has(method));
  const widenings: [boolean, string, string][] = [
    [is.maxBytes > was.maxBytes, "limits.max_bytes", "Arguments may be larger."],
    [is.maxDepth > was.maxDepth, "limits.max_depth", "Arguments may be nested deeper."],
    [is.selfApproval && !was.selfApproval, "holds.self_approval", "Principals may now approve their own holds."],
    [is.expiresAfterMs > was.expiresAfterMs, "holds.expires_after", "A hold can be approved for longer."],
    [is.approvalValidMs > was.approvalValidMs, "holds.approval_valid_for", "An approval can be used for longer."],
    [is.maxPending > was.maxPending, "holds.max_pending", "More calls may be held before they are denied."],
    [is.recordsMs < was.recordsMs, "retention.records", "Finished calls are forgotten sooner, and can then run again."],
    [
      is.conversationsMs > was.conversationsMs,
      "retention.conversations",
      "What a conversation saw vouches for values for longer.",
    ],
    [opened.length > 0, "mcp.open", `The proxy now passes ${some(opened)}.`],
  ];
  const forgets = { at: ["retention", "conversations"], text: "What a conversation read is forgotten sooner." };
  return [
    ...widenings.filter(([widens]) => widens).map(([, key, text]) => ({ at: key.split("."), text, isCertain: true })),
    ...(is.conversationsMs < was.conversationsMs ? [forgets] : []),
    ...strangeChanges(before.limits, after.limits, ["maxBytes", "maxDepth"], ["limits"]),
    ...strangeChanges(
      before.holds,
      after.holds,
      ["selfApproval", "expiresAfterMs", "approvalValidMs", "maxPending"],
      ["holds"],
    ),
    ...strangeChanges(
      before.retention,
      after.retention,
      ["payloadsMs", "conversationsMs", "recordsMs", "windows", "stated"],
      ["retention"],
    ),
    ...strangeChanges(before, after, [...NOT_SETTINGS, "limits", "holds", "retention", "openMcpMethods"], []),
  ];
}

type Settings = Policy["limits"] & Policy["holds"] & Policy["retention"];
