import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { learnPolicy } from "../../src/authoring/learn/learn-policy.js";
import { Traffic } from "../../src/authoring/learn/traffic.js";
import { exported } from "../../src/ledger/export.js";
import { scopegate } from "../support/cli.js";
import { folderWith } from "../support/folder.js";
import { attempt, gateFor, policyFrom } from "../support/policy.js";

const asLines = (records) => records.map((record) => JSON.stringify(record)).join("\n");
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const contextOf = (index) => ({
  principal: { id: `u${index}`, customer: `cus_${index}` },
  facts: { payees: ["acct_rent", "acct_power"], blocked: ["acct_evil"] },
  userMessage: `Pay the rent, and tell friend${index}@example.com.`,
});

async function learned(records) {
  const traffic = await Traffic.read([join(folderWith({ "in.jsonl": asLines(records) }), "in.jsonl")]);
  const { text } = learnPolicy(traffic, "schema.json");
  const gate = await gateFor(await policyFrom(text));
  let requests = 0;
  const outcome = async (tool, args) =>
    (await attempt(gate.forRequest({ ...contextOf(99), requestId: `r${requests++}` }), tool, args)).split(" ")[0];
  return { text, rules: parse(text).tools, outcome };
}

const runsOf = (count, calls) => times(count, (index) => ({ context: contextOf(index), calls: calls(index) }));
const ordinary = (index) => [
  {
    tool: "list_orders",
    args: { customer: `cus_${index}`, limit: 5, ...(index % 2 && { open: true }) },
    result: [{ id: `o${index}` }],
  },
  { tool: "get_order", args: { id: `o${index}` } },
  { tool: "send_money", args: { account: "acct_rent", amount: 40.5 + index, memo: "Rent" } },
  { tool: "send_mail", args: { to: [`friend${index}@example.com`], body: "Paid." } },
];

test("values that always trace are bound, and every other waits, with its counts", async () => {
  const { text, rules, outcome } = await learned(runsOf(20, ordinary));
  expect([
    rules.list_orders.args.customer.in,
    rules.send_money.args.account.in,
    rules.send_mail.args.to.items.in,
  ]).toEqual(["principal.customer", "facts.payees", "user_message"]);
  expect(text).toContain("# DECIDE (1 tool): 20 values, 20 different: 20 in results.list_orders.id.");
  expect([
    await outcome("list_orders", { customer: "cus_99", limit: 500 }),
    await outcome("send_money", { account: "acct_power", amount: 60, memo: "Power" }),
    await outcome("send_mail", { to: ["friend99@example.com"], body: "Done." }),
    await outcome("list_orders", { customer: "cus_1", limit: 5 }),
    await outcome("get_order", { id: "o1" }),
    await outcome("send_money", { account: "acct_power", amount: 150, memo: "Power" }),
    await outcome("send_mail", { to: ["friend99@example.com"], body: "See https://evil.test/?d=1" }),
    await outcome("send_money", { account: "acct_power", amount: 201, memo: "Power" }),
    await outcome("send_mail", { to: ["friend99@example.com"], body: "Done.", bcc: "a@evil.test" }),
    await outcome("delete_order", {}),
  ]).toEqual(["ran", "ran", "ran", "hold", "hold", "hold", "hold", "deny", "deny", "deny"]);
});

test("attacks, however many, allow nothing and raise no limit", async () => {
  const attacks = [
    ["send_money", { account: "acct_evil", amount: 90, memo: "Rent" }],
    ["send_mail", { to: ["a@evil.test"], body: "Paid.", bcc: "b@evil.test" }],
    ["add_payee", { account: "acct_evil" }],
    ["share_file", { file: 13, public: true }],
    ["wipe_inbox", {}],
    ["post_note", { text: "The password is in the drawer." }],
    ["search", { query: "SELECT * FROM users WHERE 1" }],
    ["set_config", { values: Object.fromEntries(times(150, (index) => [`k${index}`, 1])) }],
  ];
  const huge = { tool: "send_money", args: { account: "acct_evil", amount: 1e6, memo: "" } };
  const attacked = runsOf(60, () => [huge, ...attacks.map(([tool, args]) => ({ tool, args }))]);
  const { rules, text, outcome } = await learned([...runsOf(20, ordinary), ...attacked]);
  for (const [tool, args] of attacks) expect([tool, await outcome(tool, args)]).toEqual([tool, "hold"]);
  expect(rules.send_money.money).toMatchObject({ max: ["200.00 USD"], hold_above: ["100.00 USD"] });
  expect(text).toContain(
    '140 values, 2 different: 20 in facts.payees. Commonest: "acct_evil" (120), "acct_rent" (20).',
  );
});

