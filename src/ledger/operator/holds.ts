import type { Approval, HoldAnswer, Rejection } from "../../approval/answer.js";
import type { Hold, Holds, Links } from "../contract.js";
import { answerHold } from "../rules/answer.js";
import type { Summaries } from "../summaries/summaries.js";
import { hasLapsedSql } from "./hold-expiry.js";
import type { HoldReader } from "./hold-reader.js";
import { holdTexts } from "./hold-text.js";
import { CHECK } from "./inputs.js";
import { type Access, conditions, givenAnswer, limitOf } from "./query.js";
import { inOrder, queuePage } from "./queue-page.js";
import { wordsOf } from "./text-search.js";

// Spelled as the index of open holds is, so that it is used.
const IS_OPEN = "h.status IN ('pending', 'approved')";

function withStatus(status: Hold["status"] | undefined, now: number): Record<string, number> {
  if (!status) return {};
  if (status === "rejected" || status === "used") return { [`h.status = '${status}'`]: now };
  if (status !== "expired")
    return { [`${IS_OPEN} AND h.status = '${status}' AND NOT ${hasLapsedSql(status, now)}`]: now };
  const lapsed = (["pending", "approved"] as const).map(
    (open) => `h.status = '${open}' AND ${hasLapsedSql(open, now)}`,
  );
  return { [`h.status = 'expired' OR (${IS_OPEN} AND (${lapsed.join(" OR ")}))`]: now };
}

/** Lists and answers holds. */
export function holdsOf({ store }: Access, holds: HoldReader, links: Links, summaries: Summaries): Holds {
  async function answer(id: string, status: HoldAnswer["answer"], written: Approval & Rejection): Promise<Hold> {
    CHECK.answer(written);
    const given = givenAnswer(status, written);
    return holds.change(await holds.require(id, given.operator), (set, hold) => answerHold(set, hold, given));
  }

  return {
    async list(filter = {}) {
      CHECK.holdList(filter);
      const { status, tenant, tenants, principal, conversationId, limit } = filter;
      const now = await store.now();
      const where = conditions({
        ...withStatus(status, now),
        "h.tenant = ?": tenant,
        "h.tenant IN (?)": tenants,
        "h.principal = ?": principal,
        "h.conversation_id = ?": conversationId,
      });
      return (await holds.select(where, limitOf(limit))).map((row) => holds.view(row, now));
    },
    async search(query = {}) {
      CHECK.holdSearch(query);
      const { status, conversationId, code, tenant, tenants, tool } = query;
      const now = await store.now();
      const where = conditions({
        ...withStatus(status, now),
        "conversation_id = ?": conversationId,
        "reasons LIKE ?": code && `%"code":"${code}"%`,
      });
      const words = wordsOf(query.text).map(({ word }) => word);
      // Indexes answer for the whole queue, and for a principal's part of it.
      const readsEachHold =
        words.length > 0 || [conversationId, code, tenant, tenants, tool].some((given) => given !== undefined);
      const source = {
        from: "scopegate_holds h",
        where,
        searched: holdTexts(store.dialect, words),
        summaries: status === "pending" && readsEachHold ? await summaries.ofWaitingHolds() : undefined,
      };
      const { ids, total } = await queuePage(store, source, query);
      const rows = await holds.select(conditions({ "h.id IN (?)": ids }), ids.length);
      return { holds: inOrder(ids, rows).map((row) => holds.view(row, now)), total };
    },
    async get(id) {
      const row = await holds.find(id);
      return row && holds.view(row, await store.now());
    },
    approve: (id, written) => answer(id, "approved", written),
    reject: (id, written) => answer(id, "rejected", written),
    link: links.make,
  };
}
