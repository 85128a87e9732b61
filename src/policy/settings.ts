import type { Policy } from "./model.js";
import type { Reporter } from "./problems.js";
import { listed, readDuration } from "./quantities.js";
import type { PolicyDocument } from "./schema.js";

const DAY_MS = 86_400_000;

/** Reads the policy-wide settings, with their defaults. */
export function readSettings(
  { limits, holds, retention, mcp }: PolicyDocument,
  reporter: Reporter,
): Pick<Policy, "limits" | "holds" | "retention" | "openMcpMethods"> {
  const duration = (written: string | number, ...at: string[]): number => readDuration(written, at, reporter);
  const methods = listed(mcp?.open, ["mcp", "open"]);
  for (const [method, at] of methods) {
    if (method.includes("*") || method.startsWith("tools/")) {
      reporter.error(
        at,
        `"${method}" cannot be opened.`,
        "Spell out each method, as in resources/read. Tools go in `tools`.",
      );
    }
  }
  const stated = Object.fromEntries(
    Object.entries(retention ?? {}).flatMap(([name, written]) =>
      written === undefined ? [] : [[`${name}Ms`, duration(written, "retention", name)]],
    ),
  );
  return {
    limits: { maxBytes: limits?.max_bytes ?? 2 ** 20, maxDepth: limits?.max_depth ?? 32 },
    holds: {
      selfApproval: holds?.self_approval ?? false,
      expiresAfterMs: duration(holds?.expires_after ?? "24h", "holds", "expires_after"),
      approvalValidMs: duration(holds?.approval_valid_for ?? "1h", "holds", "approval_valid_for"),
      maxPending: holds?.max_pending ?? 50,
    },
    retention: { payloadsMs: 30 * DAY_MS, conversationsMs: 30 * DAY_MS, recordsMs: 400 * DAY_MS, ...stated, stated },
    openMcpMethods: new Set(methods.map(([method]) => method)),
  };
}
