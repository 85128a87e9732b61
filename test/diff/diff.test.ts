import { execFileSync } from "node:child_process";
import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { diffPolicies, doubtsAbout } from "../../src/evaluation/diff/diff.js";
import { loadPolicy } from "../../src/index.js";
import { scopegate } from "../support/cli.js";
import { folderWith } from "../support/folder.js";

const load = (yaml) => loadPolicy({ version: 1, ...parse(yaml) });
const diff = async (before, after) => diffPolicies(await load(before), await load(after));
const valueRule = (rule) => `sets: { s: [a, b], t: [a] }\ntools: { use: { effect: read, args: { v: { ${rule} } } } }`;
const toolRule = (rule) => `tools: { use: { ${rule} } }`;
const command = (programs) => `type: command, paths: { under: [/srv], relative_to: /srv }, programs: { ${programs} }`;
const PAY = `budgets:
  daily: { limit: 900.00 USD, per: principal.id, window: 24h }
tools:
  pay:
    effect: once
    args: { to: { one_of: [a, b] }, memo: { type: text } }
    money: { amount: args.amount, currency: args.currency, unit: major, max: [500.00 USD], hold_above: [100.00 USD] }
    budgets: [daily]`;

/** One way is no wider. The other is wider, and each change has an example. */
async function expectNarrower(narrow, wide) {
  expect((await diff(wide, narrow)).changes).toEqual([]);
  const { verdict, changes } = await diff(narrow, wide);
  expect([verdict, changes.some(({ example }) => example)], JSON.stringify(changes)).toEqual(["wider", true]);
  return changes.find(({ example }) => example).example;
}

test.each([
  ["one_of: [a]", "one_of: [a, b]"],
  ["in: sets.t", "in: sets.s"],
  ["one_of: [a]", "in: sets.s"],
  ["in: principal.a", "in: [principal.a, facts.b]"],
  ["in: sets.s", "in: [sets.s, user_message]"],
  ["one_of: [a]", "one_of: [a], ignore_case: true"],
  ["one_of: [a]", "one_of: [a], otherwise: hold"],
  ["one_of: [a], otherwise: hold", "type: text"],
  ["one_of: [a]", "one_of: [a], optional: true"],
  ["not_in: sets.s", "not_in: sets.t"],
  ["not_in: [sets.t, facts.bad]", "not_in: sets.t"],
  ["one_of: [ab]", "pattern: '[a-z]+'"],
  ["pattern: '[a-z]{1,3}'", "pattern: '^[a-z]+$'"],
  ["pattern: 'agent/[a-z]+'", "pattern: '(?i)agent/[a-z]+'"],
  ["type: integer, max: 5", "type: number, max: 5"],
  ["type: number, max: 5", "type: number, max: 5.5"],
  ["type: number, min: 1, max: facts.most", "type: number, min: 1"],
  ["type: date, max: '2030-01-01T12:00Z'", "type: date, max: '2030-01-01'"],
  ["max_length: 5", "max_length: 6"],
  ["domains: [a.example.com]", "domains: ['*.example.com']"],
  ["domains: [example.com]", "domains: [example.com], display_name: allow"],
  ["type: email", "type: text"],
  ["hosts: [example.com]", "hosts: ['example.com:*']"],
  ["hosts: [example.com]", "type: url"],
  ["hosts: [example.com], schemes: [https]", "hosts: [example.com]"],
  ["type: url, under: ['https://example.com/a/b']", "type: url, under: ['https://example.com/a']"],
  ["under: [/srv/a/b]", "under: [/srv/a]"],
  ["under: [/srv], except: [.env]", "under: [/srv]"],
  ["under: [/srv]", "under: [/srv, facts.home]"],
  ["under: [/srv]", "under: [/srv], relative_to: /srv"],
  ["links: none", "links: { hosts: [example.com] }"],
  ["links: { hosts: [example.com] }", "links: { hosts: [example.com], file_names: allow }"],
  ["links: { hosts: [example.com] }", "type: text"],
  ["asked_for: [refund]", "asked_for: [refund, cancel]"],
  [command("cat: {}"), command("cat: {}, rm: {}")],
  [command("cat: {}"), command("cat: { flags: [-n] }")],
  [command("cat: {}"), command("cat: { other_args: allow }")],
  [command("cat: {}").replace("/srv", "/srv/a"), command("cat: {}")],
  ["items: { one_of: [a] }", "items: { one_of: [a, b] }"],
  ["items: { one_of: [a] }, max_items: 2", "items: { one_of: [a] }"],
  ["items: { type: text }, contains: { one_of: [a] }", "items: { type: text }"],
  ["fields: { a: { type: text } }", "fields: { a: { type: text }, b: { type: text, optional: true } }"],
  ["fields: { a: { type: text } }", "fields: { a: { type: text } }, other_args: allow"],
  ["one_of: [a]", "any_of: [{ one_of: [a] }, { type: number }]"],
  ["any_of: [{ one_of: [a] }, { pattern: 'x+' }]", "any_of: [{ pattern: 'x+' }, { in: sets.s }]"],
])("{ %s } is narrower than { %s }", async (narrow, wide) => {
  await expectNarrower(valueRule(narrow), valueRule(wide));
});

