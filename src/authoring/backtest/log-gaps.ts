// A log is no full recording. Where a replay differs from it only for want of something, the replay is what is wrong.
import type { Decision } from "../../decision/decision.js";
import { flattened, follow } from "../../decision/resolve.js";
import { MASK } from "../../gate/secrets.js";
import { UNMASKED } from "../../gate/stored-result.js";
import { own } from "../../json/value.js";
import { rulesAt } from "../../policy/arguments.js";
import type { Policy, Reference, ValueRule } from "../../policy/model.js";
import { rulesWithin } from "../../policy/rule-types.js";
import type { LoggedRecord } from "./records.js";

function rootsReadBy(rule: ValueRule): Reference["root"][] {
  const sources = rulesWithin(rule).flatMap(({ in: allowed, notIn, underSources, linkedFrom, namedIn, askedFor }) =>
    [allowed, notIn, underSources, linkedFrom, namedIn?.records, askedFor?.source].flat(),
  );
  return sources.flatMap((source) => source?.reference.root ?? []);
}

/** Whose decision stands. It is `nobody`'s when the policy has changed and the log lacks what the new one would go by. */
export function whoDecides(policy: Policy, record: LoggedRecord, replayed: Decision): "replay" | "record" | "nobody" {
  const recorded = record.decision as Decision;
  if (replayed.outcome === recorded.outcome) return "replay";
  // Copies of secrets were masked in its arguments, so the replay judged another call.
  if (own(record.context, UNMASKED)) return record.policyDigest === policy.digest ? "record" : "nobody";
  const cases = policy.tools.get(record.tool)?.cases ?? [];
  // The repeat window was the way in's, and not the policy's.
  if (recorded.code === "recent_repeat" && replayed.outcome === "allow") {
    return cases.some(({ effect }) => effect === "once") ? "record" : "replay";
  }
  const { stage, path } = replayed.outcome === "allow" ? recorded : replayed;
  const steps =
    path
      ?.replace(/\[\d+\]/g, "")
      .split(".")
      .slice(1) ?? [];
  const rules = cases.flatMap(({ args }) => rulesAt(args, steps));
  if (stage !== "authorization" || steps.length === 0 || rules.length === 0) return "replay";
  const roots = rules.flatMap(rootsReadBy);
  const isUnknown = roots.includes("results") || flattened(follow(record.args, steps)).includes(MASK);
  if (record.policyDigest === policy.digest) return isUnknown || roots.includes("user_message") ? "record" : "replay";
  return isUnknown ? "nobody" : "replay";
}
