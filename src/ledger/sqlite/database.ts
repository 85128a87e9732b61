import { chmodSync, closeSync, existsSync, mkdirSync, openSync, rmSync, statSync } from "node:fs";
import { dirname } from "node:path";
import Database from "better-sqlite3";
import { LedgerError } from "../contract.js";
import { migrationSql, SCHEMA_VERSION, VERSION_SQL, WITHOUT_SUMMARIES } from "../storage/migrations.js";

// SQLite sleeps on the event loop's thread, so it gives up almost at once and the caller tries again later.
const BUSY_TIMEOUT_MS = 3;
// A call changes a few hundred bytes in each of some twenty pages, and every one is written whole.
const PAGE_BYTES = 2048;
// A checkpoint copies each changed page once however often it was written, so rarer ones cost less in all.
const CHECKPOINT_PAGES = 8000;

/** The endings of the files that belong to a ledger. Ours have a dot, so that removing `ledger.db-*` spares them. */
export const ENDINGS = { wal: "-wal", index: "-shm", journal: "-journal", witness: ".head", key: ".key" } as const;

/** Another process is using the ledger, so this one should try again in a moment. */
export class Busy extends Error {
  /** `isMigrating` says that the wait may be long. */
  constructor(readonly isMigrating = false) {
    super("another process is writing to it");
  }
}

/** Whether an error is SQLite's, with one of these codes. */
export function hasCode(error: unknown, pattern: RegExp): boolean {
  return error instanceof Database.SqliteError && pattern.test(error.code);
}

/** Whether an error only says to try again. */
export function isBusy(error: unknown): boolean {
  return error instanceof Busy || hasCode(error, /^SQLITE_BUSY/);
}

function notALedger(path: string): LedgerError {
  return new LedgerError("cannot_open", `${path} is not a ScopeGate ledger.`);
}

/** Makes sure that there is a file which could be a ledger. */
export function prepareFile(path: string, create: boolean): void {
  if (!existsSync(path)) {
    if (!create) throw new LedgerError("cannot_open", `There is no ledger at ${path}.`);
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    // That of a ledger which was removed would take the new one for a ledger that has lost its calls.
    rmSync(path + ENDINGS.witness, { force: true });
    closeSync(openSync(path, "a", 0o600));
  }
  const stats = statSync(path);
  if (!stats.isFile()) throw new LedgerError("cannot_open", `${path} is not a file, so it cannot be a ledger.`);
  // SQLite takes a file of one byte for an empty database, and would overwrite it.
  if (stats.size === 1) throw notALedger(path);
  // An empty file becomes the ledger too. SQLite gives the -wal and -shm files the mode of this one.
  if (create && stats.size === 0) chmodSync(path, 0o600);
}

/** Opens a file without reading it. */
export function openDatabase(path: string, { readonly = false } = {}): Database.Database {
  return new Database(path, { fileMustExist: true, readonly, timeout: BUSY_TIMEOUT_MS });
}

function versionOf(database: Database.Database, create: boolean): number {
  const tables = database.prepare("SELECT name FROM sqlite_schema").pluck().all();
  if (tables.includes("scopegate_meta")) return Number(database.prepare(VERSION_SQL).pluck().get());
  if (tables.length === 0 && create) return 0;
  throw notALedger(database.name);
}

/** Sets a connection up and brings the schema up to date. Any other file is refused before anything is written. */
export function setUp(database: Database.Database, create: boolean): void {
  let version = SCHEMA_VERSION;
  let isMigrating = false;
  try {
    version = versionOf(database, create);
    const isCurrent = version === SCHEMA_VERSION || migrationSql("sqlite", version) === "";
    database.exec(`PRAGMA page_size = ${PAGE_BYTES}; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;
      PRAGMA wal_autocheckpoint = ${CHECKPOINT_PAGES}; PRAGMA journal_size_limit = ${64 * 2 ** 20}`);
    if (isCurrent) return;
    isMigrating = true;
    // Another process may have migrated it since, so the version is read again under the lock.
    database.transaction(() => database.exec(migrationSql("sqlite", versionOf(database, create)))).immediate();
    database.exec("PRAGMA wal_checkpoint(TRUNCATE)");
  } catch (error) {
    if (isBusy(error)) throw new Busy(version > 0 && version < SCHEMA_VERSION);
    if (isMigrating && version === WITHOUT_SUMMARIES && hasCode(error, /^SQLITE_(READONLY|FULL|IOERR)/)) return;
    throw hasCode(error, /^SQLITE_NOTADB/) ? notALedger(database.name) : error;
  }
}
