import { LRUCache } from "lru-cache";
import { isRecord } from "../../json/value.js";
import type { Policy } from "../../policy/model.js";
import { jsonLines, type Line } from "../backtest/json-lines.js";
import { contextOfRecord, isLogLine, readLogRecord, readRun } from "../backtest/records.js";
import { layered, type PartialContext } from "../context.js";
import { effectByName } from "../meanings.js";
import { Payments } from "./payments.js";
import { SeenValue } from "./seen-value.js";
import { Peaks, Tally } from "./tally.js";
import { RunTracer, typedValuePolicy } from "./tracer.js";

/** What was seen of one tool. */
export interface SeenTool {
  args: SeenValue;
  payments: Payments;
  runs: Peaks;
}

// A model can invent any number of names.
const MAX_TOOLS = 5000;
const MAX_OPEN_DAYS = 100_000;
const DAY_MS = 86_400_000;

/** What recorded calls show, in memory that does not grow with their number. */
export class Traffic {
  readonly tools = new Map<string, SeenTool>();
  /** The calls that nothing is learned from, by tool: they failed, did not run, or have no arguments on record. */
  readonly passedOver = new Tally();
  calls = 0;
  /** A trace has no times, so its runs stand in for days. */
  hasDays = true;
  /** One principal's busiest days, by `calls` that change things, by sums such as `traced USD`, and by `all USD payments`. */
  readonly busiest = new Map<string, Peaks>();
  readonly #totals = new LRUCache<string, number>({ max: MAX_OPEN_DAYS });

  private constructor(
    private readonly typedValues: Policy,
    private readonly context: PartialContext | undefined,
  ) {}

  /** Reads traces and exported logs. `context` fills in what they lack. */
  static async read(files: readonly string[], context?: PartialContext): Promise<Traffic> {
    const traffic = new Traffic(await typedValuePolicy(), context);
    for (const file of files) {
      let isLog: boolean | undefined;
      for await (const line of jsonLines(file)) {
        isLog ??= isLogLine(line);
        if (isLog) traffic.#addRecord(file, line);
        else traffic.#addRun(file, line);
      }
    }
    return traffic;
  }

  #addRun(file: string, line: Line): void {
    const { context, calls } = readRun(file, line);
    const run = `${file}:${line.number}`;
    const tracer = new RunTracer(run, layered(this.context, context) as PartialContext, this.typedValues);
    this.hasDays = false;
    for (const { tool, args = {}, result, error } of calls) {
      if (error) this.passedOver.add(tool);
      else this.#addCall(tool, args, tracer, run);
      if (!error) tracer.note(tool, args, result);
    }
  }

  #addRecord(file: string, line: Line): void {
    const record = readLogRecord(file, line);
    const { kind, decision, observed, tool, args, tenant, principal, at } = record;
    if (kind !== "decision" || decision?.code === "replayed") return;
    const ran = (observed || decision?.outcome === "allow") && !record.argsCut;
    const context = layered(this.context, contextOfRecord(record)) as PartialContext;
    const run = JSON.stringify([tenant, principal, record.conversationId ?? record.requestId ?? line.number]);
    const tracer = new RunTracer(run, context, this.typedValues);
    this.#addCall(tool, ran ? args : undefined, tracer, JSON.stringify([tenant, principal, Math.floor(at / DAY_MS)]));
  }

  #addCall(tool: string, args: unknown, tracer: RunTracer, day: string): void {
    const canBeNamed = tool !== "" && tool !== "__proto__" && !tool.includes("*");
    const hasRoom = this.tools.has(tool) || this.tools.size < MAX_TOOLS;
    if (!isRecord(args) || !canBeNamed || !hasRoom) {
      this.passedOver.add(tool);
      return;
    }
    const seen = this.tools.get(tool) ?? { args: new SeenValue(""), payments: new Payments(), runs: new Peaks() };
    this.tools.set(tool, seen);
    this.calls++;
    seen.runs.add(tracer.run, 1);
    tracer.hear(args);
    seen.args.add(args, tracer);
    if (effectByName(tool) === "read") return;
    this.#count(day, "calls", 1);
    const paid = seen.payments.add(args, tracer);
    if (!paid) return;
    for (const kind of paid.isTraced ? ["all", "traced"] : ["all"]) {
      this.#count(day, `${kind} ${paid.currency}`, paid.amount);
      this.#count(day, `${kind} ${paid.currency} payments`, 1);
    }
  }

  #count(day: string, what: string, amount: number): void {
    const total = (this.#totals.get(what + day) ?? 0) + amount;
    this.#totals.set(what + day, total);
    const peaks = this.busiest.get(what) ?? new Peaks();
    this.busiest.set(what, peaks);
    peaks.add(day, total);
  }
}
