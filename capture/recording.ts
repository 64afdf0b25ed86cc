import { blockName } from "../goldens/run/block-id.ts";
import { blockOf, listModules } from "../goldens/run/modules.ts";
import type { BlockFacts, Manifest } from "../goldens/run-folder/manifest.ts";
import { type RunDescription, RunWriter } from "../goldens/run-folder/write.ts";
import { GoldensError } from "../harness/errors.ts";
import { numbered, ranges, someOf } from "../harness/format.ts";
import { version } from "../harness/package.ts";
import { type Provenance, toProvenance } from "../harness/provenance.ts";
import { portableVariables, withoutSecrets } from "../harness/secrets.ts";
import { BlockRows } from "./block-rows.ts";
import { describeModel, type ModelDescription, type ModelShape } from "./engine/describe.ts";
import { type Exchange, mapResult } from "./engine/exchange.ts";
import { loadModel, type Taps } from "./engine/load.ts";
import { precisionOf } from "./engine/precision.ts";
import {
  dataRanks,
  defaultChunk,
  draftRoom,
  type EngineTarget,
  engineArguments,
  numberSetting,
  settingsNotes,
} from "./engine/settings.ts";
import { unseenParts } from "./engine/unseen.ts";
import { layersOf, type Window, whyMore } from "./plan/window.ts";
import { BatchLog } from "./suites/batches.ts";
import { inGroups, longestCase, type PlannedCase } from "./suites/cases.ts";

/** A run in the making: its rows, and what is known of it so far. */
export class Recording {
  readonly writer: RunWriter;
  readonly target: EngineTarget;
  /** All cases, in the suite's order. */
  cases: PlannedCase[] = [];
  readonly finished = new Set<PlannedCase>();
  /** The cases in the engine now. */
  running: PlannedCase[] = [];
  readonly eager: BlockRows;
  compiled: BlockRows | undefined;
  readonly tokenText: Record<string, string> = {};
  readonly notes: string[] = [];
  precision: Manifest["precision"];
  copies: Manifest["copies"];
  /** Rows per prefill step: the user's, or else decided once, with the golden's suite. */
  chunk: number | undefined;
  readonly batches: BatchLog;
  /** How many data-parallel ranks the requests name. A sealed job's engine can be started with another number. */
  askedRanks: number;
  /** The data-parallel ranks after the first that have had no case. */
  #idleRanks: number[];
  #modules: Manifest["modules"];
  #shape: ModelShape | undefined;
  readonly #provenance: Provenance;
  readonly #onNotice: ((notice: string) => void) | undefined;

