import { spawnSync } from "node:child_process";
import { chmodSync, existsSync, renameSync, statSync } from "node:fs";
import Database from "better-sqlite3";
import pg from "pg";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { beginSql, lockQuery } from "../../src/ledger/postgres/statements.js";
import { failNextCommit, onBothStores, openDesk, postgresStore, sqliteStore, usd } from "./stores.js";

const TIMEOUT_MS = 2000;
// A loaded machine may be late to run a timer. Without the limit, these calls would wait for ever.
const SLACK_MS = 3000;
const SOON = { timeout: 30_000, interval: 100 };

/** Breaks the store under an open gate, mends it, and checks the gate at each point. */
async function survives(store, cause) {
  const { gate, target, request, admit, code, usage } = await openDesk(store, { timeoutMs: TIMEOUT_MS });
  const inFlight = await admit("r", "pay", usd(1, "in-flight"));
  let ran = 0;
  const guarded = (tool) => request("r").guard(tool, () => ran++);

  const mend = await cause(target);
  try {
    const started = performance.now();
    const calls = [guarded("search")({ text: "x" }), ...[..."abcdefgh"].map((id) => guarded("pay")(usd(1, id)))];
    const [answers] = await Promise.all([
      Promise.allSettled(calls),
      inFlight.settle({ status: "done", result: "paid" }),
      expect(gate.ping()).rejects.toMatchObject({ code: "unavailable" }),
    ]);
    expect(performance.now() - started).toBeLessThan(TIMEOUT_MS + SLACK_MS);
    expect(answers.map(({ reason }) => reason?.decision.code)).toEqual(Array(9).fill("ledger_unavailable"));
  } finally {
    await mend();
  }

  await vi.waitFor(async () => expect(await code("r", "pay", usd(1, "in-flight"))).toBe("replayed"), SOON);
  await vi.waitFor(async () => expect(await code("r", "pay", usd(1, "a"))).toBe("allowed"), SOON);
  await vi.waitFor(async () => expect(await usage()).toMatchObject({ spent: 200, reserved: 0 }), SOON);
  expect(ran).toBe(0);
  expect((await gate.log.verify()).intact).toBe(true);
}

/** With a limit of 0 on the size of files, every write of a process fails, as on a disk with no room. */
function limitFiles(pid, bytes, user = {}) {
  return spawnSync("prlimit", ["--pid", String(pid), `--fsize=${bytes}:`], user).status;
}

describe("SQLite", () => {
  test("moved away", () =>
    survives(sqliteStore, (path) => {
      renameSync(path, `${path}.away`);
      return () => renameSync(`${path}.away`, path);
    }));

  test("stalled", () =>
    survives(sqliteStore, (path) => {
      const other = new Database(path).exec("BEGIN IMMEDIATE");
      return () => other.close();
    }));

  test("full", () =>
    survives(sqliteStore, () => {
      expect(limitFiles(process.pid, 0)).toBe(0);
      return () => limitFiles(process.pid, "unlimited");
    }));

  test("too full for a call, though not for a small write", async () => {
    const { gate, target, code } = await openDesk(sqliteStore);
    await gate.ping();
    expect(limitFiles(process.pid, statSync(`${target}-wal`).size + 10_000)).toBe(0);
    onTestFinished(() => limitFiles(process.pid, "unlimited"));
    expect(await code("r", "pay", usd(1))).toBe("ledger_unavailable");
    await expect(gate.ping()).rejects.toMatchObject({ code: "unavailable" });
  });

  test("read-only", async () => {
    const { gate, target } = await openDesk(sqliteStore);
    await gate.close();
    await sqliteStore.makeReadOnly(target);
    const { code } = await openDesk(sqliteStore, { target });
    expect(await code("r", "pay", usd(1))).toBe("ledger_unavailable");
    for (const path of ["", "-wal", "-shm"].map((end) => target + end)) if (existsSync(path)) chmodSync(path, 0o600);
    await vi.waitFor(async () => expect(await code("r", "pay", usd(1))).toBe("allowed"), SOON);
  });
});

