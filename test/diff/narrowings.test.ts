import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { diffPolicies } from "../../src/evaluation/diff/diff.js";
import { loadPolicy } from "../../src/index.js";
import { folderWith } from "../support/folder.js";

const load = (yaml) => loadPolicy({ version: 1, ...parse(yaml) });
const diff = async (before, after) => diffPolicies(await load(before), await load(after));
const value = (rule) => `tools: { find: { effect: read }, use: { effect: read, args: { v: { ${rule} } } } }`;
const blocking = (type, entries, rest = "") =>
  `sets: { s: [${entries}] }\n${value(`type: ${type}, not_in: sets.s, ${rest}`)}`;
const running = (programs) => value(`type: command, paths: { under: [/srv] }, programs: { ${programs} }`);
const excepting = (glob) => value(`under: [/srv], except: ['${glob}']`);
const found = (where) => value(`in: { unsafe_trust: results.find.id, where: { ${where} } }`);
const remembering = (by) => value(`hosts: [a.example], otherwise: hold, remember: { by: ${by}, for: 1d }`);
const paying = (count, above = 20) => `tools:
  pay:
    effect: once
    args: { to: { one_of: [a], otherwise: hold, remember: { by: value, for: 1d } } }
    money: { amount: args.amount, currency: USD, unit: major, max: 50.00 USD }
    approval: [{ role: manager }, { role: finance, above: ${above}.00 USD, count: ${count} }]`;
const page = "type: url, one_of: ['https://a.example/x/y']";
const pages = "type: url, under: ['https://a.example/x']";

test.each([
  [value("under: [/srv]"), value("type: path, one_of: [/srv/y]")],
  [value(pages), value(`${page}, schemes: [https]`)],
  [value("hosts: [a.example]"), value(pages)],
  [value("hosts: [a.example]"), value(page)],
  [blocking("email", "evil.example, bad@a.example"), blocking("email", "evil.example, a.example")],
  [blocking("email", "'*.b.a.example'"), blocking("email", "a.example")],
  [blocking("url", "'https://www.a.example/x?y=1'"), blocking("url", "a.example")],
  [running("git: {}, git status: {}, git log: {}"), running("git: {}, git status: {}")],
  [excepting(".env"), excepting(".env*")],
  [excepting("*.key"), excepting("*.k*")],
  [found("a: x"), found("a: x, b: y")],
  [remembering("host"), remembering("folder")],
  [paying(1), paying(2)],
])("%s\nis narrowed by %s", async (wide, narrow) => {
  expect((await diff(wide, narrow)).changes).toEqual([]);
  expect((await diff(narrow, wide)).verdict).not.toBe("no_wider");
});

test.each([
  [value("under: [/srv]"), value("type: path, one_of: [/srv/y], ignore_case: true"), "in another letter case"],
  [value("under: [/srv]"), value("type: path, one_of: [/srv/y, /etc/y]"), "may now be /etc/y."],
  [value(pages), value(page), "may now be http://a.example/x/y."],
  [value("hosts: [a.example]"), value(pages.replace("/x", ":8443/x")), "may now be at a.example:8443."],
  [blocking("email", "bad@gmail.com"), blocking("email", "gmail.com"), "from bad@gmail.com."],
  [blocking("email", "a.example"), blocking("email", "'*.a.example'"), "from a.example."],
  [blocking("url", "www.a.example/x"), blocking("url", "'*.a.example'"), "from www.a.example/x."],
  [running("git: {}, git log: { operands: [] }"), running("git: {}"), "git log judged by another entry"],
  [
    running("x a: { other_args: allow }, x a b: {}, x a c: {}"),
    running("x a: { other_args: allow }, x a c: {}"),
    "x a b",
  ],
  [excepting(".env*"), excepting(".env?"), "from .env*."],
  [excepting("/srv/a"), excepting("/srv/a*"), "from /srv/a."],
  [found("a: x"), found("b: x"), "results.find.id"],
  [remembering("host"), remembering("value"), "was never offered by host"],
  [paying(1), paying(1, 10), "another kind of call"],
])("%s\nis not shown to be narrowed by %s", async (before, after, words) => {
  expect((await diff(before, after)).changes.map(({ message }) => message)).toEqual([expect.stringContaining(words)]);
});

test("a listed path is not under its folder when a symlink leads out", async () => {
  const folder = folderWith({ "inside/a": "", "outside/a": "" });
  symlinkSync(join(folder, "outside"), join(folder, "inside/link"));
  const [before, after] = [`under: [${folder}/inside]`, `type: path, one_of: [${folder}/inside/link/a]`].map(value);
  expect((await diff(before, after)).verdict).toBe("wider");
});

test("a folder's other name cannot be dropped while a glob may see paths by it", async () => {
  const folder = folderWith({ "data/y": "" });
  symlinkSync("data", join(folder, "srv"));
  const under = (...names) => value(`under: [${names.map((name) => join(folder, name))}], except: [srv/y]`);
  expect((await diff(under("data", "srv"), under("data"))).verdict).toBe("cannot_tell");
  expect((await diff(under("other", "srv"), under("other"))).verdict).toBe("no_wider");
  expect((await diff(under("srv"), under("srv/a"))).verdict).toBe("no_wider");
});

// `rm -r` on the policy's folder is denied while the rule can read that line, and held once it cannot.
test.each(["cat: {}", "cat: {}, rm: {}"])("a command rule that holds is not narrowed by { %s }", async (programs) => {
  const holding = (all) => running(all).replace("type:", "otherwise: hold, type:");
  const { changes } = await diff(holding("cat: {}, rm: { flags: [-r] }"), holding(programs));
  expect(changes.map(({ message }) => message)).toEqual([expect.stringContaining("gate's own files")]);
});

test("what could not be ruled out is said to be so, once, and only of what changed", async () => {
  const branches = "any_of: [{ hosts: [a.example] }, { in: user_message }]";
  const [before, after] = ["a.example/x/y", "a.example/x"].map((it) =>
    blocking("url", `evil.example, ${it}`, branches),
  );
  expect((await diff(before, after)).changes).toMatchObject([
    { verdict: "cannot_tell", message: "Not ruled out: args.v is no longer kept from a.example/x/y." },
  ]);
  expect((await diff(remembering("host"), remembering("value"))).verdict).toBe("cannot_tell");
});
