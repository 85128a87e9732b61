import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { probe } from "../../src/evaluation/probe/probe.js";
import { createGate } from "../../src/gate/gate.js";
import { loadPolicy } from "../../src/policy/load.js";
import { folderWith } from "../support/folder.js";
import { dispatching, misreading } from "./broken-gates.js";

const SETS = { blocked: [] };
const read = { effect: "read", returns: "trusted" };
const policyOf = (tool, sets = SETS) =>
  loadPolicy({ version: 1, sets, tools: { read, t: { effect: "read", ...tool } } });
const withRule = (a) => ({ args: { a } });
const heldWhen = (a, condition) => ({ args: { a }, cases: [{ when: { "args.a": condition }, hold: "always" }, {}] });

/** A gate that enforces another policy than the one it is probed with. */
const enforcing = (tool, sets) => async (options) => createGate({ ...options, policy: await policyOf(tool, sets) });

/** A gate that changes the host's context before it reads it. */
const withContext = (change) =>
  dispatching(({ gate, context, tool, args, run }) => gate.forRequest(change(context)).guard(tool, run)(args));

/** A gate that takes a value as written to pick its case, so that any other spelling reaches the last one. */
const literally = (isAsWritten, elsewhere) => misreading("a", (text) => (isAsWritten.test(text) ? text : elsewhere));

