import { execFile } from "node:child_process";
import { relative, sep } from "node:path";
import { promisify } from "node:util";
import type { ReadFile } from "../../policy/parts.js";
import { decodeText } from "../../policy/text-file.js";
import type { Change } from "./diff.js";

/** What `git cat-file --batch --follow-symlinks` says in place of a file. */
const FAULTS: Record<string, string> = {
  tree: "it is a folder",
  dangling: "it is behind a symlink that leads nowhere",
  loop: "it is behind a loop of symlinks",
};

async function catFile(object: string): Promise<{ kind: string; content: Buffer }> {
  // Git takes one name on each line.
  if (/[\0\r\n]/.test(object)) throw new Error("its name has a line break");
  const options = { encoding: "buffer", maxBuffer: 2 ** 29 } as const;
  const running = promisify(execFile)("git", ["cat-file", "--batch=%(objecttype) 0", "--follow-symlinks"], options);
  // If git stops before it reads, its exit says why.
  running.child.stdin?.on("error", () => {}).end(`${object}\n`);
  const { stdout } = await running;
  const end = stdout.indexOf("\n");
  const [, kind = "missing"] = /^(\w+) \d+$/.exec(stdout.toString("utf8", 0, end)) ?? [];
  return { kind, content: stdout.subarray(end + 1, -1) };
}

/**
 * Reads files as they are in a commit, through the symlinks in it. They keep their places, so a relative folder means
 * the same in both policies. A file that a symlink takes out of the repository is added to `unknown`, and not read.
 */
export function commitReader(commit: string, unknown: Change[]): ReadFile {
  return async (file) => {
    const object = `${commit}:./${relative(".", file).replaceAll(sep, "/")}`;
    const { kind, content } = await catFile(object).catch((error) => {
      throw new Error(`Cannot read ${object}: ${String(error.stderr ?? "").trim() || error.message}`, { cause: error });
    });
    if (kind === "blob") return decodeText(content);
    if (kind === "symlink") {
      const message = `${object} is behind a symlink that leaves the repository, for ${content}, so git does not know what it held.`;
      unknown.push({ verdict: "cannot_tell", tools: [], message, location: { file } });
    }
    throw new Error(`Cannot read ${object}: ${FAULTS[kind] ?? "there is no such commit, or no such file in it"}.`, {
      cause: kind,
    });
  };
}
