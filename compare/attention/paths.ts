import { isDeepStrictEqual } from "node:util";
import { sameBlock } from "../../goldens/run/block-id.ts";
import type { Run } from "../../goldens/run/run.ts";
import type { CasePair } from "../align/cases.ts";
import { hasCoarseCache } from "../judge/precision.ts";
import { Side } from "./side.ts";

/**
 * Whether both runs are seen to read one kind of 8-bit cache in the same rows. A prefill kernel may bypass the cache, so
 * that takes the same chunks, and the same form of kernel in every row that a deep layer kept.
 */
export async function readCacheAlike(golden: Run, candidate: Run, cases: CasePair[]): Promise<boolean> {
  const runs = { golden, candidate };
  const chunksOf = (name: keyof typeof runs) =>
    cases.map((pair) => {
      const schedule = runs[name].manifest?.cases[pair[name]]?.schedule;
      return schedule && [schedule.chunks, schedule.cached, schedule.batchRows];
    });
  const chunks = chunksOf("golden");
  if (!hasCoarseCache([golden]) || !hasCoarseCache([candidate])) return false;
  if (chunks.includes(undefined) || !isDeepStrictEqual(chunks, chunksOf("candidate"))) return false;
  const deep = golden.manifest?.blocks.find(
    (id) =>
      id.inside &&
      candidate.manifest?.blocks.some((own) => sameBlock(own, id) && own.inside?.cache === id.inside!.cache),
  );
  if (!deep) return false;
  const ours = new Side(golden, await golden.readBlock(deep), cases, "golden");
  const theirs = new Side(candidate, await candidate.readBlock(deep), cases, "candidate");
  const places = ours.places();
  return places.length > 0 && places.every((place) => ours.form(place) === theirs.form(place));
}
