import { decisionsIn, merged } from "../operator/counts.js";
import { addToFilter } from "../operator/log-filter.js";
import { logPages } from "../operator/pages.js";
import { PRUNED, readPruned } from "../operator/pruned.js";
import { conditions } from "../operator/query.js";
import { logBounds } from "../operator/stretches.js";
import type { Batcher } from "../storage/batcher.js";
import { META_BY_ID } from "../storage/lookups.js";
import type { Store } from "../storage/store.js";
import { STRETCH_IDS, SUMMARIES, SUMMARY_PAGES, SUMMARY_TENANTS } from "../storage/summary-tables.js";
import { keyOf } from "../storage/text.js";
import { Filter } from "./filter.js";

const MINUTE_MS = 60_000;
/** Records that are read in one step, so that calls go on between two. */
const STEP_ROWS = 128;

/** The buckets of every chart are made of these. A stretch that spans long is counted coarsely, to stay small. */
function grainOf(spanMs: number): number {
  return spanMs <= 10 * MINUTE_MS ? MINUTE_MS : 30 * MINUTE_MS;
}

/** Whether no record can be added to a stretch any more. Ids are taken before a commit, so a low one can come late. */
async function isSealed(store: Store, high: number): Promise<boolean> {
  const next = await logBounds(store, high + 1, high + STRETCH_IDS);
  if (next.low > next.high) return false;
  await store.logWritesEnded();
  return true;
}

/** Stores the summary of a stretch, if it is sealed and nothing is pruned meanwhile. */
export async function summarize(store: Store, batcher: Batcher, id: number): Promise<void> {
  const range = { low: id * STRETCH_IDS, high: (id + 1) * STRETCH_IDS - 1 };
  if (id < 0 || !(await isSealed(store, range.high))) return;
  const pruned = await readPruned(store);
  const filter = new Filter();
  let [first_at, last_at] = [Number.MAX_SAFE_INTEGER, 0];
  for await (const { rows } of logPages(store, conditions({}), range, { pageRows: STEP_ROWS })) {
    for (const row of rows) {
      addToFilter(filter, row);
      [first_at, last_at] = [Math.min(first_at, row.at), Math.max(last_at, row.at)];
    }
  }
  const pages = filter.pages();
  const grain_ms = grainOf(last_at - first_at);
  const decisions = await decisionsIn(store, range, { bucketMs: grain_ms }, "tenant");
  const byTenant = new Map<string, typeof decisions>();
  for (const row of decisions) byTenant.set(row.tenant, [...(byTenant.get(row.tenant) ?? []), row]);

  await batcher.run({
    lock: PRUNED,
    need: (needs) => needs.add(META_BY_ID, PRUNED),
    apply(set) {
      // The filter would keep a trace of text that has been erased since it was read.
      if (set.get(META_BY_ID, PRUNED)?.value !== pruned) return;
      set.add(SUMMARIES, { id, first_at, last_at, pages: pages.length, grain_ms, counts: merged(decisions, grain_ms) });
      for (const [place, bits] of pages.entries()) set.add(SUMMARY_PAGES, { summary: id, place, bits });
      for (const [tenant, rows] of byTenant) {
        set.add(SUMMARY_TENANTS, { summary: id, tenant_key: keyOf(tenant), counts: merged(rows, grain_ms) });
      }
    },
  });
}
