import { isRecord, type Json, type JsonObject, own, scalarsIn } from "../json/value.js";
import type { NoEffectErrors } from "../policy/model.js";

/** What an error says of itself. */
interface Failure {
  status: number | undefined;
  codes: string[];
  texts: string[];
  /** The provider already has a call under this idempotency key. */
  isKeyTaken?: boolean;
}

const MAX_DEPTH = 5;
const MAX_TEXT = 16_384;

// Where Stripe's SDKs, fetch and its wrappers, and MCP put them. The Python client copies the same keys.
const STATUS_KEYS = ["status", "statusCode", "status_code", "http_status", "httpStatusCode"];
const CODE_KEYS = ["code", "decline_code", "error_code", "errorCode"];
const FLAG_KEYS = ["isError", "ok", "success"];
const TOP_KEYS = [...STATUS_KEYS, ...CODE_KEYS, "message"];
// Not `cause`: whatever wrapped an error may have done something before it failed.
const INNER_KEYS = ["response", "error", "raw", "data", "body", "$metadata", "structuredContent", "text"];
const KEYS = [...TOP_KEYS, ...FLAG_KEYS, ...INNER_KEYS, "type"];

const RATE_LIMIT = /rate.?limit|throttl|too many requests/i;
const VERDICT_STATUSES = new Set<number | undefined>([400, 402, 404, 410, 422]);
const VERDICT_WORDS = "declined?|insufficient|invalid|missing|not.?found|no.?such|already|disputed";
const [VERDICT_CODE, VERDICT_TEXT] = [new RegExp(VERDICT_WORDS, "i"), new RegExp(`^(?:${VERDICT_WORDS})`, "i")];
const NOT_SIGNED_IN = /auth|token|api.?key|credential|signature|scope|permission/i;

/** What frameworks, MCP clients and Stripe's libraries put before an error's own words. */
const PREAMBLE =
  /^(?:\w*Error: |MCP error -?\d+: |MCP tool '[^']*' on server '[^']*' returned an error: |Failed to execute tool '[^']*': |Error (?:executing|calling) tool \S+: |\[req_\w+\] |Request req_\w+: )+/;

/** The parts of a result that can tell of a failure, as plain data, since JSON drops those of an Error or a Response. */
export function failureOutline(result: unknown, depth = MAX_DEPTH): Json | undefined {
  if (typeof result === "string") return result.slice(0, MAX_TEXT);
  if (typeof result === "number" || typeof result === "boolean") return result;
  if (typeof result !== "object" || result === null || depth === 0) return undefined;
  try {
    // Where a list has one failure, its other items may have worked.
    if (Array.isArray(result)) return result.length === 1 ? failureOutline(result[0], depth - 1) : undefined;
    const outline: JsonObject = {};
    for (const key of KEYS) {
      const part = failureOutline((result as Record<string, unknown>)[key], depth - 1);
      if (part !== undefined) outline[key] = part;
    }
    // An MCP result's first block has its message.
    const { content } = result as { content?: unknown };
    if (Array.isArray(content) && typeof content[0]?.text === "string")
      outline.text = content[0].text.slice(0, MAX_TEXT);
    return result instanceof Error ? { ...outline, isError: true } : outline;
  } catch {
    return undefined;
  }
}

/** MCP servers, and many agents' tools, write an object out as JSON text. */
function unpacked(part: Json | undefined): Json | undefined {
  if (typeof part !== "string") return part;
  const words = part.replace(PREAMBLE, "");
  try {
    return words.startsWith("{") ? failureOutline(JSON.parse(words)) : part;
  } catch {
    return part;
  }
}

function statusIn(part: JsonObject): number | undefined {
  const isStatus = (value: unknown, least: number): value is number =>
    typeof value === "number" && value >= least && value < 600;
  // The MCP SDK's HTTP errors, and Google's, give the status as their code.
  return (
    STATUS_KEYS.map((key) => part[key]).find((value) => isStatus(value, 100)) ??
    (isStatus(part.code, 400) ? part.code : undefined)
  );
}

