import { MASK_NONE, type Masker, maskJson } from "../approval/masking.js";
import { SECRET } from "../approval/secret.js";
import type { Finding } from "../decision/decision.js";
import { isSecretName } from "../json/secret-names.js";
import { isRecord, type Json, type JsonObject, scalarsIn } from "../json/value.js";
import type { Policy, ValueRule } from "../policy/model.js";
import { rulesWithin, withBranches } from "../policy/rule-types.js";

/** What is stored in place of a secret. */
export const MASK = SECRET;

const PASSWORD_IN_URL = /(?<=:\/\/[^\s/:@]{0,200}:)[^\s/]{1,500}(?=@)/g;

function isSecretive(rule: ValueRule): boolean {
  return rulesWithin(rule).some(({ secret }) => secret);
}

function mapValues(object: JsonObject, change: (value: Json, key: string) => Json): JsonObject {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));
}

/** The references that a rule compares its value with, such as `facts.pin`. */
function referencesOf({ in: allowed = [], notIn = [] }: ValueRule): string[] {
  return [...allowed, ...notIn].map(({ reference }) => reference.text);
}

/** Where a value stands, such as `["args", "cards", 0]` or `["facts", "pin"]`. */
export type SecretPath = readonly (string | number)[];

/** Takes a value out. `isMarked` says that it is known to be a secret. */
type Hide = (value: Json, isMarked?: boolean) => Json;

/** Arguments as they may be stored. */
export interface Masked {
  args: Json;
  /** The values that were taken out. */
  secrets: string[];
  /** Those of them that the policy or the host calls secret. The rest are guesses. */
  marked: string[];
  /** The references to the context that the host calls secret. */
  references?: string[];
  /** Finds copies of these secrets and of the conversation's. Absent when there are none to find. */
  copies?: Masker;
  /** The arguments before such copies were masked in them, if any were. */
  withCopies?: Json;
  /** The first argument that has such a copy. */
  copyAt?: string;
  /** A copy is where no mask may be. */
  denial?: Finding;
}

/** Finds a policy's secret arguments, in calls that it allows and in calls that it denies. */
export class SecretFinder {
  /** The argument rules of every case, for each tool that has a secret. */
  readonly #rules = new Map<string, ValueRule[]>();
  readonly #names = new Set<string>();
  /** What secrets are compared with, which is as secret as they are. */
  readonly #references = new Set<string>();

  constructor(private readonly policy: Policy) {
    for (const { name, cases } of policy.tools.values()) {
      const rules = cases.map(({ args }) => args);
      if (!rules.some(isSecretive)) continue;
      this.#rules.set(name, rules);
      const secretRules = rules.flatMap(rulesWithin).filter(({ secret }) => secret);
      for (const text of secretRules.flatMap(rulesWithin).flatMap(referencesOf)) this.#references.add(text);
      for (const [field, { secret }] of rules.flatMap(rulesWithin).flatMap(({ fields }) => [...(fields ?? [])])) {
        if (secret) this.#names.add(field.toLowerCase());
      }
    }
  }

  get isInAnyTool(): boolean {
    return this.#rules.size > 0;
  }

  /** Whether a tool has a secret argument. */
  isIn(tool: string): boolean {
    return this.#rules.has(tool);
  }

