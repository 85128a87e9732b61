import { existsSync, realpathSync } from "node:fs";
import { lstat, realpath } from "node:fs/promises";
import { basename, dirname, join, parse, sep } from "node:path";

function askedOnce<T>(ask: (path: string) => Promise<T>): (path: string) => Promise<T> {
  const answers = new Map<string, Promise<T>>();
  return (path) => answers.get(path) ?? (answers.set(path, ask(path)).get(path) as Promise<T>);
}

/**
 * Makes the function that says where a path leads, with symlinks resolved on its nearest existing ancestor, or null when
 * that cannot be known. It asks about each folder once, so it must not outlive the call that it serves.
 */
export function realPathFinder(): (path: string) => Promise<string | null> {
  const exists = askedOnce((path) => lstat(path).catch(() => false));
  const resolved = askedOnce((path) =>
    realpath(path).catch(({ code }: NodeJS.ErrnoException) => (code === "ENOENT" ? undefined : null)),
  );
  return async (path) => {
    const real = await resolved(path);
    if (real !== undefined) return real;
    // From the root down, so that the time depends on what exists and not on what the model made up.
    let existing = parse(path).root;
    const steps = path.slice(existing.length).split(sep);
    let found = 0;
    for (; found < steps.length && (await exists(join(existing, steps[found] as string))); found++) {
      existing = join(existing, steps[found] as string);
    }
    // What exists but does not resolve is a dangling symlink, and a write would follow it.
    const ancestor = await resolved(existing);
    return ancestor ? join(ancestor, steps.slice(found).join(sep)) : null;
  };
}

/** Where an operator's file leads, or would. Most of these do not exist, and a failed call that waits is slow. */
function placeOf(path: string, known: Map<string, string>): string {
  let place = known.get(path);
  if (place !== undefined) return place;
  if (existsSync(path)) place = realpathSync.native(path);
  else place = dirname(path) === path ? path : join(placeOf(dirname(path), known), basename(path));
  known.set(path, place);
  return place;
}

/** Each file both where it is named and where it leads, since replacing a symlink replaces the file too. */
export function protectedPathsOf(files: readonly string[]): string[] {
  const known = new Map<string, string>();
  const places = files.flatMap((file) => [placeOf(file, known), join(placeOf(dirname(file), known), basename(file))]);
  return [...new Set(places)];
}
