import { chmodSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { loadPolicy } from "../../src/index.js";
import { onBothStores, openDesk, payments, postgresStore, SAM, sqliteStore, usd } from "./stores.js";

const PIN = { pattern: "\\w+", secret: true };
const POLICY = {
  version: 1,
  tools: {
    unlock: { effect: "once", args: { door: { pattern: "\\w+" }, pin: PIN } },
    ring: { effect: "repeatable", args: { pin: PIN } },
    peek: { effect: "read", hold: "always", args: { pin: PIN } },
  },
};
const PLAIN = { version: 1, tools: { wave: { effect: "repeatable" } } };

function useKey(key) {
  vi.stubEnv("SCOPEGATE_SECRET_KEY", key?.repeat(32));
  onTestFinished(() => vi.unstubAllEnvs());
}

onBothStores((store) => {
  /** Every long word in a ledger that has seen calls of each kind with this PIN, under a key of its own. */
  async function wordsStored(key, pin) {
    useKey(key);
    const { run, sql } = await openDesk(store, { policy: POLICY });
    await run("r", "unlock", { door: "a", pin }, { result: { pin } });
    await run("r", "unlock", { door: "b", pin }, { status: "unknown" });
    await run("r", "unlock", { door: "b", pin });
    for (const tool of ["ring", "peek"]) await run("r", tool, { pin });
    const tables = ["live", "claims", "holds", "log", "meta", "sources"];
    const rows = await Promise.all(tables.map((table) => sql(`SELECT * FROM scopegate_${table}`)));
    return new Set(JSON.stringify(rows).match(/[\w+/-]{12,}/g));
  }

  test("nothing stored tells a right guess from a wrong one, without the key", async () => {
    const [stored, wrongGuess] = [await wordsStored("a", "938271"), await wordsStored("b", "111111")];
    const telling = (guess) => [...stored].filter((word) => guess.has(word) && !wrongGuess.has(word));
    expect(telling(await wordsStored("b", "938271"))).toEqual([]);
    expect(telling(await wordsStored("a", "938271"))).not.toEqual([]);
  });

  test("a lost key loses no record and repeats no effect", async () => {
    useKey("a");
    const first = await openDesk(store, { policy: POLICY });
    await first.run("r", "unlock", { door: "done", pin: "1234" });
    await first.run("r", "unlock", { door: "unknown", pin: "1234" }, { status: "unknown" });
    await first.admit("r", "unlock", { door: "running", pin: "1234" });
    expect(await first.code("r", "unlock", { door: "done", pin: "5678" })).toBe("allowed");

    useKey("b");
    const { gate, code } = await openDesk(store, { policy: POLICY, target: first.target });
    expect(await code("r", "unlock", { door: "done", pin: "1234" })).toBe("changed_repeat");
    expect(await code("r2", "unlock", { door: "unknown", pin: "1234" })).toBe("outcome_unknown");
    expect(await code("r2", "unlock", { door: "running", pin: "1234" })).toBe("still_running");
    expect(await code("r", "unlock", { door: "other", pin: "1234" })).toBe("allowed");
    expect(await gate.log.verify()).toMatchObject({ intact: true, records: 12 });
  });

  test("a secret cannot hide another argument in a hold that the ledger makes", async () => {
    const { gate, code, holdId } = await openDesk(store);
    await code("r", "pay", usd(5, "shop", { pin: "1234" }));
    expect(await code("r", "pay", usd(5, "shop", { pin: "shop" }))).toBe("invalid_value");
    await code("r", "pay", usd(6, "lost"), { status: "unknown" });
    expect(await code("r", "pay", usd(200, "thief", { pin: "thief" }))).toBe("invalid_value");
    const hold = await gate.holds.approve(await holdId("r", "pay", usd(200, "thief", { pin: "1234" })), SAM);
    expect(hold.args).toContain("thief");
  });
});

describe("on SQLite", () => {
  test("a private key file is made under any policy, and later gates use it", async () => {
    useKey(undefined);
    const { gate, target, run } = await openDesk(sqliteStore, { policy: PLAIN });
    expect(readdirSync(dirname(target))).toContain("ledger.db.key");
    await gate.reload(await loadPolicy(POLICY));
    await run("r", "unlock", { door: "a", pin: "1234" }, { result: "open" });
    expect(statSync(`${target}.key`).mode & 0o777).toBe(0o600);
    const later = await openDesk(sqliteStore, { policy: POLICY, target });
    expect(await later.run("r", "unlock", { door: "a", pin: "1234" })).toMatchObject({
      status: "replayed",
      result: "open",
    });

    writeFileSync(`${target}.key`, readFileSync(`${target}.key`).subarray(0, 5));
    await expect(openDesk(sqliteStore, { policy: POLICY, target })).rejects.toThrow("at least 32 characters");
    rmSync(`${target}.key`);
    const keyless = await openDesk(sqliteStore, { policy: POLICY, target });
    expect(await keyless.code("r", "unlock", { door: "a", pin: "1234" })).toBe("changed_repeat");
  });

  test("a group that shares the ledger can read its key", async () => {
    useKey(undefined);
    const { target } = await openDesk(sqliteStore, { policy: PLAIN });
    rmSync(`${target}.key`);
    chmodSync(target, 0o664);
    await openDesk(sqliteStore, { policy: PLAIN, target });
    expect(statSync(`${target}.key`).mode & 0o777).toBe(0o640);
  });

  test("no path rule reaches the key", async () => {
    const target = await sqliteStore.newTarget();
    const policy = payments();
    policy.tools.open = { effect: "read", args: { path: { type: "path", under: [dirname(target)] } } };
    const { code } = await openDesk(sqliteStore, { policy, target });
    const codes = [".key", ".head", ".txt"].map((ending) => code("r", "open", { path: target + ending }));
    expect(await Promise.all(codes)).toEqual(["value_not_allowed", "value_not_allowed", "allowed"]);
  });
});

describe("on PostgreSQL", () => {
  const store = postgresStore();

  test("the key is required only by a policy with a secret, also on a reload", async () => {
    useKey(undefined);
    await expect(openDesk(store, { policy: POLICY })).rejects.toThrow("SCOPEGATE_SECRET_KEY");
    const { gate, code } = await openDesk(store, { policy: PLAIN });
    await expect(gate.reload(await loadPolicy(POLICY))).rejects.toThrow("SCOPEGATE_SECRET_KEY");
    expect(await code("r", "wave", {})).toBe("allowed");
    expect(await code("r", "wave", {}, { secretPaths: [] })).toBe("allowed");
  });

  test("with no key, a secret that the host marks is denied and conversations bring a warning", async () => {
    useKey(undefined);
    const policy = { version: 1, tools: { wave: { effect: "read", args: { pin: { type: "text" } } } } };
    const { gate, code, sql } = await openDesk(store, { policy });
    expect(await code("r", "wave", { pin: "hush77" }, { secretPaths: [["args", "pin"]] })).toBe("internal_error");
    expect(JSON.stringify(await sql("SELECT * FROM scopegate_log"))).not.toContain("hush");
    expect(await sql("SELECT * FROM scopegate_sources")).toEqual([]);

    const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
    onTestFinished(() => warn.mockRestore());
    for (const userMessage of ["a", "b"]) gate.forRequest({ principal: { id: "u" }, conversationId: "c", userMessage });
    expect(warn.mock.calls).toEqual([[expect.stringContaining("SCOPEGATE_SECRET_KEY")]]);
  });
});
