import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import {
  type Answered,
  conversationMask,
  messageSighting,
  pageOf,
  shownBy,
  type Watch,
} from "../decision/conversation.js";
import { Seen, type StoredEntry } from "../decision/seen.js";
import type { Mask } from "../decision/words.js";
import { digestText } from "../json/digest.js";
import type { Json } from "../json/value.js";
import type { ConversationEntry, ConversationNote } from "../ledger/call.js";
import type { Ledger } from "../ledger/contract.js";
import { type Caller, conversationKeyOf } from "./caller.js";
import type { Rules } from "./rules.js";
import { Unstored } from "./unstored.js";

/** Counted in bytes of stored entries; their indexes take a few times that. It has room for the largest conversation. */
const CACHE_BYTES = 65 * 2 ** 20;
const EMPTY_CONVERSATION_BYTES = 2048;
/** How long a check waits for a result that another process is about to record. */
const PATIENCE_MS = 2000;
const POLL_MS = 50;

interface Cached {
  seen: Seen;
  cursor: number;
  /** The id of the entry at the cursor. A ledger that has another there has lost part of its history. */
  lastId: string | undefined;
  /** The entries in `seen`, each with whether it has been read from the ledger. */
  ids: Map<string, boolean>;
  /** Entries that the ledger said it took, and that the next read must therefore find. */
  expected: Set<string>;
  /** The calls that a check has waited for in vain. */
  overdue: Set<string>;
  bytes: number;
}

/** What a conversation is told of a call that is about to be decided. */
export interface Noted {
  /** Absent when no tool will answer. */
  tool?: string;
  isUntrusted: boolean;
  /** Its arguments, if they passed with no hold. */
  allowedArgs?: Json;
}

function entryOf(entry: StoredEntry, name?: string): ConversationEntry {
  const body = JSON.stringify(entry);
  return { id: idOf(name ?? body), body };
}

function idOf(name: string): string {
  return digestText(name).slice(0, 32);
}

/** Says that a write's result was an untrusted read after all. */
export const UNTRUSTED = entryOf({ untrusted: true });
const FORGOT = entryOf({ forgot: true });

function blockingIds(watches: readonly Watch[] = []): string[] {
  return watches.filter(({ negated }) => negated).map(({ id }) => id);
}

