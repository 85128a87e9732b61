// The model chooses its secrets, so it chooses what a mask covers. So the ledger holds no call that has
// such a mask, and the log keeps what each one covers, sealed.
import type { Evidence } from "../approval/evidence.js";
import { MASK_NONE, type Masker, MIN_EMBEDDED_LENGTH, maskerOf, maskJson } from "../approval/masking.js";
import type { Finding } from "../decision/decision.js";
import { finding } from "../decision/findings.js";
import { isSecretName } from "../json/secret-names.js";
import { isRecord, type Json, scalarsIn } from "../json/value.js";
import { isFreeText } from "../policy/arguments.js";
import type { ToolRule, ValueRule } from "../policy/model.js";
import type { Carried } from "./known-secrets.js";
import type { Masked } from "./secrets.js";

// A shorter secret is masked in its own argument only.
const MIN_COPY_LENGTH = 3;
const HOST_ROOTS = new Set(["sets", "principal", "facts", "lookups"]);

/** Whether finding this text elsewhere says that it was copied. A card's CVC and year are in many ordinary calls. */
export function isTelling(secret: string): boolean {
  return !/^(?:.{0,3}|20\d\d|true|false)$/s.test(secret.trim());
}

/** The value is on the operator's or the host's list, or is an amount, so it is known without the secret. */
function isKnownAnyway({ oneOf, in: sources, money }: ValueRule, mayBeOutside: boolean): boolean {
  const isListed = sources ? sources.every(({ reference }) => HOST_ROOTS.has(reference.root)) : oneOf !== undefined;
  return money === true || (isListed && !mayBeOutside);
}

function copyDenial({ at }: ValueRule, path: string): Finding {
  const message = `${path} repeats the value of a secret argument. Leave that out and try again.`;
  return finding("deny", "invalid_value", message, path, at);
}

/**
 * Masks copies of the call's and the conversation's secrets in its other arguments. `rule` is the case that it passed.
 * It is denied for a copy of its own secret in a value that this checked, which only a trick or a mistake explains.
 */
export function withoutCopies(masked: Masked, carried: Pick<Carried, "masker">, rule: ToolRule | undefined): Masked {
  const copies = carried.masker(masked.secrets.filter(({ length }) => length >= MIN_COPY_LENGTH));
  if (copies === MASK_NONE) return masked;
  const telling = carried.masker(masked.secrets.filter(isTelling));
  const own = maskerOf(masked.secrets.filter(isTelling));
  let denial: Finding | undefined;
  let copyAt: string | undefined;

  function mask(value: Json, path: string): Json {
    const hidden = maskJson(value, copies);
    if (hidden !== value) copyAt ??= path;
    return hidden;
  }
  function visit(value: Json, declared: ValueRule | undefined, path: string, isHeldAbove: boolean): Json {
    if (!declared || (isFreeText(declared) && !declared.fields && !declared.items)) return mask(value, path);
    const holds = isHeldAbove || declared.holds;
    const { items, fields } = declared;
    if (items && Array.isArray(value)) return value.map((item, at) => visit(item, items, `${path}[${at}]`, holds));
    if (declared.type === "object" && isRecord(value)) {
      const entries = Object.entries(value).map(([key, item]) => {
        const field = fields?.get(key);
        const shownKey = field ? key : (mask(key, path) as string);
        const inner = field || /^\w{1,64}$/.test(shownKey) ? `${path}.${shownKey}` : path;
        // Such as `confirm_password`, which says what it holds.
        return [shownKey, isSecretName(key) ? mask(item, inner) : visit(item, field, inner, holds)];
      });
      return Object.fromEntries(entries);
    }
    const isSmallNumber = typeof value === "number" && String(value).length < MIN_EMBEDDED_LENGTH;
    if (isSmallNumber || isKnownAnyway(declared, holds) || maskJson(value, telling) === value) return value;
    if (maskJson(value, own) !== value) denial ??= copyDenial(declared, path);
    return mask(value, path);
  }
  const args = visit(masked.args, rule?.args, "args", false);
  return { ...masked, args, copies, denial, copyAt, withCopies: copyAt ? masked.args : undefined };
}

/** What to remember of a call's secrets. One that is also its payee, say, may be no secret, and must not mask that payee. */
export function toRemember(masked: Masked, rule: ToolRule | undefined): Masked {
  const values = new Set(masked.marked.length > 0 ? scalarsIn(masked.args).map(String) : []);
  const marked = masked.marked.filter((secret) => !values.has(secret));
  if (marked.length === masked.marked.length) return masked;
  return withoutCopies(masked, { masker: (own = []) => maskerOf(own) }, rule).denial ? { ...masked, marked } : masked;
}

/** A denial names an argument as the model did, which may have given a secret as its name. */
export function maskDenial(denial: Finding, copies: Masker): Finding {
  const { decision } = denial;
  if (decision.code !== "unknown_argument" || decision.path === null) return denial;
  const path = copies.apply(decision.path);
  return { ...denial, decision: { ...decision, path, message: decision.message.replace(decision.path, () => path) } };
}

/** A hold's evidence, without a secret that was not yet known to be one when the hold was made. */
export function maskEvidence(evidence: Evidence, mask: Masker): Evidence {
  const inJson = (text: string): string => {
    try {
      return JSON.stringify(maskJson(JSON.parse(text), mask));
    } catch {
      // It was cut short.
      return mask.apply(text);
    }
  };
  return {
    ...evidence,
    userMessages: evidence.userMessages.map((text) => mask.apply(text)),
    origins: evidence.origins.map((origin) => ({ ...origin, excerpt: origin.excerpt && mask.apply(origin.excerpt) })),
    lookups: evidence.lookups.map((lookup) => ({ ...lookup, value: inJson(lookup.value) })),
  };
}
