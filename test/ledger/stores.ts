import { execFileSync } from "node:child_process";
import { chmodSync, chownSync, existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import Database from "better-sqlite3";
import pg from "pg";
import { afterAll, beforeAll, describe, onTestFinished, vi } from "vitest";
import { createGate, loadPolicy } from "../../src/index.js";
import { folderWith } from "../support/folder.js";
import { sql, startPostgres } from "../support/postgres.js";

// A PostgreSQL ledger needs it for a policy with a secret. Workers inherit it.
export const SECRET_KEY = "the key of the ledger's tests, and of nothing else";
process.env.SCOPEGATE_SECRET_KEY = SECRET_KEY;

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;
export const START = Date.UTC(2027, 0, 1);
export const SAM = { by: "sam" };

/** A fresh copy of the tests' policy, to change at will. */
export function payments() {
  return JSON.parse(readFileSync(new URL("payments.json", import.meta.url), "utf8"));
}

export function usd(amount, invoice = "a", more = {}) {
  return { amount, currency: "USD", invoice, ...more };
}

export const sqliteStore = {
  name: "SQLite",
  newTarget: async () => join(folderWith(), "ledger.db"),
  async sql(target, text) {
    const database = new Database(target);
    try {
      if (text.startsWith("SELECT")) return database.prepare(text).all();
      database.exec(text);
      return [];
    } finally {
      database.close();
    }
  },
  /** For gates that open the ledger from now on. */
  async makeReadOnly(target) {
    // File modes do not bind root.
    if (process.geteuid() === 0) {
      const nobody = Number(execFileSync("id", ["-u", "nobody"]));
      for (const path of [dirname(target), target, `${target}.head`].filter(existsSync)) chownSync(path, nobody, 0);
      process.seteuid(nobody);
      onTestFinished(() => process.seteuid(0));
    }
    chmodSync(target, 0o400);
  },
};

/** Runs a server for the enclosing suite. */
export function postgresStore() {
  const store = {
    name: "PostgreSQL",
    server: undefined,
    newTarget: () => store.server.newDatabase(),
    sql,
    makeReadOnly: (url) =>
      sql(url, `ALTER DATABASE ${new URL(url).pathname.slice(1)} SET default_transaction_read_only = on`),
  };
  beforeAll(async () => {
    store.server = await startPostgres();
  });
  afterAll(() => store.server.stop());
  return store;
}

/** Defines the same tests on both stores. */
export function onBothStores(define) {
  describe("SQLite", () => define(sqliteStore));
  describe("PostgreSQL", () => define(postgresStore()));
}

/** A gate on a clock that the test moves, with short ways to call it. */
export async function openDesk(store, { policy = payments(), target, time = { now: START }, ...options } = {}) {
  const ledger = target ?? (await store.newTarget());
  const gate = await createGate({ policy: await loadPolicy(policy), ledger, clock: () => time.now, ...options });
  onTestFinished(() => gate.close());
  const request = (requestId, principal = { id: "ann", tenant: "acme" }) => gate.forRequest({ principal, requestId });
  const admit = (requestId, tool, args, { principal, ...how } = {}) =>
    request(requestId, principal).admit({ tool, args }, how);
  const run = async (requestId, tool, args, { status = "done", result = "ok", ...how } = {}) => {
    const ticket = await admit(requestId, tool, args, how);
    if (ticket.status === "admitted") await ticket.settle({ status, result });
    return ticket;
  };
  return {
    gate,
    time,
    target: ledger,
    request,
    admit,
    /** Admits a call and, if it may run, settles it. */
    run,
    code: async (...call) => (await run(...call)).decision.code,
    holdId: async (...call) => (await run(...call)).decision.holdId,
    /** The first line of the fullest budget. */
    usage: async () => (await gate.budgets.list())[0].lines[0],
    sql: (text) => store.sql(ledger, text),
  };
}

/** Makes the next commit fail in the driver: `before` the database hears of it, or `after` it has taken effect. */
export function failNextCommit(when: "before" | "after") {
  const probe = new Database(":memory:");
  const statements = Object.getPrototypeOf(probe.prepare("SELECT 1"));
  probe.close();
  const { run } = statements;
  const { query } = pg.Client.prototype;
  const fail = () => {
    restore();
    throw new Error("connection lost");
  };
  const spies = [
    vi.spyOn(statements, "run").mockImplementation(function (...args) {
      if (this.source !== "COMMIT") return run.apply(this, args);
      if (when === "after") run.call(this);
      fail();
    }),
    vi.spyOn(pg.Client.prototype, "query").mockImplementation(function (...args) {
      if (args[0] !== "COMMIT") return query.apply(this, args);
      return query.call(this, when === "after" ? "COMMIT" : "SELECT 1").then(fail);
    }),
  ];
  function restore() {
    for (const spy of spies) spy.mockRestore();
  }
  onTestFinished(restore);
}
