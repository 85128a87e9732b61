import type { HeldRule } from "../../approval/evidence.js";
import { cutShort, type Masker, maskerOf, maskJson } from "../../approval/masking.js";
import { findOrigins, type Sought } from "../../approval/origins/find.js";
import type { Finding } from "../../decision/decision.js";
import { follow } from "../../decision/resolve.js";
import { resultText } from "../../json/result-text.js";
import type { Json, JsonObject } from "../../json/value.js";
import type { CallEvidence } from "../../ledger/call.js";
import { decidingRule } from "../../ledger/rules/deciding-rule.js";
import { type Amount, formatAmount } from "../../money/amount.js";
import type { Assessment } from "../assess.js";
import type { Caller } from "../caller.js";
import type { Engine } from "../engine.js";
import { isTelling } from "../secret-copies.js";
import { resembled } from "./allowed-values.js";
import { identifyingValues, itemOf, leavesOf, type Placed } from "./held-values.js";
import type { Recalled } from "./history.js";
import { whyHeld } from "./rule-words.js";

const MAX_ORIGINS = 40;
const MAX_MESSAGES = 5;
const MAX_MESSAGE_LENGTH = 4000;
const MAX_VALUE_LENGTH = 2000;

/** People write 1200 as 1,200.00, and an amount in cents in dollars. */
function spellingsOf({ value, rule }: Placed, money: Amount | undefined): string[] {
  const amount =
    rule?.money && money && Number(value) > 0 ? Number.parseFloat(formatAmount(money).replaceAll(",", "")) : undefined;
  const number = amount ?? (typeof value === "number" ? value : undefined);
  if (number === undefined) return [];
  const plain = [String(number), ...(Number(number.toFixed(2)) === number ? [number.toFixed(2)] : [])];
  const grouped = plain.map((text) => text.replace(/^\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ",")));
  return [
    ...new Set([
      ...plain,
      ...grouped,
      ...grouped.map((text) => text.replace(/[,.]/g, (mark) => (mark === "," ? "." : ","))),
    ]),
  ];
}

function describe(
  caller: Caller,
  assessment: Assessment,
  reasons: readonly Finding[],
  { sources, isWhole }: Recalled,
  mask: Masker,
): CallEvidence {
  const { args = {}, secrets, masked, lookups, record, rules } = assessment;
  const { rule: toolRule, money, policy } = record;
  const known = { context: caller.context, lookups };
  const shown = (text: string, length: number): string =>
    cutShort(mask.apply(text.slice(0, 2 * length + mask.longest)), length);
  const isSecret = (value: Json): boolean => secrets.includes(String(value));
  /** JSON text, masked inside its strings so that it stays JSON unless it is long. */
  const shownJson = (value: unknown): string => {
    const json = JSON.stringify(value ?? null);
    if (json.length > 2 * MAX_VALUE_LENGTH && typeof value !== "string") return shown(json, MAX_VALUE_LENGTH);
    return JSON.stringify(value ?? null, (_, item) => {
      if (typeof item !== "string" && typeof item !== "number") return item;
      const text = shown(String(item), MAX_VALUE_LENGTH);
      return text === String(item) ? item : text;
    });
  };
  const items = reasons.map((reason) => itemOf(reason, args, toolRule));

  const heldRules = reasons.map((reason, at): HeldRule => {
    const item = items[at];
    const { file = null, line = null } = reason.at ? decidingRule(policy, reason.at, reason) : {};
    const isOpen = item?.rule && !item.rule.secret && !isSecret(item.value);
    const similar =
      isOpen && item.rule && typeof item.value === "string" ? resembled(item.value, item.rule, known) : undefined;
    return {
      code: reason.decision.code,
      why: whyHeld(reason, isOpen ? item.rule : undefined, toolRule, money),
      path: reason.decision.path,
      value: item ? shownJson(item.value) : null,
      nearMiss: similar === undefined ? null : shown(similar, MAX_VALUE_LENGTH),
      file,
      line,
    };
  });

  // An amount that is too large says nothing of whom it goes to.
  const holdsWhole = reasons.some(({ decision }, at) => !items[at] || decision.stage !== "authorization");
  const values = [
    ...items.flatMap((item) => (item ? [...leavesOf(item)] : [])),
    ...(holdsWhole ? identifyingValues(args, toolRule) : []),
  ];
  const sought = [...new Map(values.map((place) => [`${place.path} ${place.value}`, place])).values()]
    .slice(0, MAX_ORIGINS)
    .map(
      (place): Sought => ({
        path: place.path,
        value: String(place.value),
        spellings: spellingsOf(place, money),
        isSecret: isSecret(place.value),
      }),
    );

  const roots = { args, principal: caller.context.principal, facts: caller.context.facts, lookups };
  const plain = (value: unknown): Json => JSON.parse(resultText(value).text ?? "null");
  return {
    userMessages: [caller.context.userMessage ?? []]
      .flat()
      .slice(-MAX_MESSAGES)
      .map((text) => shown(text, MAX_MESSAGE_LENGTH)),
    rules: heldRules,
    origins: findOrigins(sought, sources, isWhole, mask),
    lookups: (toolRule?.lookups ?? []).map(({ name, key }) => {
      // What a secret is compared with is as secret as it is, and so is a field with a secret argument's name.
      const read = rules.secrets.maskContext({ [`lookups.${name}`]: plain(lookups?.get(name)) }, masked);
      const named = rules.secrets.mask("", read);
      const [found = null] = Object.values(named.args as JsonObject);
      const asked = "path" in key && key.root in roots ? follow(roots[key.root as keyof typeof roots], key.path) : null;
      return {
        name,
        key: shownJson(plain(asked)),
        value: shownJson(maskJson(found, maskerOf(named.secrets.filter(isTelling)))),
      };
    }),
  };
}

/** What a person needs to judge a call that is held for these reasons. What cannot be found out is left out. */
export async function gatherEvidence(
  engine: Engine,
  caller: Caller,
  assessment: Assessment,
  reasons: readonly Finding[],
): Promise<CallEvidence> {
  try {
    const [recalled, carried] = await Promise.all([engine.history.recall(caller), engine.secrets.recall(caller)]);
    return describe(caller, assessment, reasons, recalled, carried.evidenceMasker(assessment.secrets));
  } catch (error) {
    engine.emit({ type: "error", error, tool: assessment.record.subject.tool });
    const rules = reasons.map((reason): HeldRule => {
      const { code, path } = reason.decision;
      return {
        code,
        why: whyHeld(reason, undefined, undefined, undefined),
        path,
        value: null,
        nearMiss: null,
        file: null,
        line: null,
      };
    });
    return { userMessages: [], rules, origins: [], lookups: [] };
  }
}
