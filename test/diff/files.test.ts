import { execFileSync } from "node:child_process";
import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scopegate } from "../support/cli.js";
import { folderWith } from "../support/folder.js";

const POLICY = "version: 1\ninclude: part.yaml\nsets: { a: { file: a.txt }, b: { file: lists/b.txt } }";
const PART = "tools: { use: { effect: read, args: { v: { in: [sets.a, sets.b] } } } }";

/** Makes a repository with these files and symlinks, and gives a function that commits what is in it. */
function repository(files, links) {
  const cwd = folderWith(files);
  for (const [link, target] of Object.entries(links)) symlinkSync(target, join(cwd, link));
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=a", "-c", "user.email=a@example.com", ...args], { cwd });
  git("init", "-q");
  const commit = () => [git("add", "."), git("commit", "-qm", "Change")];
  commit();
  return { cwd, commit };
}

test("symlinks to a policy, a part, a set and a folder are followed inside the commit", async () => {
  const { cwd, commit } = repository(
    { "real/p.yaml": POLICY, "real/part.yaml": PART, "real/a.txt": "a", "real/b.txt": "b" },
    { "p.yaml": "real/p.yaml", "part.yaml": "real/part.yaml", "a.txt": "lists/a.txt", lists: "real" },
  );
  for (const name of ["a", "b"]) writeFileSync(join(cwd, `real/${name}.txt`), `${name}\nnew_${name}`);
  commit();
  expect(await scopegate(["diff", "HEAD~1:p.yaml", "HEAD:p.yaml"], { cwd })).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("may now be new_a, new_b."),
  });
  const below = await scopegate(["diff", "HEAD:../p.yaml", "../p.yaml"], { cwd: join(cwd, "real") });
  expect(below.code).toBe(0);
});

test.each([
  ["../a.txt", 1, /^cannot tell a.txt\n.*HEAD:.\/a.txt .* leaves the repository/],
  ["/srv/a.txt", 1, /leaves the repository, for \/srv\/a.txt/],
  ["gone.txt", 2, /a symlink that leads nowhere/],
  ["lists", 2, /it is a folder/],
])("a set that is a symlink to %s is not read as its name", async (target, code, words) => {
  const { cwd } = repository({ "p.yaml": POLICY, "part.yaml": PART, "lists/b.txt": "b" }, { "a.txt": target });
  const result = await scopegate(["diff", "HEAD:p.yaml", "HEAD:p.yaml"], { cwd });
  expect([result.code, result.stdout + result.stderr]).toEqual([code, expect.stringMatching(words)]);
});

test("the files that are no longer protected are named, and left out of the promise", async () => {
  const tools = "tools: { save: { effect: repeatable, args: { path: { under: [.] }, k: { in: sets.s } } } }";
  const cwd = folderWith({
    "old.yaml": `version: 1\ninclude: part.yaml\nsets: { s: { file: s.txt } }`,
    "new.yaml": `version: 1\nsets: { s: [a] }\n${tools}`,
    "part.yaml": tools,
    "s.txt": "a",
  });
  const { code, stdout } = await scopegate(["diff", "old.yaml", "new.yaml"], { cwd });
  expect(code).toBe(0);
  expect(stdout).toMatch(/no longer protected: part.yaml, s.txt\.\nNo wider: apart from calls that reach/);
  expect((await scopegate(["diff", "new.yaml", "old.yaml"], { cwd })).stdout).not.toContain("protected");
});