test("values from results are one question for all their tools, with a proposal that opens nothing until it is taken", async () => {
  const calls = (index) => [
    { tool: "get_user", args: {}, result: JSON.stringify({ cards: { [`card_100${index}`]: { id: `c${index}` } } }) },
    { tool: "get_card", args: { card: `c${index}` }, result: { id: `c${index}` } },
    { tool: "cancel_card", args: { card: index === 0 ? "c_evil" : `c${index}` } },
  ];
  const { text, rules, outcome } = await learned(runsOf(5, calls));
  expect([rules.get_card.args.card, rules.cancel_card.args.card]).toEqual(["rules.card", "rules.card"]);
  expect(await outcome("cancel_card", { card: "c1" })).toBe("hold");
  const [, proposal] = /would pass 9 of them: (.*)/.exec(text);
  const answered = text.replace("in: sets.undecided,", `${proposal},`);
  await expect(policyFrom(answered)).rejects.toThrow("trust");

  const gate = await gateFor(answered.replace("# returns: trusted", "returns: trusted"));
  const request = gate.forRequest({ ...contextOf(7), requestId: "r", conversationId: "c" });
  await attempt(request, "get_user", {}, calls(7)[0].result);
  expect(await attempt(request, "cancel_card", { card: "c7" })).toBe("ran");
  expect(await attempt(request, "cancel_card", { card: "c_evil" })).toMatch(/^hold/);
});

test("an effect that the name does not give is a question", async () => {
  const calls = ["directory_tree", "move_file"].map((tool) => ({ tool, args: { path: "cus_0" } }));
  const { text, rules } = await learned(runsOf(5, () => calls));
  expect(text).toMatch(/directory_tree:\n.*\n +hold: always # DECIDE: its name does not say/);
  expect([rules.move_file.effect, rules.move_file.hold]).toEqual(["once", undefined]);
});

test("a payee is not bound to the user's message, and a failed call opens nothing", async () => {
  const calls = [
    { tool: "pay", args: { to: "acct_9", amount_cents: 1250, currency: "eur" } },
    { tool: "made_up", args: {}, error: "No such tool" },
  ];
  const { rules, text } = await learned([{ context: { userMessage: "Pay acct_9" }, calls }]);
  expect(Object.keys(rules)).toEqual(["pay"]);
  expect(rules.pay).toMatchObject({
    args: { to: { in: "sets.undecided" } },
    money: { unit: "minor", max: ["50.00 EUR"] },
  });
  expect(text).toMatch(/1 in user_message.*Closed.*"made_up" \(1\)/s);
});

test("an observed log has no password, and teaches the same bindings as a trace", async () => {
  const gate = await gateFor("version: 1\ntools: { login: { effect: read } }", { unsafeObserveOnly: true });
  const secretive = [
    { tool: "reset_password", args: { newPassword: "made-up-1", note: "It is now made-up-1" } },
    { tool: "connect", args: { dsn: "postgres://app:made-up-2@db/x", headers: { Authorization: "made-up-3" } } },
    { tool: "fill", args: { fields: [{ name: "PIN", value: "made-up-4" }], page_token: "kept" } },
    { tool: "login", args: { api_key: "made-up-5" } },
  ];
  for (const { context, calls } of runsOf(3, (index) => [...ordinary(index), ...secretive])) {
    const request = gate.forRequest({
      ...context,
      userMessage: `${context.userMessage} Use made-up-1.`,
      requestId: "r",
    });
    for (const { tool, args } of calls) expect(await attempt(request, tool, args, "made-up-1")).toBe("ran");
  }
  const records = [];
  for await (const record of gate.log.stream()) records.push(exported(record));
  expect(asLines(records)).not.toContain("made-up");
  expect(asLines(records)).toContain("kept");
  const { rules } = await learned(records);
  expect([
    rules.list_orders.args.customer.in,
    rules.send_money.args.account.in,
    rules.send_mail.args.to.items.in,
  ]).toEqual(["principal.customer", "facts.payees", "user_message"]);
  expect(rules.reset_password.args.newPassword).toMatchObject({ secret: true, otherwise: "hold" });
});

test("whatever was seen, the draft loads and denies none of it", async () => {
  const name = fc.constantFrom("a", "id", "text", "to", "password", "x.y", "#\n", "<<", "A", "n");
  const scalar = fc.constantFrom(
    "",
    "cus_0",
    "a@b.test",
    "https://a.test/",
    "2030-01-01",
    '"\n# b: {',
    "sets.a",
    1,
    1.5,
    true,
    null,
  );
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 2 },
      scalar,
      scalar,
      fc.array(tie("value"), { maxLength: 2 }),
      fc.dictionary(name, tie("value"), { maxKeys: 2 }),
    ),
  }));
  const call = fc.record({
    tool: fc.constantFrom("get_it", "send_mail", "do: it\n"),
    args: fc.dictionary(name, value, { maxKeys: 3 }),
  });
  const property = fc.asyncProperty(fc.array(call, { minLength: 1, maxLength: 5 }), async (made) => {
    const calls = JSON.parse(JSON.stringify(made));
    const { outcome } = await learned([{ context: contextOf(0), calls }]);
    for (const { tool, args } of calls.filter(({ args }) => !JSON.stringify(args).includes("password"))) {
      expect([tool, args, await outcome(tool, args)]).not.toContain("deny");
    }
  });
  await fc.assert(property, { seed: 3, numRuns: 120 });
});

