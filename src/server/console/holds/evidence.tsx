import type { JSX } from "preact";
import type { HoldAnswer } from "../../../approval/answer.js";
import type { HeldRule, Origin } from "../../../approval/evidence.js";
import { needsText } from "../../../approval/quorum.js";
import type { Hold } from "../../../ledger/contract.js";
import { Badge, Link, Part, Time } from "../parts/basics.js";
import { Icon } from "../parts/icon.js";
import { InlineJson, JsonView } from "../parts/json-view.js";
import { LongText, Text } from "../parts/untrusted.js";
import { linkToOne } from "../route.js";
import { holdReason, policyLine, quantity } from "../words.js";

const EXCERPT_CHARACTERS = 320;

/** The rules that held a call. Once its evidence is erased, only their codes are left. */
export function rulesOf({ evidence, reasons }: Hold): HeldRule[] {
  const unknown = { value: null, nearMiss: null, file: null, line: null };
  return evidence?.rules ?? reasons.map(({ code, path }) => ({ code, path, why: holdReason(code), ...unknown }));
}

function Source({ origin, brief }: { origin: Origin; brief?: boolean }): JSX.Element {
  const { source, tool, trusted, excerpt } = origin;
  if (source === "user_message") return <p class="origin good">The user wrote it.</p>;
  if (source === "none")
    return <p class="origin plain">It is nowhere in the conversation, so the model supplied it.</p>;
  if (source === "unknown") return <p class="origin plain">Its source is unknown, as the history is incomplete.</p>;
  return (
    <div class={`origin ${trusted ? "plain" : "bad"}`}>
      It came from the result of{" "}
      <code>
        <Text>{tool ?? ""}</Text>
      </code>
      , which {trusted ? "the policy trusts" : "an outsider may have written"}.
      {excerpt !== null && !brief && (
        <blockquote>
          <LongText text={excerpt} first={EXCERPT_CHARACTERS} />
        </blockquote>
      )}
    </div>
  );
}

function Item({ path, json }: { path: string; json: string | null }): JSX.Element {
  return (
    <p class="item">
      <code class="muted">
        <Text>{path}</Text>
      </code>{" "}
      {json !== null && <InlineJson json={json} isName />}
    </p>
  );
}

function Cause({ rule, origins, brief }: { rule: HeldRule; origins: Origin[]; brief?: boolean }): JSX.Element {
  return (
    <li>
      <p class="reason">
        <Icon name="alert" />
        <span>
          <Text>{rule.why}</Text> {!brief && <code class="muted place">{policyLine(rule)}</code>}
        </span>
      </p>
      {rule.path !== null && <Item path={rule.path} json={rule.value} />}
      {rule.nearMiss !== null && (
        <p class="origin bad">
          It resembles <InlineJson json={JSON.stringify(rule.nearMiss)} isName />, which is allowed, but is not the
          same.
        </p>
      )}
      {origins.map((origin) => (
        <Source key={origin.value} origin={origin} brief={brief} />
      ))}
    </li>
  );
}

function Answer({ answer: { answer, by, roles, at, note, remember } }: { answer: HoldAnswer }): JSX.Element {
  return (
    <>
      <Badge state={answer} /> by <Text>{by}</Text>
      {roles.length > 0 && (
        <>
          {" "}
          (<Text>{roles.join(", ")}</Text>)
        </>
      )}
      , <Time at={at} />
      {remember && ", to be remembered"}
      {note !== null && (
        <blockquote>
          <LongText text={note} first={EXCERPT_CHARACTERS} />
        </blockquote>
      )}
    </>
  );
}

function EarlierCall({ earlier, brief }: { earlier: NonNullable<Hold["earlierCall"]>; brief?: boolean }): JSX.Element {
  return (
    <Part label="The earlier call">
      <p>
        <Badge state={earlier.status} />{" "}
        <Link href={linkToOne("unknown", earlier.id)}>
          Started <Time at={earlier.at} />
        </Link>
      </p>
      <JsonView json={earlier.args} brief={brief} />
    </Part>
  );
}

