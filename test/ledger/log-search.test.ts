import Papa from "papaparse";
import { expect, test, vi } from "vitest";
import { csvLines } from "../../src/ledger/export.js";
import { DAY, HOUR, onBothStores, openDesk, START, usd } from "./stores.js";

const policy = {
  version: 1,
  budgets: { daily: { limit: "2000.00 USD", per: "principal.id", window: "24h" } },
  tools: {
    refund: {
      effect: "once",
      args: { customer: { pattern: "cus_.*" }, memo: { type: "text", optional: true } },
      money: { amount: "args.amount", currency: "USD", unit: "minor", max: "5000.00 USD" },
      budgets: ["daily"],
    },
  },
};

async function deskWith(store) {
  const desk = await openDesk(store, { policy });
  const refund = async (requestId, args, { tenant = "acme", conversationId = "conv_2", result = "ok" } = {}) => {
    const request = desk.gate.forRequest({ principal: { id: "ann", tenant }, requestId, conversationId });
    await request
      .guard(
        "refund",
        () => result,
      )(args)
      .catch(() => {});
  };
  return { ...desk, refund, log: desk.gate.log };
}

/** Adds copies of the first record, one a second from `START` on. They break the chain, and count like any other. */
function copies(count: number) {
  const kept = "kind, observed, principal, tool, outcome, code, hash";
  return `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${count})
    INSERT INTO scopegate_log (chain, seq, at, tenant, ${kept})
    SELECT 'copy', i, ${START} + i * 1000, CASE WHEN i % 4 = 0 THEN 'globex' ELSE 'acme' END, ${kept}
    FROM n, (SELECT * FROM scopegate_log ORDER BY id LIMIT 1) l ORDER BY i`;
}

onBothStores((store) => {
  test("a search finds what a record shows, by several words", async () => {
    const { refund, log } = await deskWith(store);
    await refund("r1", { customer: "cus_X", amount: 12_345, memo: 'Émile, "C:\\Tax"' }, { result: "re_77" });
    await refund("r2", { customer: "cus_Y", amount: 300_000 }, { conversationId: "conv_20", tenant: "globex" });
    const found = async (text, more = {}) =>
      (await log.search({ text, ...more })).records.map(({ requestId, kind }) => `${requestId} ${kind}`).join();

    for (const text of ["refund cus_X", "cus_X ", '"cus_X"', "émile", "c:\\tax", "allowed 123.45 usd"]) {
      expect(await found(text), text).toBe("r1 decision");
    }
    for (const text of ["over budget", "Denied daily", "$3,000.00", "conv_20"]) {
      expect(await found(text), text).toBe("r2 decision");
    }
    expect(await found("re_77")).toBe("r1 settled");
    expect(await found("conv_2")).toBe("r1 settled,r1 decision");
    expect(await found("conv_", { order: "oldest" })).toBe("r1 decision,r1 settled,r2 decision");
    expect(await found("refund", { tenants: ["globex"] })).toBe("r2 decision");
    for (const text of ["cus_X cus_Y", "12.34", "%", "*", "(", "?"]) expect(await found(text), text).toBe("");
    expect(await found("", { tenants: [] })).toBe("");
  });

  test("a search passes over the keys of a record's details, and takes an accent in either form", async () => {
    const { refund, log } = await deskWith(store);
    await refund("ceiling", { customer: "cus_X", amount: 600_000, memo: "Zo\u00eb" });
    await refund("daily", { customer: "cus_Y", amount: 300_000, memo: "Zoe\u0308" });
    const found = async (text) => (await log.search({ text })).records.map(({ requestId }) => requestId).join();
    for (const text of ["over budget", "BUDG", "budgets.daily"]) expect(await found(text), text).toBe("daily");
    for (const text of ["file", "line", "null", "rule", "path", "line:"]) expect(await found(text), text).toBe("");
    expect(await found("money.max")).toBe("ceiling");
    for (const text of ["zo\u00eb", "ZOE\u0308"]) expect(await found(text), text).toBe("daily,ceiling");
  });

  test("a search of holds passes over the keys of their evidence", async () => {
    const { gate, admit } = await openDesk(store);
    await admit("r1", "pay", usd(400, "inv-1"));
    await admit("r2", "pay", { ...usd(450, "inv-2"), memo: "Line 4 of the draw" });
    const found = async (text) => (await gate.holds.search({ text })).holds.map(({ requestId }) => requestId).join();
    for (const text of ["line", "draw inv"]) expect(await found(text), text).toBe("r2");
    for (const text of ["null", "origins", "excerpt", "userMessages"]) expect(await found(text), text).toBe("");
    expect(await found("daily")).toBe("r2,r1");
  });

  test("replays are counted, filtered and exported apart from allowed calls", async () => {
    const { refund, log } = await deskWith(store);
    for (const _ of [1, 2, 3]) await refund("r1", { customer: "cus_X", amount: 8000 });
    expect(await log.counts({ since: 0, bucketMs: DAY })).toMatchObject([
      { outcome: "allow", count: 1 },
      { outcome: "replay", count: 2 },
    ]);
    expect((await log.search({ outcome: "allow" })).records).toHaveLength(1);
    let csv = "";
    for await (const line of csvLines(log.stream({ kind: "decision" }))) csv += line;
    const rows = Papa.parse(csv, { header: true, skipEmptyLines: true }).data;
    expect(rows.map(({ outcome, amount }) => `${outcome} ${amount}`)).toEqual(["allow 80.00", "replay ", "replay "]);
  });

  test("on a long log, counts and pages stay exact as it grows, is back-dated and is pruned", async () => {
    const { refund, log, sql, time } = await deskWith(store);
    await refund("r1", { customer: "cus_X", amount: 1 });
    await sql(copies(25_000));
    const counted = async (range) =>
      (await log.counts({ bucketMs: HOUR, ...range })).reduce((sum, { count }) => sum + count, 0);
    const second = (number: number) => START + number * 1000;

    for (const _ of ["read", "remembered"]) {
      expect(await counted({ since: second(10), until: second(20_009) })).toBe(20_000);
      expect(await counted({ since: second(1), tenants: ["globex"] })).toBe(6250);
    }
    time.now = second(9000);
    await sql(copies(1).replace("'copy'", "'late'").replace("i * 1000", "9000000"));
    expect(await counted({ since: second(1) })).toBe(25_001);
    const around = { since: second(9000), until: second(9001), order: "oldest" };
    expect((await log.search(around)).records.map(({ chain, seq }) => chain + seq)).toEqual([
      "copy9000",
      "copy9001",
      "late1",
    ]);

    const found = [];
    let [cursor, pages, elapsed] = [undefined, 0, 0];
    const slowClock = vi.spyOn(performance, "now").mockImplementation(() => (elapsed += 200));
    do {
      const page = await log.search({ text: "cus_X", since: START, partial: true, cursor });
      found.push(...page.records);
      [cursor, pages] = [page.next, pages + 1];
    } while (cursor);
    slowClock.mockRestore();
    expect(pages).toBeGreaterThan(1);
    expect(found).toHaveLength(1);
    expect((await log.search({ conversationId: "conv_2" })).records).toHaveLength(2);
    expect((await log.search({ record: found[0] })).records).toEqual(found);

    await sql(`DELETE FROM scopegate_log WHERE at < ${second(5001)}`);
    expect(await counted({ since: second(1) })).toBe(20_001);
  });
});
