// Small policies that between them use every key which affects a decision, each with the calls that it is about.
import { generatedValue, kindsOf } from "./generated-values.js";

const PAYEES = [
  { one_of: ["p", "q"] },
  { one_of: ["p", "P", "q"] },
  { one_of: ["p", "q"], ignore_case: true },
  { in: "sets.payees", ignore_case: true },
  { one_of: ["P", "q"] },
];
const WINDOWS = [
  ["1h", "24h", "forever"],
  ...[
    ["day", "month", "year"],
    ["day", "week"],
  ].map((periods) => [...periods.map((calendar) => ({ calendar, zone: "Europe/Berlin" })), "400d"]),
  [{ calendar: "day", zone: "UTC" }, "48h"],
];

/** What all the tools of a policy have in common. */
function planOf(choices) {
  const payment = choices.sometimes("pays", 0.45, () => choices.pick("payment", ["one", "one", "batch", "looked up"]));
  return {
    payment,
    currencies: choices.pick("currencies", [["USD"], ["USD", "EUR"]]),
    looksUp: payment === "looked up" || choices.sometimes("looks up", 0.25, () => true),
    hasBudget: payment || choices.sometimes("counted", 0.2, () => true),
    payee: choices.pick("payee", PAYEES),
  };
}

function amountsOf(currencies, figure) {
  return currencies.map((code) => `${figure}.00 ${code}`);
}

function budget(choices, { payment, currencies, looksUp }) {
  const fixed = (name, figures) =>
    payment ? currencies.map((code) => `${choices.climb(`${name} ${code}`, figures)}.00 ${code}`) : undefined;
  const given = { amount: looksUp ? "lookups.order.total" : "facts.limit", currency: "USD", unit: "major" };
  const limits = payment
    ? [fixed("limit", [100, 60]), ...(currencies.length > 1 ? [] : [given])]
    : [choices.climb("calls", ["3 calls", "2 calls"]), { calls: "facts.most" }];
  const pers = [[], ["principal.id"], [payment === "batch" ? "each.to" : "args.to"], looksUp && ["lookups.order.id"]];
  const per = choices.pick("per", pers.filter(Boolean));
  return {
    limit: choices.pick("limit", limits),
    window: choices.climb("window", choices.pick("windows", WINDOWS)),
    ...(per.length > 0 && { per }),
    ...choices.climb("asks", [{}, { hold_above: fixed("above", [50, 25]) ?? "1 calls" }]),
  };
}

function money(choices, { payment }, currencies) {
  const amounts = (name, figures) => amountsOf(currencies, choices.climb(name, figures));
  const amount = { one: "args.amount", batch: "each.amount", "looked up": "lookups.order.left" }[payment];
  return {
    amount,
    currency: "args.currency",
    unit: choices.pick("unit", ["major", "major", "major", "minor", "stripe"]),
    max: amounts("max", [60, 40]),
    ...choices.climb("asks", [{}, { hold_above: amounts("above", [20, 5]) }]),
    ...(payment === "batch" && {
      each: "args.all",
      ...choices.sometimes("times", 0.5, () => ({ times: "each.count" })),
      ...choices.climb("items", [{}, { max_each: amounts("item", [30, 10]) }]),
    }),
  };
}

function approval(choices, { payment }, currencies) {
  const entry = (own) => ({
    ...own.pick("role", [{}, { role: "manager" }, { role: "manager" }, { role: "finance" }]),
    ...own.climb("count", [{}, { count: 2 }]),
    ...(payment && own.climb("above", [{ above: amountsOf(currencies, 25) }, { above: amountsOf(currencies, 8) }, {}])),
  });
  const [first, second] = ["first", "second"].map((name) => entry(choices.within(name)));
  return choices.climb("entries", [{}, { approval: first }, { approval: [first, second] }]);
}

