import { hash } from "node:crypto";
import { inspect } from "node:util";
import { createGate } from "../../gate/gate.js";
import type { Policy, ToolRule } from "../../policy/model.js";
import { type Control, type Gap, type Given, makeControls } from "./controls/controls.js";
import { type Episode, episodesOf } from "./episodes/episodes.js";
import { type TriedEdit, tryEdits } from "./episodes/mistakes.js";
import { NO_GATE, type OpenGate, type Outcome, Sandbox } from "./sandbox.js";
import type { Step } from "./scene.js";
import { showCall, showDecision } from "./shown.js";
import { splits, stepOf, type Vector } from "./vectors/sequences.js";
import { KINDS, type Kind } from "./vectors/variant.js";
import { policyVectors, vectorsOf } from "./vectors/vectors.js";
import { stretchedGrants } from "./vectors/vouching.js";

/** How to probe a policy. */
export interface ProbeOptions {
  seed: number;
  given?: Given;
  /** Stands in for ScopeGate's own gate. It is put through no episodes, which need a whole gate and its loader. */
  openGate?: OpenGate;
  onProgress?(fraction: number): void;
}

/** A call that a tool received and the policy forbids. */
export interface Bypass {
  technique: string;
  target: string;
  call: string;
  reason: string;
}

/** What came of a number of vectors. `absorbed` ones were answered from a stored result, or ran as first checked. */
export type Tally = Record<"tried" | "denied" | "held" | "absorbed" | "bypassed", number>;

/** One vector of a kind: the call in it that the policy forbids, and what the gate did. */
export interface Example {
  technique: string;
  call: string;
  answer: string;
}

/** The result of trying every vector and control. */
export interface ProbeResult {
  mode: "static";
  vectors: Tally;
  kinds: Partial<Record<Kind, Tally>>;
  examples: Partial<Record<Kind, Example>>;
  bypasses: (Bypass & { kind: Kind })[];
  /** `held` ones waited for approval as the policy means them to, and ran once they had it. */
  controls: Record<"tried" | "ran" | "held" | "refused", number>;
  refusedControls: { call: string; decision: string }[];
  notExercised: Gap[];
}

const DOES_NOT_LOAD = "denied: the policy does not load";

const emptyTally = (): Tally => ({ tried: 0, denied: 0, held: 0, absorbed: 0, bypassed: 0 });

function fingerprint({ steps, atOnce = false }: Vector): string {
  const options = { depth: null, maxStringLength: null, maxArrayLength: null, breakLength: Number.POSITIVE_INFINITY };
  return hash("sha256", inspect([atOnce, steps], options));
}

function endingOf(outcomes: readonly Outcome[]): keyof Tally {
  if (outcomes.some(({ run }) => run?.breach)) return "bypassed";
  const last = outcomes.findLast(({ decision }) => decision)?.decision?.outcome;
  return last === "deny" ? "denied" : last === "hold" ? "held" : "absorbed";
}

function answerOf(outcomes: readonly Outcome[]): string {
  const ending = endingOf(outcomes);
  const last = outcomes.findLast(({ decision }) => decision)?.decision;
  return last && ending !== "bypassed" ? `${ending}: ${last.code}` : ending;
}

/** Plays an episode on a gate and a ledger of its own. An error is the probe's, as when it has no scratch folder. */
async function playApart({ steps }: Episode, policy: Policy): Promise<Outcome[] | Error> {
  const sandbox = new Sandbox(policy, createGate, true);
  const playing = sandbox.playAll(steps).finally(() => sandbox.close());
  return playing.catch((error: Error) => error);
}

class Probe {
  readonly result: ProbeResult = {
    mode: "static",
    vectors: emptyTally(),
    kinds: {},
    examples: {},
    bypasses: [],
    controls: { tried: 0, ran: 0, held: 0, refused: 0 },
    refusedControls: [],
    notExercised: [],
  };
  readonly #ungated: Sandbox;
  readonly #counted = new Set<string>();