  /** The host's values, by reference, as they may be stored with a call. */
  maskContext(read: JsonObject, { references = [], copies = MASK_NONE }: Partial<Masked> = {}): JsonObject {
    const secret = [...this.#references, ...references];
    if (secret.length === 0 && copies === MASK_NONE) return read;
    const isSecret = (text: string): boolean =>
      secret.some((other) => `${other}.`.startsWith(`${text}.`) || text.startsWith(`${other}.`));
    return mapValues(read, (value, text) => (isSecret(text) ? MASK : maskJson(value, copies)));
  }

  /**
   * Masks a call's secret arguments, but not their copies. `isDenied` also masks what looks like a password in the
   * arguments that have no rule, and `paths` are what the host calls secret.
   */
  mask(tool: string, args: JsonObject, isDenied = false, paths?: readonly SecretPath[]): Masked {
    const secrets: string[] = [];
    const marked: string[] = [];
    const rules = this.#rules.get(tool);
    const cases = this.policy.tools.get(tool)?.cases;
    if (!rules && cases && !isDenied && !paths) return { args, secrets, marked };
    const hide: Hide = (value, isMarked) => {
      for (const scalar of scalarsIn(value)) {
        if (scalar !== MASK) for (const list of isMarked ? [secrets, marked] : [secrets]) list.push(String(scalar));
      }
      return value === null ? null : MASK;
    };
    let masked = maskByPath(args, byFirstStep(paths ?? []).get("args"), hide);
    if (rules) masked = maskByRule(masked, rules, hide, (open) => this.#maskByName(open, hide));
    else if (!cases) masked = this.#maskByName(masked, hide);
    if (isDenied || !cases) masked = maskByGuess(masked, cases?.map((rule) => rule.args) ?? [], hide);
    return { args: masked, secrets, marked, references: paths?.map((path) => path.join(".")) };
  }

  // A misspelled tool or an open argument has no rule, but may still carry the secret.
  #maskByName(value: Json, hide: Hide): Json {
    if (Array.isArray(value)) return value.map((item) => this.#maskByName(item, hide));
    if (!isRecord(value)) return value;
    return mapValues(value, (item, key) =>
      this.#names.has(key.toLowerCase()) ? hide(item, true) : this.#maskByName(item, hide),
    );
  }
}

function byFirstStep(paths: readonly SecretPath[]): Map<string, SecretPath[]> {
  const groups = new Map<string, SecretPath[]>();
  for (const [step, ...rest] of paths) {
    const group = groups.get(String(step)) ?? [];
    group.push(rest);
    groups.set(String(step), group);
  }
  return groups;
}

function maskByPath(value: Json, paths: readonly SecretPath[] | undefined, hide: Hide): Json {
  if (!paths) return value;
  if (paths.some(({ length }) => length === 0)) return hide(value, true);
  const inner = byFirstStep(paths);
  if (Array.isArray(value)) return value.map((item, at) => maskByPath(item, inner.get(String(at)), hide));
  return isRecord(value) ? mapValues(value, (item, key) => maskByPath(item, inner.get(key), hide)) : value;
}

/** Whatever does not have the shape that its rule expects is hidden too, since the secret may be anywhere in it. */
function maskByRule(value: Json, declared: ValueRule[], hide: Hide, search: (open: Json) => Json): Json {
  if (!declared.some(isSecretive)) return value;
  const rules = declared.flatMap(withBranches);
  if (rules.some(({ secret }) => secret)) return hide(value, true);
  if (Array.isArray(value)) {
    const items = rules.flatMap((rule) => [rule.items ?? [], rule.contains ?? []].flat());
    return items.length > 0 ? value.map((item) => maskByRule(item, items, hide, search)) : hide(value);
  }
  if (!isRecord(value)) return hide(value);
  return mapValues(value, (item, key) => {
    const fields = rules.flatMap((rule) => rule.fields?.get(key) ?? []);
    if (fields.length > 0) return maskByRule(item, fields, hide, search);
    const isOpen = rules.some(
      (rule) =>
        rule.otherFields && ![...(rule.fields?.keys() ?? [])].some((name) => name.toLowerCase() === key.toLowerCase()),
    );
    return isOpen ? search(item) : hide(item);
  });
}

/** Where no rule says what is secret, names do. A gate that observes runs such calls, with their real passwords. */
function maskByGuess(value: Json, declared: ValueRule[], hide: Hide): Json {
  const rules = declared.flatMap(withBranches);
  if (typeof value === "string")
    return rules.length === 0 && value.includes("://")
      ? value.replace(PASSWORD_IN_URL, (found) => hide(found) as string)
      : value;
  if (Array.isArray(value))
    return value.map((item) =>
      maskByGuess(
        item,
        rules.flatMap(({ items }) => items ?? []),
        hide,
      ),
    );
  if (!isRecord(value)) return value;
  // Forms, headers and variables come as { name, value }.
  const isSecretPair = [value.name, value.key].some((name) => typeof name === "string" && isSecretName(name));
  return mapValues(value, (item, key) => {
    const fields = rules.flatMap((rule) => rule.fields?.get(key) ?? []);
    const isSecret =
      fields.length === 0 && typeof item !== "boolean" && (isSecretName(key) || (isSecretPair && key === "value"));
    return isSecret ? hide(item) : maskByGuess(item, fields, hide);
  });
}
