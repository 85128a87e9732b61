import { isSecretName } from "../../json/secret-names.js";
import { isAbsent, isRecord } from "../../json/value.js";
import { readAs, VALUE_TYPES } from "../../values/types.js";
import { Tally } from "./tally.js";

/** The types that a string is tried as. */
export const STRING_TYPES = ["email", "url", "path", "date"] as const;

/** The narrowest type that one value has. */
export type SeenType = (typeof STRING_TYPES)[number] | "string" | "empty" | "number" | "boolean" | "list" | "object";

/** Says where one value of a call may have come from. */
export interface Tracer {
  /** Names the run, or in a log the conversation or request. */
  readonly run: string;
  /** The references to the host's context, and `user_message`, under which it would pass. */
  sources(value: string | number, type: SeenType): string[];
  /** The references to the earlier results of this run that held it. */
  results(value: string | number): string[];
  isSecret(value: string | number): boolean;
}

const MAX_DEPTH = 8;
/** An object with more names than this is a map, whose keys are data. */
const MAX_FIELDS = 100;
const MAX_SHOWN_LENGTH = 64;
const STATEMENT = /^\s*(select\s.*\sfrom|insert\s+into|update\s.*\sset|delete\s+from|(drop|alter|create)\s+table)\s/is;

function typeOf(value: unknown): SeenType {
  if (typeof value === "number" || typeof value === "boolean") return typeof value as SeenType;
  if (typeof value !== "string") return Array.isArray(value) ? "list" : "object";
  // Many a word with a dot in it would pass for a host.
  const fits = (type: SeenType & keyof typeof VALUE_TYPES): boolean =>
    (type !== "url" || /^(https?:\/\/|www\.)/i.test(value)) && readAs(VALUE_TYPES[type], value) !== undefined;
  return value === "" ? "empty" : (STRING_TYPES.find(fits) ?? "string");
}

/** All that was seen at one place in a tool's arguments. */
export class SeenValue {
  /** The times that it was there and not null. */
  count = 0;
  nulls = 0;
  readonly types = new Map<SeenType, number>();
  readonly fields = new Map<string, SeenValue>();
  items: SeenValue | undefined;
  /** Too deep or too wide to describe. */
  isShapeless = false;
  isSecret: boolean;
  hasStatements = false;
  /** Of its scalars, by the sources of each, with spaces between. One with no source has the empty key. */
  readonly sources = new Tally();
  /** The same keys, counted once in each run. */
  readonly sourceRuns = new Tally();
  /** A value for each of those keys. */
  readonly examples = new Map<string, string>();
  readonly values = new Tally();
  readonly #lastRuns = new Map<string, string>();

  constructor(
    readonly name: string,
    private readonly depth = 0,
    isInSecret = false,
  ) {
    this.isSecret = isInSecret || isSecretName(name);
  }

  add(value: unknown, tracer: Tracer): void {
    if (value === null) this.nulls++;
    if (isAbsent(value)) return;
    const type = typeOf(value);
    this.count++;
    this.types.set(type, (this.types.get(type) ?? 0) + 1);
    if (typeof value !== "object") this.#addScalar(value as string | number | boolean, type, tracer);
    else if (this.depth >= MAX_DEPTH) this.isShapeless = true;
    else if (Array.isArray(value)) {
      for (const item of value) {
        this.items ??= new SeenValue(this.name, this.depth + 1, this.isSecret);
        this.items.add(item, tracer);
      }
    } else if (isRecord(value)) {
      for (const [name, field] of Object.entries(value)) this.#field(name)?.add(field, tracer);
    }
  }

  #field(name: string): SeenValue | undefined {
    if (this.fields.has(name)) return this.fields.get(name);
    // No policy can have this key.
    if (name === "__proto__") return undefined;
    if (this.fields.size >= MAX_FIELDS) this.isShapeless = true;
    else this.fields.set(name, new SeenValue(name, this.depth + 1, this.isSecret));
    return this.fields.get(name);
  }

  #addScalar(value: string | number | boolean, type: SeenType, tracer: Tracer): void {
    const text = String(value);
    if (text === "[secret]") this.isSecret = true;
    this.hasStatements ||= STATEMENT.test(text.slice(0, 500));
    if (typeof value === "boolean" || value === "") {
      this.sources.add("");
      this.values.add(text);
      return;
    }
    const key = [...tracer.sources(value, type), ...tracer.results(value)].join(" ");
    const mayBeShown = !this.isSecret && text.length <= MAX_SHOWN_LENGTH && !tracer.isSecret(value);
    this.sources.add(key);
    if (mayBeShown) this.values.add(text);
    if (this.sourceRuns.isFull || this.#lastRuns.get(key) === tracer.run) return;
    this.#lastRuns.set(key, tracer.run);
    this.sourceRuns.add(key);
    if (mayBeShown) this.examples.set(key, text);
  }
}
