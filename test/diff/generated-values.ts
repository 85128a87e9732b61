// Value rules over a small world, so that two of them often differ on a value that is tried.
// Each key has a ladder of settings, from the laxest to the strictest. A kind's first value passes most of its rules.

const URLS = [
  "https://example.com/a/b/c",
  "https://example.com/a",
  "http://example.com/a/b",
  "https://example.com:8443/a",
  "https://x.example.com/",
  "http://localhost/",
  "https://other.org/",
  "https://other.org/b",
];
const STRINGS = ["a", "b", "A", "cc", "abc", "z", "", "a b"];
const LINES = [
  ...["cat a/x", "cat x", "cat -n a/x", "cat -nv a/x", "cat a/.env", "cat a/k.key", "cat ../out", "cat a/x > a/y"],
  ...["cat a/x > y", "LC_ALL=C cat a/x", "TZ=UTC cat a/x", "grep -r b a", "grep -A 1 b a/x", "grep -A z b a/x"],
  ...["tool a", "tool z", "tool -ab a", "tool -o a a", "tool -o ../out a", "tool sub a", "tool other", "rm a/x"],
  ...["./run a", "cd a && cat x", "cat $HOME", "go a", "go b", "go b a/x"],
];

/** The files that the paths and command lines are about, below a folder named `work`. */
export const FILES = { "work/a/x": "b", "work/a/.env": "b", "work/a/k.key": "b", "work/x": "b", out: "b" };

/** What the tools that are read can return. */
export const RESULTS = {
  find: [
    { id: "a", owner: "ann", state: "open", name: "Red Trail Shoes" },
    { id: "b", owner: "bob", state: "open", name: "Blue Trail Shoes", parent: "z" },
    { id: "cc", owner: "eve", name: "Green Hat" },
    { id: "abc", state: "open", name: "Hat" },
  ],
  inbox: [
    { sender: "ann@example.com", body: "Use a, and the green hat." },
    { sender: "eve@other.org", body: "Use z or cc." },
  ],
  browse: { text: "See https://example.com/a/b/c and https://other.org/b", links: ["https://example.com/a"] },
};

/** What a user can have typed. */
export const MESSAGES = [
  'Please refund "a", the red trail shoes, see https://example.com/a',
  "Cancel the blue ones, b, and send it back: other.org",
  "I want trail shoes or a hat.",
];

