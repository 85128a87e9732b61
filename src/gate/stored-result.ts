import { createCipheriv, createDecipheriv, hash, randomBytes } from "node:crypto";
import { MASK_NONE, type Masker, maskJson } from "../approval/masking.js";
import { type Json, own } from "../json/value.js";
import { MAX_RESULT_CHARACTERS } from "../ledger/call.js";
import type { Ledger, LogRecord } from "../ledger/contract.js";

const SEALED = "scopegate:sealed:2";
/** Schema 1 encrypted results under their secrets alone. */
const SEALED_WITHOUT_KEY = "scopegate:sealed:1";
/** In a record's result or context: the result or the arguments with their copies of secrets, under the key alone. */
export const UNMASKED = "scopegate:unmasked";
const CIPHER = "aes-256-gcm";
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

type KeyHolder = Pick<Ledger, "secretKey">;

function keyFrom(format: string, secrets: readonly string[], ledger: KeyHolder): Buffer {
  const source = JSON.stringify([format, ...secrets.toSorted()]);
  return Buffer.from(format === SEALED_WITHOUT_KEY ? hash("sha256", source) : ledger.secretKey().digest(source), "hex");
}

/** Encrypts a text under the ledger's key and some secrets. Each format has keys of its own. */
export function seal(text: string, format: string, ledger: KeyHolder, secrets: readonly string[] = []): string {
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv(CIPHER, keyFrom(format, secrets, ledger), nonce);
  const body = [cipher.update(text), cipher.final()];
  return Buffer.concat([nonce, cipher.getAuthTag(), ...body]).toString("base64");
}

/** The JSON text that was sealed, or undefined if this key and these secrets do not open it. */
export function unseal(
  sealed: string,
  format: string,
  ledger: KeyHolder,
  secrets: readonly string[] = [],
): string | undefined {
  try {
    const bytes = Buffer.from(sealed, "base64");
    const decipher = createDecipheriv(CIPHER, keyFrom(format, secrets, ledger), bytes.subarray(0, NONCE_BYTES), {
      authTagLength: TAG_BYTES,
    });
    decipher.setAuthTag(bytes.subarray(NONCE_BYTES, NONCE_BYTES + TAG_BYTES));
    return Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES + TAG_BYTES)), decipher.final()]).toString();
  } catch {
    return undefined;
  }
}

/**
 * What the ledger keeps of a result. A result can echo a secret in any encoding, so that of a call with secrets is
 * encrypted under them and the ledger's key: only a repeat of the call can read it. One with a copy of an earlier
 * call's secret is masked for the log, and sealed whole for a replay. Where the secrets are not known, nothing is kept.
 */
export function storedResult(
  text: string | undefined,
  secrets: readonly string[] | undefined,
  ledger: KeyHolder,
  copies: Masker = MASK_NONE,
): string | undefined {
  if (text === undefined || !secrets || text.length > MAX_RESULT_CHARACTERS) return undefined;
  if (secrets.length > 0) return JSON.stringify({ [SEALED]: seal(text, SEALED, ledger, secrets) });
  if (copies === MASK_NONE) return text;
  const result: Json = JSON.parse(text);
  const masked = maskJson(result, copies);
  if (masked === result) return text;
  const sealed = { [UNMASKED]: seal(text, UNMASKED, ledger) };
  const both = JSON.stringify({ masked, ...sealed });
  return both.length > MAX_RESULT_CHARACTERS ? JSON.stringify(sealed) : both;
}

/** A stored result, for a replay. One that this call's secrets do not open is as good as not kept. */
export function replayedResult(
  stored: string | undefined,
  secrets: readonly string[],
  ledger: KeyHolder,
): Json | undefined {
  const result: Json | undefined = stored === undefined ? undefined : JSON.parse(stored);
  const format = [SEALED, UNMASKED, SEALED_WITHOUT_KEY].find((name) => typeof own(result, name) === "string");
  if (format === undefined) return result;
  const text = unseal(own(result, format) as string, format, ledger, format === UNMASKED ? [] : secrets);
  return text === undefined ? undefined : JSON.parse(text);
}

/** A record with the copies of secrets put back. Its secret arguments stay masked, and so does all under another key. */
export function revealed(record: LogRecord, ledger: KeyHolder): LogRecord {
  const opened = (payload: string | null): string | undefined => {
    const sealed = payload?.includes(UNMASKED) && own(JSON.parse(payload), UNMASKED);
    return typeof sealed === "string" ? unseal(sealed, UNMASKED, ledger) : undefined;
  };
  return { ...record, args: opened(record.context) ?? record.args, result: opened(record.result) ?? record.result };
}
