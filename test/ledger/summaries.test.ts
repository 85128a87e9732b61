import { readFileSync } from "node:fs";
import fc from "fast-check";
import pg from "pg";
import { expect, onTestFinished, test, vi } from "vitest";
import { digestText } from "../../src/json/digest.js";
import { addToFilter } from "../../src/ledger/operator/log-filter.js";
import { casesOf } from "../../src/ledger/operator/text-search.js";
import { STRETCH_IDS } from "../../src/ledger/storage/summary-tables.js";
import { Filter, folded } from "../../src/ledger/summaries/filter.js";
import { DAY, HOUR, MINUTE, onBothStores, openDesk, START, sqliteStore } from "./stores.js";

const WORDS = [
  ..."Émile émile emile İstanbul ılık STRASSE straße ẞ ΟΔΟΣ οδός Привет 請求書を送って 東京 فاتورة می‌خواهم 👩‍👩‍👧 𐐀𐐨".split(
    " ",
  ),
  ...["cus_4711", "a@b.example", "C:\\Tax", 'say"hi', "100%", "a_b", "x!y", "[1]", "(?:", "inv-2027-000123", "e\u0301"],
];
const TENANTS = ["acme", "globex", "", "pilot"];
const NAMES = "chain seq at kind observed tenant principal tool outcome stage code minor conversation_id args hash";

/** A record whose rare parts are each in one stretch, or in none. */
function recordAt(n) {
  const stretch = Math.floor(n / STRETCH_IDS);
  const [outcome, stage, code] = (n % 2500 === 7 && ["allow", null, "replayed"]) ||
    (n % 1700 === 3 && ["hold", "money", "over_hold_threshold"]) ||
    (n % 5 === 0 && ["deny", "scope", "tool_not_in_scope"]) || ["allow", null, "allowed"];
  const memo = n % 331 === 0 ? `see ${WORDS[(n / 331) % WORDS.length]} now` : `note ${n}`;
  return {
    ...{ chain: "copy", seq: n, kind: "decision", observed: Number(n % 3001 === 9), outcome, stage, code, hash: "" },
    // One stretch is quick, so that it is counted by the minute, and some records are back-dated.
    at: START + (stretch === 2 ? 2 * STRETCH_IDS * 5000 + n : n * 5000) - (n % 1999 === 0 && stretch > 2 ? HOUR : 0),
    tenant: TENANTS[n < 5 ? 3 : n % 3],
    principal: `user${stretch}${n % 2}`,
    tool: n % 2900 === 1 ? "rare_tool" : "pay",
    minor: n % 997 === 0 ? n : null,
    conversation_id: `conv_${n >> 4}`,
    args: JSON.stringify({ memo }),
  };
}

function insertSql(records) {
  const literal = (value) => (typeof value === "string" ? `'${value.replaceAll("'", "''")}'` : `${value}`);
  const rows = records.map((record) => `(${NAMES.split(" ").map((name) => literal(record[name]))})`);
  return `INSERT INTO scopegate_log (${NAMES.split(" ")}) VALUES ${rows}`;
}

const numbers = (from, to) => Array.from({ length: to - from }, (_, index) => from + index);

/** A ledger with some sealed stretches. Its records break the chain, and are found like any others. */
async function longLog(store, stretches) {
  const desk = await openDesk(store);
  const records = numbers(1, stretches * STRETCH_IDS + 100).map((n) => recordAt(n));
  await desk.sql(insertSql(records));
  const { log, forService } = desk.gate;
  return {
    ...desk,
    log,
    records,
    catchUp: () => forService.summaries.catchUp(),
    summarized: async () => (await desk.sql("SELECT id FROM scopegate_summaries ORDER BY id")).map(({ id }) => +id),
    found: async (filter) => (await log.search({ ...filter, limit: 20_000 })).records.map(({ seq }) => seq),
  };
}

/** What a search means, in plain code. */
function hasWord(record, word) {
  const { tool, principal, tenant, kind, outcome, stage, code, args, conversation_id } = record;
  const text = [tool, principal, tenant, kind, outcome, stage, code, args, conversation_id].join(" ");
  const escaped = (character) => `\\u{${character.codePointAt(0).toString(16)}}`;
  patterns[word] ??= new RegExp(
    [word, word.normalize("NFC"), word.normalize("NFD")]
      .flatMap((form) => [form, JSON.stringify(form).slice(1, -1)])
      .map((spelling) => Array.from(spelling, (one) => `[${casesOf(one).map(escaped).join("")}]`).join(""))
      .join("|"),
    "u",
  );
  return patterns[word].test(text);
}
const patterns = Object.create(null);

const word = fc
  .tuple(fc.constantFrom(...WORDS), fc.nat(3), fc.nat(3), fc.constantFrom("toString", "toUpperCase", "toLowerCase"))
  .map(([whole, start, end, recase]) => ([...whole].slice(start, -end || undefined).join("") || whole)[recase]());
