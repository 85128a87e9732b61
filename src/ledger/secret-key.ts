import { createHmac, randomBytes, randomUUID } from "node:crypto";
import { chmodSync, chownSync, existsSync, linkSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { LedgerError, reasonOf } from "./contract.js";

const VARIABLE = "SCOPEGATE_SECRET_KEY";
const MIN_KEY_LENGTH = 32;
const HOW_TO_MAKE = "Make one with `openssl rand -hex 32`.";

/** The key under which a secret's digests are made. It is never in the database. */
export interface SecretKey {
  /** Tells this key from another, and gives away nothing of it. */
  readonly id: string;
  /** HMAC-SHA-256, in hex. */
  digest(text: string): string;
}

/** Where a store's key is when the environment has none. */
export type KeyPlace = { file: string; ledger: string } | "memory" | "nowhere";

function keyFrom(written: string, where: string): SecretKey {
  const key = written.trim();
  if (key.length < MIN_KEY_LENGTH) {
    throw new LedgerError("cannot_open", `${where} must hold at least ${MIN_KEY_LENGTH} characters. ${HOW_TO_MAKE}`);
  }
  const digest = (text: string): string => createHmac("sha256", key).update(text).digest("hex");
  return { id: digest("id").slice(0, 8), digest };
}

function newKeyText(): string {
  return `${randomBytes(32).toString("hex")}\n`;
}

/** The file appears whole or not at all, and of two processes that make it at once, both get the first one's. */
function createKeyFile({ file, ledger }: Extract<KeyPlace, object>): void {
  const draft = `${file}-${randomUUID()}`;
  try {
    writeFileSync(draft, newKeyText(), { mode: 0o600, flag: "wx", flush: true });
    const { mode, uid, gid } = statSync(ledger);
    if (process.geteuid?.() === 0) chownSync(draft, uid, gid);
    // A group that may write to the ledger runs gates on it.
    if (mode & 0o020) chmodSync(draft, 0o640);
    linkSync(draft, file);
  } catch (error) {
    if (!existsSync(file)) throw error;
  } finally {
    rmSync(draft, { force: true });
  }
}

/** The ledger's secret key. One is made where that is possible; otherwise this throws, and says what to do. */
export function loadSecretKey(place: KeyPlace): SecretKey {
  const given = process.env[VARIABLE];
  if (given) return keyFrom(given, VARIABLE);
  if (place === "memory") return keyFrom(newKeyText(), "A key");
  if (place === "nowhere") {
    const need = `The policy has a secret argument, so a PostgreSQL ledger needs ${VARIABLE}, the same in every process.`;
    throw new LedgerError("cannot_open", `${need} ${HOW_TO_MAKE}`);
  }
  try {
    if (!existsSync(place.file)) createKeyFile(place);
    return keyFrom(readFileSync(place.file, "utf8"), place.file);
  } catch (error) {
    if (error instanceof LedgerError) throw error;
    throw new LedgerError("cannot_open", `Cannot use the ledger's key file: ${reasonOf(error)}.`, { cause: error });
  }
}

/** The same, or undefined where this process can have none: on PostgreSQL with no variable, or with no right to the file. */
export function loadSecretKeyIfAny(place: KeyPlace): SecretKey | undefined {
  if (place === "nowhere" && !process.env[VARIABLE]) return undefined;
  try {
    return loadSecretKey(place);
  } catch (error) {
    const { code = "" } = ((error as Error).cause ?? {}) as NodeJS.ErrnoException;
    if (["EACCES", "EPERM", "EROFS", "ENOTSUP"].includes(code)) return undefined;
    throw error;
  }
}
