import { LRUCache } from "lru-cache";
import { type KnownSecret, knownSecrets, MASK_ALL, type Masker, maskerOf } from "../approval/masking.js";
import { loadReadings } from "../approval/readings.js";
import type { Ledger } from "../ledger/contract.js";
import type { StoredSource } from "../ledger/sources.js";
import { keyOf, label } from "../ledger/storage/text.js";
import { historyName, type Whose } from "./evidence/history.js";
import { isTelling } from "./secret-copies.js";
import type { Masked } from "./secrets.js";
import { replayedResult, storedResult } from "./stored-result.js";

const MAX_A_CONVERSATION = 256;
const MAX_CACHED = 100_000;
const HOUR_MS = 3_600_000;

/** A doubtful secret is a guess of the gate's, or a value that ordinary calls have too. Only evidence is searched for it. */
interface Entry {
  secret: KnownSecret;
  isDoubtful?: boolean;
}

/** The secrets that a conversation's calls have carried. */
export interface Carried {
  /** Masks those that are sought in calls and results, and some more. */
  masker(more?: readonly string[]): Masker;
  /** Masks the doubtful ones too. */
  evidenceMasker(more: readonly string[]): Masker;
  /** The call in hand brought one that the ledger did not have. */
  hasGrown: boolean;
}

/** Keeps keyed digests of each conversation's newest secrets in the ledger, so that any process can find a copy. */
export class KnownSecrets {
  /** By the prefix of their ids, oldest first. It also serves calls that run side by side. */
  readonly #cache = new LRUCache<string, Map<string, Entry>>({ maxSize: MAX_CACHED });
  readonly #writes = new Set<Promise<unknown>>();
  /** A host has marked a secret that the policy does not. */
  areMarkedByHost = false;

  constructor(
    private readonly ledger: Ledger,
    private readonly clock: () => number,
  ) {}

  /** Takes in the secrets of a call that is being admitted, and gives all. Rejects when the ledger cannot be read. */
  async recall(whose: Whose, call?: Masked): Promise<Carried> {
    const prefixes = this.#prefixesOf(whose);
    const [prefix] = prefixes;
    const brought = this.#entriesOf(prefix, call);
    this.#keep(prefix, brought);
    await loadReadings();
    const hasKey = this.ledger.secretKeyIfAny() !== undefined;
    const stored = hasKey ? await this.ledger.sources.newest(prefixes, MAX_A_CONVERSATION) : [];
    const cached = new Map(prefixes.flatMap((each) => [...(this.#cache.get(each) ?? [])]));
    const read = stored.flatMap(({ id, body }): [string, Entry | undefined][] =>
      cached.has(id) ? [] : [[id, replayedResult(body ?? undefined, [id], this.ledger) as Entry | undefined]],
    );
    const opened = read.filter((pair): pair is [string, Entry] => pair[1] !== undefined);
    this.#keep(prefix, opened.reverse());
    // The call's admission follows at once, in the same transaction, and fails if this does.
    if (hasKey && brought.length > 0) this.ledger.sources.add(whose.tenant, this.#sealed(brought)).catch(() => {});

    const all = [...cached.values(), ...opened.map(([, entry]) => entry)];
    const maskerFor = (entries: Entry[], more: readonly string[]): Masker =>
      maskerOf(
        more,
        entries.map(({ secret }) => secret),
        (plain) => this.#digest(plain),
      );
    const sure = all.filter(({ isDoubtful }) => !isDoubtful);
    return {
      masker: (more = []) => maskerFor(sure, more),
      evidenceMasker: (more) => (opened.length < read.length ? MASK_ALL : maskerFor(all, more)),
      hasGrown: brought.some(([id]) => !stored.some((row) => row.id === id)),
    };
  }

  /** A masker of the secrets as they are now. If they cannot be read, it masks everything. */
  maskerNow(whose: Whose): Promise<Masker> {
    return this.recall(whose).then(
      ({ masker }) => masker(),
      () => MASK_ALL,
    );
  }

  /** Makes a write with that masker. */
  async writeMasked(whose: Whose, write: (copies: Masker) => Promise<unknown>): Promise<void> {
    const writing = this.maskerNow(whose).then(write);
    this.#writes.add(writing);
    await writing.finally(() => this.#writes.delete(writing));
  }

  /** Waits for those writes, of which the ledger may not know yet. */
  async close(): Promise<void> {
    await Promise.allSettled(this.#writes);
  }

  /** The first takes new secrets. With no conversation id, the principal's calls of this hour and the last stand in. */
  #prefixesOf(whose: Whose): [string, ...string[]] {
    const kind = this.ledger.namespace.observed ? "o" : "s";
    if (whose.conversationId !== undefined) return [keyOf(historyName(whose)) + kind];
    const hour = Math.floor(this.clock() / HOUR_MS);
    // As the ledger stores them, since a hold or a leased call is read from there.
    const who = [whose.tenant, whose.principal].map(label);
    return [keyOf(...who, hour) + kind, keyOf(...who, hour - 1) + kind];
  }

  #entriesOf(prefix: string, call: Masked | undefined): [string, Entry][] {
    const marked = new Set(call?.marked);
    return [...new Set(call?.secrets)].slice(0, MAX_A_CONVERSATION).flatMap((text) => {
      const isDoubtful = !(marked.has(text) && isTelling(text)) || undefined;
      return knownSecrets(text, (plain) => this.#digest(plain)).map((secret): [string, Entry] => [
        prefix + this.#digest([prefix, secret.digest, isDoubtful].join()),
        // A CVC is typed as one more group after its card's number, and a mask in evidence bars no call.
        { secret: isDoubtful ? { ...secret, isPin: false } : secret, isDoubtful },
      ]);
    });
  }

  #keep(prefix: string, entries: [string, Entry][]): void {
    if (entries.length === 0) return;
    const kept = new Map([...new Map([...(this.#cache.get(prefix) ?? []), ...entries])].slice(-MAX_A_CONVERSATION));
    this.#cache.set(prefix, kept, { size: kept.size });
  }

  #sealed(entries: [string, Entry][]): StoredSource[] {
    return entries.map(([id, entry]) => ({ id, body: storedResult(JSON.stringify(entry), [id], this.ledger) ?? null }));
  }

  /** With no key, nothing that is made of it leaves this process. */
  #digest(text: string): string {
    return this.ledger.secretKeyIfAny()?.digest(text).slice(0, 32) ?? keyOf(text);
  }
}
