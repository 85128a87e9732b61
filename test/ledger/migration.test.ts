import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import Database from "better-sqlite3";
import pg from "pg";
import { expect, onTestFinished, test } from "vitest";
import { backtest } from "../../src/authoring/backtest/backtest.js";
import { loadPolicy } from "../../src/index.js";
import { SCHEMA_VERSION } from "../../src/ledger/storage/migrations.js";
import { scopegate } from "../support/cli.js";
import { folderWith } from "../support/folder.js";
import { DAY, onBothStores, openDesk, sqliteStore, usd } from "./stores.js";

const pathOf = (name) => fileURLToPath(new URL(name, import.meta.url));
const fixture = (name) => readFileSync(pathOf(`../fixtures/${name}`));
const WITH_SECRET = { invoice: "done", amount: 10, currency: "EUR", memo: "Grüße\0", pin: "1234" };

/** A ledger of an older schema, which `open` migrates. */
async function oldLedger(store, version = 1) {
  const name = `ledger-v${version}${store === sqliteStore ? "" : "-postgres"}`;
  const { policy, now, head, shows } = JSON.parse(fixture(`${name}.json`).toString());
  const target =
    store === sqliteStore
      ? join(folderWith({ "ledger.db": fixture(`${name}.db`) }), "ledger.db")
      : await store.newTarget();
  if (store !== sqliteStore) await store.sql(target, fixture(`${name}.sql`).toString());
  const open = (options) => openDesk(store, { policy, target, time: { now }, ...options });
  async function expectWhole({ gate, code }) {
    expect(await gate.calls.list()).toMatchObject(shows.calls);
    expect(await gate.holds.list()).toMatchObject(shows.holds);
    expect(await gate.budgets.list()).toMatchObject(shows.budgets);
    expect(await gate.log.verify({ head })).toMatchObject({ intact: true, records: shows.log.length });
    expect(await code("r9", "pay", usd(50, "unknown"))).toBe("outcome_unknown");
  }
  return { target, policy, open, expectWhole };
}

