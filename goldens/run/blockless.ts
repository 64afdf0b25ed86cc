import { GoldensError } from "../../harness/errors.ts";
import type { Generation } from "../logprobs/generation.ts";
import type { Run } from "./run.ts";

/** A run with no layers: loose tensors, or these generations. */
export function blocklessRun(location: string, kind: string, generations: Generation[] = []): Run {
  return {
    location,
    kind,
    cases: generations.map(({ name, promptIds, promptLength }) => ({
      name,
      promptIds,
      promptLength: promptIds?.length ?? promptLength ?? 0,
    })),
    generations,
    blocks: [],
    readBlock: () => Promise.reject(new GoldensError(`${location} (${kind}) holds no layers`)),
    notes: [],
  };
}