const read = "effect: read, args: { id: { pattern: '[a-z]+' } }";
const lookup = `${read}, lookups: { order: { key: args.id } }`;
const cases = (...all) =>
  `cases: [${all.map(([when, rest = ""]) => `{ when: { args.op: ${when} }, effect: read, ${rest} }`)}]`;

test.each([
  [`${read}, hold: always`, read],
  [`${read}, after_untrusted: deny`, `${read}, after_untrusted: hold`],
  [`${read}, require: { principal.role: admin }`, read],
  [`${lookup}, require: { lookups.order.owner: { in: principal.id } }`, lookup],
  [read.replace("read", "once"), read.replace("read", "repeatable")],
  [cases(["[get]"]), cases(["[get, list]"])],
  [cases(["[get]"]), cases(["[drop]", "hold: always"], ["[get]"])],
  [cases(["[get]"], ["[drop]", "hold: always"]), cases(["[get, drop]"])],
])("the tool { %s } is narrower than { %s }", async (narrow, wide) => {
  await expectNarrower(toolRule(narrow), toolRule(wide));
});

test.each([
  ["max: [500.00 USD]", "max: [600.00 USD]", "over_ceiling"],
  ["hold_above: [100.00 USD]", "hold_above: [100.01 USD]", "over_hold_threshold"],
  ["limit: 900.00 USD", "limit: 1000.00 USD", "over_budget"],
  ["window: 24h", "window: 1h", "over_budget"],
])("%s is narrower than %s", async (narrow, wide, code) => {
  expect((await expectNarrower(PAY, PAY.replace(narrow, wide))).before.code).toBe(code);
});

test.each([
  ["per: principal.id", "per: args.to", "over_budget"],
  [" per: principal.id,", "", "over_budget"],
  [/daily/g, "spending", "over_budget"],
  ["window: 24h", "window: { calendar: month, zone: Europe/Berlin }", "over_budget"],
  ["effect: once", "effect: once\n    retry_within: 1h", "outcome_unknown"],
  ["effect: once", "effect: once\n    no_effect_on: { status: [500] }", "outcome_unknown"],
  ["effect: once", "effect: once\n    no_effect_on: { text_starts_with: [Busy] }", "outcome_unknown"],
  ["effect: once", "effect: once\n    reconcile: { lookup: paid, after: 2m }", "outcome_unknown"],
])("changing %s to %j has an example", async (from, to, code) => {
  const [{ example }] = (await diff(PAY, PAY.replace(from, to))).changes;
  expect([example?.before.code, example?.after.outcome]).toEqual([code, "allow"]);
});

test.each([
  ["effect: once", "effect: once\n    identity: [to]"],
  ["effect: once", "effect: once\n    returns: trusted"],
  ["memo: { type: text }", "memo: { pattern: '[a-z ]+' }"],
  ["unit: major", "unit: minor"],
  ["tools:", "holds: { self_approval: true }\ntools:"],
  ["tools:", "retention: { records: 30d }\ntools:"],
  ["tools:", "mcp: { open: resources/read }\ntools:"],
  ["tools:", "tools:\n  other: { effect: read }"],
])("changing %s to %j widens", async (from, to) => {
  expect((await diff(PAY, PAY.replace(from, to))).verdict).toBe("wider");
});

