import { type EngineTarget, numberSetting } from "../engine/settings.ts";
import type { PlannedCase } from "./cases.ts";

/** Which data-parallel rank runs which case. A group stays on one rank, so that its batches form. */
export class DataRanks {
  readonly #count: number;
  readonly #busy = new Set<number>();

  constructor({ backend, engine }: EngineTarget) {
    this.#count = (backend === "vllm" && numberSetting(engine, "data_parallel_size")) || 1;
  }

  /** Gives the groups to the ranks in turn. */
  deal(groups: PlannedCase[][], firstTurn = 0): void {
    for (const [at, group] of groups.entries()) {
      const rank = (firstTurn + at) % this.#count;
      this.#busy.add(rank);
      if (this.#count > 1) for (const planned of group) planned.rank = rank;
    }
  }

  /** The ranks after the first that got nothing. */
  idle(): number[] {
    return [...Array(this.#count).keys()].filter((rank) => rank > 0 && !this.#busy.has(rank));
  }
}
