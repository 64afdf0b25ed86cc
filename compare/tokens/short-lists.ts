import { serverFloor, type TopTable } from "../../goldens/logprobs/generation.ts";
import { keyOf } from "../../goldens/logprobs/top-table.ts";
import { median, quantile } from "../../harness/select.ts";
import { tokens as policy } from "../judge/policy.ts";
import type { Side } from "./align.ts";
import type { Measures } from "./measure.ts";
import { isAmbiguous, type Vocabulary } from "./vocabulary.ts";

const { serverCap, underflow, despiteSharedText } = policy.short;

type SideName = "golden" | "candidate";

/** A step at which one side gives fewer logprobs than the other shows that it should. */
export interface ShortList {
  prompt: number;
  step: number;
  side: SideName;
  /** The rest are minus infinity, are tokens that the list has already, or are not there. */
  why: "impossible" | "repeated" | "absent";
  listed: number;
  wanted: number;
}

/** `topK` is how many entries of the golden's lists the candidate must answer for. */
export function listLengths({ prompts, scored, steps, vocabulary }: Measures, topK = Infinity) {
  const sides = (name: SideName) => prompts.flatMap((prompt) => prompt[name] ?? []);
  const usual = { golden: usualLength(sides("golden")), candidate: usualLength(sides("candidate")) };
  const isCapped = usual.candidate >= serverCap && sides("candidate").every(({ served }) => served);
  // A candidate may list more than its golden, whose lists are short only where they fall below its own usual length.
  const most = { golden: usual.golden, candidate: Math.min(topK, isCapped ? usual.candidate : Infinity) };
  const [short, sharedText]: [ShortList[], ShortList[]] = [[], []];
  for (let row = 0; row < steps; row++) {
    const [ours, theirs] = [scored.goldenListed[row]!, scored.candidateListed[row]!];
    const [side, listed] = [theirs < ours ? ("candidate" as const) : ("golden" as const), Math.min(ours, theirs)];
    if (ours === theirs || listed >= most[side]) continue;
    const [prompt, step] = [scored.prompt[row]!, scored.step[row]!];
    const longer = prompts[prompt]![side === "golden" ? "candidate" : "golden"]!;
    const wanted = Math.min(Math.max(ours, theirs) - Number(endsInEmitted(longer, step)), most[side]);
    const list = { prompt, step, side, listed, wanted };
    const found = listed < wanted && shortage(prompts[prompt]![side]!, longer, list, vocabulary);
    if (found) (found.mayShareText ? sharedText : short).push({ ...list, why: found.why });
  }
  // Under a tokenizer whose tokens share their text, as "▁the" and "the" can, both runs lose entries now and then.
  const collide =
    sharedText.length > 0 && [sides("golden"), sides("candidate")].every((run) => losesEntries(run, vocabulary));
  return {
    short: collide ? short : [...short, ...sharedText],
    /** Set where the golden's lists are longer than the user asked to compare, or than a server gives. */
    comparedRanks: most.candidate < usual.golden ? most.candidate : undefined,
  };
}

const lengthsOf = (top: TopTable | undefined) =>
  Array.from(top?.starts ?? [], (start, step) => top!.ends[step]! - start);

function usualLength(sides: Side[]): number {
  return Math.floor(median(sides.flatMap(({ top }) => lengthsOf(top))));
}

/** The emitted token can be one more entry, below the others. */
function endsInEmitted({ top, logprobs }: Side, step: number): boolean {
  return logprobsAt(top, step).every((logprob) => logprob >= logprobs[step]!);
}

export function logprobsAt(top: TopTable | undefined, step: number): number[] {
  return Array.from(top?.logprobs.subarray(top.starts[step], top.ends[step]) ?? []);
}

function hasSharedText(top: TopTable, step: number, { slotOf }: Vocabulary): boolean {
  return top.codes.subarray(top.starts[step], top.ends[step]).some((code) => isAmbiguous(slotOf(keyOf(top, code))));
}

/** Nothing, where the list names text that several tokens are known to share. */
function shortage({ top, tokens }: Side, longer: Side, list: Omit<ShortList, "why">, vocabulary: Vocabulary) {
  const { step, listed, wanted } = list;
  const logprobs = logprobsAt(top, step);
  if (logprobs.some((logprob) => logprob <= serverFloor)) {
    const likely = logprobsAt(longer.top, step).filter((logprob) => logprob > underflow).length;
    return { why: likely > listed ? ("impossible" as const) : ("absent" as const) };
  }
  if (top && logprobs.length > despiteSharedText * wanted && hasSharedText(top, step, vocabulary)) return undefined;
  const mayShareText = typeof tokens[step] === "string" && listed >= despiteSharedText * wanted;
  return {
    why: logprobs.length >= wanted && !mayShareText ? ("repeated" as const) : ("absent" as const),
    mayShareText,
  };
}

/** Whether several lists of a run hold fewer different tokens than most, for no reason that shows. */
function losesEntries(sides: Side[], vocabulary: Vocabulary): boolean {
  const tables = sides.flatMap(({ top, tokens }) => (top && typeof tokens[0] === "string" ? top : []));
  const full = Math.ceil(quantile(tables.flatMap(lengthsOf), policy.short.full));
  let found = 0;
  return tables.some((top) =>
    top.starts.some((start, step) => {
      const isShort = new Set(top.codes.subarray(start, top.ends[step])).size < full;
      return isShort && !hasSharedText(top, step, vocabulary) && ++found > 1;
    }),
  );
}
