import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { showName, showProse, showSuspicious, startOf } from "../../../json/visible.js";
import { plural } from "../words.js";

const SPELLED_OUT = /(<U\+[0-9A-F]{4,6}>)/;

function Marked({ shown }: { shown: string }): JSX.Element {
  // With a direction of its own, a mark's Latin letters do not turn a right-to-left line round.
  const mark = (label: string, key: number): JSX.Element => (
    <mark key={key} dir="ltr">
      {label}
    </mark>
  );
  return <bdi>{shown.split(SPELLED_OUT).map((part, index) => (index % 2 === 1 ? mark(part, index) : part))}</bdi>;
}

/** A line that a model or a user wrote, with hidden characters and look-alikes spelled out and marked. */
export function Text({ children }: { children: string }): JSX.Element {
  return <Marked shown={showSuspicious(children)} />;
}

/** Nothing is cut silently: an approver must see that there is more. */
export function ShowRest({ count, noun, onClick }: { count: number; noun: string; onClick(): void }): JSX.Element {
  return (
    <button type="button" class="show-rest" onClick={onClick}>
      Show {plural(count, `more ${noun}`)}
    </button>
  );
}

interface LongTextProps {
  text: string;
  /** How many characters are shown at first. */
  first: number;
  /** It is a value, whose ends and line breaks matter. */
  quoted?: boolean;
  /** It is known to name something, so that a single word is no prose. */
  isName?: boolean;
}

/** Text of any length and any number of lines, each of which has its own direction. */
export function LongText({ text, first, quoted, isName }: LongTextProps): JSX.Element {
  const [opened, setOpened] = useState(false);
  const start = opened ? text : startOf(text, first);
  const rest = text.length - start.length;
  const isSentence = /\S\s+\S+\s+\S|[、。，]/.test(start);
  const lines = `${isName && !isSentence ? showName(start) : showProse(start)}${rest > 0 ? "…" : ""}`.split("\n");
  return (
    <>
      <span class={quoted ? "text string" : "text"}>
        {lines.map((line, index) => (
          <span key={index} class={index < lines.length - 1 ? "line" : undefined}>
            <Marked shown={line} />
          </span>
        ))}
      </span>
      {rest > 0 && <ShowRest count={rest} noun="character" onClick={() => setOpened(true)} />}
    </>
  );
}