describe("PostgreSQL", () => {
  const store = postgresStore();
  const signalAll = (pids, signal) => spawnSync("sh", ["-c", `kill -${signal} ${pids.join(" ")}`]);

  async function holdOpen(url, statement) {
    const client = new pg.Client(url);
    await client.connect();
    await client.query(`BEGIN; ${statement}`);
    return () => client.end();
  }

  test("stopped", () =>
    survives(store, async () => {
      await store.server.crash();
      return store.server.restart;
    }));

  test("frozen", () =>
    survives(store, async () => {
      const pids = await store.server.processes();
      signalAll(pids, "STOP");
      return () => signalAll(pids, "CONT");
    }));

  test("stalled on a lock", () => survives(store, (url) => holdOpen(url, "LOCK scopegate_heads")));

  test("read-only", () =>
    survives(store, async (url) => {
      const setReadOnly = async (value) => {
        await store.sql(url, `ALTER SYSTEM SET default_transaction_read_only = ${value}`);
        await store.sql(url, "SELECT pg_reload_conf()");
        const shown = [{ transaction_read_only: value }];
        await vi.waitFor(async () => expect(await store.sql(url, "SHOW transaction_read_only")).toEqual(shown), SOON);
      };
      await setReadOnly("on");
      return () => setReadOnly("off");
    }));

  test("full", () =>
    survives(store, async () => {
      for (const pid of await store.server.processes()) limitFiles(pid, 0, store.server.user);
      // PostgreSQL shuts down when it cannot write its log, and is started again once there is room.
      return () => store.server.crash().then(store.server.restart);
    }));

  test("a process that freezes with a tenant's lock loses it", async () => {
    const { target, code } = await openDesk(store, { timeoutMs: 30_000 });
    const frozen = new pg.Client(target);
    const errors = [];
    frozen.on("error", ({ message }) => errors.push(message));
    await frozen.connect();
    await frozen.query(beginSql(TIMEOUT_MS));
    await frozen.query(lockQuery(["tenant acme"], true));
    expect(await code("r", "pay", usd(1))).toBe("allowed");
    expect(errors[0]).toContain("idle-in-transaction");
  });

  test("stalled tenants hold up no other, and their chain is passed over", async () => {
    const { gate, target, code } = await openDesk(store, { timeoutMs: 3000 });
    const stalled = Array.from({ length: 12 }, (_, n) => `stalled-${n}`);
    const locks = stalled.map((tenant) => `pg_advisory_xact_lock(hashtextextended('scopegate tenant ${tenant}', 0))`);
    const release = await holdOpen(target, `SELECT ${locks} FROM scopegate_heads WHERE id = '0' FOR UPDATE`);
    const pay = (tenant, invoice) => code("r", "pay", usd(1, invoice), { principal: { id: "ann", tenant } });
    const order = [];
    const waiting = stalled.map((tenant) => pay(tenant, "a").then((answer) => order.push(answer)));
    for (const invoice of "abc") order.push(await pay("healthy", invoice));
    await Promise.all(waiting);
    await release();
    expect(order).toEqual([...Array(3).fill("allowed"), ...Array(12).fill("ledger_unavailable")]);
    expect(await pay(stalled[0], "a")).toBe("allowed");

    const head = await gate.log.head();
    expect(head.split(",").length).toBeGreaterThan(2);
    // The stalled tenants' tries take chains for a moment too, so it may not be the next one.
    const [{ chain }] = (await gate.log.search({ tenant: "healthy" })).records;
    expect(chain).not.toBe("0");
    await store.sql(
      target,
      `DELETE FROM scopegate_log WHERE chain = '${chain}'; DELETE FROM scopegate_heads WHERE id = '${chain}'`,
    );
    expect((await gate.log.verify({ head })).faults).toMatchObject([{ chain }]);
  });
});

onBothStores((store) => {
  test.each(["before", "after"])("a commit lost %s it took effect runs no tool, and blocks no retry", async (when) => {
    const { gate, code, usage } = await openDesk(store);
    failNextCommit(when);
    expect(await code("r", "pay", usd(300))).toBe("ledger_unavailable");
    expect(await gate.calls.list()).toHaveLength(when === "after" ? 1 : 0);
    await vi.waitFor(async () => expect(await code("r", "pay", usd(300))).toBe("allowed"), SOON);
    expect(await usage()).toMatchObject({ spent: 30_000, reserved: 0 });
  });

  test("closing finishes the writes that wait, and then denies", async () => {
    const { gate, target, admit, code } = await openDesk(store);
    const settling = (await admit("r", "pay", usd(1))).settle({ status: "done" });
    await Promise.all([gate.close(), gate.close(), settling]);
    expect(await code("r", "pay", usd(1, "b"))).toBe("ledger_unavailable");
    expect(await (await openDesk(store, { target })).code("r", "pay", usd(1))).toBe("replayed");
  });
});
