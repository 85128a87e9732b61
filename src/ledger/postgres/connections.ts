import pg from "pg";
import { LedgerError, reasonOf } from "../contract.js";
import { migrationSql, SCHEMA_VERSION, VERSION_SQL, WITHOUT_SUMMARIES } from "../storage/migrations.js";

const MIGRATION_LIMIT_MS = 10 * 60_000;
// The database is read-only or full, or the role may not change its schema.
const CANNOT_CHANGE = ["25006", "53100", "42501"];

/** The modes that psql tries in turn. The driver has no second try, and takes most modes for `verify-full`. */
const SSL_TRIES = new Map([
  ["allow", ["disable", "require"]],
  ["prefer", ["require", "disable"]],
  ["require", ["require"]],
  ["verify-ca", ["verify-ca"]],
]);

/** The URLs to try in turn, so that `sslmode` means what it does to psql. */
export function urlsToTry(url: string): string[] {
  const [address, query = ""] = url.split(/\?(.*)/s);
  const given = new URLSearchParams(query);
  const modes = SSL_TRIES.get(given.get("sslmode") ?? (given.has("ssl") ? "" : (process.env.PGSSLMODE ?? "")));
  if (!modes || given.has("uselibpqcompat")) return [url];
  const others = query.split("&").filter((option) => option !== "" && !option.startsWith("sslmode="));
  return modes.map((mode) => `${address}?${[...others, "uselibpqcompat=true", `sslmode=${mode}`].join("&")}`);
}

/** Whether a server turned a connection away for having, or lacking, TLS. */
export function wantsOtherSsl(error: unknown): boolean {
  const { code, message } = error as NodeJS.ErrnoException;
  return code === "28000" || message === "The server does not support SSL connections";
}

/** A pool whose clients send queries without waiting for earlier answers, and never keep the process alive. */
export function createPool(url: string, size: number, timeoutMs: number): pg.Pool {
  const pool = new pg.Pool({
    connectionString: url,
    fallback_application_name: "scopegate",
    max: size,
    pipeline: true,
    keepAlive: true,
    allowExitOnIdle: true,
    connectionTimeoutMillis: timeoutMs,
    // Every BIGINT in the ledger is a safe integer.
    types: {
      getTypeParser: (type, format) =>
        type === pg.types.builtins.INT8 ? Number : pg.types.getTypeParser(type, format),
    },
  });
  // A broken connection fails its own queries and leaves the pool. Unheard, its event would end the process.
  pool.on("error", () => {});
  pool.on("connect", (client) => client.on("error", () => {}));
  return pool;
}

/** Lends a client. One that fails or outlasts the limit is cut off, which rolls back whatever it had begun. */
export async function withClient<Result>(
  pool: pg.Pool,
  limitMs: number,
  use: (client: pg.PoolClient) => Promise<Result>,
): Promise<Result> {
  const end = performance.now() + limitMs;
  const client = await pool.connect();
  const cutOff = (): unknown => client.connection.stream.destroy(new Error(`no answer within ${limitMs} ms`));
  const deadline = setTimeout(cutOff, Math.max(1, Math.ceil(end - performance.now())));
  try {
    const result = await use(client);
    client.release();
    return result;
  } catch (error) {
    client.connection.stream.destroy();
    client.release(true);
    throw error;
  } finally {
    clearTimeout(deadline);
  }
}

async function versionOf(client: pg.PoolClient): Promise<number> {
  // A query of the catalog sees another process's migration, where the session's name cache might not.
  const found = await client.query(
    "SELECT 1 FROM pg_tables WHERE tablename = 'scopegate_meta' AND schemaname = ANY (current_schemas(false))",
  );
  return found.rowCount === 0 ? 0 : Number((await client.query(VERSION_SQL)).rows[0]?.value);
}

/** In another encoding, one foreign letter in a result would fail its settlement, after the payment. */
async function checkEncoding(client: pg.PoolClient): Promise<void> {
  const encoding = (await client.query("SHOW server_encoding")).rows[0]?.server_encoding as string;
  if (encoding === "UTF8" || encoding === "SQL_ASCII") return;
  throw new LedgerError("cannot_open", `The ledger needs a database in UTF8, and this one is in ${encoding}.`);
}

/**
 * Whether a pooler such as PgBouncer is in between. It may give each transaction another session of the server, so it
 * greets a client with a process id of its own making.
 */
export async function isPooled(client: pg.PoolClient): Promise<boolean> {
  const { rows } = await client.query("SELECT pg_backend_pid() AS pid");
  return rows[0]?.pid !== (client as { processID?: number }).processID;
}

/** Brings the schema up to date under a lock. A current one needs no right to create tables. */
export async function migrate(pool: pg.Pool, create: boolean, timeoutMs: number): Promise<void> {
  await withClient(pool, timeoutMs, checkEncoding);
  const version = await withClient(pool, timeoutMs, versionOf);
  if (version === SCHEMA_VERSION) return;
  if (version === 0 && !create) throw new LedgerError("cannot_open", "That database has no ScopeGate ledger.");
  await withClient(pool, MIGRATION_LIMIT_MS, async (client) => {
    await client.query(`BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL statement_timeout = ${MIGRATION_LIMIT_MS};
      SELECT pg_advisory_xact_lock(hashtext('scopegate'), 0)`);
    await client.query(`${migrationSql("postgres", await versionOf(client))} COMMIT`);
  }).catch((error: unknown) => {
    const isKeptOut = error instanceof pg.DatabaseError && CANNOT_CHANGE.includes(error.code ?? "");
    if (!(isKeptOut && version === WITHOUT_SUMMARIES)) throw error;
  });
}

/** The error for a server that could not be opened. It names neither the URL nor the driver's error, which may hold it. */
export function cannotOpen(error: unknown): LedgerError {
  if (error instanceof LedgerError) return error;
  return new LedgerError("cannot_open", `Cannot open the PostgreSQL ledger: ${reasonOf(error)}.`);
}