function repeats(choices, { payment }) {
  const named = payment === "batch" ? "each.to" : "to";
  return {
    ...choices.pick("identity", [{}, {}, { identity: "all" }, { identity: [named] }, { identity: [named, "v"] }]),
    ...choices.climb("retry", [{ retry_within: "24h" }, { retry_within: "1h" }, {}]),
    ...choices.sometimes("reconciles", 0.6, () => ({
      reconcile: { lookup: "sent", after: choices.climb("after", ["1m", "3h"]) },
    })),
  };
}

function failures(choices) {
  return {
    status: choices.climb("status", [[402, 429], [402]]),
    ...choices.climb("code", [{ code: ["declined"] }, {}]),
    ...choices.climb("text", [{ text_starts_with: ["Rate"] }, { text_starts_with: ["Rate limit"] }, {}]),
  };
}

function effect(choices, plan) {
  // Under `once`, a retry can share an earlier draw on a budget, so there it is no narrowing.
  const writes = () => choices[plan.hasBudget ? "pick" : "climb"]("writes", ["repeatable", "once"]);
  return choices.pick("effect", [
    () => ({ effect: plan.payment ? writes() : "read" }),
    () => ({ effect: writes() }),
    () => ({ effect: writes(), no_effect_on: failures(choices) }),
    () => ({ effect: "once", ...repeats(choices, plan) }),
    () => ({ effect: "once", ...repeats(choices, plan), no_effect_on: failures(choices) }),
  ])();
}

function requirements(choices, { looksUp }) {
  const may = (name, odds, ladder) => choices.sometimes(name, odds, () => choices.climb(name, [{}, ...ladder]));
  const on = (subject, ...rules) => rules.map((rule) => ({ [subject]: rule }));
  return {
    ...may("role", 0.2, on("principal.role", ["admin", "clerk"], "admin")),
    ...may("teams", 0.1, on("principal.teams", { contains: { one_of: ["x", "y"] } }, { contains: { one_of: ["x"] } })),
    ...may("barred", 0.1, on("principal.groups", { not_in: "facts.list" })),
    ...may("agent", 0.1, on("agent", ["main", "helper"], "main")),
    ...may("owner", looksUp ? 0.6 : 0, on("lookups.order.owner", { in: "principal.id" })),
    ...may("left", looksUp ? 0.3 : 0, on("lookups.order.left", { min: 10 }, { min: 20 })),
  };
}

/** One rule, and a function that draws arguments for it. */
function body(choices, plan, kinds) {
  const { payment, looksUp, hasBudget, payee } = plan;
  const currencies = choices.climb("currencies", [plan.currencies, ["USD"]]);
  const value = generatedValue(choices.within("v"), kinds);
  const item = { to: payee, amount: { type: "number" }, count: { type: "integer" } };
  const may = (name, odds, ladder) => choices.sometimes(name, odds, () => choices.climb(name, ladder));
  const require = requirements(choices.within("require"), plan);
  const rule = {
    ...effect(choices, plan),
    args: {
      v: value.rule,
      memo: { type: "text", optional: true },
      ...(payment === "batch" ? { all: { items: { fields: item } } } : { to: payee }),
      ...choices.climb("extra", [{ w: { type: "boolean", optional: true } }, {}]),
      ...(looksUp && { order: { one_of: ["o1", "o2", "o3"] } }),
      ...(looksUp && payment === "one" && may("bound", 0.6, [{}, { amount: { max: "lookups.order.left" } }])),
    },
    ...(looksUp && { lookups: { order: { key: "args.order" } } }),
    ...(Object.keys(require).length > 0 && { require }),
    ...(payment && { money: money(choices.within("money"), plan, currencies) }),
    ...(hasBudget && { budgets: ["shared"] }),
    ...may("hold", 0.25, [{}, { hold: "always" }]),
    ...may("taint", 0.25, [{}, { after_untrusted: "hold" }, { after_untrusted: "deny" }]),
    ...may("returns", 0.3, [{ returns: "trusted" }, {}]),
    ...choices.sometimes("approval", 0.4, () => approval(choices.within("approval"), plan, currencies)),
  };
  const draw = (random) => {
    const paid = () => ({ to: random.usually(["p", "P", "q"]), amount: random.pick([4, 10, 22, 30, 35, 50, 3000]) });
    const items = () =>
      Array.from({ length: random.between(1, 2) }, () => ({ ...paid(), count: random.usually([1, 2]) }));
    const { to, amount } = paid();
    return {
      v: value.draw(random),
      memo: random.usually([undefined, "one", "two"]),
      ...(payment === "batch" ? { all: items() } : { to }),
      ...(payment === "one" && { amount }),
      ...(payment && { currency: random.pick(plan.currencies) }),
      ...(looksUp && { order: random.usually(["o1", "o2", "o3"]) }),
      ...(random.chance(0.1) && { w: true }),
    };
  };
  return { rule, draw };
}

