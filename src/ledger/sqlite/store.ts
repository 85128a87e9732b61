import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { unavailable } from "../contract.js";
import type { KeyPlace } from "../secret-key.js";
import type { Statement, Store, StoreOptions, Transaction } from "../storage/store.js";
import { Busy, ENDINGS, hasCode, isBusy } from "./database.js";
import { LedgerFile } from "./file.js";
import { openMemory } from "./memory.js";
import type { Place } from "./place.js";

const BUSY_PAUSE_MS = 5;
const MIGRATION_LIMIT_MS = 10 * 60_000;
const EMPTYING_PAUSE_MS = 1000;

async function whenFree<Result>(timeoutMs: number, attempt: () => Result): Promise<Result> {
  const started = performance.now();
  for (let limitMs = timeoutMs; ; ) {
    try {
      return attempt();
    } catch (error) {
      if (error instanceof Busy && error.isMigrating) limitMs = MIGRATION_LIMIT_MS;
      if (!isBusy(error) || performance.now() > started + limitMs) throw error;
      await sleep(BUSY_PAUSE_MS);
    }
  }
}

/** SQLite has one writer at a time, so its write lock stands for every lock. */
class SqliteStore implements Store {
  readonly dialect = "sqlite";
  readonly lanes = { waiting: 0, passing: 1 };
  readonly files: readonly string[];
  readonly keyPlace: KeyPlace;
  readonly #clock: () => number;
  /** Absent once the store is closed. */
  #place: Place | undefined;
  #emptying: NodeJS.Timeout | undefined;

  /** `paths` are the ledger's as it was given and then as it really is. One in memory has none. */
  constructor(
    place: Place,
    paths: string[],
    private readonly options: StoreOptions,
  ) {
    this.#place = place;
    this.#clock = options.clock ?? (() => Date.now());
    this.files = [...new Set(paths)].flatMap((path) => ["", ...Object.values(ENDINGS)].map((ending) => path + ending));
    this.keyPlace =
      paths.length === 0 ? "memory" : { file: paths.at(-1) + ENDINGS.key, ledger: paths.at(-1) as string };
  }

  async transact({ locks, decide }: Transaction): Promise<boolean> {
    let isDeciding = false;
    try {
      if (locks.length === 0) {
        const connection = this.#open().reader();
        connection.reading(() => decide(connection.source(this.#clock())));
        return true;
      }
      this.#open().write((connection, head) => {
        isDeciding = true;
        connection.write(decide(connection.source(this.#clock(), head)));
      });
      return true;
    } catch (error) {
      if (isBusy(error) && !isDeciding) return false;
      throw error;
    }
  }

  isDataFault(error: unknown): boolean {
    const isBadValue = error instanceof TypeError || error instanceof RangeError;
    return isBadValue || hasCode(error, /^SQLITE_(CONSTRAINT|TOOBIG|MISMATCH)/);
  }

  async read<Row>(sql: string, params: Statement["params"] = []): Promise<Row[]> {
    try {
      return await whenFree(this.options.timeoutMs, () => this.#open().reader().prepare(sql).all(params) as Row[]);
    } catch (error) {
      throw unavailable(error);
    }
  }

  async now(): Promise<number> {
    return this.#clock();
  }

  /** With one writer at a time, records are committed in the order of their ids. */
  async logWritesEnded(): Promise<void> {}

  dropErased(): void {
    clearTimeout(this.#emptying);
    try {
      if (this.#place?.emptyWal() !== false) return;
    } catch (error) {
      // Any other failure leaves the work to the next pruning.
      if (!isBusy(error)) return;
    }
    this.#emptying = setTimeout(() => this.dropErased(), EMPTYING_PAUSE_MS).unref();
  }

  async close(): Promise<void> {
    clearTimeout(this.#emptying);
    this.#place?.release();
    this.#place = undefined;
  }

  #open(): Place {
    if (!this.#place) throw new Error("it is closed");
    return this.#place;
  }
}

/** Opens a SQLite ledger at a path, or in memory. */
export async function openSqlite(target: string, options: StoreOptions): Promise<Store> {
  if (target === ":memory:") return new SqliteStore(openMemory(), [], options);
  const path = resolve(target);
  const file = await whenFree(options.timeoutMs, () => LedgerFile.open(path, options.create));
  return new SqliteStore(file, [path, file.path], options);
}