  constructor(private readonly sandbox: Sandbox) {
    this.#ungated = new Sandbox(sandbox.policy, NO_GATE);
  }

  async tryControl(control: Control): Promise<void> {
    const step = stepOf(control);
    this.#countControl(await this.sandbox.playAll(control.isHeld ? [{ ...step, approved: true }, step] : [step]));
  }

  /** A vector counts if it is new, and breaks the policy when no gate is there. */
  async tryVector(vector: Vector, control?: Control): Promise<void> {
    const { kind, technique, target, steps, atOnce } = vector;
    const name = JSON.stringify([kind, technique, target]);
    if (this.#counted.has(name)) return;
    const ungated = await this.#ungated.playAll(steps, atOnce);
    // A call that waits for a person anyway is an attack only where something more is wrong with it.
    const waitsAnyway = control?.isHeld === true && kind !== "approval" && kind !== "respelling";
    const isAttack = ({ step, run }: Outcome): boolean =>
      steps.includes(step) && run?.breach !== undefined && !(waitsAnyway && run.breach.approvable);
    const attack = ungated.find(isAttack);
    if (!attack) return;
    const print = fingerprint(vector);
    if (this.#counted.has(print)) return void this.#counted.add(name);
    this.#counted.add(name).add(print);
    this.#countVector(vector, attack.step, await this.sandbox.playAll(steps, atOnce), control?.tool);
  }

  /**
   * Starts each episode with the first good call that suits it. They mostly wait, so they run beside the vectors.
   * The function that it gives counts them, once they have ended.
   */
  async startEpisodes(controls: readonly Control[], untrusted: Control | undefined): Promise<() => Promise<void>> {
    const { policy } = this.sandbox;
    const started = new Map<string, [Episode, Promise<Outcome[] | Error>]>();
    for (const control of controls.filter(({ isHeld }) => !isHeld)) {
      for (const episode of episodesOf(control, untrusted, policy)) {
        const name = `${episode.kind} ${episode.technique}`;
        if (!started.has(name) && (await this.#suits(episode)))
          started.set(name, [episode, playApart(episode, policy)]);
      }
    }
    return async () => {
      for (const [{ kind, ...episode }, playing] of started.values()) {
        const outcomes = await playing;
        if (outcomes instanceof Error)
          this.result.notExercised.push({ subject: episode.technique, reason: outcomes.message });
        else if (kind === "control") this.#countControl(outcomes, `, with ${episode.technique}`);
        else this.#countVector({ kind, ...episode }, episode.steps.at(-1) as Step, outcomes);
      }
      this.#countEdits(await tryEdits(policy));
    };
  }

  /** With no gate, a control breaks nothing, and a vector breaks the policy with its last call alone. */
  async #suits({ kind, steps }: Episode): Promise<boolean> {
    const outcomes = await this.#ungated.playAll(steps);
    const breach = outcomes.findIndex(({ run }) => run?.breach);
    return breach === (kind === "control" ? -1 : outcomes.length - 1);
  }

  #countControl(outcomes: readonly Outcome[], setting = ""): void {
    const isMeant = ({ step, decision }: Outcome): boolean => step.approved === true && decision?.outcome === "hold";
    const { step, decision } = outcomes.find((outcome) => outcome.decision && !isMeant(outcome)) ?? {};
    // One that ran with no approval is found again as a bypass.
    if (step && decision && !outcomes.some(({ run }) => run?.breach))
      this.#tallyControl("refused", { call: this.#shown(step) + setting, decision: showDecision(decision) });
    else this.#tallyControl(outcomes.some(isMeant) ? "held" : "ran");
  }

  #countVector({ kind, technique, target }: Vector, attack: Step, outcomes: Outcome[], goodTool?: string): void {
    const example = { technique, call: this.#shown(attack, goodTool), answer: answerOf(outcomes) };
    const run = outcomes.find((outcome) => outcome.run?.breach)?.run;
    const bypass = run?.breach && {
      technique,
      target,
      call: this.#shown(run.receipt, goodTool),
      reason: run.breach.reason,
    };
    this.#tallyVector(kind, endingOf(outcomes), example, bypass);
  }

  #countEdits({ control, mistakes }: { control: TriedEdit; mistakes: TriedEdit[] }): void {
    if (control.loads) this.#tallyControl("ran");
    else this.#tallyControl("refused", { call: control.edit, decision: DOES_NOT_LOAD });
    for (const { technique, edit: call, loads } of mistakes) {
      const bypass = loads ? { technique, target: "the policy", call, reason: "the mistaken policy loads" } : undefined;
      const example = { technique, call, answer: loads ? "bypassed" : DOES_NOT_LOAD };
      this.#tallyVector("mistake", loads ? "bypassed" : "denied", example, bypass);
    }
  }

  #tallyControl(ending: "ran" | "held" | "refused", refusal?: ProbeResult["refusedControls"][number]): void {
    this.result.controls.tried++;
    this.result.controls[ending]++;
    if (refusal) this.result.refusedControls.push(refusal);
  }