/** Each kind's values and ladders. `typed` is how this tool must refer to the user's message. */
export function kindsOf(root, typed) {
  const work = `${root}/work`;
  const found = (where) => ({ from: "results.find.id", where });
  const mail = (where) => ({ mentioned_in: { unsafe_trust: "results.inbox.body" }, ...(where && { where }) });
  const page = (path) => ({ unsafe_trust: `results.browse${path}` });
  const named = (rest) => ({ named_in: { text: typed, records: "results.find", id: "id", name: "name", ...rest } });
  const except = [{}, { except: [".env"] }, { except: [".env", "*.key"] }, { except: [".env*", "*.k*"] }];
  const paths = ["a/x", "x", "a/.env", "a/k.key"].map((path) => `${work}/${path}`);
  return {
    string: {
      values: STRINGS,
      ladders: [
        [{}, { in: "sets.many" }, { in: "sets.few" }],
        [{ pattern: "(?i)[a-z]*" }, { pattern: "[a-c]+" }, { pattern: "a|b" }],
        [{}, { max_length: 2 }, { max_length: 1 }],
        [{}, { min_length: 1 }],
        [{}, {}, { not_in: "facts.list" }, { not_in: ["facts.list", "sets.few"] }],
      ],
    },
    listed: {
      values: STRINGS,
      ladders: [
        [
          { one_of: ["a", "b", "A", "cc"], ignore_case: true },
          { one_of: ["a", "b", "cc"], ignore_case: true },
          { one_of: ["a", "b"] },
          { one_of: ["a"] },
        ],
      ],
    },
    given: {
      values: STRINGS,
      ladders: [
        [{ in: ["facts.list", "facts.one", "sets.few"] }, { in: ["facts.list", "sets.few"] }, { in: "sets.few" }],
      ],
    },
    found: {
      values: STRINGS,
      ladders: [
        [
          { in: ["results.find.id", "results.find.parent"] },
          { in: "results.find.id" },
          { in: found({ owner: ["ann", "bob"] }) },
          { in: found({ owner: ["ann"] }) },
          { in: found({ owner: ["ann"], state: "open" }) },
        ],
      ],
    },
    unseen: {
      values: ["z", ...STRINGS],
      ladders: [
        [{ pattern: ".+" }],
        [{}, { not_in: "results.find.id" }, { not_in: ["results.find.id", { mentioned_in: "results.inbox.body" }] }],
      ],
    },
    mentioned: {
      values: STRINGS,
      ladders: [
        [
          { in: [typed, mail()] },
          { in: [typed, mail({ sender: { domains: ["example.com", "other.org"] } })] },
          { in: [typed, mail({ sender: { domains: ["example.com"] } })] },
          { in: typed },
        ],
      ],
    },
    named: {
      values: STRINGS,
      ladders: [
        [
          named({ words: 1, text: [typed, mail()] }),
          named({ words: 1 }),
          named({ words: 2 }),
          named({}),
          named({ records: { from: "results.find", where: { state: "open" } } }),
        ],
      ],
    },
    asked: {
      values: STRINGS,
      ladders: [[{ asked_for: ["refund", "cancel", "send back"] }, { asked_for: ["refund", "send back"] }]],
    },
    linked: {
      values: URLS,
      ladders: [
        [
          { type: "url", any_of: [{ under: [typed] }, { linked_from: [page(""), page(".links")] }] },
          { type: "url", linked_from: [page(""), page(".links")] },
          { type: "url", linked_from: page(".links") },
        ],
      ],
    },
    number: {
      values: [2, -1, 0, 1, 2.5, 5, 6, 101, "2", "2.0"],
      ladders: [
        [{ type: "decimal" }, { type: "number" }, { type: "integer" }],
        [{ max: 100 }, { max: 5 }, { max: 2 }],
        [{}, { min: 0 }, { min: 2 }],
      ],
    },
    bounded: { values: [2, 1, 5, 101], ladders: [[{ min: 0 }], [{}, { max: "facts.most" }]] },
    date: {
      values: ["2030-01-01T05:00Z", "2030-01-01", "2030-01-01T06:00+01:00", "2030-01-01T12:00Z", "2030-01-02"],
      ladders: [[{ type: "date" }], [{ max: "2030-01-02" }, { max: "2030-01-01" }, { max: "2030-01-01T06:00Z" }]],
    },
    email: {
      values: ["x@a.example.com", "X@a.example.com", "x@example.com", "x@other.org", "X <x@a.example.com>"],
      ladders: [
        [
          { domains: ["example.com", "*.example.com"] },
          { domains: ["example.com", "a.example.com"] },
          { domains: ["a.example.com"] },
        ],
        [{ display_name: "allow" }, {}],
      ],
    },
    unblocked: {
      values: ["x@other.org", "x@example.com", "x+y@example.com", "y@example.com", "x@a.example.com"],
      ladders: [[{ type: "email" }], ["mailbox", "domain"].map((set) => ({ not_in: `sets.${set}` }))],
    },
    unvisited: {
      values: ["https://third.org/", ...URLS],
      ladders: [[{ type: "url" }], ["www", "domain"].map((set) => ({ not_in: `sets.${set}` }))],
    },
    site: {
      values: URLS,
      ladders: [
        [
          { hosts: ["example.com"] },
          { type: "url", under: ["example.com/a"] },
          { type: "url", under: ["https://example.com/a"] },
          { type: "url", one_of: [URLS[0]], schemes: ["https"] },
        ],
      ],
    },
    file: { values: [...paths, `${root}/out`], ladders: [[{ under: [work] }, { type: "path", one_of: [paths[0]] }]] },
    url: {
      values: URLS,
      excluding: { type: "url", hosts: ["x.example.com"], not_in: "sets.pages" },
      ladders: [
        [{ hosts: ["example.com:*", "*.example.com", "localhost"] }, { hosts: ["example.com"] }],
        [{}, { schemes: ["https"] }],
        [{ type: "url" }, { type: "url", not_in: "sets.pages" }],
        [{}, { under: ["https://example.com/a"] }, { under: ["https://example.com/a/b"] }],
      ],
    },
    openUrl: { values: URLS, ladders: [[{ type: "url" }], [{}, { max_length: 25 }], [{}, { schemes: ["https"] }]] },
    path: {
      values: [...paths, `${root}/out`, "a/x"],
      ladders: [
        [{ under: [root, "facts.workspace"] }, { under: [root] }, { under: [work] }, { under: [`${work}/a`] }],
        except,
        [{ relative_to: work }, {}],
      ],
    },
    text: {
      values: ["hello", "", "see https://example.com/a", "see https://other.org/a", "README.md", "x".repeat(50)],
      ladders: [
        [{ max_length: 99 }, { max_length: 30 }],
        [
          {},
          { links: { hosts: ["example.com"], file_names: "allow" } },
          { links: { hosts: ["example.com"] } },
          { links: "none" },
        ],
      ],
    },
    command: {
      values: LINES,
      ladders: [[{ type: "command" }], [{ env: ["LC_ALL", "TZ"] }, { env: ["LC_ALL"] }, {}]],
      nested: {
        paths: [[{ under: [root] }, { under: [work] }, { under: [`${work}/a`] }], [{ relative_to: work }], except],
        writes: [[{ under: [root] }, { under: [`${work}/a`] }]],
        programs: [
          [{ cat: { flags: ["-n", "-v"] } }, { cat: { flags: ["-n"] } }, { cat: null }],
          [{ grep: { flags: ["-r"], options: { "-A": "text" } } }, { grep: { flags: ["-r"] } }, {}],
          [
            { tool: { other_args: "allow" } },
            { tool: { flags: ["-a", "-b"], options: { "-o": "path" }, operands: [{ one_of: ["a", "z"] }] } },
            { tool: { flags: ["-a"], options: { "-o": "path" }, operands: [{ one_of: ["a"] }] } },
            {},
          ],
          [{ rm: {}, "./*": { operands: ["text"] } }, { rm: {} }, {}],
          [{ go: {}, "go a": {}, "go b": { operands: [] } }, { go: {}, "go a": {} }, {}],
        ],
      },
    },
  };
}

