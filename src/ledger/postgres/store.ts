import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { unavailable } from "../contract.js";
import type { Needs } from "../storage/lookups.js";
import type { Changes, Statement, Store, StoreOptions, Transaction } from "../storage/store.js";
import { cannotOpen, createPool, isPooled, migrate, urlsToTry, wantsOtherSsl, withClient } from "./connections.js";
import { LoadedSource } from "./source.js";
import { BEGIN, beginSql, loadQuery, lockQuery, NOW_SQL, settingsSql, sharedQuery, writeQuery } from "./statements.js";

const LANES = { waiting: 4, passing: 2 };
const READERS = 4;
const LOCK_NOT_AVAILABLE = "55P03";
const WRITERS_PAUSE_MS = 5;
// An insert takes this lock before it takes an id, and keeps it until its rows can be seen.
const LOG_WRITERS_SQL = `SELECT virtualtransaction AS id FROM pg_locks WHERE relation = 'scopegate_log'::regclass
  AND mode = 'RowExclusiveLock' AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`;

/** A transaction is two round trips: begin, lock and load; then write and commit. */
class PostgresStore implements Store {
  readonly dialect = "postgres";
  readonly files = [];
  readonly keyPlace = "nowhere";
  readonly lanes = LANES;
  readonly #writers: pg.Pool;
  // A pool of their own, so that an operator's slow search never holds up a commit.
  readonly #readers: pg.Pool;
  #isPooled = true;
  #begin = BEGIN;
  /** The clients whose sessions have the settings. */
  readonly #configured = new WeakSet<pg.PoolClient>();

  constructor(
    url: string,
    private readonly options: StoreOptions,
  ) {
    this.#writers = createPool(url, LANES.waiting + LANES.passing, options.timeoutMs);
    this.#readers = createPool(url, READERS, options.timeoutMs);
  }

  async open(): Promise<void> {
    await migrate(this.#writers, this.options.create, this.options.timeoutMs);
    this.#isPooled = await withClient(this.#writers, this.options.timeoutMs, isPooled);
    if (this.#isPooled) this.#begin = beginSql(this.options.timeoutMs);
  }

  transact(transaction: Transaction): Promise<boolean> {
    return withClient(this.#writers, this.options.timeoutMs, async (client) => {
      if (!this.#configured.has(client)) await this.#configure(client, settingsSql("SESSION", this.options.timeoutMs));
      const source = await this.#lockAndLoad(client, transaction);
      if (!source) {
        await client.query("ROLLBACK");
        return false;
      }
      const { tables, statements } = await this.#decide(client, transaction, source);
      if (transaction.locks.length === 0) return true;
      await this.#pipeline(client, [
        ...(tables.length > 0 ? [writeQuery(tables)] : []),
        ...statements.map(sharedQuery),
        "COMMIT",
      ]);
      return true;
    });
  }

  isDataFault(error: unknown): boolean {
    // Data exceptions, broken constraints and exceeded limits.
    return error instanceof pg.DatabaseError && /^(22|23|54)/.test(error.code ?? "");
  }

  async read<Row>(sql: string, params: Statement["params"] = []): Promise<Row[]> {
    try {
      const query = sharedQuery({ sql, params });
      return await withClient(this.#readers, this.options.timeoutMs, async (client) => {
        // Compiling a search takes longer than running it.
        if (!this.#configured.has(client)) await this.#configure(client, "SET jit = off");
        return (await client.query(query)).rows as Row[];
      });
    } catch (error) {
      throw unavailable(error);
    }
  }

  async now(): Promise<number> {
    return this.options.clock?.() ?? ((await this.read<{ now: number }>(`SELECT ${NOW_SQL} AS now`))[0]?.now as number);
  }

  async logWritesEnded(): Promise<void> {
    const writers = async (): Promise<string[]> =>
      (await this.read<{ id: string }>(LOG_WRITERS_SQL)).map(({ id }) => id);
    const deadline = performance.now() + this.options.timeoutMs;
    for (let left = await writers(); left.length > 0; left = (await writers()).filter((id) => left.includes(id))) {
      if (performance.now() > deadline) throw unavailable("a write to its log has not ended");
      await sleep(WRITERS_PAUSE_MS);
    }
  }

  /** Only a vacuum does that here. */
  dropErased(): void {}

  async close(): Promise<void> {
    await Promise.all([this.#writers.end(), this.#readers.end()]);
  }

  /** Behind a pooler, a session is shared with others. */
  async #configure(client: pg.PoolClient, settings: string): Promise<void> {
    if (!this.#isPooled) await client.query(settings);
    this.#configured.add(client);
  }

  /** Sends queries in one packet. The first error is the cause: later ones only say that the transaction has failed. */
  #pipeline(client: pg.PoolClient, queries: (string | pg.QueryConfig)[]): Promise<pg.QueryResult[]> {
    const { stream } = client.connection;
    stream.cork();
    // A statement's name lasts for one session of the server, and a pooler may give the next transaction another.
    const results = queries.map((query) =>
      client.query(this.#isPooled && typeof query !== "string" ? { text: query.text, values: query.values } : query),
    );
    stream.uncork();
    return Promise.all(results);
  }

  /** The load is a statement of its own: one that took the lock would read what stood before it waited. */
  async #lockAndLoad(client: pg.PoolClient, { locks, waits, needs }: Transaction): Promise<LoadedSource | undefined> {
    try {
      const writes = locks.length > 0;
      const wanted = needs();
      const load = loadQuery(wanted, writes ? "free" : "any", this.options.clock?.());
      const queries = writes ? [this.#begin, lockQuery(locks, waits), load] : [this.#begin, load, "COMMIT"];
      const results = await this.#pipeline(client, queries);
      const row = results[writes ? 2 : 1]?.rows[0];
      const missed = writes ? (results[1] as pg.QueryResult).rows.map(({ name }) => name) : [];
      return row.head ? new LoadedSource(row.now, missed, row.head).take(wanted, row) : undefined;
    } catch (error) {
      if (error instanceof pg.DatabaseError && error.code === LOCK_NOT_AVAILABLE) return undefined;
      throw error;
    }
  }

  /** Decides again until the rules have read nothing that was not loaded. Only then does their answer count. */
  async #decide(client: pg.PoolClient, { locks, decide }: Transaction, source: LoadedSource): Promise<Changes> {
    for (;;) {
      let lacking: Needs | undefined;
      try {
        const changes = decide(source);
        lacking = source.takeLacking();
        if (!lacking) return changes;
      } catch (error) {
        lacking = source.takeLacking();
        if (!lacking) throw error;
      }
      const load = loadQuery(lacking, "none", source.now);
      const results = await this.#pipeline(client, locks.length > 0 ? [load] : [this.#begin, load, "COMMIT"]);
      source.take(lacking, results[locks.length > 0 ? 0 : 1]?.rows[0]);
    }
  }
}

/** Opens the ledger in a PostgreSQL database. */
export async function openPostgres(url: string, options: StoreOptions): Promise<Store> {
  let failure: unknown;
  for (const tried of urlsToTry(url)) {
    const store = new PostgresStore(tried, options);
    try {
      await store.open();
      return store;
    } catch (error) {
      await store.close();
      failure = error;
      if (!wantsOtherSsl(error)) break;
    }
  }
  throw cannotOpen(failure);
}
