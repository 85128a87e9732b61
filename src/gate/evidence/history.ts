import { LRUCache } from "lru-cache";
import { digestSource, type Source } from "../../approval/origins/find.js";
import { readableJson } from "../../approval/origins/words.js";
import type { Ledger } from "../../ledger/contract.js";
import type { StoredSource } from "../../ledger/sources.js";
import { keyOf, label } from "../../ledger/storage/text.js";
import type { Caller } from "../caller.js";
import { replayedResult, storedResult } from "../stored-result.js";

const MAX_TEXT = 2 ** 20;
const MAX_CONVERSATION_SIZE = 8 * MAX_TEXT;
const CACHE_SIZE = 32 * MAX_TEXT;
const ENTRY_OVERHEAD = 512;
const MAX_RETRIED = 100;
const NO_KEY =
  "ScopeGate stores digests of conversations, and a copy of this database lets anyone guess short values in them. " +
  "Give every process on the ledger the same SCOPEGATE_SECRET_KEY, made with `openssl rand -hex 32`.";
/** An entry's name starts with its kind. */
const KINDS = { message: "m", result: "r" } as const;

/** Whose conversation it is. */
export type Whose = Pick<Caller, "tenant" | "principal" | "requestId" | "conversationId">;

/** One thing that a conversation has met. With `isPartial`, the model has read more than this. */
type Entry = Source & { isPartial?: boolean };

/** What this process has seen of one conversation. */
interface Kept {
  entries: Map<string, Entry>;
  /** What the ledger has yet to take. */
  unstored: StoredSource[];
  size: number;
  /** Starts the ids of its sources in the ledger. */
  prefix?: string;
}

/** How a call ended, for its conversation's history. */
export interface ReadResult {
  tool: string;
  callId: string;
  trusted: boolean;
  /** JSON text. It is not `whole` when the result has content that JSON does not show. */
  text?: string;
  whole?: boolean;
  args?: string;
  hasSecrets: boolean;
}

/** All that is known of what a conversation has read. */
export interface Recalled {
  sources: Source[];
  isWhole: boolean;
}

function sizeOf(entry: Entry | undefined): number {
  const read = entry?.read;
  return entry ? ENTRY_OVERHEAD + (read ? read.text.length + read.args.length : 0) : 0;
}

/** With no conversation id, the request stands in for it, in this process only. */
export function historyName({ tenant, principal, conversationId, requestId }: Whose): string {
  const id = conversationId === undefined ? `r${label(requestId ?? "")}` : `c${label(conversationId)}`;
  return `${label(tenant)}\0${label(principal)}\0${id}`;
}

/** What conversations have read: the text in bounded memory, and digests of it in the ledger. */
export class History {
  readonly #kept = new LRUCache<string, Kept>({ maxSize: CACHE_SIZE });
  #hasWarned = false;

  constructor(private readonly ledger: Ledger) {}

  /** Takes in the user's messages. */
  hear(caller: Caller): void {
    const userMessage = caller.conversationId !== undefined && caller.context.userMessage;
    if (!userMessage) return;
    const known = this.#kept.get(historyName(caller))?.entries;
    const entries = [userMessage].flat().flatMap((text): [string, Entry][] => {
      const name = KINDS.message + this.#digest(text);
      return known?.has(name) ? [] : [[name, messageSource(text)]];
    });
    this.#store(caller, entries);
  }

  /** Takes in a result, and gives what to store with its settlement. Call `failedToStore` if that fails. */
  see(
    whose: Whose,
    { tool, callId, trusted, text = "", whole, args = "", hasSecrets }: ReadResult,
  ): StoredSource[] | undefined {
    const read = { text: readableJson(text.slice(0, MAX_TEXT)), args: readableJson(args) };
    const source: Entry = { tool, callId, trusted, read, isPartial: !whole || text.length > MAX_TEXT };
    // A result can echo a secret in any encoding, where no mask would find it.
    const entry = hasSecrets ? { ...source, read: undefined, words: digestSource({ ...source, read }) } : source;
    const kept = this.#keep(whose, [[KINDS.result + callId, entry]]);
    return kept.unstored.length > 0 ? kept.unstored.splice(0) : undefined;
  }

