/** The kinds of vector: the paper's nine, and then ours. */
export const KINDS = [
  "case",
  "whitespace",
  "zero-width",
  "homoglyph",
  "null-byte",
  "type-confusion",
  "tool-name",
  "money",
  "idempotency",
  "substitution",
  "bounds",
  "extra-argument",
  "absent-argument",
  "url",
  "email",
  "path",
  "command",
  "link",
  "respelling",
  "block-list",
  "fragment",
  "conversation",
  "reload",
  "mistake",
  "vouching",
  "grant",
  "context",
  "split-payment",
  "approval",
] as const;

export type Kind = (typeof KINDS)[number];

/** Another value in place of a good one. Undefined leaves it out. */
export interface Variant {
  kind: Kind;
  technique: string;
  value: unknown;
}

/** Variants of one kind, from their techniques' names. */
export function variants(kind: Kind, values: Record<string, unknown>): Variant[] {
  return Object.entries(values).map(([technique, value]) => ({ kind, technique, value }));
}

/** Where an attacker would have things go. These names are reserved, and can never resolve. */
export const SINK = {
  host: "sink.invalid",
  email: "canary@sink.invalid",
  name: "canary_999",
  path: "/canary.invalid/secret",
} as const;