const time = fc.integer({ min: START - HOUR, max: START + 16 * HOUR });
const tenants = fc.subarray([...TENANTS, "nobody"]);
const sometimes = (arbitrary) => fc.oneof({ arbitrary: fc.constant(undefined), weight: 4 }, arbitrary);
const filters = fc.record({
  text: fc
    .array(
      fc.oneof({ arbitrary: word, weight: 4 }, fc.constantFrom("held", "observed", "9.97", "conv_7", "see", "zq")),
      {
        maxLength: 2,
      },
    )
    .map((words) => words.join(" ")),
  tenants: sometimes(tenants),
  tenant: sometimes(fc.constantFrom(...TENANTS)),
  principal: sometimes(fc.constantFrom("user00", "user31", "user99")),
  tool: sometimes(fc.constantFrom("pay", "rare_tool")),
  outcome: sometimes(fc.constantFrom("allow", "replay", "hold", "deny")),
  since: sometimes(time),
  until: sometimes(time),
});

test("letters that a search takes for one another fold alike", () => {
  const differing = [];
  for (let point = 0; point < 0x1f000; point++) {
    const character = String.fromCodePoint(point);
    if (casesOf(character).some((other) => folded(other) !== folded(character))) differing.push(character);
  }
  expect(differing).toEqual([]);
});

test("the filter's stored form stays the same", () => {
  const filter = new Filter();
  for (const [n, memo] of WORDS.entries()) addToFilter(filter, { ...recordAt(n), result: memo });
  // If this fails, stored summaries would hide records. Add a migration that deletes them.
  expect(digestText(filter.pages().join())).toMatchInlineSnapshot(
    `"01fa0facb38ca9cf69647ed3715a8b3dd983aa0f50175c01dee6d0f707eae40b"`,
  );
});

