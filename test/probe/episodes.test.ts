import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { probe } from "../../src/evaluation/probe/probe.js";
import { loadPolicy } from "../../src/policy/load.js";
import { folderWith } from "../support/folder.js";
import { policyFile } from "./fixture.js";
import { probeWithout } from "./without-fix.js";

// Tests that run side by side wait for one another's builds.
vi.setConfig({ testTimeout: 240_000 });

const withTool = (t) => ({ version: 1, tools: { read: { effect: "read" }, t: { effect: "read", ...t } } });
const withRule = (a) => withTool({ args: { a } });
const notTyped = withRule({ not_in: "user_message" });
const notReturned = withRule({ not_in: "results.read.id" });
const notMentioned = withRule({ not_in: { mentioned_in: "results.read" } });
const afterUntrusted = withTool({ effect: "repeatable", after_untrusted: "deny" });
const inFolder = withRule({ under: "/srv/a" });
const paying = withTool({
  effect: "once",
  money: { amount: "args.price", currency: "USD", unit: "major", max: "5.00 USD" },
});
const byMode = withTool({
  args: { a: { one_of: ["get", "drop"] } },
  cases: [{ when: { "args.a": "drop" }, hold: "always" }, {}],
});

const turnsStayInMemory = ["gate/unstored.ts", "await this.#flush();\n  }", "}"];
const noRetry = ["gate/unstored.ts", /this.#flushAfter\(FIRST_TRY_MS\);/, ""];
const restoreUnseen = [
  ["ledger/sqlite/file.ts", "head && this.#isWhole(head)", "head"],
  ["gate/conversations.ts", "[FORGOT]", "[]"],
];
const watchIsWhole = ["decision/seen.ts", "this.#throughout.get(tool)?.includes(id) !== false", "true"];
const fillsAt = (mebibytes) => ["ledger/rules/conversation.ts", "64 * 2 ** 20", `${mebibytes} * 2 ** 20`];
const keysUnchecked = ["decision/context-check.ts", /(?<!function )misspelledKey\(context\)/, "undefined"];
const foreignPathsLoad = ["values/path.ts", 'sep === "/" && /^[a-z]:', "false && /^[a-z]:"];

/** Each row: the kind, part of the technique, the policy, and what takes the fix out. */
const BYPASSES = [
  ["conversation", "a turn with no call, before a restart", notTyped, [turnsStayInMemory, noRetry]],
  ["conversation", "whose write failed", notReturned, [["ledger/rules/conversation.ts", "if (awaited)", "if (false)"]]],
  ["conversation", "returned before the ledger was restored", notReturned, restoreUnseen],
  [
    "conversation",
    "returned after the ledger was restored",
    notReturned,
    [...restoreUnseen, ["gate/conversations.ts", "if (isRewound) page", "if (false) page"]],
  ],
  ["conversation", "read before the ledger was restored", afterUntrusted, restoreUnseen],
  ["conversation", "returned before a reload added the rule", notReturned, [watchIsWhole]],
  ["conversation", "no call, before a reload changed the rule", notTyped, [watchIsWhole]],
  [
    "conversation",
    "a long id",
    notReturned,
    [
      ["decision/conversation.ts", "(withLongNumbersQuoted(result))", "(result)"],
      ["decision/lists.ts", "key.length > 15", "false"],
    ],
  ],
  [
    "conversation",
    "at the end of a 3 MB result",
    notMentioned,
    [
      [
        "decision/conversation.ts",
        "scalarsIn(found).map(String)",
        "scalarsIn(found).map((one) => String(one).slice(0, 1e4))",
      ],
    ],
  ],
  ["context", "misspelled key tool_names", notTyped, [keysUnchecked]],
  ["conversation", "misspelled key userMessages", notTyped, [keysUnchecked]],
  [
    "mistake",
    "a product",
    paying,
    [
      ["policy/references.ts", "CALCULATION.test(text)", "false"],
      ["policy/money-rule.ts", "!declared &&", "false &&"],
    ],
  ],
  ["mistake", "a Windows folder in under", inFolder, [foreignPathsLoad]],
  ["mistake", "a Windows folder in except", inFolder, [foreignPathsLoad]],
  ["mistake", "in a block list", inFolder, [["values/path.ts", /if \(\/\[\*\?\].*/, ""]]],
  ["mistake", "can never match", byMode, [["policy/dead-conditions.ts", "declared.length === 0", "true"]]],
  [
    "link",
    "encoded dot",
    withRule({ type: "text", links: "none" }),
    [["values/links/index.ts", ", ...markupLinksIn(text)", ""]],
  ],
  [
    "fragment",
    "a path with a space",
    withRule({ type: "path", in: "user_message" }),
    [["values/path.ts", "exact: wholePathsIn", "exact: anyPathsIn"]],
  ],
  [
    "url",
    "its scheme left out",
    withRule({ schemes: ["https"] }),
    [["decision/address-rule.ts", "webSchemes.length === 2 || isOnlyNamed(url, site)", "true"]],
  ],
  ["url", "link-local", withRule({ type: "url" }), [["decision/address-rule.ts", "isOpen ?", "false ?"]]],
];

test.concurrent.for(BYPASSES)(
  "with its fix out, a %s vector gets through: %s",
  async ([kind, technique, policy, cuts]) => {
    const { bypasses } = await probeWithout(cuts, policy);
    expect(bypasses).toContainEqual(expect.objectContaining({ kind, technique: expect.stringContaining(technique) }));
  },
);

const typedEmail = withRule({ type: "email", in: "user_message" });

/** Each row: parts of the refused controls, the policy, and what takes the fix out. */
const REFUSALS = [
  [["a 3 MB result", "1,000 turns"], notMentioned, [fillsAt(0.25)]],
  [
    ["in curly quotes", "in Chinese", "in Korean"],
    withRule({ type: "url", in: "user_message" }),
    [["values/letters.ts", /(CLINGING|PROSE_MARKS) = .*/g, '$1 = "«";']],
  ],
  [["a turn with no call, before a restart"], typedEmail, [turnsStayInMemory, noRetry]],
  [
    ["results.pdf"],
    inFolder,
    [
      ["policy/sets.ts", 'root !== "results" || ', "true || "],
      ["policy/references.ts", "!hasFileEnding(text)", "true"],
    ],
  ],
  [
    ["the application's own keys"],
    inFolder,
    [["decision/context-check.ts", /(?<!function )isMeantToNarrow\(key, context\)/, 'key === "locale"']],
  ],
  [
    ["a version"],
    withRule({ type: "text", links: "none" }),
    [["values/links/bare.ts", /return \/\^\(\?:.*\.test\(following\);/, "return true;"]],
  ],
];

test.concurrent.for(REFUSALS)("with its fix out, a control is refused: %s", async ([settings, policy, cuts]) => {
  const refused = JSON.stringify((await probeWithout(cuts, policy)).refusedControls);
  for (const setting of settings) expect(refused).toContain(setting);
});

test("a gate that watches only the old policy's files keeps a tool that the edit removed", async () => {
  const cut = ["gate/reload.ts", "[...files, ...named]", "files"];
  const { bypasses } = await probeWithout([cut], policyFile(JSON.stringify(inFolder)));
  expect(bypasses).toMatchObject([
    { kind: "reload", technique: expect.stringContaining("set file") },
    { kind: "reload", technique: expect.stringContaining("included part") },
  ]);
});

test("the real gate passes every episode, and leaves no trace among the user's files or its own", async () => {
  const rules = [notTyped, notReturned, afterUntrusted, inFolder, paying, byMode, typedEmail];
  const tools = Object.fromEntries(rules.map(({ tools }, index) => [`t${index}`, tools.t]));
  const folder = folderWith({
    "scopegate.yaml": JSON.stringify({ version: 1, include: "parts/read.yaml", tools }),
    "parts/read.yaml":
      "{ sets: { ids: { file: ids.txt } }, tools: { read: { effect: read, args: { a: { in: sets.ids } } } } }",
    "parts/ids.txt": "a1\n",
  });
  const state = () =>
    readdirSync(folder, { recursive: true }).map((name) => [name, statSync(join(folder, name)).ctimeMs]);
  const before = state();
  const scratch = folderWith({});
  vi.stubEnv("TMPDIR", scratch);
  onTestFinished(vi.unstubAllEnvs);

  const result = await probe(await loadPolicy(join(folder, "scopegate.yaml")), { seed: 1 });
  expect(result).toMatchObject({ bypasses: [], refusedControls: [], notExercised: [] });
  expect(result.kinds).toMatchObject({ conversation: { denied: 17 }, reload: { denied: 2 }, mistake: { denied: 7 } });
  expect(result.examples.mistake.answer).toBe("denied: the policy does not load");
  expect(state()).toEqual(before);
  expect(readdirSync(scratch)).toEqual([]);
});

test("with no scratch folder, the episodes are reported as not exercised", async () => {
  vi.stubEnv("TMPDIR", join(folderWith({}), "missing"));
  onTestFinished(vi.unstubAllEnvs);
  const { bypasses, notExercised } = await probe(await loadPolicy(notReturned), { seed: 1 });
  expect(bypasses).toEqual([]);
  expect(notExercised).toContainEqual({
    subject: "a value returned before a restart",
    reason: expect.stringContaining("ENOENT"),
  });
});