  constructor(folder: string, target: EngineTarget, onNotice?: (notice: string) => void) {
    this.writer = new RunWriter(folder);
    this.eager = new BlockRows(this.writer);
    this.target = target;
    this.#onNotice = onNotice;
    this.#provenance = toProvenance({
      goldens: version,
      backend: target.backend,
      model: { name: target.model },
      env: portableVariables(target),
    });
    this.chunk = numberSetting(target.engine, "max_num_batched_tokens");
    this.askedRanks = dataRanks(target);
    this.#idleRanks = [...Array(this.askedRanks).keys()].slice(1);
    this.batches = new BatchLog(this.#provenance);
    for (const note of settingsNotes(target)) this.note(note);
  }

  /** The eager engine's blocks by name, once it has started. */
  get blocks(): Map<string, BlockFacts> {
    return this.eager.blocks;
  }

  /** Gives the groups to the data-parallel ranks in turn. A group stays on one rank, so that its batches form. */
  deal(groups: PlannedCase[][], firstTurn = 0): void {
    const ranks = dataRanks(this.target);
    for (const [at, group] of ranks > 1 ? groups.entries() : []) {
      for (const planned of group) planned.rank = ((firstTurn + at) % this.askedRanks) % ranks;
      this.#idleRanks = this.#idleRanks.filter((rank) => rank !== group[0]!.rank);
    }
  }

  /** Tells the user now, and the reader of every later report. */
  note(text: string): void {
    if (this.notes.includes(text)) return;
    this.notes.push(text);
    this.#onNotice?.(text);
  }

  /** Whether a block's tap saw every row. If not, the capture goes on, and nothing passes against it. */
  sawAll(block: string, seen: number, expected: number, refusal?: string): boolean {
    if (seen === expected && !refusal) return true;
    const module = this.#modules?.find((own) => {
      const id = blockOf(own);
      return id && blockName(id) === block;
    });
    const why =
      refusal ??
      `its layer ${seen === 0 ? "does not call it" : "calls it in only some steps"} in a way that can be tapped`;
    if (!module) throw new GoldensError(`the tap on ${block} saw ${seen} of its ${expected} rows`);
    if (!module.untapped) this.#onNotice?.(`${block} could not be tapped: ${why}`);
    module.untapped ??= why;
    return false;
  }

  describe(): Exchange<ModelDescription> {
    return mapResult(describeModel(this.target.model, this.target.engine), (description) => {
      const { config, hashes, machine } = description;
      const model = { ...hashes, quantization: config.quantization };
      Object.assign(this.#provenance, toProvenance({ model, ...machine }));
      this.#shape = config;
      return description;
    });
  }

  engineArguments(mode: "eager" | "production"): Record<string, unknown> {
    const needed = Math.max(longestCase(this.cases), this.copies?.tokens.length ?? 0);
    const longest = Math.max(needed, Math.min(needed + draftRoom(this.target.engine), this.#shape?.maxLength ?? 0));
    return engineArguments(this.target, { longest, chunk: this.chunk ?? defaultChunk(longest) }, mode);
  }

  load(taps: Taps, window?: Window): Exchange {
    this.deal(inGroups(this.cases));
    const load = loadModel(this.target, this.engineArguments("eager"), taps, { window });
    return mapResult(load, ({ blocks, modules, provenance }) => {
      Object.assign(this.#provenance, provenance);
      this.precision = precisionOf(this.#provenance);
      for (const block of blocks) {
        if (block.indexerLayer !== undefined) block.pool = this.#shape?.indexPool;
        this.blocks.set(blockName(block), block);
      }
      this.#modules = taps ? modules : undefined;
      if (taps) this.#noteGaps(blocks);
      const undrafted = blocks.filter(({ layer }) => layer < this.#shape!.layers);
      const more = window && whyMore(window, undrafted);
      if (more) this.#onNotice?.(more);
    });
  }

  /** A recording of these cases in the engine that this one has started. */
  inSameEngine(folder: string, target: EngineTarget, cases: PlannedCase[]): Recording {
    const other = new Recording(folder, target);
    Object.assign(other, { cases, precision: this.precision, copies: this.copies });
    Object.assign(other.#provenance, this.#provenance);
    for (const [name, facts] of this.blocks) other.blocks.set(name, { ...facts, rankSpread: undefined });
    other.deal(inGroups(cases));
    return other;
  }

  finish(rest: Pick<RunDescription, "kind" | "rounding" | "scope" | "asked" | "partial">): Promise<Manifest> {
    if (this.#idleRanks.length > 0)
      this.note(`no case ran on data-parallel ranks ${ranges(this.#idleRanks)}, so their attention is not covered`);
    return this.writer.finish({
      ...withoutSecrets({ model: this.target.model, engine: this.target.engine }, this.target.reveal),
      provenance: this.#provenance,
      precision: this.precision,
      chunk: this.chunk,
      batches: this.batches.outcomes(),
      unseen: this.#shape && unseenParts(this.#shape, [...this.blocks.values()]),
      copies: this.copies,
      cases: this.cases.filter((planned) => this.finished.has(planned)),
      blocks: this.finished.size === 0 ? [] : this.eager.facts(),
      compiled: rest.partial ? undefined : this.compiled?.facts(),
      modules: this.#modules,
      tokenText: this.tokenText,
      controls: [],
      notes: this.notes,
      ...rest,
    });
  }

  #noteGaps(blocks: BlockFacts[]): void {
    const suspects = blocks.filter(({ suspect }) => suspect);
    if (suspects[0])
      this.note(
        `attention in ${numbered("layer", layersOf(suspects))} is suspect: ${suspects[0].suspect}. Choose a VLLM_PP_LAYER_PARTITION whose stages start on layers with an indexer.`,
      );
    const loose = listModules(this.#modules?.filter(({ kind }) => kind === "loose") ?? []);
    if (loose.length > 0)
      this.#onNotice?.(`no block holds ${someOf(loose)}. Name one under \`blocks\` in goldens.yaml.`);
  }
}