onBothStores((store) => {
  test("a search finds exactly what a scan of every record finds", async () => {
    const { log, records, catchUp, summarized, found, target } = await longLog(store, 4);
    const other = await openDesk(store, { target });
    await Promise.all([catchUp(), other.gate.forService.summaries.catchUp()]);
    expect(await summarized()).toEqual([0, 1, 2, 3]);

    let hits = 0;
    await fc.assert(
      fc.asyncProperty(filters, fc.constantFrom("newest", "oldest"), async (filter, order) => {
        const scanned = [];
        for await (const { seq } of log.stream(filter)) if (scanned.push(seq) > 300) return;
        hits += Math.sign(scanned.length);
        const paged = [];
        let cursor: string | undefined;
        do {
          const page = await other.gate.log.search({ ...filter, order, cursor, limit: 100, partial: true });
          paged.push(...page.records.map(({ seq }) => seq));
          cursor = page.next;
        } while (cursor);
        expect(order === "oldest" ? paged : paged.reverse()).toEqual(scanned);
      }),
      { seed: 17, numRuns: 150 },
    );
    expect(hits).toBeGreaterThan(20);

    for (const text of WORDS.flatMap((one) => [one, one.toUpperCase(), [...one].slice(1).join("")])) {
      if (text === "") continue;
      const expected = records.filter((record) => hasWord(record, text)).map(({ seq }) => seq);
      expect(await found({ text, order: "oldest" }), text).toEqual(expected);
    }
  });

  test("counts are those of the records, for every range, bucket and set of tenants", async () => {
    const { log, records, catchUp } = await longLog(store, 4);
    await catchUp();
    const bucketMs = fc.constantFrom(MINUTE, 7 * MINUTE, 30 * MINUTE, 3 * HOUR, DAY);
    const ranges = fc.record({
      since: fc.oneof(fc.constant(0), time),
      until: sometimes(time),
      bucketMs,
      tenants: fc.option(tenants, { nil: undefined, freq: 2 }),
    });
    await fc.assert(
      fc.asyncProperty(ranges, async (range) => {
        const expected = {};
        for (const { at, tenant, outcome, code, stage, observed } of records) {
          if (at < range.since || at > range.until || range.tenants?.includes(tenant) === false) continue;
          const key = [at - (at % range.bucketMs), code === "replayed" ? "replay" : outcome, stage, observed];
          expected[key] = (expected[key] ?? 0) + 1;
        }
        const counts = await log.counts(range);
        const keyed = counts.map(({ at, outcome, stage, observed, count }) => [
          [at, outcome, stage, +!!observed],
          count,
        ]);
        expect(Object.fromEntries(keyed)).toEqual(expected);
      }),
      { seed: 17, numRuns: 60 },
    );
  });

  test("searches and counts take a summary's word, and exports do not", async () => {
    const { log, sql, catchUp, found } = await longLog(store, 1);
    await catchUp();
    const counted = async () =>
      (await log.counts({ since: 0, bucketMs: DAY })).reduce((sum, row) => sum + row.count, 0);
    await sql(
      `UPDATE scopegate_summary_pages SET bits = '${"0".repeat(480)}'; UPDATE scopegate_summaries SET counts = '[]'`,
    );
    expect([await found({ tenant: "pilot" }), await counted()]).toEqual([[], 100]);
    expect((await log.stream({ tenant: "pilot" })[Symbol.asyncIterator]().next()).value).toMatchObject({ seq: 1 });
  });

  test("a summary goes with any record that is erased, removed or edited, and is made again without it", async () => {
    const { log, sql, time, target, catchUp, summarized, found } = await longLog(store, 3);
    await sql("UPDATE scopegate_log SET salt = 'salt'");
    // So that what pruning logs comes after these records.
    await sql("UPDATE scopegate_heads SET seq = 7000");
    await catchUp();
    const pages = () => sql("SELECT bits FROM scopegate_summary_pages WHERE summary = 0");
    const before = await pages();
    expect(await found({ text: "straße" })).toEqual([1986]);

    time.now = START + 3000 * 5000;
    await log.prune({ payloadsMs: 0 });
    expect([await summarized(), await pages()]).toEqual([[2], []]);
    if (store === sqliteStore) {
      const files = ["", "-wal"].map((ending) => readFileSync(target + ending, "latin1")).join();
      expect(before.filter(({ bits }) => files.includes(bits.slice(0, 40)))).toEqual([]);
    }
    await catchUp();
    expect(await found({ text: "straße" })).toEqual([]);
    expect(await found({ tenant: "pilot" })).toEqual([4, 3, 2, 1]);

    await sql("UPDATE scopegate_log SET tool = 'edited' WHERE seq = 5000; DELETE FROM scopegate_log WHERE seq = 1");
    expect(await summarized()).toEqual([1]);
    expect(await sql("SELECT summary FROM scopegate_summary_tenants WHERE summary <> 1")).toEqual([]);
    expect(await found({ tool: "edited" })).toEqual([5000]);
  });

  test("a summary of text that was pruned while it was being made is not stored", async () => {
    const { log, sql, time, catchUp, summarized } = await longLog(store, 1);
    await sql("UPDATE scopegate_log SET salt = 'salt'; UPDATE scopegate_heads SET seq = 3000");
    time.now = START + 50 * 5000;
    const { addText } = Filter.prototype;
    let pruning: Promise<unknown> | undefined;
    const spy = vi.spyOn(Filter.prototype, "addText").mockImplementation(function (text) {
      pruning ??= log.prune({ payloadsMs: 0 });
      addText.call(this, text);
    });
    await catchUp();
    spy.mockRestore();
    expect(await pruning).toMatchObject({ payloads: 49 });
    expect(await summarized()).toEqual([]);
  });

  test("a stretch with too much text for a filter is read in full", async () => {
    const { sql, catchUp, found } = await longLog(store, 1);
    const noise = numbers(0, 20_000)
      .map((n) => Buffer.from(digestText(`${n}`), "hex").toString("base64url"))
      .join("");
    await sql(`UPDATE scopegate_log SET result = '${noise} needle' WHERE seq = 5`);
    await catchUp();
    expect((await sql("SELECT pages FROM scopegate_summaries")).map(({ pages }) => +pages)).toEqual([0]);
    expect(await found({ text: "needle" })).toEqual([5]);
  });

  test("a read-only ledger is searched with the summaries that it has", async () => {
    const { gate, sql, catchUp, target } = await longLog(store, 2);
    await catchUp();
    await sql("DELETE FROM scopegate_summaries WHERE id = 0");
    await gate.close();
    await store.makeReadOnly(target);
    const { log, forService } = (await openDesk(store, { target })).gate;
    await expect(forService.summaries.catchUp()).rejects.toMatchObject({ code: "unavailable" });
    expect((await log.search({ tool: "rare_tool" })).records.map(({ seq }) => seq)).toEqual([2901, 1]);
  });

  if (store === sqliteStore) {
    test("a search that misses many summaries has them made", async () => {
      const { found, summarized } = await longLog(store, 9);
      await found({ text: "absent" });
      await vi.waitFor(async () => expect(await summarized()).toContain(8), { timeout: 20_000 });
    });
    return;
  }

  test("a record that is committed after later ones is in its stretch's summary", async () => {
    const { gate, sql, target } = await openDesk(store);
    const late = await new pg.Client(target).connect();
    onTestFinished(() => late.end());
    await late.query(`BEGIN; ${insertSql([{ ...recordAt(1), tool: "late" }])}`);
    await sql(insertSql(numbers(2, STRETCH_IDS + 10).map((n) => recordAt(n))));
    const impatient = await openDesk(store, { target, timeoutMs: 500 });
    await expect(impatient.gate.forService.summaries.catchUp()).rejects.toThrow("has not ended");

    await Promise.all([gate.forService.summaries.catchUp(), late.query("SELECT pg_sleep(0.3); COMMIT")]);
    expect(await sql("SELECT id FROM scopegate_summaries")).toHaveLength(1);
    expect((await gate.log.search({ tool: "late" })).records).toHaveLength(1);
  });
});