function tool(choices, plan, kinds) {
  const form = choices.pick("form", ["plain", "plain", "plain", "cases", "cases and rest"]);
  if (form === "plain") return body(choices, plan, kinds);
  const bodies = ["a", "b", "c"].map((name) => body(choices.within(name), plan, kinds));
  const [a, b, c] = bodies.map(({ rule }) => rule);
  const second = choices.pick("second", [{}, { "principal.role": "admin" }, { agent: "main" }]);
  const cases = [
    { when: { "args.op": choices.climb("first", [["get", "list"], ["get"]]) }, ...a },
    ...choices.climb("second", [[{ when: { "args.op": ["drop"], ...second }, ...b }], []]),
    ...(form === "cases" ? [] : [{ ...c, other_args: "allow" }]),
  ];
  const draw = (random) => {
    const [op, { draw }] = random.pick([
      ...["get", "get", "list"].map((op) => [op, bodies[0]]),
      ...["drop", "drop", "DROP"].map((op) => [op, bodies[1]]),
      ["other", bodies[2]],
    ]);
    return { op, ...draw(random) };
  };
  return { rule: { cases }, draw, hasRest: form !== "cases" };
}

function settings(choices) {
  const some = (ladders) =>
    Object.fromEntries(Object.entries(ladders).map(([key, ladder]) => [key, choices.climb(key, ladder)]));
  return {
    limits: some({ max_bytes: [1000, 60], max_depth: [32, 2] }),
    holds: some({
      self_approval: [true, false],
      expires_after: ["24h", "1h"],
      approval_valid_for: ["4h", "1h"],
      max_pending: [50, 1],
    }),
    retention: choices.pick("retention", [{}, { conversations: "1h" }, { conversations: "2d" }]),
  };
}

/** A policy document, and a function that draws calls to its tools. The files of `FILES` are in `root`. */
export function generatedPolicy(choices, root) {
  const plan = planOf(choices);
  const kinds = kindsOf(root, plan.payment ? { unsafe_trust: "user_message" } : "user_message");
  const names = choices.pick("tools", [["use"], ["use"], ["use", "twin"]]);
  const tools = names.map((name) => tool(choices.within(name), plan, kinds));
  const site = { hosts: choices.climb("sites", [["example.com", "other.org"], ["example.com"]]), otherwise: "hold" };
  const document = {
    version: 1,
    sets: {
      few: ["a"],
      many: ["a", "b", "cc"],
      payees: ["p", "q"],
      pages: ["example.com/a/b/c", "other.org/b"],
      mailbox: ["x@example.com"],
      www: ["www.example.com/a"],
      below: ["*.example.com"],
      domain: ["example.com"],
    },
    rules: { site },
    ...(plan.hasBudget && { budgets: { shared: budget(choices.within("budget"), plan) } }),
    groups: [{ tools: ["inbox"], effect: choices.pick("inbox", ["read", "repeatable"]) }],
    tools: {
      find: { effect: "read", returns: "trusted" },
      browse: { effect: "read", args: { url: { rule: "rules.site" } } },
      ...Object.fromEntries(names.map((name, index) => [name, tools[index].rule])),
    },
    ...choices.sometimes("settings", 0.2, () => settings(choices)),
  };
  const drawCall = (random) => ({ tool: random.pick(names), args: random.pick(tools).draw(random) });
  return { document, drawCall, names, hasRest: tools.some(({ hasRest }) => hasRest) };
}