onBothStores((store) => {
  test.each(["before its commit", "after its commit"])("a kill %s loses nothing", async (moment) => {
    const { target, open, expectWhole } = await oldLedger(store);
    const migrator = spawn(process.execPath, [pathOf("workers/migrator.mjs"), target, moment], { stdio: "inherit" });
    expect((await once(migrator, "exit"))[1]).toBe("SIGKILL");
    const version = await store.sql(target, "SELECT value FROM scopegate_meta WHERE id = 'version'");
    expect(version).toEqual([{ value: moment.startsWith("before") ? "1" : String(SCHEMA_VERSION) }]);
    await expectWhole(await open());
  });

  test.each([1, 2])("the printed migration from schema %i does the same as opening", async (from) => {
    const { target, open, expectWhole } = await oldLedger(store, from);
    const dialect = store === sqliteStore ? "sqlite" : "postgres";
    await store.sql(target, (await scopegate(["log", "schema", "--dialect", dialect, "--from", `${from}`])).stdout);
    await expectWhole(await open());
  });

  test("a ledger of schema 2 that may only be read is searched and counted as it is", async () => {
    const { target, open } = await oldLedger(store, 2);
    await store.makeReadOnly(target);
    const { gate, sql } = await open();
    expect((await gate.log.search({ text: "grüße" })).records).toHaveLength(1);
    expect(await gate.log.counts({ since: 0, bucketMs: DAY, tenants: ["acme"] })).not.toEqual([]);
    await gate.forService.summaries.catchUp();
    expect(await sql("SELECT value FROM scopegate_meta WHERE id = 'version'")).toEqual([{ value: "2" }]);
  });

  test("a process of the old release can start no transaction afterwards", async () => {
    const { target, open } = await oldLedger(store);
    // Each of its transactions reads this, with a statement that it prepared earlier.
    const text = "SELECT * FROM scopegate_chains LIMIT 1";
    const old = store === sqliteStore ? new Database(target) : await new pg.Client(target).connect();
    onTestFinished(() => void (old.close?.() ?? old.end?.()));
    const statement = old.prepare?.(text);
    const begin = async () => (statement ? statement.get() : (await old.query({ name: "load", text })).rows[0]);
    expect(await begin()).toHaveProperty("hash");
    await open();
    await expect(begin()).rejects.toThrow("scopegate_chains");
  });

  test("an edit of the policy with the upgrade repeats no old payment", async () => {
    const { policy, open } = await oldLedger(store);
    policy.tools.pay.args.memo = { pattern: "[a-z ]+", optional: true };
    policy.tools.pay.identity = ["invoice", "memo"];
    const { code } = await open();
    expect(await code("r9", "pay", usd(50, "unknown", { memo: "again" }))).toBe("outcome_unknown");
    expect(await code("r1", "pay", usd(40, "resolved", { memo: "again" }))).toBe("changed_repeat");
    expect(await code("r1", "pay", usd(41, "new"))).toBe("allowed");
  });

  test("the old digests of a call with a secret go with its arguments, and it is still not repeated", async () => {
    const { target, open } = await oldLedger(store);
    const [old] = await store.sql(target, "SELECT * FROM scopegate_calls WHERE has_secrets = 1");
    const digests = [old.effect_key, old.spelling.slice(0, 24), old.exact_claim.slice(16), old.idempotency_key];
    const { gate, time, code, sql } = await open();
    const left = async () => {
      const stored = JSON.stringify(await sql("SELECT * FROM scopegate_claims"));
      return digests.filter((digest) => stored.includes(digest));
    };
    expect(await left()).toEqual(digests);
    time.now += DAY;
    await gate.log.prune({ payloadsMs: 0 });
    expect(await left()).toEqual([]);
    expect(await code("r1", "pay", WITH_SECRET)).toBe("changed_repeat");
    expect(await code("r1", "pay", usd(400, "used"))).toBe("replayed");
  });

  if (store === sqliteStore) return;
  test("a role that may not change the schema goes on with schema 2", async () => {
    const { target, open, expectWhole } = await oldLedger(store, 2);
    await store.sql(
      target,
      "CREATE ROLE clerk LOGIN; GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO clerk",
    );
    await expectWhole(await open({ target: target.replace("//scopegate:", "//clerk:") }));
  });

  test("a role that could use the old tables can use the new", async () => {
    const { target, open, expectWhole } = await oldLedger(store);
    await store.sql(
      target,
      "CREATE ROLE agent LOGIN; GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO agent",
    );
    await store.sql(target, (await scopegate(["log", "schema", "--from", "1"])).stdout);
    const ungranted =
      "SELECT tablename FROM pg_tables WHERE schemaname = 'public' AND NOT has_table_privilege('agent', format('%I.%I', schemaname, tablename), 'DELETE')";
    expect(await store.sql(target, ungranted)).toEqual([]);
    await expectWhole(await open({ target: target.replace("//scopegate:", "//agent:") }));
  });

  test("a role that may delete nothing can still hold a call, answer it and erase a payload", async () => {
    const { target, open } = await oldLedger(store, 2);
    await store.sql(
      target,
      "CREATE ROLE keeper LOGIN; GRANT SELECT, INSERT, UPDATE ON ALL TABLES IN SCHEMA public TO keeper",
    );
    await store.sql(target, (await scopegate(["log", "schema", "--from", "2"])).stdout);
    const { gate, holdId, sql } = await open({ target: target.replace("//scopegate:", "//keeper:") });
    const held = await holdId("new", "pay", usd(400, "new"));
    expect(await gate.holds.reject(held, { by: "sam" })).toMatchObject({ status: "rejected" });
    await sql("UPDATE scopegate_log SET args = NULL");
  });
});

test("exports in both formats backtest to the same decisions", async () => {
  const policy = await loadPolicy(JSON.parse(fixture("ledger-v1.json").toString()).policy);
  const replayed = async (format) => {
    const codes = [];
    const onReplayed = ({ rulings, before }) => codes.push([before[0].decision.code, rulings[0].decision.code]);
    await backtest(pathOf(`../fixtures/export-v${format}.jsonl`), { policy, onReplayed });
    return codes;
  };
  const old = await replayed(1);
  expect(old.length).toBeGreaterThan(15);
  expect(old.filter(([recorded, now]) => recorded !== now)).toEqual([]);
  expect(await replayed(2)).toEqual(old);
});
