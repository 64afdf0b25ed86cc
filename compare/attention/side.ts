import { pagedCache } from "../../goldens/cache/paged.ts";
import { blockName } from "../../goldens/run/block-id.ts";
import type { Block, Role, Run } from "../../goldens/run/run.ts";
import type { InsideFacts, Precision } from "../../goldens/run-folder/manifest.ts";
import { rowWidth, sliceRows, type Tensor } from "../../goldens/tensor/tensor.ts";
import { readInts, readNative, readValues } from "../../goldens/tensor/values.ts";
import { GoldensError } from "../../harness/errors.ts";
import type { CasePair } from "../align/cases.ts";
import { type Formats, formatsOf } from "../judge/precision.ts";

export interface Place {
  /** An index into the case pairs. */
  case: number;
  position: number;
}

export const keyOf = (place: Place) => `${place.case} ${place.position}`;

/** Which decode step a row is of. In prefill it is negative. */
export const stepOf = ({ cases }: Sides, place: Place) => place.position - cases[place.case]!.promptLength;

/** `mqa` attends in the cache's own space. `mha` expands keys and values first, as prefill kernels do. */
export type Form = "mqa" | "mha";

const formRoles = { mqa: ["query", "kernelOutput"], mha: ["mhaQuery", "mhaOutput"] } as const;

/** What one run holds of the inside of a deep block. Nothing is read until it is needed. */
export class Side {
  readonly facts: InsideFacts;
  /** How many tokens its indexer picks at once. */
  readonly pool: number;
  readonly formats: Formats;
  readonly kvCache: Precision;
  readonly heads: number;
  /** Of a query or a key: latent and rope values. */
  readonly width: number;
  /** By case. */
  readonly caches: Record<"kvPages" | "indexerPages", (ReturnType<typeof pagedCache> | undefined)[]>;
  readonly #block: Block;
  readonly #cases: number[];

  constructor(run: Run, block: Block, cases: CasePair[], name: "golden" | "candidate") {
    this.facts = block.facts!.inside!;
    this.pool = block.facts!.pool ?? 1;
    this.formats = formatsOf([run], "attn");
    this.kvCache = run.manifest?.precision?.kvCache ?? this.formats.kernels;
    this.#block = block;
    this.#cases = cases.map((pair) => pair[name]);
    [, this.heads = 0, this.width = 0] = (block.rows.query ?? block.rows.mhaQuery)?.[0]?.tensor.shape ?? [];
    if (this.heads > 0 && this.facts.latent > this.width)
      throw new GoldensError(`the query of ${blockName(block)} in ${run.location} does not match its manifest`);
    const { cache, cacheScale, indexerCache = "plain" } = this.facts;
    const pages = (role: Role) => cases.map((_, index) => this.#part(role, index)?.tensor);
    this.caches = {
      kvPages: pages("kvPages").map((own) => own && pagedCache(cache, own, cacheScale)),
      indexerPages: pages("indexerPages").map((own) => own && pagedCache(indexerCache, own)),
    };
  }

  /** The rows that can be computed again. */
  places(): Place[] {
    const { query = [], mhaQuery = [], valueWeights } = this.#block.rows;
    return [...query, ...(valueWeights ? mhaQuery : [])].flatMap((rows) => {
      const index = this.#cases.indexOf(rows.case);
      return this.caches.kvPages[index] ? Array.from(rows.positions, (position) => ({ case: index, position })) : [];
    });
  }

  form(place: Place): Form | undefined {
    return (["mqa", "mha"] as const).find((form) => this.row(formRoles[form][1], place));
  }

  async query(place: Place): Promise<Float64Array> {
    const row = this.row(formRoles[this.form(place)!][0], place)!;
    const values = await readValues(row);
    return row.dtype.startsWith("F8") ? values.map((value) => value * this.facts.queryScale) : values;
  }

  output(place: Place): Promise<Float64Array> {
    return readValues(this.row(formRoles[this.form(place)!][1], place)!);
  }

  /** As the kernel got it, empty slots included. Absent where the row attends to all before it. */
  async selection(place: Place): Promise<Int32Array | undefined> {
    const [given, picked] = [this.row("kernelSelection", place), this.row("selection", place)];
    const row = given ?? (picked && place.position >= rowWidth(picked) ? picked : undefined);
    return row && readInts(row);
  }

  /** Multiply-adds to compute a row again. */
  cost(place: Place): number {
    const picked = this.row("selection", place);
    const keys = Math.min(place.position + 1, picked ? rowWidth(picked) : Infinity);
    const weights = this.form(place) === "mha" ? rowWidth(this.#block.rows.valueWeights![0]!.tensor) : 0;
    // Decoding a value takes about as long as four of them.
    return this.heads * keys * (this.width + this.facts.latent) + 4 * (weights + place.position * this.width);
  }

  /** `[heads, values, latent]`. */
  async valueWeights(): Promise<Float32Array> {
    return new Float32Array(await readNative(sliceRows(this.#block.rows.valueWeights![0]!.tensor, 0, 1)));
  }

  row(role: Role, place: Place): Tensor | undefined {
    const part = this.#part(role, place.case);
    const at = part?.positions.indexOf(place.position) ?? -1;
    return at < 0 ? undefined : sliceRows(part!.tensor, at, at + 1);
  }

  #part(role: Role, index: number) {
    return this.#block.rows[role]?.find((rows) => rows.case === this.#cases[index]);
  }
}

export interface Sides {
  golden: Side;
  candidate: Side;
  cases: CasePair[];
}
