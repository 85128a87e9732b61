import type { RuleFields } from "../../policy/schema.js";
import { isCode, isProse } from "../meanings.js";
import { counted, endsIn } from "../words.js";
import { flow, scalar, section } from "../yaml-text.js";
import { bindingOf, countsOf, type SharedQuestions, UNDECIDED } from "./questions.js";
import { type SeenType, type SeenValue, STRING_TYPES } from "./seen-value.js";

const isPaging = endsIn("page limit offset size count n results days lines");

/** The narrowest types that take every scalar that was seen. */
function scalarTypes({ types }: SeenValue): NonNullable<RuleFields["type"]>[] {
  const strings = [...types.keys()].filter((type) => !["number", "boolean", "list", "object"].includes(type));
  const only = strings.length === 1 ? STRING_TYPES.find((type) => type === strings[0]) : undefined;
  const string = strings.length === 0 ? [] : ([only ?? (types.has("empty") ? "text" : "string")] as const);
  return [...string, ...(["number", "boolean"] as const).filter((type) => types.has(type))];
}

/** Writes the rules for one tool's arguments, and notes what they leave to a person. */
export class RuleLearner {
  questions = 0;
  bindings = 0;
  usesUndecided = false;
  /** The values whose questions are asked under `rules`. */
  sharedQuestions = 0;
  /** Some value could not be described, so only holding the whole call covers it. */
  isShapeless = false;
  /** The top-level arguments that are not free text. */
  readonly naming: string[] = [];

  constructor(
    private readonly tool: string,
    private readonly reads: boolean,
    private readonly paysMoney: boolean,
    /** The rules of the arguments that `money` checks, by reference. */
    private readonly fixed: ReadonlyMap<string, RuleFields>,
    private readonly shared: SharedQuestions,
  ) {}

  fields(key: "args" | "fields", object: SeenValue, path: string, mayLack = false): string[] {
    const lines = [...object.fields].flatMap(([name, seen]) => {
      const optional = seen.count < (object.types.get("object") ?? 0);
      const lines = this.#rule(scalar(name), seen, `${path}.${name}`, optional, mayLack || optional);
      if (key === "args" && !this.#isText(seen)) this.naming.push(name);
      return lines;
    });
    this.isShapeless ||= object.isShapeless;
    return [
      ...(lines.length > 0 ? section(key, lines) : [`${key}: {}`]),
      ...(object.isShapeless ? ["other_args: allow"] : []),
    ];
  }

  #isText(seen: SeenValue): boolean {
    if (seen.items) return this.#isText(seen.items);
    if (seen.types.has("object")) return [...seen.fields.values()].every((field) => this.#isText(field));
    return this.#isProse(seen) || scalarTypes(seen).join() === "text";
  }

  #isProse(seen: SeenValue): boolean {
    const isString = scalarTypes(seen).every((type) => type !== "number" && type !== "boolean");
    return isString && isProse(seen.name) && !seen.isSecret && !seen.hasStatements && !isCode(seen.name, this.tool);
  }

  /** `mayLack` is true of an optional value and of all that is inside one. */
  #rule(key: string, seen: SeenValue, path: string, optional: boolean, mayLack: boolean): string[] {
    const more = { optional: optional || undefined, secret: seen.isSecret || undefined };
    const line = (rule: RuleFields, note = ""): string =>
      `${key}: ${rule.rule && !optional ? rule.rule : flow({ ...rule, ...more })}${note && ` # ${note}`}`;
    const block = (type: SeenType, lines: string[]): string[] =>
      section(key, [`type: ${type}`, ...(optional ? ["optional: true"] : []), ...lines]);
    const fixed = this.fixed.get(path);
    if (fixed) return [line(fixed)];
    const hasParts = seen.types.has("list") || seen.types.has("object");
    if (hasParts && (seen.types.size > 1 || (seen.isShapeless && seen.fields.size === 0))) {
      this.isShapeless = true;
      return [line({ type: "any" }, "It took several shapes.")];
    }
    if (seen.types.has("object")) return block("object", this.fields("fields", seen, path, mayLack));
    const { items } = seen;
    if (items)
      return block("list", this.#rule("items", items, `${path}[]`, items.nulls > 0, mayLack || items.nulls > 0));
    if (seen.types.has("list"))
      return [line({ type: "list", items: { type: "any" }, max_items: 0, otherwise: "hold" }, "It was always empty.")];
    return this.#scalarRule(seen, mayLack, line);
  }

  #scalarRule(seen: SeenValue, mayLack: boolean, line: (rule: RuleFields, note?: string) => string): string[] {
    const types = scalarTypes(seen);
    const [type = "string"] = types;
    if (seen.count > 0 && this.#isProse(seen))
      return [line(this.reads ? { type: "text" } : { type: "text", links: "none", otherwise: "hold" })];
    const typed = (rule: RuleFields): RuleFields =>
      types.length > 1
        ? { any_of: types.map((it) => ({ type: it, ...rule })), otherwise: "hold" }
        : { type, ...rule, otherwise: "hold" };
    // Users paste invoices that outsiders wrote, and a filter that may be left out binds nothing.
    const isUsable = (reference: string): boolean =>
      reference === "user_message" ? !this.paysMoney : !(mayLack && reference.startsWith("principal."));
    const question = { seen, tool: this.tool, ruleWith: typed, isUsable };
    const binding = bindingOf(question);
    const onlySteers = type === "boolean" || type === "date" || (type === "number" && isPaging(seen.name));
    if (this.reads && types.length === 1 && onlySteers) return [line({ type })];
    if (binding) {
      this.bindings++;
      return [
        line(typed({ in: binding.length === 1 ? binding[0] : binding }), `All of ${counted(seen.count, "value")}.`),
      ];
    }
    this.usesUndecided = true;
    const rule = this.shared.share(question);
    if (rule) {
      this.sharedQuestions++;
      return [line({ rule })];
    }
    this.questions++;
    const wasTyped = this.paysMoney && seen.sources.ranked().some(([key]) => key.includes("user_message"));
    const caution = wasTyped
      ? ["# Users paste invoices, so with money their words count only as { unsafe_trust: user_message }."]
      : [];
    return [
      `# DECIDE: ${seen.count > 0 ? countsOf([seen]) : "It was always null."}`,
      ...caution,
      line(typed({ in: `sets.${UNDECIDED}` })),
    ];
  }
}
