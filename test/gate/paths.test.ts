import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadPolicy } from "../../src/index.js";
import { folderWith } from "../support/folder.js";
import { attempt, gateFor } from "../support/policy.js";

const POLICY = `
version: 1
sets: { s: { file: names.txt } }
rules:
  inside: { type: path, under: [../../alias], except: [.env, ../../alias/private], otherwise: hold }
tools:
  read: { effect: read, args: { path: rules.inside, name: { in: sets.s, optional: true } } }
  write: { effect: repeatable, args: { path: rules.inside } }
`;

test("paths are judged by where they lead, and never reach the gate's own files", async () => {
  const top = folderWith({
    "root/a.txt": "",
    "root/.env": "",
    "root/private/b.txt": "",
    "root/gate/scopegate.yaml": POLICY,
    "root/gate/names.txt": "a",
    "outside/c.txt": "",
  });
  const links = {
    alias: "root",
    "root/out": "outside",
    "root/env": "root/.env",
    "root/dangling": "outside/new",
    "root/loop": "root/loop",
    "root/policy": "root/gate/scopegate.yaml",
  };
  for (const [link, target] of Object.entries(links)) symlinkSync(join(top, target), join(top, link));
  const gate = await gateFor(await loadPolicy(join(top, "root/gate/scopegate.yaml")), {
    ledger: join(top, "root/gate/ledger.db"),
  });
  const request = gate.forRequest({ principal: { id: "u" }, requestId: "r" });
  const expectAll = async (tool, outcome, paths) => {
    for (const path of paths)
      expect([path, (await attempt(request, tool, { path: `${top}/${path}` })).split(" ")[0]]).toEqual([path, outcome]);
  };

  await expectAll("write", "ran", ["root/a.txt", "alias/a.txt", "alias/new/deep/file.txt", "root/gate/other.txt"]);
  await expectAll("read", "ran", ["root", "alias/gate"]);
  await expectAll("write", "hold", [
    "outside/c.txt",
    "root/out/c.txt",
    "root/out/new/file",
    "root/env",
    "root/private/b.txt",
    "alias/private",
  ]);
  await expectAll("write", "deny", [
    "root/dangling",
    "root/dangling/below",
    "root/loop",
    "root/out/../a.txt",
    "root/gate",
    "alias",
  ]);
  const own = ["scopegate.yaml", "SCOPEGATE.yaml", "names.txt", "ledger.db", "ledger.db-wal", "ledger.db-journal"];
  await expectAll("read", "deny", ["root/policy", ...own.map((name) => `alias/gate/${name}`)]);
});

test("brackets in `except`, or in the policy's own folder, also match as they are written", async () => {
  const policy = `
version: 1
tools:
  read:
    effect: read
    args:
      path: { under: [.], except: [./private, "app/[id]/*.key", "[...slug]", "[[...all]]", "log[0-9]", "[...id]/key[0-9].{pem,crt}", "./old[0-9]"] }
`;
  const folder = join(folderWith({ "[work]/scopegate.yaml": policy }), "[work]");
  const gate = await gateFor(await loadPolicy(join(folder, "scopegate.yaml")));
  const request = gate.forRequest({ principal: { id: "u" } });
  const outcomeOf = async (name) =>
    (await request.preview({ tool: "read", args: { path: join(folder, name) } })).outcome;
  for (const name of [
    "private/a",
    "app/[id]/a.key",
    "app/[ID]/a.key",
    "[...slug]/a",
    "[[...all]]/a",
    "log7",
    "[...id]/key1.crt",
    "old1",
  ])
    expect(await outcomeOf(name), name).toBe("deny");
  for (const name of ["public/a", "app/[id]/page.tsx", "app/[name]/a.key", "logs", "[...id]/keys.pem"])
    expect(await outcomeOf(name), name).toBe("allow");
});

test("an escaped bracket in `except` is not taken for a Windows path", async () => {
  const tools = { read: { effect: "read", args: { path: { except: ["\\[id\\]"] } } } };
  await expect(loadPolicy({ version: 1, tools })).rejects.toThrow("Write brackets as they are");
});

test.each([
  ["[/srv/work]", "allow"],
  ["[facts.workspace]", "deny"],
])("`./` in `except` counts from the folders under %s too", async (under, nested) => {
  const rule = `{ under: ${under}, except: [./secret, "keys//old", "a/./b"] }`;
  const folder = folderWith({ "p.yaml": `{ version: 1, tools: { read: { effect: read, args: { path: ${rule} } } } }` });
  const gate = await gateFor(await loadPolicy(join(folder, "p.yaml")));
  const request = gate.forRequest({ principal: { id: "u" }, facts: { workspace: "/srv/work" } });
  const outcomes = ["secret/a", "keys/old", "a/b", "src/secret", "secrets"].map(
    async (name) => (await request.preview({ tool: "read", args: { path: `/srv/work/${name}` } })).outcome,
  );
  expect(await Promise.all(outcomes)).toEqual(["deny", "deny", "deny", nested, "allow"]);
});
