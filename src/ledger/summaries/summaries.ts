import { performance } from "node:perf_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import type { QueueSummaries } from "../operator/queue-page.js";
import { logBounds, type SummarySource, stretchesIn } from "../operator/stretches.js";
import { Batcher } from "../storage/batcher.js";
import { VERSION_SQL, WITHOUT_SUMMARIES } from "../storage/migrations.js";
import type { Statement, Store } from "../storage/store.js";
import { summarize } from "./summarize.js";
import { summarizeHolds, WAITING_HOLDS } from "./waiting-holds.js";

const FIRST_ROUND_MS = 1000;
const ROUND_MS = 10_000;
// A process that is busier than this for a moment is left to its calls for a while.
const BUSY = { share: 0.5, momentMs: 5, restMs: 1000 };

async function giveWayToCalls(): Promise<void> {
  const before = performance.eventLoopUtilization();
  await sleep(BUSY.momentMs, undefined, { ref: false });
  if (performance.eventLoopUtilization(before).utilization > BUSY.share) {
    await sleep(BUSY.restMs, undefined, { ref: false });
  }
}

/** Reads the summaries of the log and of waiting holds, and makes the missing ones in the background. */
export class Summaries {
  /** Its own, so that a summary that cannot be written fails no call. */
  readonly #batcher: Batcher;
  #hasTables = false;
  #timer: NodeJS.Timeout | undefined;
  #isClosed = false;

  constructor(
    private readonly store: Store,
    timeoutMs: number,
  ) {
    this.#batcher = new Batcher(store, timeoutMs);
  }

  /** Some columns of each summary `s`. A reader that misses many has them made for the next. */
  select<Summary>({ sql, params }: Statement): SummarySource<Summary> {
    const text = `SELECT s.id, ${sql} FROM scopegate_summaries s WHERE s.id BETWEEN ? AND ?`;
    return {
      between: async (first, last) => ((await this.#exist()) ? this.store.read(text, [...params, first, last]) : []),
      lacking: () => this.keep(),
    };
  }

  /** Nothing on a ledger that has no place for them. */
  async ofWaitingHolds(): Promise<QueueSummaries | undefined> {
    return (await this.#exist()) ? WAITING_HOLDS : undefined;
  }

  /** From now on, makes each summary soon after it can be made. */
  keep(): void {
    if (!this.#timer) this.#roundAfter(FIRST_ROUND_MS);
  }

  /** Summarizes the waiting holds, and then the sealed stretches that have no summary, newest first. */
  async catchUp(pause?: () => Promise<void>): Promise<void> {
    if (!(await this.#exist())) return;
    await summarizeHolds(this.store, this.#batcher, pause);
    const range = { ...(await logBounds(this.store)), newestFirst: true };
    const { between } = this.select({ sql: "s.pages", params: [] });
    for await (const { number, summary } of stretchesIn(this.store, range, { between })) {
      if (summary) continue;
      await pause?.();
      // Another process may be doing the same.
      if ((await between(number, number)).length === 0) await summarize(this.store, this.#batcher, number);
    }
  }

  close(): Promise<void> {
    this.#isClosed = true;
    clearTimeout(this.#timer);
    return this.#batcher.drain();
  }

  #roundAfter(delayMs: number): void {
    // A round that fails, as on a ledger that is full or read-only, leaves its work to the next.
    const again = (): void => this.#roundAfter(ROUND_MS);
    if (this.#isClosed) return;
    this.#timer = setTimeout(() => void this.catchUp(giveWayToCalls).then(again, again), delayMs).unref();
  }

  async #exist(): Promise<boolean> {
    this.#hasTables ||= Number((await this.store.read<{ value: string }>(VERSION_SQL))[0]?.value) > WITHOUT_SUMMARIES;
    return this.#hasTables;
  }
}