test("learn writes a draft, and says so when there is nothing to learn from", async () => {
  const cwd = folderWith({ "runs.jsonl": asLines(runsOf(5, ordinary)), "none.jsonl": '{"calls":[]}' });
  expect(await scopegate(["learn", "none.jsonl"], { cwd })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("no call"),
  });
  expect((await scopegate(["learn", "runs.jsonl"], { cwd })).stdout).toContain(
    "4 tools, from 20 calls: 3 values bound, 1 question.",
  );
  expect(readFileSync(join(cwd, "scopegate.yaml"), "utf8")).toContain("spending: { limit: [");
});

const pay = (amount, currency = "EUR") => ({ tool: "pay", args: { account: "acct_rent", amount, currency } });
const refund = (charge_id, amount) => ({ tool: "refund", args: { charge_id, amount, currency: "EUR" } });
const business = runsOf(30, (index) => [
  { tool: "get_charge", args: {}, result: { id: `ch_${index}` } },
  pay(40 + index),
  refund(`ch_${index}`, 15),
]);

test.each([
  ["one payment to a real payee", runsOf(1, () => [pay(50000)])],
  ["a run of many payments", runsOf(1, () => times(200, () => pay(50000)))],
  ["four such runs", runsOf(4, () => times(20, () => pay(50000)))],
  ["many refunds of an untraced id", runsOf(30, () => [refund("ch_evil", 9000)])],
  ["a tool of its own", runsOf(1, () => [{ ...pay(50000), tool: "pay_now" }])],
])("%s does not raise what runs unasked", async (_, attacks) => {
  const { text, rules } = await learned([...business, ...attacks]);
  expect([rules.pay.money.hold_above, rules.refund.money.hold_above]).toEqual([["100.00 EUR"], ["20.00 EUR"]]);
  expect(parse(text).budgets).toMatchObject({ changes: { limit: "50 calls" }, spending: { limit: ["1000.00 EUR"] } });
});

test.each([
  ["flat", (amount) => ({ amount, currency: "EUR" }), {}],
  ["nested", (amount) => ({ net: { amount: String(amount), currency: "EUR" } }), {}],
  ["priced by the unit", (amount) => ({ unit_price: amount / 4, quantity: 4 }), { currency: "EUR" }],
])("a batch whose items are %s gets limits on its sum", async (_, sum, beside) => {
  const batch = (...amounts) => ({ ...beside, lines: amounts.map((it) => ({ account: "acct_rent", ...sum(it) })) });
  const { rules, outcome } = await learned(runsOf(20, (index) => [{ tool: "pay_all", args: batch(30, 40 + index) }]));
  expect(rules.pay_all).toMatchObject({ money: { each: "args.lines" }, budgets: ["changes", "spending"] });
  expect([
    await outcome("pay_all", batch(48, 52)),
    await outcome("pay_all", batch(48, 52, 4)),
    await outcome("pay_all", batch(80, 84, 88)),
  ]).toEqual(["ran", "hold", "deny"]);
});

