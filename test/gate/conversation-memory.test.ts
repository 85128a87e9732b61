import { readFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { expect, test, vi } from "vitest";
import { loadPolicy } from "../../src/index.js";
import { folderWith } from "../support/folder.js";
import { attempt, gateFor } from "../support/policy.js";

const DENIED = "deny value_not_allowed";
const context = { principal: { id: "u" }, requestId: "r", conversationId: "c" };
const policyWith = (value, more = {}) =>
  loadPolicy({
    version: 1,
    tools: { read: { effect: "read" }, other: { effect: "read" }, send: { effect: "read", args: { value } }, ...more },
  });
const NOT_READ = { not_in: "results.read" };
const newLedger = () => join(folderWith(), "ledger.db");
const send = (gate, value) => attempt(gate.forRequest(context), "send", { value });
const read = (gate, result, tool = "read") => attempt(gate.forRequest(context), tool, {}, result);

test("a turn with no call reaches other gates, and is stored by the time the gate has closed", async () => {
  const [policy, ledger] = [await policyWith({ not_in: "user_message" }), newLedger()];
  const [here, there] = [await gateFor(policy, { ledger }), await gateFor(policy, { ledger })];
  here.forRequest({ ...context, userMessage: "my id is X99" });
  await vi.waitFor(async () => expect(await send(there, "X99")).toBe(DENIED));
  here.forRequest({ ...context, userMessage: "or Y77" });
  await here.close();
  expect([await send(there, "Y77"), await send(there, "Z55")]).toEqual([DENIED, "ran"]);
});

test("a gate that only looks at a ledger stores no message in it", async () => {
  const [policy, ledger] = [await policyWith({ in: "user_message" }), newLedger()];
  const owner = await gateFor(policy, { ledger });
  const visitor = await gateFor(policy, { ledger, existingLedger: true });
  visitor.forRequest({ ...context, userMessage: "X99" });
  await visitor.close();
  expect(await send(owner, "X99")).toBe(DENIED);
});

test("a result whose write failed is stored once the ledger is back", async () => {
  const [policy, ledger] = [await policyWith(NOT_READ), newLedger()];
  const [here, there] = [await gateFor(policy, { ledger, timeoutMs: 100 }), await gateFor(policy, { ledger })];
  const blocker = new Database(ledger);
  await here.forRequest(context).guard("read", () => blocker.exec("BEGIN IMMEDIATE") && { id: "late" })({});
  blocker.exec("COMMIT").close();
  expect([await send(there, "late"), await send(there, "fresh")]).toEqual([DENIED, "ran"]);
});

test("a result that never arrives leaves its rule unsure elsewhere, but not beside the running call", async () => {
  const [policy, ledger] = [await policyWith(NOT_READ), newLedger()];
  const [here, there] = [await gateFor(policy, { ledger }), await gateFor(policy, { ledger })];
  const ticket = await here.forRequest(context).admit({ tool: "read", args: {} });
  expect([await send(here, "fresh"), await send(there, "fresh")]).toEqual(["ran", DENIED]);
  await ticket.settle({ status: "unknown" });
  expect(await send(there, "fresh")).toBe("ran");
});

test.each([true, false])(
  "after a restore, what was lost counts as seen (it had been read back: %s)",
  async (wasRead) => {
    const [policy, ledger] = [await policyWith(NOT_READ), newLedger()];
    const gate = await gateFor(policy, { ledger });
    const copy = async (from, to) => {
      const source = new Database(from);
      await source.backup(to);
      source.close();
    };
    await read(gate, { id: "one" });
    await copy(ledger, `${ledger}.bak`);
    await read(gate, { id: "two" });
    if (wasRead) expect(await send(gate, "fresh")).toBe("ran");
    await copy(`${ledger}.bak`, ledger);
    const reading = await read(gate, { id: "three" });
    expect([await send(gate, "two"), await send(gate, "three")].join()).toMatch(/^deny \w+,deny \w+$/);
    await gate.close();
    if (reading === "ran") expect(await send(await gateFor(policy, { ledger }), "two")).toBe(DENIED);
  },
);

test.each([
  ["is added", { type: "text" }, NOT_READ, "read", DENIED],
  ["gains ignore_case", NOT_READ, { ...NOT_READ, ignore_case: true }, "read", DENIED],
  ["is added on messages", { type: "text" }, { not_in: "user_message" }, "read", DENIED],
  ["is added on a tool that has not answered yet", { type: "text" }, NOT_READ, "other", "ran"],
  ["only gains a length", NOT_READ, { ...NOT_READ, max_length: 9 }, "read", "ran"],
])("a rule that %s knows what it has missed", async (_, before, after, tool, outcome) => {
  const gate = await gateFor(await policyWith(before));
  await attempt(gate.forRequest({ ...context, userMessage: "hello" }), tool, {}, { id: "seen" });
  await gate.reload(await policyWith(after));
  expect(await send(gate, "fresh")).toBe(outcome);
  expect(await attempt(gate.forRequest({ ...context, conversationId: "new" }), "send", { value: "fresh" })).toBe("ran");
});

test("a long id is kept digit for digit in JSON text, and a rounded number vouches for nothing", async () => {
  const [id, rounded] = ["1234567890123456789", "1234567890123456800"];
  const outcomes = async (rule, result) => {
    const gate = await gateFor(await policyWith(rule));
    await read(gate, result);
    return [await send(gate, id), await send(gate, rounded)];
  };
  const vouching = { in: { unsafe_trust: "results.read.id" } };
  expect(await outcomes(vouching, `{"note": "a \\" ${id}", "id": ${id}}`)).toEqual(["ran", DENIED]);
  expect(await outcomes(NOT_READ, `{"id": ${id}}`)).toEqual([DENIED, "ran"]);
  expect(await outcomes(vouching, { id: Number(id) })).toEqual([DENIED, DENIED]);
  expect(await outcomes(NOT_READ, { id: Number(id) })).toEqual([DENIED, DENIED]);
});

const words = (count, from = 0) => Array.from({ length: count }, (_, index) => `w${((from + index) * 7919) % 30_000}`);

test("one 3 MB result does not fill a conversation, and 20,000 phrases are each answered", async () => {
  const gate = await gateFor(await policyWith({ items: { not_in: { mentioned_in: "results.read" } } }));
  const text = words(450_000);
  await read(gate, text.join(" "));
  const unseen = text.slice(0, 20_000).map((word, index) => `${text[index + 2]} ${word}`);
  expect([await send(gate, unseen), await send(gate, [...unseen, text.slice(7, 10).join(" ")])]).toEqual([
    "ran",
    DENIED,
  ]);
});

test("a search that is built to be slow is cut short, and refuses", async () => {
  const gate = await gateFor(await policyWith({ items: { not_in: { mentioned_in: "results.read" } } }));
  await read(gate, "a b ".repeat(100_000));
  const phrase = `${"a b ".repeat(5)}b`;
  expect([await send(gate, [phrase]), await send(gate, Array(5000).fill(phrase))]).toEqual(["ran", DENIED]);
});

test("a word's digest cannot be made from the ledger alone", async () => {
  const stored = async () => {
    const ledger = newLedger();
    const gate = await gateFor(await policyWith({ in: "user_message" }), { ledger });
    gate.forRequest({ ...context, userMessage: "pin 4711" });
    await gate.close();
    expect(await send(await gateFor(await policyWith({ in: "user_message" }), { ledger }), "4711")).toBe("ran");
    const database = new Database(ledger);
    const entries = database.prepare("SELECT entry FROM scopegate_entries WHERE entry LIKE '%tokens%'").pluck().all();
    database.close();
    const [id, body] = JSON.parse(entries[0]);
    return [id, ...JSON.parse(body).packed.tokens.filter(Boolean)];
  };
  const [first, second] = [await stored(), await stored()];
  expect(first.filter((digest) => second.includes(digest))).toEqual([]);
});

test("entries that release 0.1 stored still match", async () => {
  const { policy, entries, outcomes } = JSON.parse(
    readFileSync(new URL("../fixtures/conversation-v1.json", import.meta.url), "utf8"),
  );
  const [loaded, ledger] = [await loadPolicy(policy), newLedger()];
  const first = await gateFor(loaded, { ledger });
  await read(first, undefined, "open");
  await first.close();
  const database = new Database(ledger);
  for (const [index, entry] of entries.entries()) {
    database.exec("UPDATE scopegate_conversations SET last_seq = last_seq + 1");
    database
      .prepare(
        "INSERT INTO scopegate_entries (id, conversation, seq, entry) SELECT ?, id, last_seq, ? FROM scopegate_conversations",
      )
      .run(`old ${index}`, entry);
  }
  database.close();
  const request = (await gateFor(loaded, { ledger })).forRequest(context);
  for (const [args, outcome] of outcomes) expect([args, await attempt(request, "send", args)]).toEqual([args, outcome]);
});

test.each([
  ["as it was", { one_of: ["a"] }],
  ["and denies it", { one_of: ["b"] }],
])("a replayed result counts in another conversation, where the policy has the call's rule %s", async (_, to) => {
  const tools = (rule) => ({
    post: { effect: "once", args: { to: rule } },
    erase: { effect: "repeatable", after_untrusted: "deny" },
  });
  const ledger = newLedger();
  const gateWith = async (rule) => gateFor(await policyWith({ not_in: "results.post" }, tools(rule)), { ledger });
  const [first, second, third] = [await gateWith({ one_of: ["a"] }), await gateWith(to), await gateWith(to)];
  await attempt(first.forRequest(context), "post", { to: "a" }, { reply: "X99" });

  const elsewhere = { ...context, conversationId: "other" };
  const outcomes = async (request) => [
    await attempt(request, "send", { value: "X99" }),
    await attempt(request, "send", { value: "Y77" }),
    await attempt(request, "erase", {}),
  ];
  const replayed = await second.forRequest(elsewhere).guard("post", () => "ran again")({ to: "a" });
  expect(replayed).toEqual({ reply: "X99" });
  expect(await outcomes(third.forRequest(elsewhere))).toEqual([DENIED, "ran", "deny after_untrusted"]);
});

test("a replayed result is withheld when the conversation cannot be told of it", async () => {
  let isDown = false;
  const gate = await gateFor(await policyWith({ not_in: "results.post" }, { post: { effect: "once" } }), {
    clock: () => (isDown ? Number.NaN : Date.now()),
    onEvent: ({ type }) => (isDown = type === "replay"),
  });
  await attempt(gate.forRequest(context), "post", {}, "X99");
  const ticket = await gate.forRequest({ ...context, conversationId: "other" }).admit({ tool: "post", args: {} });
  expect(ticket).toMatchObject({ status: "replayed", result: undefined });
});
