import { showExact } from "../json/visible.js";
import type { PolicyPath } from "../policy/model.js";
import { type Finding, type RefusalCode, refusal } from "./decision.js";
import { hold, type Inquiry, type Site, type Test } from "./inquiry.js";

/** Denies a value, or records a hold and gives nothing. */
export type Refuse = (inquiry: Inquiry, cause?: Finding["cause"]) => Finding | undefined;

/** One key of a rule. It is written once, as a test, which both allows values and picks cases. */
export interface Constraint<Reading = unknown> {
  test: Test<Reading>;
  /** What becomes of an argument that does not surely pass. */
  refuse: Refuse;
}

/** Stands for an index in a site's path. */
export const LIST_ITEM = "[\0]";

const MAX_NAME_SHOWN = 64;
const HELD =
  "It waits for a person's approval. Do not change the call to get round this; repeat it once it is approved.";

/** A key that the model wrote, made short and safe for a message. */
export function shownName(name: string): string {
  return showExact(name.length > MAX_NAME_SHOWN ? `${name.slice(0, MAX_NAME_SHOWN)}...` : name);
}

/** A site's path, with the indexes of the item being checked. */
export function pathIn(path: string, inquiry: Inquiry): string {
  let level = 0;
  return path.replaceAll(LIST_ITEM, () => `[${inquiry.indexes?.[level++]}]`);
}

/** A denial or a hold that can be handed out many times. */
export function finding(
  outcome: "deny" | "hold",
  code: RefusalCode,
  text: string,
  path: string | null,
  at?: PolicyPath,
): Finding {
  const decision = refusal(outcome, code, outcome === "hold" ? `${text} ${HELD}` : text, path);
  return { decision: Object.freeze(decision), at };
}

function findingAt({ path }: Site, build: (path: string | null) => Finding): (inquiry: Inquiry) => Finding {
  if (path?.includes(LIST_ITEM)) return (inquiry) => build(pathIn(path, inquiry));
  const fixed = build(path);
  return () => fixed;
}

/** The denial of a value that is not well formed, which no person is asked about. `fault` follows its path. */
export function malformed(site: Site, code: RefusalCode, at: PolicyPath, fault: string): (inquiry: Inquiry) => Finding {
  return findingAt(site, (path) => finding("deny", code, `${path ?? "A value"} ${fault}`, path, at));
}

/** What happens to a well-formed value outside its rule: a denial, or a hold where the rule says so. */
export function outside(site: Site, code: RefusalCode, at: PolicyPath, fault: string, advice: string): Refuse {
  const outcome = site.holds ? "hold" : "deny";
  const find = findingAt(site, (path) =>
    finding(outcome, code, `${path ?? "This call"} ${fault}.${site.holds ? "" : ` ${advice}`}`, path, at),
  );
  return site.holds ? (inquiry, cause) => hold(inquiry, { ...find(inquiry), cause }) : find;
}

/** One wording for every value that is not allowed, so that "missing" reads the same as "not yours". */
export function notAllowed(site: Site, at: PolicyPath, hint = ""): Refuse {
  const advice = `${hint}The same value will fail again. Do not guess another; ask the user if it is needed.`;
  return outside(site, "value_not_allowed", at, "is not allowed by the policy", advice);
}

/** The denial for something that the host had to provide. */
export function missingContext(what: string, at?: PolicyPath): Finding {
  return finding("deny", "missing_context", `The host gave no valid ${what}. Retrying will not help.`, null, at);
}