test.each([
  ["[{ role: manager, count: 2 }]", "[{ role: manager }]"],
  ["[{ role: manager }]", "[{ role: clerk }]"],
  ["[{ role: manager }, { role: finance }]", "[{ role: manager }]"],
  ["[{ role: manager }, { count: 1 }]", "[{ role: manager }, { role: manager }]"],
  ["[{ role: finance, above: 200.00 USD }]", "[{ role: finance, above: 300.00 USD }]"],
])("approval: %s asks more than %s", async (strict, lax) => {
  const [before, after] = [strict, lax].map((approval) => `${PAY}\n    approval: ${approval}`);
  expect([(await diff(before, after)).verdict, (await diff(PAY, before)).verdict]).toEqual(["wider", "no_wider"]);
});

const BATCH = `budgets: { b: { limit: 900.00 USD, hold_above: 300.00 USD, per: each.to, window: forever } }
tools:
  pay:
    effect: once
    args: { all: { items: { fields: { to: { one_of: [a] }, sum: { type: number } } } } }
    money: { each: args.all, amount: each.sum, currency: USD, unit: major, max: 500.00 USD, max_each: 100.00 USD }
    budgets: [b]`;

test.each([
  ["max_each: 100.00 USD", "max_each: 200.00 USD"],
  [", max_each: 100.00 USD", ""],
  ["hold_above: 300.00 USD", "hold_above: 700.00 USD"],
])("in a batch, %j is narrower than %j", async (narrow, wide) => {
  await expectNarrower(BATCH, BATCH.replace(narrow, wide));
});

test("what looks like a narrowing is not always one", async () => {
  const folder = folderWith({ "inside/a": "", "outside/a": "" });
  symlinkSync(join(folder, "outside"), join(folder, "inside/link"));
  const pairs = [
    [valueRule("type: url"), valueRule("hosts: [localhost]")],
    [valueRule("type: url"), valueRule("hosts: [example.com], otherwise: hold")],
    [valueRule("type: text, secret: true"), valueRule("type: text, max_length: 9")],
    [valueRule(`under: [${folder}/inside]`), valueRule(`under: [${folder}/inside/link]`)],
    [toolRule(`${read}, other_args: allow`), toolRule("effect: read, other_args: allow")],
    [
      toolRule(
        "other_args: allow, cases: [{ when: { args.op: [drop, wipe] }, effect: read, hold: always }, { effect: read }]",
      ),
      toolRule(
        "other_args: allow, cases: [{ when: { args.op: [drop] }, effect: read, hold: always }, { effect: read }]",
      ),
    ],
  ];
  for (const [before, after] of pairs) expect([after, (await diff(before, after)).verdict]).toEqual([after, "wider"]);
});

const remembering = (rule) => `{ type: url, ${rule}, otherwise: hold, remember: { by: host, for: 1d } }`;
const remembered = (...rules) => {
  const tools = rules.map((rule, at) => `t${at}: { effect: read, args: { v: ${remembering(rule)} } }`);
  return `tools: { ${tools} }`;
};
const PER_PAYEE = PAY.replace("principal.id", "args.to").replace("once", "repeatable");
const IN_EUROS = PAY.replace("900.00 USD", "[900.00 USD, 100.00 EUR]");
const PAGES = `tools:
  fetch: { effect: read, args: { a: { type: text }, b: { type: url, optional: true } } }
  follow: { effect: read, args: { v: { type: url, linked_from: { unsafe_trust: results.fetch } } } }`;

test.each([
  [
    "two tools come to share their grants",
    remembered("hosts: [a.example, b.example]", "hosts: [a.example]"),
    remembered("hosts: [a.example]", "hosts: [a.example]"),
    "remembered for another kind of call",
  ],
  [
    "a granted host loses what was kept out of it",
    remembered("any_of: [{ hosts: [a.example] }, { hosts: [b.example], schemes: [https] }]"),
    remembered("any_of: [{ hosts: [a.example] }]"),
    "more widely",
  ],
  [
    "each spelling of a payee gets a budget",
    PER_PAYEE.replace("[a, b]", "[A], ignore_case: true"),
    PER_PAYEE.replace("[a, b]", "[A]"),
    "may start empty",
  ],
  [
    "euros that were spent take a smaller share",
    IN_EUROS,
    IN_EUROS.replace("100.00 EUR", "900.00 EUR"),
    "higher limit",
  ],
  ["an approved retry is not reconciled first", `${PAY}\n    reconcile: { lookup: paid, after: 2m }`, PAY, "was done"],
  ["a retry shares a draw", PAY.replace("once", "repeatable"), PAY, "draw less"],
  [
    "a slow lookup is waited for",
    toolRule(lookup),
    toolRule(lookup.replace("args.id", "args.id, timeout: 9s")),
    "longer",
  ],
  ["another argument names the page", PAGES, PAGES.replace(/type: text.*true/, "type: url"), "whose page"],
])("it is not called no wider when %s", async (_, before, after, words) => {
  expect((await diff(before, after)).changes.map(({ message }) => message)).toEqual([expect.stringContaining(words)]);
});