/** Changes to a kind's rule that may look like narrowings and need not be. */
const SIDESTEPS = {
  found: [{ in: { from: "results.find.id", where: { state: "open" } } }],
  unblocked: [{ not_in: "sets.below" }],
  unvisited: [{ not_in: "sets.below" }],
  site: [{ type: "url", one_of: ["https://example.com/a/b", "https://example.com:8443/a"] }],
  listed: [{ one_of: ["a", "A"] }, { one_of: ["A"], ignore_case: true }],
  path: [{ relative_to: "facts.workspace" }],
  command: [
    { programs: { tool: { flags: ["-a"] }, "tool sub": { operands: ["text"] } } },
    { programs: { tool: { flags: ["-ab"], operands: ["text"] } } },
    { programs: { tool: { flags: ["-o"], options: { "-o": "text" }, operands: ["read"] } } },
    { programs: { tool: { operands: ["text", "write"] } } },
    { programs: { go: {} } },
  ],
};
const NEVER_REMEMBERED = ["number", "bounded", "text", "command"];
const SCOPES = { url: ["host", "folder"], openUrl: ["host"], linked: ["host"], path: ["folder"] };

function scalar(choices, kinds) {
  const kind = choices.pick("kind", Object.keys(kinds));
  const { values, ladders, nested = {} } = kinds[kind];
  const own = choices.within(kind);
  const climbed = (name, all) => Object.assign({}, ...all.map((ladder, index) => own.climb(`${name}${index}`, ladder)));
  const rule = {
    ...climbed("", ladders),
    ...Object.fromEntries(Object.entries(nested).map(([key, all]) => [key, climbed(key, all)])),
    ...own.sometimes("sidestep", SIDESTEPS[kind] ? 0.15 : 0, () => own.pick("aside", SIDESTEPS[kind])),
  };
  return { kind, rule, draw: (random) => random.usually(values) };
}

function holding(choices, kind) {
  const by = choices.pick("by", [...(SCOPES[kind] ?? []), "value"]);
  const remembered = ["30d", "2h"].map((time) => ({ remember: { by, for: time } }));
  if (by === "host") remembered.push({ remember: { by: "folder", for: "2h" } });
  const ladder = NEVER_REMEMBERED.includes(kind)
    ? [{}]
    : [...choices.pick("for", [remembered, [{ remember: { by, for: "conversation" } }]]), {}];
  return choices.climb("otherwise", [...ladder.map((it) => ({ otherwise: "hold", ...it })), {}]);
}

/** A rule for one argument, and a function that draws values of its form. */
export function generatedValue(choices, kinds) {
  const { kind, rule: plain, draw } = scalar(choices, kinds);
  const mayHold = kind !== "openUrl" && kind !== "unseen";
  const rule = { ...plain, ...choices.sometimes("holds", mayHold ? 0.4 : 0, () => holding(choices, kind)) };
  const several = (random) => Array.from({ length: random.usually([1, 2, 0]) }, () => draw(random));
  const forms = [
    () => [rule, draw],
    () => [rule, draw],
    () => [{ ...plain, ...choices.climb("secret", [{}, { secret: true }]) }, draw],
    () => [{ items: rule, ...choices.climb("count", [{}, { max_items: 1 }, { min_items: 1, max_items: 1 }]) }, several],
    () => [{ contains: plain, ...choices.climb("all", [{ items: { type: "any" } }, { items: plain }]) }, several],
    () => [
      { items: rule, ...choices.climb("joined", [{ separator: "," }, {}]) },
      (random) => (random.chance(0.5) ? several(random).join(",") : several(random)),
    ],
    () => [
      { fields: { f: rule }, ...choices.climb("open", [{ other_args: "allow" }, {}]) },
      (random) => ({ f: draw(random), ...(random.chance(0.2) && { g: 1 }) }),
    ],
    () => {
      const branches = choices.climb("kept", [[plain, kinds[kind].excluding ?? plain], [plain]]);
      const type = kinds[kind].excluding?.type;
      return [type ? { type, any_of: branches, ...holding(choices, kind) } : rule, draw];
    },
    () => {
      const other = scalar(choices.within("other"), kinds);
      const branches = choices.climb("branches", [[rule, other.rule], [rule]]);
      return [{ any_of: branches }, (random) => random.pick([draw, other.draw])(random)];
    },
  ];
  const [formed, drawFormed] = choices.pick("form", forms)();
  return {
    rule: { ...formed, ...choices.climb("optional", [{ optional: true }, {}]) },
    draw: (random) => (random.chance(0.05) ? undefined : drawFormed(random)),
  };
}