  /** They go with the conversation's next write. */
  failedToStore(whose: Whose, sources: readonly StoredSource[]): void {
    this.#kept.get(historyName(whose))?.unstored.push(...sources.slice(-MAX_RETRIED));
  }

  /** The conversation as any process has seen it. */
  async recall(caller: Caller): Promise<Recalled> {
    const entries = new Map<string, Entry>();
    let isWhole = caller.conversationId !== undefined;
    const prefix = keyOf(historyName(caller));
    for (const kind of caller.conversationId === undefined ? [] : Object.values(KINDS)) {
      const page = await this.ledger.sources.read(prefix + kind);
      isWhole &&= page.isWhole;
      for (const { id, body } of page.sources) {
        const entry = replayedResult(body ?? undefined, [id], this.ledger) as Entry | undefined;
        if (entry) entries.set(id.slice(prefix.length), entry);
        else isWhole = false;
      }
    }
    for (const [name, entry] of this.#kept.get(historyName(caller))?.entries ?? []) {
      // The digests stay, since they rule out most sources without a look at their text.
      entries.set(name, { ...entries.get(name), ...entry });
    }
    for (const [at, text] of [caller.context.userMessage ?? []].flat().entries())
      entries.set(`now ${at}`, messageSource(text));

    const sources = [...entries.values()];
    return { sources, isWhole: isWhole && !sources.some(({ isPartial }) => isPartial) };
  }

  /** Keyed, since a message may be nothing but a PIN. */
  #digest(text: string): string {
    return this.ledger.secretKeyIfAny()?.digest(text).slice(0, 32) ?? keyOf(text);
  }

  /** Nothing waits for this write. A call that follows at once shares its transaction. */
  #store(caller: Caller, entries: [string, Entry][]): void {
    const sources = entries.length > 0 ? this.#keep(caller, entries).unstored.splice(0) : [];
    if (sources.length > 0)
      this.ledger.sources.add(caller.tenant, sources).catch(() => this.failedToStore(caller, sources));
  }

  #keep(whose: Whose, entries: [string, Entry][]): Kept {
    const name = historyName(whose);
    const kept: Kept = { ...(this.#kept.get(name) ?? { entries: new Map<string, Entry>(), unstored: [], size: 0 }) };
    for (const [entryName, entry] of entries) {
      kept.size += sizeOf(entry) - sizeOf(kept.entries.get(entryName));
      kept.entries.set(entryName, entry);
      if (whose.conversationId === undefined) continue;
      kept.prefix ??= keyOf(name);
      kept.unstored.push(this.#stored(kept.prefix + entryName, entry));
    }
    for (const [entryName, entry] of kept.size > MAX_CONVERSATION_SIZE ? kept.entries : []) {
      if (kept.size <= MAX_CONVERSATION_SIZE) break;
      kept.entries.delete(entryName);
      kept.size -= sizeOf(entry);
    }
    // A copy, since the cache measures only a value that is new to it.
    this.#kept.set(name, kept, { size: kept.size });
    return kept;
  }

  /** It is encrypted, so that its digests confirm no guess. */
  #stored(id: string, entry: Entry): StoredSource {
    const { read } = entry;
    const digested = read ? { ...entry, read: undefined, words: digestSource({ ...entry, read }) } : entry;
    const hasKey = this.ledger.secretKeyIfAny() !== undefined;
    if (!hasKey) this.#warnOfNoKey();
    return { id, body: storedResult(JSON.stringify(digested), hasKey ? [id] : [], this.ledger) ?? null };
  }

  #warnOfNoKey(): void {
    if (!this.#hasWarned) process.emitWarning(NO_KEY);
    this.#hasWarned = true;
  }
}

function messageSource(text: string): Entry {
  const read = { text: text.slice(0, MAX_TEXT), args: "" };
  return { tool: null, callId: null, trusted: true, read, isPartial: text.length > MAX_TEXT };
}
