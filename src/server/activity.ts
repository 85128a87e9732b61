import type { DecisionCount, Log } from "../ledger/contract.js";

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;

/** The spans over which decisions can be counted. */
export const RANGES = {
  "24h": { spanMs: DAY, bucketMs: 30 * MINUTE },
  "1h": { spanMs: HOUR, bucketMs: MINUTE },
  "7d": { spanMs: 7 * DAY, bucketMs: 3 * HOUR },
  "30d": { spanMs: 30 * DAY, bucketMs: 12 * HOUR },
} as const;

export type Range = keyof typeof RANGES;

/** The decisions from `since` to `until`. Buckets start at multiples of their size, so the first and last are partial. */
export interface Activity {
  since: number;
  until: number;
  bucketMs: number;
  buckets: number;
  counts: DecisionCount[];
}

/** Counts the decisions of a range that ends now. */
export async function activityOf(log: Log, range: Range, tenants?: readonly string[]): Promise<Activity> {
  const { spanMs, bucketMs } = RANGES[range];
  const until = await log.now();
  const since = until - spanMs;
  const counts = await log.counts({ since, until, bucketMs, tenants });
  return { since, until, bucketMs, buckets: spanMs / bucketMs + 1, counts };
}
