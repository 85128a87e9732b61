import type { Json, JsonObject } from "./value.js";

/** How large a value may be: its JSON text in bytes, and its nesting. */
export interface Limits {
  maxBytes: number;
  maxDepth: number;
}

/** Why a value could not be copied, and where in it. */
export class SnapshotFault {
  readonly path: (string | number)[] = [];

  constructor(
    readonly kind: "too_large" | "too_deep" | "bad_number" | "not_json",
    readonly reason: string,
  ) {}
}

/** `room` counts down by the least that each part could take as JSON. */
interface Copying {
  room: number;
  fault: SnapshotFault | undefined;
}

// No part takes more than this many times its least size: a number of 25 characters counts as 2 with its comma.
const MOST_EXPANSION = 16;

/** Copies data to plain JSON, reading each property once. A property set to `undefined` is absent. */
export function snapshot(value: unknown, { maxBytes, maxDepth }: Limits): Json | SnapshotFault {
  const copying: Copying = { room: maxBytes, fault: undefined };
  const copied = copy(value, maxDepth, copying);
  if (copying.fault) return copying.fault;
  const mayBeOver = (maxBytes - copying.room) * MOST_EXPANSION > maxBytes;
  return mayBeOver && Buffer.byteLength(JSON.stringify(copied)) > maxBytes ? tooLarge() : copied;
}

/** The most quotes, colons and commas that one field needs. */
const PUNCTUATION = 6;
const PLACES = 8;
/** The name last found valid at each place. Calls repeat their names, and comparing is quicker than checking. */
const validNames = Array.from({ length: PLACES }, () => "");

/** Whether a value is a small object of scalars that `snapshot` would copy unchanged. Most calls' arguments are. */
export function isFlatJson(value: unknown, { maxBytes }: Limits): value is JsonObject {
  if (typeof value !== "object" || value === null || value.constructor !== Object) return false;
  let size = 2;
  let place = 0;
  for (const key in value) {
    // biome-ignore lint/suspicious/noPrototypeBuiltins: V8 answers this form for free inside `for…in`
    if (!Object.prototype.hasOwnProperty.call(value, key)) return false;
    const item = (value as JsonObject)[key];
    if (typeof item === "string") {
      if (!item.isWellFormed()) return false;
      size += item.length;
    } else if (!isExactScalar(item)) return false;
    if (key !== validNames[place]) {
      if (!isValidName(key)) return false;
      validNames[place] = key;
    }
    place = (place + 1) % PLACES;
    size += key.length + PUNCTUATION;
  }
  return size * MOST_EXPANSION <= maxBytes;
}

/** Whether a value is no list or object, and JSON carries it exactly. */
function isExactScalar(value: unknown): value is string | number | boolean | null {
  if (typeof value === "string") return value.isWellFormed();
  if (typeof value === "number") return Math.abs(value) <= Number.MAX_SAFE_INTEGER;
  return typeof value === "boolean" || value === null;
}

function isValidName(key: string): boolean {
  return key !== "__proto__" && key.isWellFormed();
}

function leastSize(value: unknown): number {
  return typeof value === "string" ? value.length + 2 : 1;
}

function tooLarge(): SnapshotFault {
  return new SnapshotFault("too_large", "is too large");
}

function inexact(value: unknown): SnapshotFault {
  if (typeof value === "number") return new SnapshotFault("bad_number", "is a number that JSON cannot carry exactly");
  return new SnapshotFault("not_json", typeof value === "string" ? "has a lone surrogate" : "is not JSON data");
}

function fail(copying: Copying, fault: SnapshotFault): null {
  copying.fault = fault;
  return null;
}

function copy(value: unknown, depth: number, copying: Copying): Json {
  copying.room -= leastSize(value);
  if (copying.room < 0) return fail(copying, tooLarge());
  // Adding zero turns -0 into the 0 that JSON writes for it.
  if (isExactScalar(value)) return typeof value === "number" ? value + 0 : value;
  if (typeof value !== "object") return fail(copying, inexact(value));
  if (depth === 0) return fail(copying, new SnapshotFault("too_deep", "is nested too deeply, or contains itself"));
  return Array.isArray(value)
    ? copyList(value, depth - 1, copying)
    : copyObject(value as JsonObject, depth - 1, copying);
}

function copyList(list: unknown[], depth: number, copying: Copying): Json {
  const copied: Json[] = [];
  for (let index = 0; index < list.length; index++) {
    copying.room--;
    copied.push(copy(list[index], depth, copying));
    if (copying.fault) {
      copying.fault.path.unshift(index);
      return null;
    }
  }
  return copied;
}

function isPlain(object: object): boolean {
  if (object.constructor === Object) return true;
  const prototype = Object.getPrototypeOf(object);
  // A plain object from another realm, such as a test sandbox, has that realm's root prototype.
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

function copyObject(object: Record<string, unknown>, depth: number, copying: Copying): Json {
  if (!isPlain(object)) return fail(copying, new SnapshotFault("not_json", "is a class instance, not JSON data"));
  const copied: JsonObject = {};
  for (const key in object) {
    // biome-ignore lint/suspicious/noPrototypeBuiltins: V8 answers this form for free inside `for…in`
    if (!Object.prototype.hasOwnProperty.call(object, key)) continue;
    const value = object[key];
    if (value === undefined) continue;
    copying.room -= key.length + 3;
    if (!isValidName(key)) fail(copying, new SnapshotFault("not_json", "is not a valid name"));
    else copied[key] = copy(value, depth, copying);
    if (copying.fault) {
      copying.fault.path.unshift(key);
      return null;
    }
  }
  return copied;
}
