import { execFile } from "node:child_process";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { openLedger } from "../../src/ledger/open.js";
import { root, scopegate } from "../support/cli.js";
import { folderWith } from "../support/folder.js";
import { freePort, PASSWORD } from "../support/postgres.js";
import { onBothStores, openDesk, postgresStore, sqliteStore, usd } from "./stores.js";

const CREATE = { create: true };

onBothStores((store) => {
  test("health checks that come together all pass", async () => {
    const { gate } = await openDesk(store);
    await expect(Promise.all([gate.ping(), gate.ping(), gate.ping()])).resolves.toHaveLength(3);
  });

  test("a newer schema is refused", async () => {
    const { target, sql } = await openDesk(store);
    await sql("UPDATE scopegate_meta SET value = '99' WHERE id = 'version'");
    await expect(openLedger(target, CREATE)).rejects.toThrow(/schema version 99.*Upgrade/);
  });

  test("an operator's command never creates a ledger", async () => {
    const target = await store.newTarget();
    for (const _ of [1, 2])
      await expect(openLedger(target, { create: false })).rejects.toThrow(/no (ScopeGate )?ledger/);
  });

  test("the printed migrations make a ledger", async () => {
    const target = await store.newTarget();
    const dialect = store === sqliteStore ? "sqlite" : "postgres";
    await store.sql(target, (await scopegate(["log", "schema", "--dialect", dialect])).stdout);
    const ledger = await openLedger(target, { create: false });
    await ledger.close();
    expect(await (await openDesk(store, { target })).code("r", "pay", usd(1))).toBe("allowed");
  });

  test("processes that start together migrate once, and exit by themselves with a call still open", async () => {
    const script = `
      import { createGate, loadPolicy } from "./dist/index.js";
      const gate = await createGate({ policy: await loadPolicy("test/ledger/payments.json"), ledger: process.argv[1], timeoutMs: 30000 });
      const request = gate.forRequest({ principal: { id: "ann" }, requestId: "r" });
      const ticket = await request.admit({ tool: "pay", args: { invoice: "a", amount: 1, currency: "USD" } });
      console.log(ticket.decision.code);`;
    const args = ["--input-type=module", "-e", script, await store.newTarget()];
    const start = async () => (await promisify(execFile)(process.execPath, args, { cwd: root })).stdout.trim();
    const answers = await Promise.all([1, 2, 3, 4].map(start));
    expect(answers.sort()).toEqual(["allowed", ...Array(3).fill("still_running")]);
  });
});

describe("SQLite files", () => {
  test.each(["new/folder/ledger.db", "empty.db"])("%s and its companions are private", async (name) => {
    const target = join(folderWith({ "empty.db": "" }), name);
    await (await openDesk(sqliteStore, { target })).run("r", "pay", usd(1));
    expect(["", "-wal", "-shm"].map((end) => statSync(target + end).mode & 0o777)).toEqual([0o600, 0o600, 0o600]);
  });

  test("a file that is not a ledger is refused untouched", async () => {
    const folder = folderWith({ "policy.yaml": "version: 1\n", "one-byte": "x" });
    await sqliteStore.sql(join(folder, "shop.db"), "CREATE TABLE orders (id)");
    const state = () =>
      readdirSync(folder).map((name) => [name, statSync(join(folder, name)).mode, readFileSync(join(folder, name))]);
    const before = state();
    for (const [name] of before) {
      await expect(openLedger(join(folder, name), CREATE)).rejects.toThrow(`${name} is not a ScopeGate ledger`);
    }
    await expect(openLedger(folder, CREATE)).rejects.toThrow("is not a file");
    expect(state()).toEqual(before);
  });

  test("erased arguments do not linger in the file", async () => {
    const { gate, target, time, run } = await openDesk(sqliteStore);
    await run("r", "pay", usd(1, "a", { memo: "confidential ".repeat(2000) }));
    time.now += 1;
    await gate.log.prune({ payloadsMs: 0 });
    await gate.close();
    expect(readFileSync(target).includes("confidential")).toBe(false);
  });

  test("ledgers in memory share nothing", async () => {
    for (const _ of [1, 2]) {
      expect(await (await openDesk(sqliteStore, { target: ":memory:" })).code("r", "pay", usd(1))).toBe("allowed");
    }
  });

  test.each([{ timeoutMs: 0 }, { leaseMs: Number.NaN }, { timeoutMs: Infinity }])("%o is refused", async (option) => {
    await expect(openLedger(":memory:", { ...CREATE, ...option })).rejects.toMatchObject({ code: "invalid" });
  });
});

describe("PostgreSQL servers", () => {
  const store = postgresStore();

  test("no error prints the password", async () => {
    const url = await store.newTarget();
    const mistakes = [
      url.replace(String(store.server.port), await freePort()),
      url.replace(String(store.server.port), "port"),
      `${url}_missing`,
      url.replace("postgres://", "postgre://"),
      url.replace("postgres://", "postgres:/"),
      url.replace("postgres://", ""),
      `host=127.0.0.1 password=${PASSWORD}`,
    ];
    for (const target of mistakes) {
      const error = await openLedger(target, { create: false }).catch((thrown) => thrown);
      expect(error.code).toBe("cannot_open");
      expect(`${error.stack} ${JSON.stringify(error.cause)}`).not.toContain(PASSWORD);
    }
  });

  test("twenty ledgers open one empty database together", async () => {
    const target = await store.newTarget();
    const ledgers = await Promise.all(Array.from({ length: 20 }, () => openLedger(target, CREATE)));
    await Promise.all(ledgers.map((ledger) => ledger.close()));
    expect(await store.sql(target, "SELECT value FROM scopegate_meta")).toEqual([{ value: "3" }]);
  });

  test("a role that cannot create tables uses a ledger that exists", async () => {
    const { target, sql } = await openDesk(store);
    await sql("CREATE ROLE agent LOGIN; GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO agent");
    const { code } = await openDesk(store, { target: target.replace("//scopegate:", "//agent:") });
    expect([await code("r", "pay", usd(1)), await code("r", "pay", usd(1))]).toEqual(["allowed", "replayed"]);
  });

  test("a database that cannot hold all text is refused", async () => {
    const url = await store.newTarget();
    await store.sql(url, "CREATE DATABASE latin TEMPLATE template0 ENCODING 'LATIN1'");
    await expect(openLedger(url.replace(/\w+$/, "latin"), CREATE)).rejects.toThrow("LATIN1");
  });
});

test("a ledger in memory starts empty, and a closed one cannot read the next", async () => {
  const first = await openDesk(sqliteStore, { target: ":memory:" });
  await first.run("r1", "pay", usd(1));
  await first.admit("r1", "pay", usd(400, "held"));
  await first.gate.close();

  const { gate, run } = await openDesk(sqliteStore, { target: ":memory:" });
  expect([await gate.holds.list(), await gate.budgets.list(), await gate.calls.list()]).toEqual([[], [], []]);
  expect((await run("r1", "pay", usd(1))).status).toBe("admitted");
  expect(await gate.log.verify()).toMatchObject({ intact: true, records: 2 });
  await expect(first.gate.log.search()).rejects.toThrow("closed");
});