test("to remember an approval, or for longer, widens", async () => {
  const [never, briefly, long] = ["", "conversation", "30d"].map((time) =>
    valueRule(`hosts: [example.com], otherwise: hold${time && `, remember: { by: host, for: ${time} }`}`),
  );
  const verdicts = [diff(never, briefly), diff(briefly, long), diff(long, briefly), diff(briefly, never)];
  expect((await Promise.all(verdicts)).map(({ verdict }) => verdict)).toEqual([
    "wider",
    "wider",
    "no_wider",
    "no_wider",
  ]);
});

test("renaming, regrouping and reordering are no wider", async () => {
  const before = `sets: { a: [x, y] }\ntools: { one: &it { effect: read, args: { v: { in: sets.a } } }, two: *it, gone: *it }`;
  const after =
    "sets: { b: [y, x] }\nrules: { r: { in: sets.b } }\ngroups: [{ tools: [two, one], effect: read, args: { v: rules.r } }]";
  expect(await diff(before, after)).toEqual({
    verdict: "no_wider",
    changes: [],
    narrowed: [],
    removed: ["gone"],
    unprotected: [],
  });
});

test("a change that cannot be judged is never called no wider", async () => {
  const [before, after] = [String.raw`pattern: '\bé+'`, String.raw`pattern: '\bé{2}'`].map(valueRule);
  expect((await diff(before, after)).verdict).toBe("cannot_tell");

  // A key that a later release adds is in the model, at one of these levels.
  const policy = await load(PAY);
  const ruleOf = ({ tools }) => tools.get("pay").cases[0];
  const levels = [
    (it) => it,
    (it) => it.holds,
    (it) => it.tools.get("pay"),
    ruleOf,
    (it) => ruleOf(it).money,
    (it) => ruleOf(it).budgets[0],
    (it) => ruleOf(it).args.fields.get("to"),
  ];
  for (const level of levels) {
    const later = await load(PAY);
    level(later).newKey = 1;
    for (const doubts of [doubtsAbout(policy, later), doubtsAbout(later, policy)]) {
      expect(doubts.map(({ doubt }) => doubt.text)).toEqual([expect.stringContaining("new_key")]);
    }
  }
});

test("diff reads a commit with its parts, exits 1 when wider, and keeps a policy's text inside code blocks", async () => {
  const files = {
    "scopegate.yaml": "version: 1\ninclude: pay.yaml\ntools: { see: { effect: read, args: { p: { under: [docs] } } } }",
    "pay.yaml": PAY,
  };
  const cwd = folderWith(files);
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=a", "-c", "user.email=a@example.com", ...args], { cwd });
  git("init", "-q");
  git("add", ".");
  git("commit", "-qm", "First");
  const run = (...options) => scopegate(["diff", "HEAD:scopegate.yaml", "scopegate.yaml", ...options], { cwd });
  expect(await run()).toMatchObject({ code: 0, stdout: expect.stringMatching(/^No wider/) });

  const raised = PAY.replace("max: [500.00 USD], hold_above: [100.00 USD]", "max: [50000.00 USD]");
  writeFileSync(join(cwd, "pay.yaml"), raised.replace("[a, b]", '[a, b, "```\\n@everyone"]'));
  const { code, stdout } = await run();
  expect(code).toBe(1);
  expect(stdout).toMatch(
    /wider pay.yaml:7:\d+\n {2}pay: The ceiling is 50000.00 USD, up from 500.00 USD.\n.*\n.*was denied \(over_ceiling\), now allowed/,
  );
  expect(stdout).toContain("was held (over_hold_threshold), now allowed");
  const markdown = (await run("--format", "markdown")).stdout;
  expect(markdown).toContain("@everyone");
  expect(markdown.replace(/^(`{3,})text\n[\s\S]*?\n\1$/gm, "")).not.toMatch(/everyone|`/);
  expect(await scopegate(["diff", "nowhere:scopegate.yaml", "scopegate.yaml"], { cwd })).toMatchObject({ code: 2 });
});