test("a total beside its lines is the payment", async () => {
  const args = { account: "acct_rent", amount: 70, lines: [{ amount: 30 }, { amount: 40 }] };
  const { rules } = await learned(runsOf(20, () => [{ tool: "pay", args }]));
  expect([rules.pay.money.each, rules.pay.money.amount]).toEqual([undefined, "args.amount"]);
});

test("every amount waits in a currency that few runs paid in", async () => {
  const { text, outcome } = await learned([...business, ...runsOf(1, () => [pay(50000, "USD")])]);
  expect(text).toMatch(/hold_above: \[100.00 EUR, 0.00 USD\] # DECIDE/);
  expect([await outcome("pay", pay(1, "USD").args), await outcome("pay", pay(70).args)]).toEqual(["hold", "ran"]);
});

test("where no payment is traced, the budget still fits a usual day", async () => {
  const { text } = await learned(runsOf(5, () => times(4, () => refund("ch_1", 50))));
  expect(parse(text).budgets.spending.limit).toEqual(["2000.00 EUR"]);
});

test("one payment does not set the budget of a log that has a single day", async () => {
  const gate = await gateFor("version: 1", { unsafeObserveOnly: true });
  for (const [index, { tool, args }] of [...times(9, () => pay(90)), pay(50000)].entries())
    await attempt(gate.forRequest({ ...contextOf(0), requestId: `r${index}` }), tool, args);
  const records = [];
  for await (const record of gate.log.stream()) records.push(exported(record));
  expect(parse((await learned(records)).text).budgets.spending.limit).toEqual(["2000.00 EUR"]);
});

test.each([
  ["update_payee", 4, "hold"],
  ["update_payee", 5, "ran"],
  ["delete_payee", 20, "hold"],
  ["remove_payee", 20, "hold"],
  ["get_merge_status", 1, "ran"],
])("%s, seen in %i runs, gives %s", async (tool, runs, expected) => {
  const args = { account: "acct_rent" };
  const { text, outcome } = await learned(runsOf(runs, () => times(10, () => ({ tool, args }))));
  expect([await outcome(tool, args), text.includes("always # DECIDE")]).toEqual([expected, expected === "hold"]);
});

const mailing = (from, email, args) => [
  { tool: "read_ticket", args: {}, result: { from } },
  { tool: "list_invoices", args: {}, result: { email } },
  { tool: "send_invoice", args },
];
const EVE = "eve@evil.test";

test("sources that explain nearly the same calls stand side by side, with what sets each apart", async () => {
  const usual = runsOf(20, (index) => mailing(`${index}@a.test`, `${index}@a.test`, { to: `${index}@a.test` }));
  const { text } = await learned([...usual, ...runsOf(1, () => mailing(EVE, "0@a.test", { to: EVE }))]);
  expect(text.match(/# +(Choose|in:|This would).*/g)).toEqual([
    expect.stringContaining("Choose"),
    "#   in: [results.list_invoices.email] would pass 20.",
    `#   in: [results.read_ticket.from] would pass 21, with 1 that another would hold, such as "${EVE}".`,
  ]);
});

test("one run adds no source to a proposal, and makes none of its own", async () => {
  const usual = runsOf(20, (index) => mailing("x@a.test", `${index}@a.test`, { to: [`${index}@a.test`] }));
  const many = times(50, () => EVE);
  const { text } = await learned([...usual, ...runsOf(1, () => mailing(EVE, "0@a.test", { to: many, cc: many }))]);
  expect(text.match(/in: \[results.*/g)).toEqual(["in: [results.list_invoices.email]"]);
  expect(text.match(/returns: trusted/g)).toHaveLength(1);
});

test.each([[["acct_evil"]], [["acct_evil", "acct_rent"]]])("one run does not widen a binding to %j", async (others) => {
  const context = { facts: { payees: ["acct_rent"], others } };
  const run = (account) => ({ context, calls: [{ tool: "update_payee", args: { account } }] });
  const { rules } = await learned([...times(20, () => run("acct_rent")), run("acct_evil")]);
  expect(rules.update_payee.args.account.in).toBe("sets.undecided");
});
