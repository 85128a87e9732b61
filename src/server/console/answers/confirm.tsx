import type { ComponentChildren, JSX } from "preact";
import { useContext, useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { MAX_NOTE_LENGTH } from "../../../approval/answer.js";
import { Live } from "../live.js";
import { Alert } from "../parts/basics.js";
import { Text } from "../parts/untrusted.js";
import { Ask, type Extra, type Question } from "./question.js";
import { type Standing, useSending } from "./sending.js";

function Result({ standing: { stage, message } }: { standing: Standing }): JSX.Element | null {
  if (!message) return null;
  return (
    <Alert tone={stage === "recorded" ? "good" : stage === "open" ? "bad" : "warn"}>
      <Text>{message}</Text>
    </Alert>
  );
}

function ExtraField({ extra, onChange }: { extra: Extra; onChange(fields: object): void }): JSX.Element {
  const give = (value: string | boolean): void => onChange(value ? { [extra.field]: value } : {});
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: either branch is its control
    <label class={`field ${extra.kind}`}>
      <span>
        <Text>{extra.label}</Text>
      </span>
      {extra.kind === "checkbox" ? (
        <input type="checkbox" onChange={({ currentTarget }) => give(currentTarget.checked)} />
      ) : (
        <input maxLength={MAX_NOTE_LENGTH} onInput={({ currentTarget }) => give(currentTarget.value.trim())} />
      )}
    </label>
  );
}

function Confirm({ question, onClose }: { question: Question; onClose(isAnswered: boolean): void }): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const { changed } = useContext(Live);
  const [extra, setExtra] = useState({});
  const { standings, send } = useSending(question.acts);
  const count = (stage: Standing["stage"]): number => standings.filter((standing) => standing.stage === stage).length;
  const [isSending, isOpen, isDone] = [count("sending") > 0, count("open") > 0, count("recorded") === standings.length];
  const only = standings.length === 1 ? standings[0] : undefined;
  const close = (): void => {
    if (!isSending) dialog.current?.close();
  };

  useLayoutEffect(() => dialog.current?.showModal(), []);
  // The route hears first and renders at once. A listener that this render replaced would miss the event.
  useLayoutEffect(() => {
    addEventListener("hashchange", close);
    return () => removeEventListener("hashchange", close);
  }, [isSending]);
  useEffect(() => {
    if (!isDone) return;
    close();
    changed(only?.message ?? question.news ?? "");
  }, [isDone]);

  return (
    <dialog
      ref={dialog}
      aria-labelledby="question"
      onCancel={(event) => isSending && event.preventDefault()}
      // A browser lets a second Escape through, whatever the page says.
      onClose={() => (isSending ? dialog.current?.showModal() : onClose(!isOpen))}
    >
      <header>
        <h2 id="question" tabIndex={-1}>
          {question.title}
        </h2>
        <p class="muted">{question.consequence}</p>
      </header>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: what scrolls must be reachable by keyboard */}
      <section class="subjects" tabIndex={0} aria-label="What you are answering">
        {standings.map((standing) => (
          <div key={standing.act.source} class="call">
            {standing.act.show(standing.state)}
            {!only && <Result standing={standing} />}
          </div>
        ))}
      </section>
      <footer>
        {only && <Result standing={only} />}
        {!only && count("open") < standings.length && (
          <p role="status">
            {count("recorded")} of {standings.length} recorded.
            {count("late") > 0 && ` ${count("late")} can no longer be answered.`}
          </p>
        )}
        {question.extra && isOpen && <ExtraField extra={question.extra} onChange={setExtra} />}
        <div class="actions">
          <button type="button" disabled={isSending} onClick={close}>
            {isSending || (isOpen && count("recorded") === 0) ? "Cancel" : "Close"}
          </button>
          {(isOpen || isSending) && (
            <button
              type="button"
              class={question.danger ? "danger" : "primary"}
              aria-disabled={isSending}
              // The second half of a double click on the card's button can land here.
              onClick={({ detail }) => detail < 2 && !isSending && void send(extra)}
            >
              {isSending ? "Sending…" : question.verb}
            </button>
          )}
        </div>
      </footer>
    </dialog>
  );
}

/** Where the focus goes once the card that has it is answered, best first. */
function placesAfter(focused: Element | null): (HTMLElement | null | undefined)[] {
  const cards = [...document.querySelectorAll<HTMLElement>("main article")];
  const at = cards.findIndex((card) => card.contains(focused));
  return [...cards.slice(at + 1), ...cards.slice(0, Math.max(at, 0)).reverse()]
    .filter((card) => !card.querySelector(":checked"))
    .concat(document.querySelector("main") as HTMLElement);
}

/**
 * Lets what is inside it ask for a confirmation, which shows the call once more. A live list changes under the pointer,
 * so a click alone could land on a call that has just moved there.
 */
export function Confirming({ children }: { children: ComponentChildren }): JSX.Element {
  const [asked, setAsked] = useState<{ question: Question; places: ReturnType<typeof placesAfter> }>();
  const close = (isAnswered: boolean): void => {
    if (isAnswered) asked?.places.find((place) => place?.isConnected)?.focus();
    setAsked(undefined);
  };
  return (
    <Ask.Provider value={(question) => setAsked({ question, places: placesAfter(document.activeElement) })}>
      {children}
      {asked && <Confirm question={asked.question} onClose={close} />}
    </Ask.Provider>
  );
}
