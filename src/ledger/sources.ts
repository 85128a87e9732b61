// Digests of what a conversation has read, so that any process can say where a held value came from.
import type { Evidence } from "../approval/evidence.js";
import { type Batcher, tenantLock } from "./storage/batcher.js";
import type { Store } from "./storage/store.js";
import { SOURCES } from "./storage/tables.js";
import { label, storable } from "./storage/text.js";
import type { WorkingSet } from "./storage/working-set.js";

const MAX_READ_ROWS = 2000;
const MAX_READ_CHARACTERS = 16 * 2 ** 20;
const MAX_REVISED_HOLDS = 100;

/** One message, result or secret. Its id starts with its conversation's key, and its body is opaque to the ledger. */
export interface StoredSource {
  id: string;
  /** Null once retention has erased it. */
  body: string | null;
}

/** Stores and reads sources. */
export interface Sources {
  add(tenant: string, sources: readonly StoredSource[]): Promise<void>;
  /** Those whose ids start so, in order of id. When they are too many, the earliest are left out. */
  read(prefix: string): Promise<{ sources: StoredSource[]; isWhole: boolean }>;
  /** The newest that have not been erased, of those whose ids start in any of these ways. */
  newest(prefixes: readonly string[], limit: number): Promise<StoredSource[]>;
  /** Rewrites the evidence, which quotes sources, of a principal's newest holds that are in one conversation or in none. */
  reviseEvidence(
    whose: { tenant: string; principal: string; conversationId: string | undefined },
    revise: (evidence: Evidence) => Evidence,
  ): Promise<void>;
}

/** Adds sources with no read before the write, so that a call pays for one insert. */
export function addSources(set: WorkingSet, tenant: string, sources: readonly StoredSource[]): void {
  for (const { id, body } of sources) set.add(SOURCES, { id, tenant, at: set.now, size: body?.length ?? 0, body });
}

/** How much text some sources write. */
export function sizeOfSources(sources: readonly StoredSource[] = []): number {
  return sources.reduce((sum, { body }) => sum + (body?.length ?? 0), 0);
}

export function sourcesOf(store: Store, batcher: Batcher): Sources {
  return {
    add: (tenant, sources) =>
      batcher.run({
        lock: tenantLock(label(tenant)),
        characters: sizeOfSources(sources),
        apply: (set) => addSources(set, label(tenant), sources),
      }),
    newest: (prefixes, limit) =>
      store.read(
        `SELECT id, body FROM scopegate_sources
         WHERE (${prefixes.map(() => "(id >= ? AND id < ?)").join(" OR ")}) AND size > 0 ORDER BY at DESC LIMIT ${limit}`,
        prefixes.flatMap((prefix) => [prefix, `${prefix}~`]),
      ),
    async reviseEvidence({ tenant, principal, conversationId = "" }, revise) {
      const holds = await store.read<{ id: string; evidence: string }>(
        `SELECT id, evidence FROM scopegate_holds WHERE id IN
           (SELECT id FROM scopegate_holds WHERE principal = ? ORDER BY id DESC LIMIT ${MAX_REVISED_HOLDS})
         AND tenant = ? AND coalesce(conversation_id, '') = ? AND evidence IS NOT NULL`,
        [principal, tenant, conversationId].map(label),
      );
      const statements = holds.flatMap(({ id, evidence }) => {
        const revised = storable(JSON.stringify(revise(JSON.parse(evidence))));
        const sql = "UPDATE scopegate_holds SET evidence = ? WHERE id = ? AND evidence IS NOT NULL";
        return revised === evidence ? [] : { sql, params: [revised, id] };
      });
      if (statements.length === 0) return;
      await batcher.run({ lock: tenantLock(label(tenant)), apply: (set) => set.statements.push(...statements) });
      store.dropErased();
    },
    async read(prefix) {
      const from = "FROM scopegate_sources WHERE id >= ? AND id < ?";
      const end = `${prefix}~`;
      const newest = await store.read<{ id: string; size: number }>(
        `SELECT id, size ${from} ORDER BY id DESC LIMIT ${MAX_READ_ROWS + 1}`,
        [prefix, end],
      );
      let characters = 0;
      const taken = newest.slice(0, MAX_READ_ROWS).filter(({ size }) => {
        characters += size;
        return characters <= MAX_READ_CHARACTERS;
      });
      const first = taken.at(-1)?.id;
      const sources = first ? await store.read<StoredSource>(`SELECT id, body ${from} ORDER BY id`, [first, end]) : [];
      return { sources, isWhole: taken.length === newest.length };
    },
  };
}
