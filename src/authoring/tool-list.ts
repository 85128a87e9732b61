import * as z from "zod";
import { isRecord, own } from "../json/value.js";
import { readDocument } from "../policy/document.js";
import { kindOfData, refuseOtherKind } from "../policy/file-kind.js";
import type { PolicyPath } from "../policy/model.js";
import { PolicyError } from "../policy/problems.js";
import { valueAt } from "../policy/shape.js";
import { type Shape, shapeOf } from "./argument-shape.js";

/** A tool as its server describes it. All of it is untrusted. */
export interface ToolDefinition {
  name: string;
  description: string;
  args: Shape;
  /** The same for the tools of one list. */
  server: symbol;
  /** What an MCP server claims about the tool. */
  hints: { readOnly: boolean; writes: boolean; idempotent: boolean; accumulates: boolean };
}

const LIST_PLACES: PolicyPath[] = [[], ["tools"], ["result", "tools"], ["functions"]];
const SCHEMA_KEYS = ["inputSchema", "input_schema", "parameters"];
const FORMATS = "Give the result of MCP's tools/list, or a list of OpenAI or Anthropic tool definitions.";

/** OpenAI's Chat Completions form wraps each definition. */
function unwrapped(entry: unknown): unknown {
  return own(entry, "function") ?? entry;
}

function nameOf(entry: unknown): string | undefined {
  const name = own(unwrapped(entry), "name");
  return typeof name === "string" && name !== "" ? name : undefined;
}

/** Reads MCP, OpenAI or Anthropic definitions. A name that is listed twice takes the arguments of either. */
export function toolDefinitions(entries: readonly unknown[]): ToolDefinition[] {
  const variants = new Map<string, unknown[]>();
  for (const entry of entries) {
    const name = nameOf(entry);
    if (name !== undefined) variants.set(name, [...(variants.get(name) ?? []), unwrapped(entry)]);
  }
  const server = Symbol("server");
  return [...variants].map(([name, tools]) => {
    const claims = (hint: string, value = true): boolean =>
      tools.every((tool) => own(own(tool, "annotations"), hint) === value);
    const description = own(tools[0], "description");
    const schemas = tools.map((tool) => SCHEMA_KEYS.map((key) => own(tool, key)).find(isRecord) ?? { properties: {} });
    return {
      name,
      description: typeof description === "string" ? description : "",
      args: shapeOf(schemas),
      server,
      hints: {
        readOnly: claims("readOnlyHint"),
        writes: claims("readOnlyHint", false),
        idempotent: claims("idempotentHint"),
        accumulates: claims("idempotentHint", false),
      },
    };
  });
}

/** Reads a file of tool definitions, in JSON or YAML. */
export async function readToolList(file: string): Promise<ToolDefinition[]> {
  const { value, problemAt } = await readDocument(file, "tools", z.unknown());
  const refuse = (at: PolicyPath, message: string, suggestion = FORMATS): PolicyError =>
    new PolicyError([problemAt(at, message, suggestion)]);
  refuseOtherKind(file, kindOfData(value), "tools");
  const place = LIST_PLACES.find((at) => Array.isArray(valueAt(value, at)));
  if (!place && nameOf(value) !== undefined && SCHEMA_KEYS.some((key) => own(unwrapped(value), key))) {
    return toolDefinitions([value]);
  }
  if (!place) throw refuse([], "This file has no list of tools.");

  const cursorAt = [...place.slice(0, -1), "nextCursor"];
  if (valueAt(value, cursorAt)) {
    const suggestion = "Join the pages and remove nextCursor, or name the server's command after --.";
    throw refuse(cursorAt, "This is one page of a longer list.", suggestion);
  }
  const entries = valueAt(value, place) as unknown[];
  // A provider's own tools, such as web search, have a type and no name. They never pass through the host.
  const isBuiltIn = (entry: unknown): boolean => (own(entry, "type") ?? "function") !== "function";
  const nameless = entries.findIndex((entry) => nameOf(entry) === undefined && !isBuiltIn(entry));
  if (nameless >= 0) throw refuse([...place, nameless], "This is not a tool with a name.");
  const tools = toolDefinitions(entries);
  if (tools.length === 0) throw refuse(place, "The list has no tools.");
  return tools;
}