function Answers({ hold: { answers, status, stillNeeded, approval } }: { hold: Hold }): JSX.Element | null {
  const isQuorum = status === "pending" && approval.some(({ role, count }) => role !== null || count > 1);
  if (answers.length === 0 && !isQuorum) return null;
  return (
    <Part label="Answers">
      {answers.map((answer) => (
        <div key={`${answer.answer} ${answer.by}`}>
          <Answer answer={answer} />
        </div>
      ))}
      {status === "pending" && <p>Approvers still needed: {needsText(stillNeeded)}.</p>}
    </Part>
  );
}

/** What the gate had looked up, and what its budgets had left, when it held the call. */
function Background({ hold: { evidence } }: { hold: Hold }): JSX.Element {
  return (
    <>
      {evidence?.lookups.map(({ name, key, value }) => (
        <Part key={`${name} ${key}`} label={`Lookup ${name}`}>
          <InlineJson json={key} />
          <JsonView json={value} brief />
        </Part>
      ))}
      {evidence && evidence.budgets.length > 0 && (
        <Part label="Budgets when held">
          {evidence.budgets.map(({ name, per, unit, limit, left }) => (
            <p key={`${name} ${per}`}>
              <Text>{per ? `${name} for ${per}` : name}</Text>: {quantity(unit, left)} left of {quantity(unit, limit)}
            </p>
          ))}
        </Part>
      )}
    </>
  );
}

/**
 * What a person needs to judge a hold: what the user asked, why the call is held, where the cause came from, and what
 * would run. `brief` keeps those to one screen of a phone.
 */
export function Evidence({ hold, brief }: { hold: Hold; brief?: boolean }): JSX.Element {
  const { userMessages = [], origins = [], earlierAnswers = [] } = hold.evidence ?? {};
  const rules = rulesOf(hold);
  // One text can have several held links, each with a rule and an origin of its own.
  const originsOf = (rule: HeldRule): Origin[] => {
    const here = origins.filter(({ path }) => path === rule.path);
    const isAlone = here.length === 1 && rules.every(({ path, value }) => path !== rule.path || value === rule.value);
    return isAlone ? here : here.filter(({ value }) => JSON.stringify(value) === rule.value);
  };
  const placed = new Set(rules.flatMap(originsOf));
  const others = origins.filter((origin) => !placed.has(origin));
  return (
    <>
      {userMessages.length > 0 && (
        <Part label="The user asked">
          {userMessages.map((text, index) => (
            <blockquote key={index} class="asked">
              <LongText text={text} first={brief ? 120 : 600} />
            </blockquote>
          ))}
        </Part>
      )}
      <Part label="Held because">
        <ul class="causes">
          {rules.map((rule, index) => (
            <Cause key={index} rule={rule} origins={originsOf(rule)} brief={brief} />
          ))}
        </ul>
      </Part>
      {earlierAnswers.length > 0 && (
        <Part label="Asked before">
          {earlierAnswers.map((answer) => (
            <div key={`${answer.holdId} ${answer.answer} ${answer.by}`}>
              <Answer answer={answer} /> <Link href={linkToOne("holds", answer.holdId)}>on an earlier hold</Link>
            </div>
          ))}
        </Part>
      )}
      <Part label="The agent would send">
        <JsonView
          json={hold.args}
          faults={rules.map(({ path }) => path)}
          comparedWith={hold.earlierCall?.args}
          brief={brief}
        />
        {hold.hasSecrets && (
          <p class="muted">Secret arguments are masked. An approval covers their exact values too.</p>
        )}
      </Part>
      {others.length > 0 && (
        <Part label="Where values came from">
          <ul class="causes">
            {others.map((origin) => (
              <li key={`${origin.path} ${origin.value}`}>
                <Item path={origin.path} json={JSON.stringify(origin.value)} />
                <Source origin={origin} brief={brief} />
              </li>
            ))}
          </ul>
        </Part>
      )}
      {hold.earlierCall && <EarlierCall earlier={hold.earlierCall} brief={brief} />}
      {!brief && <Background hold={hold} />}
      <Answers hold={hold} />
    </>
  );
}
