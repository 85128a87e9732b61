import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { MAX_HOLD_BYTES, STEP_HOLDS } from "../../src/ledger/summaries/waiting-holds.js";
import { DAY, MINUTE, onBothStores, openDesk, payments, SAM, START, sqliteStore, usd } from "./stores.js";

const WORDS =
  `Émile İstanbul istanbul ılık straße ΟΔΟΣ Привет 請求書 C:\\Tax say"hi 100% a_b status:null {"iban":null} line e\u0301`.split(
    " ",
  );
const TENANTS = ["acme", "globex", ""];
const SUMMARIZED = 2 * STEP_HOLDS;
const WAITING = SUMMARIZED + 20;

/** A ledger on which hold `n` has the request id `r<n>`, and was made at minute `n`. */
async function longQueue(store, count = WAITING) {
  const desk = await openDesk(store, { policy: { ...payments(), holds: { expires_after: "3d" } } });
  const ids = [];
  for (let n = 0; n < count; n++) {
    desk.time.now = START + n * MINUTE;
    const request = desk.gate.forRequest({
      principal: { id: `user${n % 7}`, tenant: TENANTS[n % 3] || undefined },
      requestId: `r${n}`,
      conversationId: `c${n >> 2}`,
      userMessage: `asked-${n}. ${WORDS[(n * 7) % WORDS.length]}`,
    });
    const memo = `memo-${n}. ${WORDS[n % WORDS.length]}`;
    const call =
      n % 5 ? { tool: "pay", args: usd(400 + n, `inv-${n}`, { memo }) } : { tool: "export", args: { text: memo } };
    ids.push((await request.admit(call)).decision.holdId);
  }
  const search = (query) => desk.gate.holds.search({ status: "pending", order: "oldest", limit: 500, ...query });
  return {
    ...desk,
    ids,
    search,
    found: async (query) => (await search(query)).holds.map(({ requestId }) => requestId),
    catchUp: () => desk.gate.forService.summaries.catchUp(),
    summarized: async () => (await desk.sql("SELECT id FROM scopegate_hold_summaries ORDER BY id")).map(({ id }) => id),
  };
}

const sometimes = (...values) => fc.oneof({ arbitrary: fc.constant(undefined), weight: 4 }, fc.constantFrom(...values));
const word = fc
  .tuple(
    fc.constantFrom(
      ...WORDS,
      "null",
      "null}",
      '":[',
      'why":"args',
      ":4",
      "origins",
      "daily",
      "memo-1",
      "asked-14",
      "401.00",
      "$533",
      "user3",
      "absent",
    ),
    fc.constantFrom("toString", "toUpperCase", "toLowerCase"),
  )
  .map(([whole, recase]) => whole[recase]());
const queries = fc.record({
  text: fc.array(word, { maxLength: 2 }).map((words) => words.join(" ")),
  tenant: sometimes(...TENANTS),
  tenants: sometimes([], ["acme"], ["globex", ""]),
  principal: sometimes("user0", "user4"),
  tool: sometimes("pay", "export"),
  conversationId: sometimes("c3", "c33"),
  code: sometimes("over_hold_threshold"),
  order: fc.constantFrom("newest", "oldest"),
  offset: sometimes(3, 400),
  limit: fc.constantFrom(1, 5, 25),
});

