import type { TokenPass } from "../../goldens/run-folder/tokens.ts";
import { mapResult } from "../engine/exchange.ts";
import type { Recording } from "../recording.ts";
import type { PlannedCase } from "../suites/cases.ts";
import { type Pass, runPass } from "./run-pass.ts";

export type Forced = Map<string, number[]>;

export function groupName(group: PlannedCase[]): string {
  return group.length === 1 ? `case "${group[0]!.name}"` : `${group.length} cases together`;
}

/** Generates, and keeps each step's token and top logprobs. */
export function tokenPass(recording: Recording, stored: TokenPass, pass: Pass) {
  recording.running = pass.cases;
  return mapResult(runPass(pass), (result) => {
    Object.assign(recording.tokenText, result.tokenText);
    recording.batches.add(stored === "decode" ? "tokens" : stored, pass.cases, result.steps, Boolean(pass.forced));
    result.generations.forEach((generation, at) => {
      recording.writer.addGeneration(stored, generation);
      if (stored === "decode")
        Object.assign(pass.cases[at]!, { text: generation.text, schedule: result.schedules[at] });
    });
    return result;
  });
}