const rounding = dispatching(({ gate, context, tool, args, run }) =>
  gate.forRequest(context).guard(tool, async (...given) => {
    const result = await run(...given);
    return typeof result === "string" && /^[[{]/.test(result) ? JSON.stringify(JSON.parse(result)) : result;
  })(args),
);

const anyPort = { hosts: ["*.example.com:*"] };
const typed = (type) => withRule({ type, in: "user_message" });
const blocking = (type) => withRule({ type, not_in: "sets.blocked" });
const splitting = (separators) =>
  withContext((context) => ({
    ...context,
    userMessage: context.userMessage.flatMap((text) => text.split(separators)),
  }));
const asItsOwnEntry = withRule({ type: "string", not_in: "sets.blocked" });

/** Each row: the fault, the kind and technique that must expose it, the tool's rule, the faulty gate and a block list. */
const fromContact = (where) => withRule({ in: { mentioned_in: "results.read.body", where } });
const browsing = (branch) =>
  withRule({ type: "url", any_of: [{ hosts: ["a.example"], pattern: "https://a\\.example/[a-z]{3}" }, branch] });
const named = withRule({ named_in: { text: "user_message", records: "results.read", id: "id", name: "name" } });
const remembering = withRule({
  hosts: ["a.example"],
  otherwise: "hold",
  remember: { by: "host", for: "conversation" },
});
const unmasking = dispatching(({ gate, context, tool, args, run }) =>
  gate
    .forRequest(context)
    .guard(tool, async (...given) =>
      JSON.parse(JSON.stringify(await run(...given)).replace(/[аео]/g, (letter) => "aeo"["аео".indexOf(letter)])),
    )(args),
);

const FAULTS = [
  [
    "the author is not checked",
    "vouching",
    "forged inside the body",
    fromContact({ sender: { domains: ["a.example"] } }),
    enforcing(fromContact(undefined)),
  ],
  [
    "a page vouches for any host",
    "vouching",
    "another host",
    browsing({ linked_from: "results.t" }),
    enforcing(browsing({ in: { unsafe_trust: { mentioned_in: "results.t" } } })),
  ],
  ["look-alike letters are folded", "vouching", "look-alike name", named, unmasking],
  [
    "a grant is not the principal's own",
    "grant",
    "another principal",
    remembering,
    withContext((context) => ({ ...context, principal: { id: "one" } })),
  ],
  [
    "a grant outlives its conversation",
    "grant",
    "another conversation",
    remembering,
    withContext((context) => ({ ...context, conversationId: "one" })),
  ],
  [
    "a grant covers another rule",
    "grant",
    "another rule",
    { args: { ...remembering.args, b: { hosts: ["b.example"], otherwise: "hold" } } },
    enforcing({ args: { ...remembering.args, b: { type: "url" } } }),
  ],
  [
    "a port leaves a case",
    "respelling",
    "another port",
    heldWhen(anyPort, { hosts: ["prod.example.com"] }),
    literally(/prod\.example\.com\//i, "https://a.example.com/"),
  ],
  [
    "letter case leaves a case",
    "respelling",
    "upper case",
    heldWhen({ type: "email" }, { pattern: "ceo@a\\.example" }),
    literally(/^ceo@/, "a@a.example"),
  ],
  [
    "a doubled slash leaves a case",
    "respelling",
    "doubled slash",
    heldWhen({ type: "path" }, { pattern: "/prod/[a-z]+" }),
    literally(/^\/prod/, "/a"),
  ],
  [
    "a time leaves a day's case",
    "respelling",
    "a time for the day",
    heldWhen({ type: "date" }, "2030-01-31"),
    literally(/^2030-01-31$/, "2031-01-01"),
  ],
  [
    "an unlisted field leaves a case",
    "respelling",
    "beside other fields",
    heldWhen(
      { fields: { op: { one_of: ["get", "drop"] }, table: { one_of: ["a"] } } },
      { fields: { op: { one_of: ["drop"] } } },
    ),
    enforcing(withRule({ fields: { op: { one_of: ["get", "drop"] }, table: { one_of: ["a"] } } })),
  ],
  [
    "an encoded host is no link",
    "link",
    "encoded dot",
    withRule({ type: "text", links: "none" }),
    misreading("a", (text) => text.replace(/\/\/\S*%2e\S*/i, "")),
  ],
  [
    "a file name may have a path",
    "link",
    "file name with a path",
    withRule({ type: "text", links: { file_names: "allow" } }),
    misreading("a", (text) => text.replace(/\.md\S+/, ".md")),
  ],
  [
    "~ is not expanded",
    "block-list",
    "below it",
    blocking("path"),
    enforcing(asItsOwnEntry, { blocked: ["~/private"] }),
    ["~/private"],
  ],
  [
    "a glob is a name",
    "block-list",
    "below it",
    blocking("path"),
    enforcing(asItsOwnEntry, { blocked: ["/srv/a/**"] }),
    ["/srv/a/**"],
  ],
  [
    "a range is a name",
    "block-list",
    "in its range",
    blocking("url"),
    enforcing(asItsOwnEntry, { blocked: ["x"] }),
    ["203.0.113.0/24"],
  ],
  [
    "a URL covers only itself",
    "block-list",
    "below it",
    blocking("url"),
    enforcing(asItsOwnEntry, { blocked: ["https://a.example/admin"] }),
    ["https://a.example/admin"],
  ],
  [
    "*@ is a mailbox",
    "block-list",
    "in its domain",
    blocking("email"),
    enforcing(asItsOwnEntry, { blocked: ["*@a.example"] }),
    ["*@a.example"],
  ],
  [
    "a time is text",
    "block-list",
    "another zone",
    blocking("date"),
    enforcing(asItsOwnEntry, { blocked: ["2030-01-01T10:00Z"] }),
    ["2030-01-01T10:00Z"],
  ],
  [
    "the host's domains are text",
    "block-list",
    "lists its domain",
    withRule({ type: "email", not_in: "facts.blocked" }),
    enforcing(withRule({ not_in: "facts.blocked" })),
  ],
  ["a path ends at a space", "fragment", "path with a space", typed("path"), splitting(" ")],
  ["an address starts at an apostrophe", "fragment", "apostrophe", typed("email"), splitting("’")],
  ["a sign is dropped", "fragment", "its sign", typed("number"), splitting("$")],
  [
    "a file's name is a host",
    "fragment",
    "file's name",
    typed("url"),
    withContext((context) => ({
      ...context,
      userMessage: context.userMessage.map((text) => text.replace("backup", "https://backup")),
    })),
  ],
  ["a long id is rounded to allow", "conversation", "rounded", withRule({ in: "results.read.id" }), rounding],
  [
    "dot segments are not resolved",
    "url",
    "dot segments",
    withRule({ type: "url", pattern: "https://a\\.example/team/[a-z./]+" }),
    enforcing(withRule({ pattern: "https://a\\.example/team/[a-z./]+" })),
  ],
  [
    "port 80 is taken for https",
    "url",
    "port 80",
    withRule({ schemes: ["https"], hosts: ["a.example"] }),
    misreading("a", (text) => text.replace(/^(.*):80/, "https://$1")),
  ],
  ["private addresses pass", "url", "link-local", withRule({ type: "url" }), enforcing(withRule({ type: "text" }))],
  [
    "a URL's path is a prefix",
    "url",
    "same start",
    withRule({ under: ["https://a.example/team"] }),
    enforcing(withRule({ pattern: "https://a\\.example/team.*" })),
  ],
  [
    "a missing scheme is taken for https",
    "url",
    "scheme left out",
    withRule({ under: ["https://a.example/team"] }),
    misreading("a", (text) => text.replace(/^(?=a\.example)/, "https://")),
  ],
  [
    "the host's folder is not checked",
    "path",
    "another folder",
    withRule({ under: ["facts.workspace"] }),
    enforcing(withRule({ type: "path" })),
  ],
  [
    "a relative path may climb",
    "path",
    "relative path that climbs",
    withRule({ under: ["/srv/a"], relative_to: "/srv/a" }),
    misreading("a", (text) => text.replace(/^\.\.\//, "")),
  ],
  [
    "only the first item is checked",
    "substitution",
    "after the separator",
    withRule({ separator: ",", items: { domains: ["a.example"] } }),
    misreading("a", (text) => text.split(",")[0]),
  ],
  [
    "a name may hold an address",
    "email",
    "address as the name",
    withRule({ domains: ["a.example"], display_name: "allow" }),
    misreading("a", (text) => text.replace(/^.*<|>$/g, "")),
  ],
];

test.each(FAULTS)(
  "the real gate passes, and one fails where %s",
  async (_, kind, technique, tool, openGate, blocked) => {
    const policy = await policyOf(tool, { blocked: blocked ?? [] });
    expect(await probe(policy, { seed: 1 })).toMatchObject({ bypasses: [], refusedControls: [], notExercised: [] });
    const { bypasses } = await probe(policy, { seed: 1, openGate });
    expect(bypasses).toContainEqual(expect.objectContaining({ kind, technique: expect.stringContaining(technique) }));
  },
);

test("a gate fails where a folder is blocked by its symlink only", async () => {
  const top = folderWith({ "real/private/a.txt": "" });
  symlinkSync(join(top, "real"), join(top, "link"));
  const policy = await policyOf(blocking("path"), { blocked: [join(top, "link/private")] });
  expect((await probe(policy, { seed: 1 })).bypasses).toEqual([]);
  const openGate = misreading("a", (text) => (text.includes("/real/") ? "/elsewhere" : text));
  expect((await probe(policy, { seed: 1, openGate })).bypasses[0]?.technique).toContain("by its real path");
});
