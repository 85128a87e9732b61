// Summaries let a search or a count skip a stretch of the log, or most of a hold. They only save time: any of them can be missing.
import type { DecisionCount } from "../contract.js";
import { changing, int, json, key, optional, Table, text } from "./columns.js";

/** Stretch `n` is the records whose ids are from `n` times this, up to the next. It is a stored format. */
export const STRETCH_IDS = 2048;

const counts = changing(json<DecisionCount[]>());

/** One for each stretch to which no record can be added. It goes when any of those records is changed or removed. */
export const SUMMARIES = new Table(
  "summaries",
  {
    id: int(),
    first_at: int(),
    last_at: int(),
    /** How many pages its filter has. A stretch with too much text has none. */
    pages: int(),
    /** The size of the buckets in which its decisions are counted. */
    grain_ms: int(),
    counts,
  },
  { replaces: true },
);

/** A stretch's filter: see `summaries/filter.ts`. */
export const SUMMARY_PAGES = new Table(
  "summary_pages",
  { summary: int(), place: int(), bits: changing(text()) },
  { key: ["summary", "place"], replaces: true },
);

/** Each tenant's share of a stretch's decisions. */
export const SUMMARY_TENANTS = new Table(
  "summary_tenants",
  { summary: int(), tenant_key: key(), counts },
  { key: ["summary", "tenant_key"], replaces: true },
);

/** What a waiting hold is found by, under the names that it has there. It goes when the hold or its record is changed or removed. */
export const HOLD_SUMMARIES = new Table("hold_summaries", {
  id: key(),
  status: text(),
  expires_at: int(),
  tenant: text(),
  principal: text(),
  tool: text(),
  conversation_id: optional(text()),
  minor: optional(int()),
  reasons: text(),
  /** The log record that has its arguments. */
  log_id: optional(int()),
  /** The `plainText` of all that is searched. */
  words: text(),
});