/** The outermost status is the one that counts: a gateway's 504 may quote anything. */
function failureIn(outline: Json | undefined): Failure {
  const failure: Failure = { status: undefined, codes: [], texts: [] };
  const parts = [outline];
  for (const packed of parts) {
    const part = unpacked(packed);
    if (typeof part === "string") failure.texts.push(part, part.replace(PREAMBLE, ""));
    if (!isRecord(part)) continue;
    if (part.type === "idempotency_error") failure.isKeyTaken = true;
    failure.status ??= statusIn(part);
    for (const code of [...CODE_KEYS, "error"].map((key) => part[key])) {
      if (typeof code === "string" || typeof code === "number") failure.codes.push(String(code));
    }
    for (const key of ["message", ...INNER_KEYS]) if (key in part) parts.push(part[key]);
  }
  return failure;
}

/**
 * The part of a returned value that may tell of a failure. What lies below the top of an unmarked one is the tool's
 * data. So an MCP result says nothing without `isError`.
 */
function suspectPart(outline: Json | undefined): Json | undefined {
  const result = unpacked(outline);
  if (!isRecord(result)) return result;
  if (result.isError === true || result.ok === false || result.success === false) return result;
  if (FLAG_KEYS.some((key) => key in result)) return undefined;
  const status = statusIn(result);
  if (result.error || (status ?? 0) >= 400) return result;
  return status ? undefined : Object.fromEntries(Object.entries(result).filter(([key]) => TOP_KEYS.includes(key)));
}

/**
 * Whether a result is one of the errors after which nothing happened. `failed` says that it was thrown or marked as
 * an error. What the arguments say does not count: a model could have a tool echo it, and so free a real payment.
 */
export function isNoEffect(result: unknown, failed: boolean, named: NoEffectErrors, args: unknown): boolean {
  const outline = failureOutline(result);
  // A tool that answers with an argument, such as a JSON document that it saved, would let the model write the error.
  if (!failed && typeof result === "string" && scalarsIn(args).includes(result)) return false;
  const { status, codes, texts, isKeyTaken } = failureIn(failed ? outline : suspectPart(outline));
  if (isKeyTaken) return false;
  const isWritten = (test: (value: string) => boolean): boolean =>
    scalarsIn(args).some((value) => test(String(value).trim()));
  const hasStatus = status !== undefined && named.statuses.has(status);
  return (
    (hasStatus && ![...STATUS_KEYS, "code"].some((key) => own(args, key) === status)) ||
    codes.some((code) => named.codes.has(code) && !isWritten((value) => value === code)) ||
    named.textStarts.some(
      (start) =>
        texts.some((text) => text.startsWith(start)) &&
        !isWritten(
          (value) => value !== "" && (value.replace(PREAMBLE, "").startsWith(start) || start.startsWith(value)),
        ),
    )
  );
}

/** Whether an error says that there were too many requests. Some providers say so with a 400 or a 403. */
export function isRateLimit(error: unknown): boolean {
  const { status, codes, texts } = failureIn(failureOutline(error));
  return status === 429 || [...codes, ...texts].some((text) => RATE_LIMIT.test(text));
}

/**
 * Whether a provider looked at the request and said no, so that no earlier try under its key can have worked. Any other
 * error may come before the key is read, and a client that retries by itself may have hidden a time-out behind it.
 */
export function isVerdict(error: unknown): boolean {
  if (isRateLimit(error)) return false;
  const { status, codes, texts } = failureIn(failureOutline(error));
  if (VERDICT_STATUSES.has(status)) return true;
  const said = [...codes.filter((code) => VERDICT_CODE.test(code)), ...texts.filter((text) => VERDICT_TEXT.test(text))];
  return status !== 401 && said.length > 0 && !said.some((words) => NOT_SIGNED_IN.test(words));
}
