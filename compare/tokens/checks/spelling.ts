import type { Measures } from "../measure.ts";
import type { TokenFinding } from "../result.ts";
import { atSteps, placeOf } from "./at-steps.ts";
import { quoted } from "./sentence.ts";

/** Engines differ in how they write spaces, parts of a character and special tokens, and in nothing else. */
const letters = (text: string) => text.replace(/<[^<>]{0,80}>/g, "").replace(/[^A-Za-z0-9]/g, "");

/** An id that the two runs give another text. */
export function respelled(golden: Record<number, string> = {}, candidate: Record<number, string> = {}) {
  for (const [id, ours] of Object.entries(golden)) {
    const theirs = candidate[Number(id)];
    // Negative numbers stand for tokens that have no id.
    if (theirs === undefined || theirs === ours || Number(id) < 0) continue;
    const [a, b] = [letters(ours), letters(theirs)];
    if (a && b && a !== b) return `token ${id} is ${quoted(ours)} in the golden and ${quoted(theirs)} in the candidate`;
  }
  return undefined;
}

/** Tokens that agree in one of their two forms, ids and text, must agree in the other. */
export function spellingFindings(measures: Measures): TokenFinding[] {
  const otherIds = measures.prompts.flatMap(({ golden, candidate, steps, forkStep }, prompt) => {
    const [ours, theirs] = [golden.tokenIds, candidate?.tokenIds];
    // Tokens with no text of their own can fork unseen.
    const isPlain = (step: number) => /^[^\uFFFD]+$/.test(String(golden.tokens[step]));
    const step = ours?.slice(0, forkStep ?? steps).findIndex((id, at) => id !== (theirs?.[at] ?? id)) ?? -1;
    return step >= 0 && isPlain(step) ? { prompt, step, ours: ours![step], theirs: theirs![step] } : [];
  });
  const otherText = measures.prompts.flatMap(({ golden, candidate, forkStep }, prompt) => {
    if (forkStep !== null || golden.text === undefined || candidate?.text === undefined) return [];
    // A stop string, or a model's reasoning, may be cut from the text.
    const [ours, theirs] = [letters(golden.text), letters(candidate.text)];
    const isPart = ours && theirs ? ours.includes(theirs) || theirs.includes(ours) : !candidate.text || !ours;
    return isPart ? [] : { prompt, step: 0, name: golden.name, ours: golden.text, theirs: candidate.text };
  });
  return [
    ...atSteps(measures, otherIds, { kind: "spelling", verdict: "fail" }, (_, first) => {
      const ids = `${first.ours} in the golden and ${first.theirs} in the candidate`;
      return `the same text has other token ids, first at ${placeOf(measures, first)}: ${ids}`;
    }),
    ...atSteps(measures, otherText, { kind: "spelling", verdict: "inconclusive" }, (_, { name, ours, theirs }) => {
      const texts = `${quoted(ours)} in the golden and ${quoted(theirs)} in the candidate`;
      return `the same tokens read ${texts}, in prompt ${quoted(name)}: check that both use one tokenizer`;
    }),
  ];
}