onBothStores((store) => {
  test("a search finds the same holds with summaries as without", async () => {
    const { ids, search, found, time, target, catchUp, summarized } = await longQueue(store);
    // The first ten have run out, and nothing has marked them so.
    time.now = START + 3 * DAY + 9 * MINUTE;
    const answers = async () => {
      const pages = [];
      for (const query of fc.sample(queries, { seed: 17, numRuns: 200 })) {
        const { holds, total } = await search(query);
        pages.push({ query, total, ids: holds.map(({ id }) => id) });
      }
      return pages;
    };
    const without = await answers();
    expect(without.filter(({ total }) => total > 0).length).toBeGreaterThan(50);

    const other = await openDesk(store, { target });
    await Promise.all([catchUp(), other.gate.forService.summaries.catchUp()]);
    expect(await summarized()).toEqual(ids.slice(0, SUMMARIZED));
    expect(await answers()).toEqual(without);
    expect(await found({ text: "MEMO-14" })).toEqual(["r14", ...Array.from({ length: 8 }, (_, n) => `r14${n}`)]);
    // Only the user wrote these.
    expect(await found({ text: "status:null asked-20." })).toEqual(["r20"]);
    for (const text of ["null", '"iban":null']) expect(await found({ text: `${text} asked-11.` })).toEqual(["r11"]);
    for (const n of [17, 18]) expect(await found({ text: `İSTANBUL memo-${n}.` })).toEqual([`r${n}`]);
  });

  test("a short queue gets no summaries", async () => {
    const { catchUp, summarized } = await longQueue(store, STEP_HOLDS - 1);
    await catchUp();
    expect(await summarized()).toEqual([]);
  });

  test("a hold with much text or a very long tenant is found without a summary", async () => {
    const { holdId, ids, found, catchUp, summarized } = await longQueue(store, STEP_HOLDS - 1);
    await holdId("long", "export", { text: `${"word ".repeat(MAX_HOLD_BYTES / 5)} needle` });
    const tenant = String.fromCharCode(...Array.from({ length: 1024 }, (_, n) => 0x4e00 + ((n * n * 31) % 20_000)));
    await holdId("wide", "export", { text: "needle" }, { principal: { id: "ann", tenant } });
    const short = await holdId("short", "export", { text: "needle" });
    await catchUp();
    expect(await summarized()).toEqual([...ids, short]);
    expect(await found({ text: "needle" })).toEqual(["long", "wide", "short"]);
  });

  test("a search of waiting holds takes a summary's word, and shows the hold itself", async () => {
    const { sql, search, catchUp } = await longQueue(store, STEP_HOLDS);
    await catchUp();
    await sql("UPDATE scopegate_hold_summaries SET words = 'planted'");
    const { holds, total } = await search({ text: "planted" });
    expect([total, holds[0].args]).toEqual([STEP_HOLDS, '{"text":"memo-0. Émile"}']);
  });

  test("a summary goes when its hold is answered, or its record is changed", async () => {
    const { gate, ids, sql, found, catchUp, summarized } = await longQueue(store, STEP_HOLDS);
    await catchUp();
    await gate.holds.approve(ids[0], SAM);
    await gate.holds.reject(ids[1], SAM);
    await sql(
      "UPDATE scopegate_log SET args = NULL WHERE request_id = 'r2'; DELETE FROM scopegate_holds WHERE request_id = 'r3'",
    );
    expect(await summarized()).toEqual(ids.slice(4));
    expect(await found({ conversationId: "c0" })).toEqual(["r2"]);
    expect(await found({ text: "memo-0.", status: "approved" })).toEqual(["r0"]);
  });

  test("a hold that is answered while its summary is made keeps none", async () => {
    const { gate, ids, found, catchUp, summarized } = await longQueue(store);
    await Promise.all([catchUp(), ...ids.slice(0, 100).map((id) => gate.holds.reject(id, SAM))]);
    expect((await summarized()).filter((id) => ids.indexOf(id) < 100)).toEqual([]);
    expect(await found({ text: "memo" })).toHaveLength(WAITING - 100);
  });

  test("pruning keeps a waiting hold's text, and leaves none of one that has run out", async () => {
    const { gate, time, target, found, catchUp, summarized } = await longQueue(store, STEP_HOLDS);
    await catchUp();
    time.now += MINUTE;
    await gate.log.prune({ payloadsMs: 0 });
    await catchUp();
    expect([(await summarized()).length, await found({ text: "memo-7." })]).toEqual([STEP_HOLDS, ["r7"]]);

    time.now += 4 * DAY;
    await gate.log.prune({ payloadsMs: 0, conversationsMs: 0 });
    expect(await summarized()).toEqual([]);
    if (store !== sqliteStore) return;
    expect(["", "-wal"].map((ending) => readFileSync(target + ending, "latin1")).join()).not.toMatch(/memo-|asked-/);
  });

  test("a secret that a later call gives is masked in what an earlier hold is found by", async () => {
    const { gate, sql, found, catchUp } = await longQueue(store, STEP_HOLDS - 1);
    const request = gate.forRequest({
      principal: { id: "ann" },
      conversationId: "c",
      userMessage: "My pin is horse-battery-9.",
    });
    await request.admit({ tool: "export", args: { text: "all" } });
    await catchUp();
    expect(await found({ text: "horse-battery" })).toHaveLength(1);
    await request.admit({ tool: "pay", args: usd(1, "a", { pin: "horse-battery-9" }) });
    expect(await found({ text: "horse-battery" })).toEqual([]);
    expect(await sql("SELECT id FROM scopegate_hold_summaries WHERE words LIKE '%horse%'")).toEqual([]);
  });
});
