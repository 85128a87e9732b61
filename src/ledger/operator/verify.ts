import { LedgerError, type Log, type Verification } from "../contract.js";
import { hasPayload, payloadDigest, recordHash } from "../rules/chain.js";
import type { Store } from "../storage/store.js";
import type { HeadRow } from "../storage/tables.js";
import { CHECK } from "./inputs.js";
import { logPages, type PlacedRow } from "./pages.js";
import { type Pruned, parsePruned, readPruned } from "./pruned.js";
import { conditions } from "./query.js";
import { logBounds } from "./stretches.js";

const HEAD_FORMAT = "v1";
const HEAD = /^v1(,\d+:\d+:[0-9a-f]{64})*$/;
const MAX_FAULTS = 100;
const MAX_PASSES = 5;

/** The end of each chain that has records. */
export function readChains(store: Store): Promise<HeadRow[]> {
  return store.read("SELECT * FROM scopegate_heads WHERE seq > 0 ORDER BY id");
}

/** The ends of the chains, as one line to keep outside the ledger. */
export function headText(chains: HeadRow[]): string {
  return [HEAD_FORMAT, ...chains.map(({ id, seq, hash }) => `${id}:${seq}:${hash}`)].join(",");
}

function parseHead(text: string): HeadRow[] {
  if (!HEAD.test(text.trim()))
    throw new LedgerError("invalid", "That is not a head as `scopegate log head` prints it.");
  const parts = text.trim().split(",").slice(1);
  return parts
    .map((part) => part.split(":") as [string, string, string])
    .map(([id, seq, hash]) => ({ id, seq: Number(seq), hash }));
}

/** Follows every chain from where pruning left it to where it ended when the check began. */
class ChainCheck {
  readonly faults: Verification["faults"] = [];
  records = 0;
  readonly #pruned: Pruned;
  readonly #reached: Map<string, { seq: number; hash: string }>;
  /** The highest record of each chain that lies past its end. Calls made during the check add such records. */
  readonly #beyond = new Map<string, number>();
  #pruningIsLogged: boolean;

  constructor(
    private readonly ends: HeadRow[],
    private readonly saved: HeadRow[],
    private readonly prunedText: string | undefined,
  ) {
    this.#pruned = parsePruned(prunedText);
    this.#reached = new Map(Object.entries(this.#pruned.bases));
    this.#pruningIsLogged = prunedText === undefined;
    for (const [chain, { seq, hash }] of this.#reached) this.#compareSaved(chain, seq, hash);
  }

  get total(): number {
    return this.ends.reduce((sum, { id, seq }) => sum + seq - (this.#pruned.bases[id]?.seq ?? 0), 0);
  }

  add(row: PlacedRow): void {
    const { chain, seq, hash } = row;
    if (seq > (this.ends.find(({ id }) => id === chain)?.seq ?? 0)) {
      this.#beyond.set(chain, Math.max(seq, this.#beyond.get(chain) ?? 0));
      return;
    }
    this.records++;
    const previous = this.#reached.get(chain) ?? { seq: 0, hash: "" };
    if (seq <= previous.seq) this.#fault(chain, seq, "The record is out of order, or appears twice.");
    else if (seq > previous.seq + 1) this.#missing(chain, previous.seq + 1, seq - 1);
    else if (recordHash(previous.hash, row) !== hash) this.#fault(chain, seq, "The record was changed.");
    this.#checkPayload(row);
    this.#compareSaved(chain, seq, hash);
    if (row.kind === "pruned" && row.message === this.prunedText) this.#pruningIsLogged = true;
    if (seq > previous.seq) this.#reached.set(chain, { seq, hash });
  }

  finish(endsNow: HeadRow[]): void {
    for (const { id, seq, hash } of this.ends) {
      const reached = this.#reached.get(id) ?? { seq: 0, hash: "" };
      if (reached.seq < seq) this.#missing(id, reached.seq + 1, seq);
      else if (reached.hash !== hash) this.#fault(id, seq, "The chain does not end in the hash that the ledger noted.");
    }
    for (const [chain, seq] of this.#beyond) {
      const end = endsNow.find(({ id }) => id === chain)?.seq ?? 0;
      if (seq > end) this.#fault(chain, seq, "The record lies past the end of its chain.");
    }
    for (const { id, seq } of this.saved) {
      const reached = this.#reached.get(id)?.seq ?? 0;
      if (reached < seq) this.#fault(id, seq, `The saved head has this record, but the chain ends at ${reached}.`);
    }
    if (!this.#pruningIsLogged) this.#fault("0", 0, "The ledger says that it was pruned, but no record shows that.");
  }

  #checkPayload(row: PlacedRow): void {
    if (hasPayload(row)) {
      if (payloadDigest(row) === row.payload_digest) return;
      this.#fault(row.chain, row.seq, "The record's arguments or result were changed.");
    } else if (row.payload_digest !== null && row.id > this.#pruned.erasedThrough) {
      this.#fault(row.chain, row.seq, "The record's arguments or result were erased, and not by pruning.");
    }
  }

  #compareSaved(chain: string, seq: number, hash: string): void {
    if (!this.saved.some((head) => head.id === chain && head.seq === seq && head.hash !== hash)) return;
    this.#fault(chain, seq, "The chain up to this record differs from the saved head.");
  }

  #missing(chain: string, first: number, last: number): void {
    const which = first === last ? "The record is" : `Records ${first} to ${last} are`;
    this.#fault(chain, first, `${which} missing or out of order.`);
  }

  #fault(chain: string, seq: number, message: string): void {
    if (this.faults.length < MAX_FAULTS) this.faults.push({ chain, seq, message });
  }
}

/** Checks every record against its hash, in bounded memory, while calls go on. */
export async function verify(store: Store, options: Parameters<Log["verify"]>[0] = {}): Promise<Verification> {
  CHECK.verify(options);
  const saved = options.head === undefined ? [] : parseHead(options.head);
  for (let pass = 0; pass < MAX_PASSES; pass++) {
    const prunedText = await readPruned(store);
    const ends = await readChains(store);
    const check = new ChainCheck(ends, saved, prunedText);
    for await (const { rows } of logPages(store, conditions({}), await logBounds(store))) {
      for (const row of rows) check.add(row);
      options.onProgress?.(check.records, check.total);
    }
    check.finish(await readChains(store));
    const { faults, records } = check;
    // Records that were pruned during the check look as if they had been removed.
    if (faults.length > 0 && prunedText !== (await readPruned(store))) continue;
    const { bases } = parsePruned(prunedText);
    const pruned = Object.values(bases).reduce((sum, { seq }) => sum + seq, 0);
    const headPruned = saved.some(({ id, seq }) => seq < (bases[id]?.seq ?? 0));
    return { intact: faults.length === 0, records, pruned, headPruned, head: headText(ends), faults };
  }
  throw new LedgerError("unavailable", "The log is being pruned. Verify it when that has finished.");
}