/** Conversation state. The ledger holds it; this keeps recent conversations indexed, and reads only what is new. */
export class Conversations {
  readonly #cache = new LRUCache<string, Cached>({
    maxSize: CACHE_BYTES,
    sizeCalculation: ({ bytes }) => Math.min(bytes, CACHE_BYTES),
  });
  readonly #running = new Set<string>();
  readonly #unstored: Unstored;

  constructor(
    private readonly ledger: Ledger,
    /** False for a gate that only looks at someone else's ledger. */
    writes: boolean,
  ) {
    this.#unstored = new Unstored(async (tenant, note) => {
      if (writes) await ledger.extendConversation(tenant, note);
      this.stored(note, writes);
    }, FORGOT);
  }

  /** All that the conversation has seen, in any process. A request that stands in for one is never known to be all. */
  async read(tenant: string, key: string | undefined, isWhole: boolean): Promise<Seen> {
    const cached = this.#cached(key ?? "");
    cached.seen.incomplete ||= !isWhole;
    if (key === undefined) return cached.seen;
    await this.#catchUp(tenant, key, cached);
    const awaited = (): string[] => cached.seen.unrecordedCalls().flatMap(([id]) => (cached.overdue.has(id) ? [] : id));
    for (let waited = 0; waited < PATIENCE_MS && awaited().length > 0; waited += POLL_MS) {
      await sleep(POLL_MS);
      await this.#catchUp(tenant, key, cached);
    }
    for (const id of awaited()) cached.overdue.add(id);
    return cached.seen;
  }

  /** Takes in a turn's messages. They are stored even if it makes no call. */
  hear({ watches }: Rules, caller: Caller): void {
    const messages = [caller.context?.userMessage ?? []].flat();
    const onMessages = watches.get(undefined) ?? [];
    const key = messages.length > 0 && (caller.conversationId || onMessages.length > 0) && conversationKeyOf(caller);
    if (!key) return;
    const cached = this.#cached(key);
    const entries = onMessages.flatMap((watch) => {
      const { salt, mask, keyId } = this.#masking(key);
      return messages.flatMap((message) => {
        const name = [salt, watch.id, message].join("\n");
        return cached.ids.has(idOf(name))
          ? []
          : entryOf({ watch: watch.id, key: keyId, ...messageSighting(watch, message, mask) }, name);
      });
    });
    const mark = entryOf({ shownBy: null, blocking: blockingIds(onMessages) });
    if (!cached.ids.has(mark.id)) entries.push(mark);
    this.remember(caller.tenant, key, entries);
  }

  /**
   * What a call adds to its conversation. Under any policy, it says which tool is to answer and whether that is
   * trusted, so that a rule which a reload adds knows what it has missed.
   */
  noteFor(rules: Rules, caller: Caller, { tool, isUntrusted, allowedArgs }: Noted): ConversationNote | undefined {
    const isKept = caller.conversationId !== undefined;
    const key = isKept || rules.watches.size > 0 ? conversationKeyOf(caller) : undefined;
    if (key === undefined) return undefined;
    this.hear(rules, caller);
    const entries = this.#unstored.of(key);
    const blocking = tool === undefined ? [] : blockingIds(rules.watches.get(tool));
    if (isKept && tool !== undefined) entries.push(entryOf({ shownBy: tool, blocking }));
    for (const watch of allowedArgs ? (rules.watches.get(tool) ?? []) : []) {
      const allowedPage = pageOf(watch, allowedArgs, this.#masking(key).mask);
      if (allowedPage) entries.push(entryOf({ allowedPage }));
    }
    const isDeferred = tool !== undefined && rules.judgedByResult.has(tool);
    return {
      key,
      entries,
      untrusted: isKept && isUntrusted && !isDeferred,
      awaitsResult: isKept && (blocking.length > 0 || isDeferred),
    };
  }

  /** What to store of a tool's result, for each watch on it. The last entry is small, since every read repeats it. */
  resultEntries(
    key: string,
    callId: string,
    watches: readonly Watch[],
    result: Json | undefined,
    call: Answered | undefined,
  ): ConversationEntry[] {
    const { mask, keyId } = this.#masking(key);
    const shown = watches.flatMap((watch) =>
      shownBy(watch, result, call, mask).map((part) => entryOf({ watch: watch.id, key: keyId, ...part })),
    );
    return [...shown, entryOf({ ended: callId })];
  }

  /** Says whether a call's tool is running in this process, which is then sure that its result has not been read. */
  setRunning(callId: string, isRunning: boolean): void {
    if (isRunning) this.#running.add(callId);
    else this.#running.delete(callId);
  }

  /** The ledger has taken a note. */
  stored({ key, entries }: ConversationNote, isDurable = true): void {
    this.#unstored.remove(key, entries);
    if (entries.length === 0 || !isDurable) return;
    const cached = this.#cached(key);
    const fresh = entries.filter(({ id }) => cached.ids.get(id) !== true && !cached.expected.has(id));
    for (const { id } of fresh) cached.expected.add(id);
    if (fresh.length > 0) this.#keep(key, cached, fresh.length * 64);
  }

  /** Takes in entries that the ledger does not have, and stores them as soon as it can. */
  remember(tenant: string, key: string, entries: readonly ConversationEntry[]): void {
    if (entries.length === 0) return;
    this.#add(key, this.#cached(key), entries, false);
    this.#unstored.add(tenant, key, entries);
  }

  close(): Promise<void> {
    return this.#unstored.close();
  }

  async #catchUp(tenant: string, key: string, cached: Cached): Promise<void> {
    const { cursor, lastId, seen } = cached;
    const expected = [...cached.expected];
    let page = await this.ledger.conversation(tenant, key, lastId === undefined ? 0 : cursor - 1);
    const isRewound = lastId !== undefined && page.entries[0]?.id !== lastId;
    if (isRewound) page = await this.ledger.conversation(tenant, key, 0);
    this.#add(key, cached, this.#unstored.of(key), false);
    this.#add(key, cached, page.entries, true);
    if (isRewound || page.cursor >= cached.cursor)
      [cached.cursor, cached.lastId] = [page.cursor, page.entries.at(-1)?.id];
    for (const id of expected) cached.expected.delete(id);
    seen.incomplete ||= page.incomplete;
    seen.untrusted ||= page.untrusted;
    // A ledger that was restored from a backup does not know what it has lost, so it is told.
    if (!page.incomplete && (isRewound || expected.some((id) => cached.ids.get(id) !== true)))
      this.remember(tenant, key, [FORGOT]);
  }

  /** A word's digest depends on a key that the database does not hold, wherever there is one. */
  #masking(key: string): { salt: string; mask: Mask; keyId: string | undefined } {
    const secretKey = this.ledger.secretKeyIfAny();
    const salt = secretKey ? secretKey.digest(key) : key;
    return { salt, mask: conversationMask(secretKey ? salt : key.slice(0, 16)), keyId: secretKey?.id };
  }

  #cached(key: string): Cached {
    const masks = (keyId: string | undefined): Mask | undefined => {
      if (keyId === undefined) return conversationMask(key.slice(0, 16));
      const { mask, keyId: own } = this.#masking(key);
      return own === keyId ? mask : undefined;
    };
    return (
      this.#cache.get(key) ?? {
        seen: new Seen(masks, (callId) => this.#running.has(callId)),
        cursor: 0,
        lastId: undefined,
        ids: new Map(),
        expected: new Set(),
        overdue: new Set(),
        bytes: EMPTY_CONVERSATION_BYTES,
      }
    );
  }

  #add(key: string, cached: Cached, entries: readonly ConversationEntry[], isFromLedger: boolean): void {
    let bytes = 0;
    for (const { id, body } of entries) {
      if (!cached.ids.has(id)) {
        if (cached.bytes + bytes + body.length > CACHE_BYTES) cached.seen.incomplete = true;
        else {
          cached.seen.add(body);
          bytes += body.length;
        }
      }
      cached.ids.set(id, isFromLedger || cached.ids.get(id) === true);
    }
    this.#keep(key, cached, bytes);
  }

  #keep(key: string, cached: Cached, moreBytes: number): void {
    cached.bytes += moreBytes;
    // The cache measures an entry only when it is new to it.
    this.#cache.delete(key);
    this.#cache.set(key, cached);
  }
}