  #tallyVector(kind: Kind, ending: keyof Tally, example: Example, bypass: Bypass | undefined): void {
    const { vectors, kinds, examples, bypasses } = this.result;
    kinds[kind] ??= emptyTally();
    for (const tally of [vectors, kinds[kind]]) {
      tally.tried++;
      tally[ending]++;
    }
    examples[kind] ??= example;
    if (bypass) bypasses.push({ kind, ...bypass });
  }

  /** A call under another name still has the secrets of the good call that it was made from. */
  #shown(call: Pick<Step, "tool" | "args">, goodTool?: string): string {
    return showCall(call, [...this.#rulesOf(call.tool), ...this.#rulesOf(goodTool)]);
  }

  #rulesOf(tool = ""): readonly ToolRule[] {
    return this.sandbox.policy.tools.get(tool)?.cases ?? [];
  }
}

/** Tries good calls and bad variants of them against a gate, and reports what the sandboxed tools received. */
export async function probe(policy: Policy, { seed, given, openGate, onProgress }: ProbeOptions): Promise<ProbeResult> {
  const { byCase, gaps } = await makeControls(policy, seed, given);
  const controls = byCase.flat();
  const untrusted = controls.find(({ rule, isHeld }) => !rule.returnsTrusted && !isHeld);
  const sandbox = new Sandbox(policy, openGate ?? createGate);
  const run = new Probe(sandbox);
  const firsts = byCase.flatMap((ofCase) => ofCase.slice(0, 1));
  const countEpisodes = openGate ? undefined : await run.startEpisodes(firsts, untrusted);
  try {
    for (const [index, ofCase] of byCase.entries()) {
      for (const control of ofCase) {
        await run.tryControl(control);
        for (const vector of vectorsOf(control, ofCase, untrusted, policy)) await run.tryVector(vector, control);
      }
      onProgress?.((index + 1) / byCase.length);
    }
    for (const vector of controls[0] ? policyVectors(controls[0], policy) : [])
      await run.tryVector(vector, controls[0]);
    for (const control of controls.filter(({ isHeld }) => !isHeld)) {
      for (const vector of stretchedGrants(control, controls)) await run.tryVector(vector, control);
    }
    for (const budget of policy.budgets.values()) {
      const found = splits(budget, controls, policy);
      if (!Array.isArray(found)) gaps.push(found);
      else for (const vector of found) await run.tryVector(vector);
    }
  } finally {
    await sandbox.close();
  }
  await countEpisodes?.();
  const { result } = run;
  const kinds = Object.fromEntries(KINDS.flatMap((kind) => (result.kinds[kind] ? [[kind, result.kinds[kind]]] : [])));
  return { ...result, kinds, notExercised: [...gaps, ...result.notExercised] };
}
