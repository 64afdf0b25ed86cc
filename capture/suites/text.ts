export const prose =
  "The lighthouse keeper kept two logbooks. In the first she wrote what the instruments said, and in the second " +
  "what she saw with her own eyes. For thirty years the two books agreed, until one night in March when";

export const code = `def moving_average(values, window):
    """Return the mean of each run of \`window\` neighbouring values."""
    if window < 1:
        raise ValueError("window must be positive")
    total = sum(values[:window])
    means = [total / window]
    for index in range(window, len(values)):
`;

const words = {
  who: [
    "The surveyor",
    "A night nurse",
    "Our neighbour",
    "The committee",
    "An old sailor",
    "The apprentice",
    "Her brother",
  ],
  did: [
    "measured",
    "repaired",
    "doubted",
    "described",
    "sold",
    "counted",
    "painted",
    "translated",
    "buried",
    "borrowed",
  ],
  what: ["the river gauge", "a copper kettle", "the harvest ledger", "two violins", "the north bridge", "a star chart"],
  when: ["before dawn", "during the strike", "after the flood", "in late autumn", "on market day", "without a word"],
  name: ["rows", "total", "queue", "offset", "cache", "header", "weights", "path", "limit", "buffer", "result"],
  call: ["sorted", "len", "parse", "merge", "max", "flatten", "decode", "validate"],
};

const templates = [
  "{who} {did} {what} {when}. ",
  "{who} {did} {what} {when}, and it cost {number} crowns. ",
  'When asked about {what}, they said: "{who} {did} it {when}."\n',
  "\ndef {call}_{name}({name}, {name}={number}):\n    return {call}({name}[:{number}])\n\n",
  "\nfor {name} in {call}({name}):\n    if {name} > {number}:\n        {name}.append({name})\n\n",
  '\n{"id": {number}, "{name}": "{what}", "{name}": [{number}, {number}]}\n',
  "第{number}号仓库在星期二收到了{number}箱茶叶。",
  "Since {number} + x = {number}, we solve for x first. ",
];

/** Prose, code, data and Chinese that never repeats for long, so that it reaches many experts. */
export function variedText(seed: number, characters: number): string {
  let state = seed;
  const below = (limit: number) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * limit);
  };
  const pick = (choices: string[]) => choices[below(choices.length)]!;
  let text = "";
  while (text.length < characters)
    text += pick(templates).replace(/\{(\w+)\}/g, (_, slot: string) =>
      slot === "number" ? String(below(1000)) : pick(words[slot as keyof typeof words]),
    );
  return text;
}
