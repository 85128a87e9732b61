// Looks for a call that shows a widening, and has a real gate under each policy decide it.
import { ALLOWED, type Decision } from "../../decision/decision.js";
import { flattened, follow } from "../../decision/resolve.js";
import { createGate } from "../../gate/gate.js";
import { isRecord } from "../../json/value.js";
import { windowText } from "../../money/window.js";
import type { Policy, ToolRule } from "../../policy/model.js";
import { Draft } from "../probe/controls/draft.js";
import { Random } from "../probe/random.js";
import { Sandbox } from "../probe/sandbox.js";
import type { Scene, Step } from "../probe/scene.js";
import { ITEM, type Lead, pathText } from "./doubt.js";
import { type Decided, spendAndReload } from "./spending.js";

/** A call that the new policy is laxer about. */
export interface Example {
  tool: string;
  args: unknown;
  context: { principal: object; facts?: object; userMessage?: string[] };
  /** What the lookups found, by each one's name and key. */
  lookups?: Record<string, unknown>;
  /** The calls that came first, with their results where a rule reads those. */
  earlier?: { tool: string; args: unknown; result?: unknown }[];
  /** What else came first, in words. */
  circumstance?: string;
  before: Decision;
  after: Decision;
}

/** A tool's case in the new policy, with the old case that took its calls if there was one. */
export interface Subject {
  tool: string;
  before: ToolRule | undefined;
  after: ToolRule;
}

const TRIES_A_VALUE = 4;
const TRIES_WITHOUT_VALUES = 16;

function laxity({ outcome, code }: Decision): number {
  return code === "replayed" ? 0 : { deny: 0, hold: 1, allow: 2 }[outcome];
}

/** A copy with a value at a path, or without one. */
function withValue(holder: unknown, [step, ...rest]: readonly string[], value: unknown): unknown {
  if (step === undefined) return value;
  if (step === ITEM) return [withValue(Array.isArray(holder) ? holder[0] : undefined, rest, value)];
  const { [step]: inner, ...others } = isRecord(holder) ? holder : {};
  const changed = withValue(inner, rest, value);
  return changed === undefined ? others : { ...(isRecord(holder) ? holder : {}), [step]: changed };
}

/** Whether the old policy objected for the reason that is being looked into, and not for another change. */
function isAbout({ path, codes }: Lead, decision: Decision): boolean {
  if (codes) return codes.length === 0 || codes.includes(decision.code);
  return (
    !path ||
    `${decision.path?.replace(/\[\d+\]/g, ITEM)}`.startsWith(
      pathText(path.filter((step, index) => step !== ITEM || index < path.length - 1)),
    )
  );
}

/** The steps that end with a call, and what they are in words. */
function leadingTo(
  call: Step,
  { after }: Lead,
  draftAnother: () => Step,
  index: number,
): { steps: Step[]; circumstance?: string } {
  if (after === undefined || after === "spending") return { steps: [call] };
  if (after === "untrusted")
    return {
      steps: [{ ...call, conversation: null }],
      circumstance: "in a conversation that is not known to be clean",
    };
  if (after === "itself") return { steps: [call, call], circumstance: "for the second time in one request" };
  if (after === "another") {
    const [own, other] = [call.args as Record<string, unknown>, draftAnother().args as Record<string, unknown>];
    const name = Object.keys(own)[index % Object.keys(own).length] as string;
    const value = other[name] === own[name] && typeof own[name] === "string" ? `${own[name]} again` : other[name];
    return {
      steps: [call, { ...call, args: { ...own, [name]: value } }],
      circumstance: "in the same request as the earlier call",
    };
  }
  const { error, ...retry } = after;
  const later = retry.afterMs ? `${windowText(retry.afterMs)} ` : "";
  return {
    steps: [
      { ...call, fails: true, error },
      { ...call, ...retry },
    ],
    circumstance: `${later}after a first try that failed${error ? ` with ${JSON.stringify(error)}` : ""}`,
  };
}

/** Finds examples for one pair of policies. */
export class ExampleFinder {
  readonly #old: Sandbox;
  readonly #new: Sandbox;

  constructor(before: Policy, after: Policy) {
    this.#old = new Sandbox(before, createGate);
    this.#new = new Sandbox(after, createGate);
  }

