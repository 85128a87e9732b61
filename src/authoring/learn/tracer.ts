import { decide } from "../../decision/index.js";
import { contextValues } from "../../gate/context-values.js";
import { isSecretName } from "../../json/secret-names.js";
import { isRecord, type Json, scalarsIn } from "../../json/value.js";
import { loadPolicy } from "../../policy/load.js";
import type { Policy } from "../../policy/model.js";
import type { PartialContext } from "../context.js";
import { hasWord } from "../words.js";
import { type SeenType, STRING_TYPES, type Tracer } from "./seen-value.js";

const MAX_DEPTH = 8;
const MAX_PLACES = 6;
// To be on such a list is no reason to be allowed.
const isBlockList = hasWord("block blocked blocklist blacklist deny denied denylist banned forbidden sanctioned");

/** A tool for each type, which allows what the user typed. The gate's own reading then says what would pass. */
export function typedValuePolicy(): Promise<Policy> {
  const toolOf = (type: (typeof STRING_TYPES)[number] | "string" | "number") =>
    [type, { effect: "read", args: { value: { type, in: "user_message" } } }] as const;
  const tools = Object.fromEntries([...STRING_TYPES, "string" as const, "number" as const].map(toolOf));
  return loadPolicy({ version: 1, tools });
}

function secretsIn(value: unknown, depth = 0): unknown[] {
  if (typeof value !== "object" || value === null || depth > 32) return [];
  return Object.entries(value).flatMap(([name, inner]) =>
    isSecretName(name) ? [...scalarsIn(inner)] : secretsIn(inner, depth + 1),
  );
}

function parsedIfJson(result: unknown): unknown {
  try {
    return typeof result === "string" ? JSON.parse(result) : result;
  } catch {
    return result;
  }
}

/** An outsider may have chosen a name, so only one that is a plain word reaches a reference. Long numbers are ids. */
function isPlainName(name: string): boolean {
  return /^[A-Za-z_][\w-]{0,63}$/.test(name) && !/\d{3}/.test(name);
}

/** Each scalar of a result, with the reference that names its place. An object that is keyed by ids is a map. */
function* placesIn(value: unknown, reference: string, depth = 0): Generator<[value: string, reference: string]> {
  if (typeof value === "string" || typeof value === "number") yield [String(value), reference];
  else if (depth > MAX_DEPTH) return;
  else if (Array.isArray(value)) for (const item of value) yield* placesIn(item, reference, depth + 1);
  else if (isRecord(value)) {
    const isMap = !Object.keys(value).every(isPlainName);
    for (const [name, inner] of Object.entries(value))
      yield* placesIn(inner, `${reference}.${isMap ? "*" : name}`, depth + 1);
  }
}

/** Traces the values of one run. */
export class RunTracer implements Tracer {
  readonly #inContext: Map<string, string[]>;
  readonly #returned = new Map<string, Set<string>>();
  readonly #typedIn: Parameters<typeof decide>[2];
  readonly #message: string;
  #secrets: string[] = [];

  constructor(
    readonly run: string,
    context: PartialContext,
    private readonly typedValues: Policy,
  ) {
    const { userMessage } = context;
    this.#inContext = contextValues(context);
    this.#typedIn = { principal: { id: "user" }, userMessage: userMessage ?? undefined };
    this.#message = [userMessage ?? []].flat().join("\n").toLowerCase();
  }

  /** Comes before a call's values are traced. */
  hear(args: unknown): void {
    this.#secrets = secretsIn(args).map(String).filter(Boolean);
  }

  /** Comes after them. What a call only echoes does not count, as in the gate. */
  note(tool: string, args: unknown, result: unknown): void {
    if (!isPlainName(tool)) return;
    const echoes = new Set([...scalarsIn(args as Json)].map(String));
    for (const [value, reference] of placesIn(parsedIfJson(result), `results.${tool}`)) {
      const references = this.#returned.get(value) ?? new Set();
      if (!echoes.has(value) && references.size < MAX_PLACES) this.#returned.set(value, references.add(reference));
    }
  }

  sources(value: string | number, type: SeenType): string[] {
    const references = (this.#inContext.get(String(value)) ?? []).filter((reference) => !isBlockList(reference));
    // Most values are not in the message in any spelling, which is much quicker to see.
    const mayBeTyped = type === "string" ? this.#message.includes(firstWord(value)) : this.#message !== "";
    const isTyped =
      mayBeTyped && decide(this.typedValues, { tool: type, args: { value } }, this.#typedIn).outcome === "allow";
    return isTyped ? [...references, "user_message"] : references;
  }

  results(value: string | number): string[] {
    return [...(this.#returned.get(String(value)) ?? [])];
  }

  isSecret(value: string | number): boolean {
    return this.#secrets.some((secret) => String(value).includes(secret));
  }
}

function firstWord(value: string | number): string {
  return /[a-z0-9]+/.exec(String(value).slice(0, 100).toLowerCase())?.[0] ?? "";
}
