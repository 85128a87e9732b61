import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { ensurePgBouncer, ensurePostgres } from "../../scripts/programs.mjs";

export const PASSWORD = "not-for-printing";

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as { port: number };
  await once(server.close(), "close");
  return port;
}

/** Runs SQL on a connection of its own. */
export async function sql(url: string, text: string) {
  const client = new pg.Client(url);
  client.on("error", () => {});
  await client.connect();
  try {
    return (await client.query(text)).rows;
  } finally {
    await client.end();
  }
}

/** PostgreSQL refuses to run as root. */
function unprivileged() {
  const id = (flag: string) => Number(execFileSync("id", [flag, "nobody"]));
  return process.getuid?.() === 0 ? { uid: id("-u"), gid: id("-g") } : undefined;
}

/**
 * Starts a real server on a free loopback port, with `tls` under a self-signed certificate. Call `stop` when done.
 * A folder that is `kept` holds its data from one start to the next.
 */
export async function startPostgres({ tls = false, kept = "" } = {}) {
  const programs = ensurePostgres();
  const folder = kept || mkdtempSync(join(tmpdir(), "scopegate-postgres-"));
  mkdirSync(folder, { recursive: true });
  const user = unprivileged();
  if (user) chownSync(folder, user.uid, user.gid);
  const options = { ...user, cwd: folder, stdio: "ignore" } as const;
  const init = ["-D", "data", "-U", "scopegate", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"];
  if (!existsSync(join(folder, "data"))) execFileSync(join(programs, "initdb"), init, { ...options, stdio: "pipe" });

  const port = await freePort();
  const urlOf = (database: string) => `postgres://scopegate:${PASSWORD}@127.0.0.1:${port}/${database}`;
  const settings = ["listen_addresses=127.0.0.1", `port=${port}`, "unix_socket_directories=", "max_connections=200"];
  if (tls) {
    const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=db.test".split(" ");
    execFileSync("openssl", [...request, "-keyout", "data/server.key", "-out", "data/server.crt"], options);
    settings.push("ssl=on");
  }
  let server: ReturnType<typeof spawn>;
  let databases = 0;
  const quit = () => server.kill("SIGQUIT");

  async function restart() {
    server = spawn(join(programs, "postgres"), ["-D", "data", ...settings.flatMap((text) => ["-c", text])], options);
    process.once("exit", quit);
    for (;;) {
      try {
        return void (await sql(urlOf("postgres"), "SELECT 1"));
      } catch (error) {
        if (server.exitCode !== null) throw error;
        await sleep(50);
      }
    }
  }

  async function crash() {
    process.off("exit", quit);
    if (quit()) await once(server, "exit");
  }

  await restart();
  return {
    port,
    urlOf,
    certificate: join(folder, "data", "server.crt"),
    /** Whom the server runs as, if not this user. */
    user,
    /** The ids of the server's processes. */
    async processes() {
      const rows = await sql(urlOf("postgres"), "SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid()");
      return [server.pid, ...rows.map(({ pid }) => pid)];
    },
    /** The URL of a new, empty database. */
    async newDatabase() {
      const name = `ledger_${++databases}`;
      await sql(urlOf("postgres"), `CREATE DATABASE ${name}`);
      return urlOf(name);
    },
    /** Ends the server with no shutdown, and keeps its data for `restart`. */
    crash,
    restart,
    async stop() {
      await crash();
      if (!kept) rmSync(folder, { recursive: true, force: true });
    },
  };
}

/** Puts PgBouncer, pooling by transaction, before a database. Gives the URL through it, and `stop`. */
export async function startPgBouncer(direct: string, poolSize: number) {
  const folder = mkdtempSync(join(tmpdir(), "scopegate-pgbouncer-"));
  const user = unprivileged();
  if (user) chownSync(folder, user.uid, user.gid);
  const url = new URL(direct);
  const databases = `[databases]\n* = host=127.0.0.1 port=${url.port} user=${url.username}`;
  url.port = String(await freePort());
  const settings = { listen_addr: "127.0.0.1", listen_port: url.port, unix_socket_dir: "", auth_type: "any" };
  const pooling = { pool_mode: "transaction", default_pool_size: poolSize };
  const lines = Object.entries({ ...settings, ...pooling }).map(([name, value]) => `${name} = ${value}`);
  writeFileSync(join(folder, "pgbouncer.ini"), [databases, "[pgbouncer]", ...lines, ""].join("\n"));
  const pooler = spawn(ensurePgBouncer(), ["pgbouncer.ini"], { ...user, cwd: folder, stdio: "ignore" });
  while (!(await sql(url.href, "SELECT 1").catch(() => false))) {
    if (pooler.exitCode !== null) throw new Error("PgBouncer did not start.");
    await sleep(50);
  }
  return {
    url: url.href,
    async stop() {
      if (pooler.kill("SIGKILL")) await once(pooler, "exit");
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
