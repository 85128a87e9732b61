import type { KeyPlace } from "../secret-key.js";
import type { AnyTable, Cell } from "./columns.js";
import type { AnyLookup, Found, Key, Needs } from "./lookups.js";
import type { HeadRow } from "./tables.js";

export type Dialect = "sqlite" | "postgres";

/** SQL that both stores run, with a `?` for each parameter. */
export interface Statement {
  sql: string;
  params: readonly Cell[];
}

/** The store as a transaction finds it, after taking its locks. */
export interface Source {
  readonly now: number;
  /** Locks that another transaction has. Work that needs one of them must wait for a later batch. */
  readonly missed: readonly string[];
  /** The end of the chain that this transaction alone may extend. The rules move it on. */
  head(): HeadRow;
  /** A store that cannot answer at once finds nothing for now. It then loads the rows, and has all decided again. */
  load(lookup: AnyLookup, key: Key): Found;
}

/** What a transaction does to one table. */
export interface TableChanges {
  table: AnyTable;
  added: Iterable<object>;
  changed: Iterable<object>;
  removed: Iterable<string>;
}

/** What a transaction writes. */
export interface Changes {
  tables: readonly TableChanges[];
  /** They run after the rows are written. */
  statements: readonly Statement[];
}

/** What a transaction asks of its store. */
export interface Transaction {
  /** None for a transaction that only reads. */
  locks: readonly string[];
  /** Wait a moment for the locks, rather than report them as missed. */
  waits: boolean;
  /** What `decide` is likely to read. It only saves round trips. */
  needs(): Needs;
  decide(source: Source): Changes;
}

/** A database. It locks, loads and writes, and decides nothing. */
export interface Store {
  readonly dialect: Dialect;
  readonly files: readonly string[];
  readonly keyPlace: KeyPlace;
  /** How many transactions may run at once: those that wait for a lock, and those that do not. */
  readonly lanes: { waiting: number; passing: number };
  /** Resolves to true once the changes are durable, or to false, with nothing decided, when the store was busy. */
  transact(transaction: Transaction): Promise<boolean>;
  /** Whether an error came from a value in the batch, as opposed to the store's own state. */
  isDataFault(error: unknown): boolean;
  read<Row>(sql: string, params?: Statement["params"]): Promise<Row[]>;
  now(): Promise<number>;
  /** Resolves once every transaction that is now adding to the log has ended. */
  logWritesEnded(): Promise<void>;
  /** Takes erased text out of the files that still have it, as soon as no reader is in the way. */
  dropErased(): void;
  close(): Promise<void>;
}

/** What both stores are opened with. */
export interface StoreOptions {
  create: boolean;
  clock: (() => number) | undefined;
  timeoutMs: number;
}
