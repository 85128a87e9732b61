import { symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { decide, loadPolicy } from "../../src/index.js";
import { folderWith } from "../support/folder.js";
import { attempt, gateFor } from "../support/policy.js";

const principal = { id: "u" };
const load = (tool, sets = {}) => loadPolicy({ version: 1, sets, tools: { t: { effect: "read", ...tool } } });

async function expectOutcomes(policy, context, expected) {
  for (const [outcome, values] of Object.entries(expected)) {
    const decisions = values.map((a) => [a, decide(policy, { tool: "t", args: { a } }, { principal, ...context })]);
    const wrong = decisions.filter(
      ([, decision]) => decision.outcome !== outcome || decision.code === "internal_error",
    );
    expect(wrong.map(([a, { code }]) => [a, `${code}, not ${outcome}`])).toEqual([]);
  }
}

describe("a condition", () => {
  const op = { one_of: ["get", "drop"] };
  test.each([
    [
      { hosts: ["*.a.example:*"] },
      { hosts: ["prod.a.example"] },
      ["http://PROD.a.example"],
      ["prod.a.example:8443"],
      ["test.a.example:1"],
    ],
    [{ hosts: ["localhost:*"] }, { hosts: ["localhost:3000"] }, ["localhost:3000"], [], ["localhost:4000"]],
    [
      { type: "url" },
      "https://a.example/admin",
      ["a.example/admin/"],
      ["a.example/ADMIN", "a.example/%61dmin", "a.example//admin?x"],
      ["a.example/admin/x"],
    ],
    [
      { type: "url" },
      { under: ["https://a.example/admin"] },
      ["HTTPS://A.example:443/admin/x"],
      ["http://a.example/admin", "a.example/admin/x", "a.example/x/..;/admin"],
      ["a.example/admins"],
    ],
    [{ type: "email" }, { pattern: "ceo@.*" }, ["CEO@a.example"], ["ceo+x@a.example"], ["cfo@a.example"]],
    [{ type: "path" }, { pattern: "/prod/.*" }, ["//prod/x", "/./prod"], ["/PROD/x"], ["/production"]],
    [{ type: "path" }, { under: ["/prod"] }, ["//prod/x"], ["/Prod/x"], ["/test"]],
    [{ type: "date" }, "2030-01-31", ["2030-01-31"], ["2030-01-31T00:00Z", "2030-02-01T00:30+01:00"], ["2030-02-01"]],
    [{ type: "text" }, "prod", ["prod"], ["PROD", "prod ", "pr\u200bod", "ｐｒｏｄ"], ["test", ""]],
    [{ type: "text" }, { pattern: "DROP .*" }, ["DROP x"], ["drop x", "DROP x\ny", " DROP x"], ["SELECT"]],
    [{ type: "text" }, { not_in: "sets.safe" }, ["", "rm", "LS"], ["ls "], ["ls"]],
    [{ type: "text" }, { domains: ["a.example"] }, ["b@a.example"], ["B <b@a.example>"], ["#general"]],
    [{ one_of: ["a", "A"] }, "a", ["a"], [], ["A"]],
    [
      { any_of: [{ type: "email" }, { items: { type: "email" } }] },
      "ceo@a.example",
      ["ceo@a.example"],
      [["CEO@a.example"]],
      [["b@a.example"]],
    ],
    [{ type: "any" }, { type: "number", min: 100 }, [100], ["100", [100], "1e3"], [99, "99", "none"]],
    [
      { items: { fields: { op }, other_args: "allow" } },
      { contains: { fields: { op: { one_of: ["drop"] } } } },
      [[{ op: "drop", t: 1 }]],
      [[{ op: "get", OP: "drop" }]],
      [[{ op: "get" }]],
    ],
  ])("on %j of %j takes every spelling, or denies it", async (a, condition, hold, deny, allow) => {
    const cases = [{ when: { "args.a": condition }, hold: "always" }, {}];
    await expectOutcomes(await load({ args: { a }, cases }, { safe: ["ls"] }), {}, { hold, deny, allow });
  });

  test("does not deny what a later case names", async () => {
    const cases = [
      { when: { "args.a": { pattern: "[A-Z]+" } }, hold: "always" },
      { when: { "args.a": { pattern: "[a-z]+" } } },
    ];
    await expectOutcomes(await load({ cases }), {}, { hold: ["AB"], allow: ["ab"], deny: ["aB"] });
  });

  test.each([
    [op, "dorp"],
    [{ pattern: "[a-z]+" }, "DROP"],
    [{ type: "integer", max: 10 }, { min: 11 }],
    [{ type: "email" }, "ceo"],
    [{ domains: ["a.example"] }, "ceo@b.example"],
    [{ hosts: ["a.example"] }, { hosts: ["*.a.example"] }],
    [{ type: "path" }, "prod/a"],
    [{ type: "date" }, "31/01/2030"],
    [{ type: "email" }, { in: "sets.domains" }],
    [{ fields: { op } }, { fields: { operation: op } }],
    [{ items: op }, { contains: { one_of: ["delete"] } }],
  ])("on %j of %j can never match, and does not load", async (a, condition) => {
    const cases = [{ when: { "args.a": condition }, hold: "always" }, {}];
    await expect(load({ args: { a }, cases }, { domains: ["a.example"] })).rejects.toThrow(/could match|can equal/);
  });
});

describe("an entry of a block list", () => {
  test.each([
    ["path", "~/private", [`${homedir()}/private/a`], [`${homedir()}/private2`]],
    ["path", "/srv/private/**", ["/srv/private", "/srv/PRIVATE/a"], ["/srv/a"]],
    ["path", ".env", ["/a/.env", "/a/.env/b"], ["/a/.envoy"]],
    ["url", "203.0.113.0/24", ["203.0.113.5:8/a", "http://[::ffff:cb00:7105]/"], ["203.0.114.5"]],
    ["url", "2001:db8::/32", ["https://[2001:DB8::1]".toLowerCase()], ["https://[2001:db9::1]"]],
    [
      "url",
      "https://a.example/admin/*",
      [
        "a.example/admin",
        "http://a.example:8/Admin/x",
        "a.example/%61dmin",
        "a.example//admin;x/y",
        "a.example/x/..%2fadmin",
        "www.a.example/admin",
      ],
      ["a.example/admins", "b.a.example/admin"],
    ],
    ["url", "a.example/watch?v=1", ["a.example/watch?t=2&v=1#x"], ["a.example/watch?v=2", "a.example/other?v=1"]],
    ["url", "https://Bücher.example./", ["a.xn--bcher-kva.example/x"], ["example.com"]],
    ["email", "*@evil.example", ["a@evil.example", "a@m.EVIL.example"], ["a@devil.example"]],
    ["email", "Eve <eve@a.example>", ["EVE@a.example", "eve+x@a.example"], ["steve@a.example"]],
    ["email", "ru", ["a@mail.ru"], ["ru@a.example"]],
    [
      "date",
      "2030-01-01T10:00Z",
      ["2030-01-01T10:00:30Z", "2030-01-01 11:00+01:00", "2030-01-01"],
      ["2030-01-01T10:01Z"],
    ],
    ["integer", "007", [7], [70]],
    ["string", "root", ["root ", "ro\u200bot"], ["Root"]],
  ])("of type %s, %s, covers what is at and below it", async (type, entry, deny, allow) => {
    await expectOutcomes(await load({ args: { a: { type, not_in: "sets.s" } } }, { s: [entry] }), {}, { deny, allow });
    await expectOutcomes(
      await load({ args: { a: { type, not_in: "facts.s" } } }),
      { facts: { s: [entry] } },
      { deny, allow },
    );
  });

  test.each([
    ["path", "/srv/*/private", "except", "/a"],
    ["path", "C:\\private", "Windows", "/a"],
    ["path", "$HOME/private", "Variables", "/a"],
    ["path", "srv/private", "absolute", "/a"],
    ["url", "203.0.113.*", "range", "a.example"],
    ["url", "10.0.0.0/33", "range", "a.example"],
    ["url", "192.168", "range", "a.example"],
    ["email", "admin@*", "one address", "a@a.example"],
    ["email", "eve", "one address", "a@a.example"],
    ["date", "31/01/2030", "one day", "2030-01-01"],
    ["integer", "1-5", "plain number", 9],
  ])("of type %s, %s, says how to write it", async (type, entry, advice, a) => {
    await expect(load({ args: { a: { type, not_in: "sets.s" } } }, { s: [entry] })).rejects.toThrow(advice);
    const policy = await load({ args: { a: { type, not_in: "facts.s" } } });
    const decision = decide(policy, { tool: "t", args: { a } }, { principal, facts: { s: [entry] } });
    expect(decision).toMatchObject({ code: "missing_context", message: expect.stringContaining(advice) });
  });

  test("covers where its symlink leads, as a condition and `except` do", async () => {
    const top = folderWith({ "real/private/a": "" });
    symlinkSync(join(top, "real"), join(top, "link"));
    const [named, reached] = [join(top, "link/private"), join(top, "real/private")];
    for (const tool of [
      { args: { a: { type: "path", not_in: "sets.s" } } },
      { args: { a: { type: "path", not_in: "facts.s" } } },
      { args: { a: { except: [`${top}/link/priv*`] } } },
      { args: { a: { type: "path" } }, cases: [{ when: { "args.a": named }, hold: "always" }, {}] },
    ]) {
      const request = (await gateFor(await load(tool, { s: [named] }))).forRequest({
        principal,
        facts: { s: [named] },
      });
      expect(await attempt(request, "t", { a: reached })).toMatch(/^deny/);
      expect(await attempt(request, "t", { a: join(top, "real/b") })).toBe("ran");
    }
  });
});

test.each([
  ["path", "delete /srv/My Files/a.txt now", ["/srv/My Files/a.txt"], ["/srv/My", "/a.txt"]],
  ["path", "delete /srv/Photos - Copy", [], ["/srv/Photos"]],
  ["path", "delete /srv/Photos (1) and /srv/my notes.txt", ["/srv/my notes.txt"], ["/srv/Photos", "/srv/my"]],
  ["path", "open /srv/Terms and Conditions.pdf", [], ["/srv/Terms"]],
  ["path", "open /srv/Smith, John/a.txt or /srv/Bob’s/a", ["/srv/Bob’s/a"], ["/srv/Smith", "/srv/Bob"]],
  [
    "path",
    "copy /srv/a to /srv/b, then list /srv/c and tell me. Read /srv/d.txt carefully",
    ["/srv/a", "/srv/b", "/srv/c", "/srv/d.txt"],
    ["/srv"],
  ],
  ["path", "delete “/srv/a b”, ‘/srv/c’ and 「/srv/d」", ["/srv/a b", "/srv/c", "/srv/d"], ["/srv/a"]],
  ["path", "请删除/srv/a.txt文件，和 /srv/b.txt를 文档/c.txt", ["/srv/a.txt", "/srv/b.txt"], ["/a.txt", "/c.txt"]],
  ["path", "clear ~/data, ./etc and https://a.example/x/y", [], ["/data", "/etc", "/x/y", "/a.example/x/y"]],
  [
    "email",
    "mail l’atelier@a.example, “b@a.example”, 请发给c@a.example吧, d@a.example에게",
    ["b@a.example", "c@a.example", "d@a.example"],
    ["atelier@a.example"],
  ],
  [
    "url",
    "unzip backup.zip, run main.py:12 and /srv/a.com/x; mail b@c.com",
    [],
    ["backup.zip", "main.py:12", "a.com/x", "c.com"],
  ],
  [
    "url",
    "see docs.rs/serde, https://backup.zip and [a.com](https://b.com/x_(y)).",
    ["docs.rs/serde", "backup.zip", "a.com", "b.com/x_(y)"],
    ["b.com/x_"],
  ],
  [
    "url",
    "see https://a.com/out?to=https://b.com, https://c.com/a|b or https://d.com@e.com",
    [],
    ["b.com", "c.com/a", "d.com", "e.com"],
  ],
  [
    "url",
    "请打开https://a.com/x然后看“b.com”和https://c.com/wiki/东京",
    ["a.com/x", "b.com", "c.com/wiki/东京"],
    ["c.com/wiki"],
  ],
  ["number", "adjust by -$50, −7 and minus 8", [-50, -7, -8], [50, 7, 8]],
  ["number", "send 1 200 units, 3'400 francs, 5 million or 6万, and 2 1/2", [1200, 3400], [200, 1, 400, 5, 6, 2]],
  ["number", "pay $50, €60.5 or USD 70 - 80 is too much; 支付90元", [50, 60.5, 70, 80, 90], [-80]],
  ["number", "$5 M, 6 grand, 1.200 € or €3.400 for 7 m, at 2.50 € or 0.125 €", [7, 2.5, 0.125], [5, 6, 1.2, 3.4]],
  [
    "date",
    "2030-01-02 10:00 PM, 2030-01-03 10:00 +02:00, 2030-01-04 10:00 EST, 2030-01-05 12:30 a.m., 2030-01-06 10:00 UTC+1",
    [],
    ["2030-01-02T10:00", "2030-01-03T10:00Z", "2030-01-04T10:00Z", "2030-01-05T12:30", "2030-01-06T10:00Z"],
  ],
  [
    "date",
    "2030-01-02 10:00 AM, 2030-01-03 10:00 UTC, 2030-01-04 10:00 - 11:00, 2030-01-05 PM",
    ["2030-01-02T10:00", "2030-01-03T10:00Z", "2030-01-04T10:00", "2030-01-05"],
    [],
  ],
  ["url", "see <https://a.com/x|the report> and <https://b.com|c.com>", ["a.com/x", "b.com"], ["c.com"]],
  ["date", "from 2030-01-31 14:00 to 2030-02-01.", ["2030-01-31T14:00Z", "2030-02-01"], ["2030-01-31"]],
  [
    "string",
    "clear ~/data and .env, by -$50 or 1 200, in C++",
    ["~/data", ".env", "-$50", "1 200", "C++"],
    ["/data", "data", "env", "50", "200", "C"],
  ],
  [
    "string",
    "delete /srv/My Files/a.txt in #general for “Le Marais”",
    ["/srv/My Files/a.txt", "general", "Le Marais"],
    ["/srv/My"],
  ],
  ["string", "주문 A1234를 김지은에게 보내고 5만 원, 订单B77取消", ["A1234", "김지은", "B77"], ["A123", "김지", "5"]],
])("as a %s, %j vouches for whole values only", async (type, userMessage, allow, deny) => {
  await expectOutcomes(await load({ args: { a: { type, in: "user_message" } } }), { userMessage }, { allow, deny });
  // Blocking is generous, so it finds at least what vouches.
  const blocking = await load({ args: { a: { type, not_in: { mentioned_in: "facts.text" } } } });
  await expectOutcomes(blocking, { facts: { text: userMessage } }, { deny: allow });
});

const PRIVATE = [
  "127.0.0.1",
  "10.1.2.3",
  "172.16.0.1",
  "192.168.1.1",
  "169.254.1.1",
  "100.64.0.1",
  "192.0.0.192",
  "198.18.0.1",
  "240.0.0.1",
  "0.0.0.0",
  "localhost",
]
  .concat([
    "[::1]",
    "[::]",
    "[fe80::1]",
    "[fd00::1]",
    "[::ffff:7f00:1]",
    "[64:ff9b::a00:1]",
    "a.localhost",
    "intranet",
    "db.internal",
  ])
  .map((host) => `http://${host}/`);
const facts = { home: "/srv/u", site: "https://a.example/u", api: ["http://localhost/"], empty: "" };

test.each([
  [{ type: "url" }, ["https://a.example", "http://192.0.2.1", "http://172.32.0.1"], PRIVATE],
  [{ type: "url", pattern: "http://.*" }, ["http://a.example"], PRIVATE],
  [{ type: "url", in: ["facts.api", "user_message"] }, ["http://localhost/"], ["http://10.1.2.3/"]],
  [{ type: "url", pattern: "http://localhost:[0-9]+" }, ["http://localhost:3000"], []],
  [{ hosts: ["10.1.2.3"], any_of: [{ in: "user_message" }] }, ["http://10.1.2.3/"], []],
  [{ type: "url", any_of: [{ hosts: ["localhost"] }, { pattern: ".*" }] }, ["localhost"], ["http://10.1.2.3/"]],
  [
    { type: "url", pattern: "https://a\\.example/team/.*" },
    ["https://A.example/team/a..b"],
    ["..", "%2e%2E", ".%2e", "..;", "..%2f", "%252e%252e", "..%5c"].map((up) => `https://a.example/team/${up}/x`),
  ],
  [
    { schemes: ["https"], hosts: ["a.example:*"] },
    ["https://a.example/x", "HTTPS://a.example:80"],
    ["a.example", "a.example/x", "a.example:443", "a.example:80", "a.example:080", "a.example:8080"],
  ],
  [
    { type: "text", links: { schemes: ["https"], hosts: ["*.a.example"] } },
    ["Visit www.a.example.", "(www.a.example), or www.a.example/", "See https://www.a.example/reset?token=1"],
    ["See www.a.example/reset?token=1", "www.a.example?t=1", "http://www.a.example", "Visit b.example."],
  ],
  [
    { under: ["https://a.example/team/"] },
    ["https://a.example/team", "HTTPS://a.example:443/team/x?y"],
    [
      "a.example/team/x?y",
      "a.example:443/team",
      "https://a.example/teams",
      "http://a.example/team",
      "https://a.example:8/team",
      "https://b.a.example/team",
      "https://a.example/team/../x",
    ],
  ],
  [
    { under: ["http://a.example/team", "b.example"], type: "url" },
    ["a.example/team/x", "b.example/x"],
    ["a.example/x"],
  ],
  [
    { type: "text", links: { under: ["https://a.example"] } },
    ["Visit a.example.", "See https://a.example/reset?token=1"],
    ["See a.example/reset?token=1", "See http://a.example"],
  ],
  [{ under: ["s3://bucket/logs"] }, ["s3://bucket/logs/a"], ["s3://bucket/a", "https://bucket/logs"]],
  [
    { type: "url", under: ["facts.site", "facts.absent"] },
    ["https://a.example/u/x"],
    ["https://a.example/v", "a.example/u/x"],
  ],
  [
    { under: ["facts.home", "facts.empty", "facts.site", "/srv/spool"] },
    ["/srv/u/a", "/srv/spool/a"],
    ["/srv/v", "/a", process.cwd()],
  ],
  [
    { under: ["/srv/u"], relative_to: "facts.home", except: [".env"] },
    ["sub/a.txt", ".", "./a", "/srv/u/a"],
    ["../a", "a/../../b", "~/a", "$HOME/a", " /etc/a", "file:///a", "C:a", "", ".env", "/etc/a"],
  ],
  [{ type: "path", relative_to: "facts.absent" }, ["/a"], ["a"]],
  [
    { separator: ",", items: { domains: ["a.example"] }, max_items: 2 },
    ["", "a@a.example, b@a.example", ["a@a.example"]],
    ["a@a.example,e@b.example", "a@a.example;b@a.example", "a@a.example,", "a@a.example,a@a.example,a@a.example"],
  ],
  [{ separator: ",", items: { type: "integer", max: 5 } }, ["1,2"], ["1,6", "1,02", "1,1e0"]],
  [{ separator: ":", items: { under: ["/srv"] } }, ["/srv/a:/srv/b"], ["/srv/a: /srv/b", "/srv/a:/etc"]],
  [
    { domains: ["a.example"], display_name: "allow" },
    [
      "Ann B. Lee <ann@a.example>",
      '"Lee, Ann" <ann@a.example>',
      "<ann@a.example>",
      "李安 <ann@a.example>",
      "ann@a.example",
    ],
    [
      "e@b.example <a@a.example>",
      '"e@b.example" <a@a.example>',
      "Lee, Ann <a@a.example>",
      "A (e) <a@a.example>",
      "G: <a@a.example>",
      "e＠b.example <a@a.example>",
      "=?utf-8?q?e?= <a@a.example>",
      "A\n<a@a.example>",
      "A <a@a.example> <e@b.example>",
      '"A <a@a.example>',
      "A <e@b.example>",
    ],
  ],
  [
    { type: "text", links: { file_names: "allow" } },
    ["See README.md, src/main.py and backup.zip."],
    ["README.md/x", "a.README.md", "README.md?x=1", "main.py:80", "https://README.md", "[a](//README.md)", "evil.com"],
  ],
  [
    { type: "text", links: "none" },
    ["Version 1.2.3.4, or v10.0.0.1.", "if (a<b) x = y[0](z); [up](../a) [call](tel:1)", '<b class="x">a</b>'],
    [
      "README.md",
      "1.2.3.4/a",
      "1.2.3.4:80",
      "<img srcset='/a 1x, //b 2x'>",
      '<p style="background:url(\\2f/b)">',
      "<img src='//b/?",
    ],
  ],
])("%j", async (a, allow, deny) => {
  await expectOutcomes(await load({ args: { a } }), { facts, userMessage: "see http://10.1.2.3/" }, { allow, deny });
});

test.each([
  ["allowedTools", ["web"], "deny"],
  ["allowed_tools", new Set(["web"]), "deny"],
  ["tool", "web", "deny"],
  ["Tools", [], "deny"],
  ["toolset", ["web"], "deny"],
  ["disallowedTools", ["t"], "deny"],
  ["usermessage", "hi", "deny"],
  ["user_message", "hi", "deny"],
  ["user-messages", ["hi"], "deny"],
  ["delegated_to", ["helper"], "deny"],
  ["Facts", {}, "deny"],
  ["toolCallId", "call_1", "allow"],
  ["availableTools", [{ name: "t" }], "allow"],
  ["tenantId", "acme", "allow"],
  ["db", {}, "allow"],
])("a context with the key %s", async (key, value, outcome) => {
  const decision = decide(await load({}), { tool: "t", args: {} }, { principal, [key]: value });
  expect(decision).toMatchObject({ outcome, message: expect.stringContaining(outcome === "deny" ? key : "") });
});

describe("mistakes", () => {
  test.each([
    "args.qty * args.price",
    "args.qty*2",
    "args.price+args.tax",
    "args.price-args.tax",
    "args.price / 100",
    "args.price/100",
    "args.price USD",
    "args.price || 5",
  ])("amount: %s does not load", async (amount) => {
    const money = { amount, currency: "USD", unit: "major", max: "5 USD" };
    await expect(load({ money })).rejects.toThrow(/calculation|not an argument/);
  });

  test.each([
    { under: "C:\\work" },
    { under: "D:/work" },
    { except: "a\\b" },
    { under: "%APPDATA%" },
    { relative_to: "$HOME" },
    { under: "https://a.example/*" },
    { type: "url", file_names: "allow" },
  ])("%j does not load", async (a) => {
    await expect(load({ args: { a } })).rejects.toThrow(/this machine|below|links/);
  });

  test("names that only look like references load", async () => {
    const s = ["results.pdf", "results.final", "facts.xlsx", "args.py", "principal.com"];
    await expectOutcomes(await load({ args: { a: { in: "sets.s" } } }, { s }), {}, { allow: s });
    await load({ args: { a: { in: ["facts.first name", "principal.custom/role", "facts.a-b.*.id"] } } });
  });
});
