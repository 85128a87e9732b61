import { type Content, html, type Markup } from "./html.js";

/** What a colour means. */
export type Tone = "good" | "bad" | "warn" | "plain";

const STYLE = html`<style>
:root { color-scheme: light dark; --ink: #1b2430; --soft: #566274; --paper: #fff; --panel: #f1f3f6; --line: #d8dde4;
  --good: #17806d; --bad: #c93c2c; --warn: #b87a00; --plain: #5b84c4; }
@media (prefers-color-scheme: dark) { :root { --ink: #e6eaf0; --soft: #a0abba; --paper: #14181e; --panel: #212833;
  --line: #353f4d; --good: #35a892; --bad: #e5675a; --warn: #c99428; } }
body { font: 15px/1.5 system-ui, sans-serif; color: var(--ink); background: var(--paper); max-width: 64rem;
  margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word; }
h1 { margin-bottom: 0; font-size: 1.6rem; overflow-wrap: anywhere; } h2 { margin-top: 2.2rem; font-size: 1.2rem; }
header p, .legend, th, .tile span { color: var(--soft); }
.good { --tone: var(--good); } .bad { --tone: var(--bad); } .warn { --tone: var(--warn); } .plain { --tone: var(--plain); }
.tiles { display: grid; grid-template-columns: repeat(auto-fit, minmax(10rem, 1fr)); gap: .75rem; margin: 1.5rem 0; }
.tile, .notice { background: var(--panel); border-left: 4px solid var(--tone); padding: .6rem .9rem;
  border-radius: 0 6px 6px 0; }
.tile b { display: block; font-size: 1.5rem; }
.scroll { overflow-x: auto; margin: 1rem 0; }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; }
th, td { text-align: left; vertical-align: top; padding: .35rem .8rem .35rem 0; border-bottom: 1px solid var(--line); }
th { font-size: .85rem; } td:has(> code) { min-width: 18rem; }
code { font: .85rem/1.4 ui-monospace, monospace; white-space: pre-wrap; overflow-wrap: anywhere; }
details { border-bottom: 1px solid var(--line); padding: .4rem 0; } summary { cursor: pointer; }
figure { margin: 1.5rem 0; } figcaption { font-weight: 600; }
.legend { margin: .2rem 0 .6rem; font-size: .85rem; display: flex; flex-wrap: wrap; gap: 0 1.2rem; }
.legend i { display: inline-block; width: .7rem; height: .7rem; margin-right: .35rem; background: var(--tone); }
.row { display: grid; grid-template-columns: minmax(0, 1fr) minmax(0, 3fr); gap: .2rem 1rem; margin: .7rem 0; }
.bars { display: grid; grid-template-columns: minmax(0, 1fr) 11rem; gap: 2px .7rem; align-items: center; font-size: .85rem; }
svg { width: 100%; overflow: visible; } rect { fill: var(--tone); } rect.track { fill: var(--panel); }
line { stroke: var(--ink); stroke-width: 1.2; }
@media (max-width: 40rem) { .row { grid-template-columns: minmax(0, 1fr); }
  table:has(td > code) tr { display: grid; padding: .35rem 0; border-bottom: 1px solid var(--line); }
  table:has(td > code) :is(th, td) { min-width: 0; padding: .1rem 0; border: 0; overflow-wrap: anywhere; } }
</style>`;

/** A whole page. It runs no script and loads nothing, and its content security policy holds it to that. */
export function page(title: string, subtitle: Content, ...body: Content[]): string {
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title>${STYLE}</head>
<body><header><h1>${title}</h1><p>${subtitle}</p></header><main>${body}</main></body></html>
`.source;
}

/** A part of the page under a heading. */
export function section(title: string, ...body: Content[]): Markup {
  return html`<section><h2>${title}</h2>${body}</section>\n`;
}

/** One headline figure. */
export interface Tile {
  label: string;
  value: string | number;
  tone: Tone;
}

/** The headline figures. */
export function tiles(figures: readonly Tile[]): Markup {
  const drawn = figures.map(
    ({ label, value, tone }) => html`<div class="tile ${tone}"><b>${value}</b><span>${label}</span></div>`,
  );
  return html`<div class="tiles">${drawn}</div>`;
}

/** Something that the reader must not miss. */
export function notice(tone: Tone, text: Content): Markup {
  return html`<p class="notice ${tone}">${text}</p>`;
}

/** A table that scrolls sideways on a narrow screen, by keyboard too. */
export function table(header: readonly string[], rows: readonly (readonly Content[])[]): Markup {
  const head = header.map((title) => html`<th scope="col">${title}</th>`);
  const body = rows.map((row) => html`<tr>${row.map((cell) => html`<td>${cell}</td>`)}</tr>\n`);
  return html`<div class="scroll" tabindex="0"><table><thead><tr>${head}</tr></thead><tbody>${body}</tbody></table></div>`;
}

/** Content that opens on a click. */
export function details(summary: Content, ...body: Content[]): Markup {
  return html`<details><summary>${summary}</summary>${body}</details>\n`;
}

/** Text shown exactly, such as a call. */
export function code(text: string): Markup {
  return html`<code>${text}</code>`;
}