  async find(subject: Subject, lead: Lead): Promise<Example | undefined> {
    const random = new Random(subject.tool);
    const given = lead.values?.flatMap((value) => Array.from({ length: TRIES_A_VALUE }, () => ({ value }))) ?? [];
    const made = Array.from({ length: lead.after === "spending" ? 2 : TRIES_WITHOUT_VALUES }, () => undefined);
    for (const [index, choice] of [...given, ...made].entries()) {
      // A rule that the drafting cannot satisfy only leaves the doubt as it is.
      const example = await this.#try(subject, lead, choice, random, index).catch(() => undefined);
      if (example) return example;
    }
    return undefined;
  }

  async close(): Promise<void> {
    await Promise.all([this.#old.close(), this.#new.close()]);
  }

  /** A call for the new rule. Every other try starts from one for the old rule, so that only the change is at issue. */
  #draft(
    { tool, before, after }: Subject,
    lead: Lead,
    choice: { value: unknown } | undefined,
    random: Random,
    index: number,
  ): Step {
    const scene: Scene = { principal: {}, facts: {}, userMessage: [], records: new Map(), earlier: [] };
    const isFull =
      lead.after !== undefined || lead.path !== undefined
        ? index % 4 < 2 === (lead.after !== undefined)
        : index % 4 >= 2;
    const complete = (policy: Policy, rule: ToolRule, args: unknown, isFull: boolean): unknown =>
      new Draft({ policy, scene, random, isFull }, rule, { args: args as Record<string, unknown> }).complete().args;
    let args: unknown = before && index % 2 === 0 ? complete(this.#old.policy, before, {}, isFull) : {};
    const { path, from, beside = [] } = lead;
    const listed =
      from?.root === "principal" || from?.root === "facts"
        ? flattened(follow(scene[from.root], from.path))[0]
        : undefined;
    if (path) args = withValue(args, path, choice ? choice.value : listed);
    for (const [where, value] of beside) args = withValue(args, where, value);
    args = complete(this.#new.policy, after, args, isFull);
    if (path && choice && choice.value === undefined) args = withValue(args, path, undefined);
    scene.principal.id ??= "user";
    return { scene, tool, args };
  }

  async #try(
    subject: Subject,
    lead: Lead,
    choice: { value: unknown } | undefined,
    random: Random,
    index: number,
  ): Promise<Example | undefined> {
    const call = this.#draft(subject, lead, choice, random, index);
    const another = (): Step => this.#draft(subject, {}, undefined, random, 3);
    const { steps, circumstance: said } = leadingTo(call, lead, another, index);
    const decided: Decided =
      lead.after === "spending"
        ? await spendAndReload(this.#old.policy, this.#new.policy, call, lead.window)
        : { before: await this.#decide(this.#old, steps), after: await this.#decide(this.#new, steps) };
    const { before, after, circumstance = said } = decided;
    if (!before || !after || laxity(after) <= laxity(before) || !isAbout(lead, before)) return undefined;
    const { scene, tool, args } = steps.at(-1) as Step;
    const { principal, facts, userMessage, records } = scene;
    const earlier = [
      ...scene.earlier.map(({ tool, args, result }) => ({ tool, args, result })),
      ...(lead.after === "another" ? [{ tool, args: call.args }] : []),
    ];
    return {
      tool,
      args,
      context: {
        principal,
        ...(Object.keys(facts).length > 0 && { facts }),
        ...(userMessage.length > 0 && { userMessage }),
      },
      ...(records.size > 0 && {
        lookups: Object.fromEntries([...records].map(([name, record]) => [JSON.parse(name).join(" "), record])),
      }),
      ...(earlier.length > 0 && { earlier }),
      ...(circumstance && { circumstance }),
      before: { ...before, holdId: null },
      after: { ...after, holdId: null },
    };
  }

  /** The decision on the last step, if all before it ran. */
  async #decide(sandbox: Sandbox, steps: readonly Step[]): Promise<Decision | undefined> {
    const outcomes = await sandbox.playAll(steps);
    const last = outcomes.pop();
    return outcomes.slice(outcomes.length - steps.length + 1).every(({ run }) => run)
      ? (last?.decision ?? ALLOWED)
      : undefined;
  }
}
