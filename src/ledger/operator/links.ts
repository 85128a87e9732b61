// A link lets one person answer one hold once. The hold's row keeps a digest of each link's token.

import { randomBytes } from "node:crypto";
import { LedgerError, type Links } from "../contract.js";
import { tokenDigest } from "../keys.js";
import { answerHold, checkAnswer } from "../rules/answer.js";
import { META_BY_ID } from "../storage/lookups.js";
import { HOLDS, type HoldRow, META, type StoredLink } from "../storage/tables.js";
import type { HoldReader } from "./hold-reader.js";
import { CHECK } from "./inputs.js";
import { type Access, givenAnswer } from "./query.js";

const TOKEN = /^sg_link_(hold_[0-9a-z]{1,40})_[\w-]{43}$/;
const PUBLIC_URL = "public url";
const DEFAULT_LIFE_MS = 86_400_000;
const MAX_LINKS = 100;

function notValid(): LedgerError {
  return new LedgerError("bad_token", "This link is not valid, or has expired. Ask for a new one.");
}

function linkOf(hold: HoldRow, token: string, now: number): StoredLink {
  const link = hold.links?.find(({ digest }) => digest === tokenDigest(token));
  if (!link || link.expiresAt <= now) throw notValid();
  return link;
}

/** The address of the console, with a final slash. */
export function consoleUrl(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search || url.hash) {
    throw new LedgerError(
      "invalid",
      "The service's address must be like https://gate.example.com, with no query or password.",
    );
  }
  return `${url.origin}${url.pathname.replace(/\/*$/, "/").replaceAll("|", "%7C")}`;
}

/** Makes links, and takes their answers. */
export function linksOf({ store, batcher }: Access, holds: HoldReader): Links {
  async function linked(token: string): ReturnType<HoldReader["require"]> {
    const row = await holds.find(TOKEN.exec(token)?.[1] ?? "");
    if (!row) throw notValid();
    return row;
  }

  async function publishedUrl(): Promise<string> {
    const [row] = await store.read<{ value: string }>("SELECT value FROM scopegate_meta WHERE id = ?", [PUBLIC_URL]);
    if (row) return row.value;
    throw new LedgerError(
      "invalid",
      "A link opens a page of scopegate serve. Start that on this ledger, or name its address.",
    );
  }

  return {
    publish: (value) =>
      batcher.run({
        lock: PUBLIC_URL,
        apply(set) {
          if (set.get(META_BY_ID, PUBLIC_URL)?.value !== value) set.add(META, { id: PUBLIC_URL, value });
        },
      }),
    async make(id, options) {
      CHECK.link(options);
      const given = givenAnswer("approved", { by: options?.by });
      const { expiresInMs = DEFAULT_LIFE_MS, baseUrl } = options;
      if (!(Number.isFinite(expiresInMs) && expiresInMs >= 1)) {
        throw new LedgerError("invalid", "expiresInMs must be a number of milliseconds, from 1.");
      }
      const stored = await holds.require(id, given.operator);
      const base = baseUrl === undefined ? await publishedUrl() : consoleUrl(baseUrl);
      const token = `sg_link_${stored.id}_${randomBytes(32).toString("base64url")}`;
      await holds.change(stored, (set, hold) => {
        checkAnswer(hold, given, set.now);
        const live = (hold.links ?? []).filter(({ expiresAt }) => expiresAt > set.now);
        if (live.length >= MAX_LINKS) throw new LedgerError("invalid", `A hold can have ${MAX_LINKS} links at a time.`);
        const expiresAt = Math.min(set.now + Math.ceil(expiresInMs), hold.expires_at);
        set.change(HOLDS, hold, {
          links: [...live, { digest: tokenDigest(token), by: given.operator, expiresAt, used: false }],
        });
      });
      return `${base}#/answer/${token}`;
    },
    async open(token) {
      const [stored, now] = [await linked(token), await store.now()];
      const { by: operator, expiresAt, used } = linkOf(stored, token, now);
      return { hold: holds.view(stored, now), operator, expiresAt, used };
    },
    async answer(token, answer, note, remember) {
      const stored = await linked(token);
      // A stranger's token must not take the tenant's lock.
      const { by } = linkOf(stored, token, await store.now());
      const given = givenAnswer(answer, { by, note, remember, expect: "pending" });
      return holds.change(stored, (set, hold) => {
        const link = linkOf(hold, token, set.now);
        if (link.used) throw new LedgerError("wrong_state", "This link has been used. It answers only once.");
        answerHold(set, hold, given);
        set.change(HOLDS, hold, {
          links: hold.links?.map((other) => (other === link ? { ...link, used: true } : other)),
        });
      });
    },
  };
}
