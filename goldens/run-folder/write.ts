import { createHash } from "node:crypto";
import { appendFileSync } from "node:fs";
import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { crc32 } from "node:zlib";
import { writeWhole } from "../formats/output.ts";
import { encodeSafetensors } from "../formats/safetensors.ts";
import type { Generation } from "../logprobs/generation.ts";
import type { BlockId, Rows } from "../run/run.ts";
import { concatRows } from "../tensor/concat.ts";
import { byteLength, type Tensor } from "../tensor/tensor.ts";
import { readBytes, readChunks, tensorFromArray } from "../tensor/values.ts";
import { toCheckedJson } from "./checked-json.ts";
import { blockFile, keysSuffix, type StoredBlock, storedName, tokensFile } from "./layout.ts";
import { type CaseFacts, formatVersion, type Manifest, manifestName } from "./manifest.ts";
import { toSpans } from "./spans.ts";
import { encodeGeneration, type TokenPass, tokenNumbering } from "./tokens.ts";

export interface RunDescription extends Omit<Manifest, "format" | "createdAt" | "files" | "cases"> {
  cases: (CaseFacts & { promptIds?: number[] })[];
}

type CaseRows = Map<string, Omit<Rows, "case">>;

interface LayerFile {
  layer: number;
  tensors: Map<string, CaseRows>;
  copies: [string, Tensor][];
}

/** Gathers rows as they arrive, case by case, and lays them out layer by layer. */
export class RunWriter {
  readonly folder: string;
  readonly #spool: string;
  #spooled = 0;
  readonly #files = new Map<string, LayerFile>();
  readonly #generations = { decode: new Map<string, Generation>(), production: new Map<string, Generation>() };

  constructor(folder: string) {
    this.folder = folder;
    this.#spool = join(folder, "spool");
  }

  /** Calls must not overlap. */
  async addRows(
    block: StoredBlock,
    role: string,
    caseName: string,
    positions: Int32Array,
    tensor: Tensor,
  ): Promise<void> {
    const [{ tensors }, name] = [this.#fileOf(block), storedName(block, role)];
    const rows = { positions, tensor: await this.#spooledCopy(tensor) };
    tensors.set(name, (tensors.get(name) ?? new Map()).set(caseName, rows));
  }

  /** The sketches of all of a block's copies, one copy after another. */
  async addCopies(block: StoredBlock, tensor: Tensor): Promise<void> {
    this.#fileOf(block).copies.push([storedName(block, "copies"), await this.#spooledCopy(tensor)]);
  }

  #fileOf(block: BlockId): LayerFile {
    const name = blockFile(block);
    if (!this.#files.has(name)) this.#files.set(name, { layer: block.layer, tensors: new Map(), copies: [] });
    return this.#files.get(name)!;
  }

  async #spooledCopy(tensor: Tensor): Promise<Tensor> {
    const source = { path: this.#spool, offset: this.#spooled };
    // Most tensors are small, and three trips through the thread pool would cost more than their write.
    for await (const chunk of readChunks(tensor)) appendFileSync(this.#spool, chunk);
    this.#spooled += byteLength(tensor);
    return { ...tensor, source };
  }

  addGeneration(pass: TokenPass, generation: Generation): void {
    this.#generations[pass].set(generation.name, generation);
  }

  /** Writes the run, manifest last. Whatever belongs to a case that `description` lacks is left out. */
  async finish(description: RunDescription): Promise<Manifest> {
    const { cases } = description;
    const tokenText = { ...description.tokenText };
    const files: Manifest["files"] = {
      [tokensFile]: await this.#write(tokensFile, this.#tokenTensors(cases, tokenText)),
    };
    for (const [name, { layer, tensors, copies }] of this.#files)
      files[name] = {
        layer,
        ...(await this.#write(
          name,
          [...tensors].flatMap(([role, rows]) => joinCases(role, rows, cases)).concat(copies),
        )),
      };
    await rm(this.#spool, { force: true });
    return writeManifest(this.folder, {
      format: formatVersion,
      createdAt: new Date().toISOString(),
      ...description,
      cases: cases.map(({ promptIds: _, ...facts }) => facts),
      tokenText,
      files,
    });
  }

  #tokenTensors(cases: RunDescription["cases"], tokenText: Record<string, string>): [string, Tensor][] {
    const numberOf = tokenNumbering(tokenText);
    return cases.flatMap(({ name, promptIds }, index) => {
      const tensors = Object.entries(this.#generations).flatMap(([pass, generations]) =>
        generations.has(name) ? encodeGeneration(`${index}/${pass}`, generations.get(name)!, numberOf) : [],
      );
      if (promptIds) tensors.push([`${index}/prompt`, tensorFromArray(Int32Array.from(promptIds))]);
      return tensors;
    });
  }

  /** The checksums are taken as the bytes go by: the encoder reads each tensor once, from start to end. */
  async #write(name: string, tensors: [string, Tensor][]): Promise<Manifest["files"][string]> {
    const hashes = new Map(tensors.map(([key]) => [key, createHash("sha256")]));
    const hashed = tensors.map(([key, tensor]): [string, Tensor] => {
      const source = async (start: number, end: number) => {
        const bytes = await readBytes(tensor, start, end);
        hashes.get(key)!.update(bytes);
        return bytes;
      };
      return [key, { ...tensor, source }];
    });
    const whole = createHash("sha256");
    let [size, crc] = [0, 0];
    async function* chunks() {
      for await (const chunk of encodeSafetensors(new Map(hashed))) {
        whole.update(chunk);
        crc = crc32(chunk, crc);
        size += chunk.length;
        yield chunk;
      }
    }
    await writeWhole(join(this.folder, name), chunks());
    const sums = Object.fromEntries([...hashes].map(([key, hash]) => [key, hash.digest("hex")]));
    return { size, sha256: whole.digest("hex"), crc32: crc, tensors: sums };
  }
}

export async function writeManifest(folder: string, manifest: Manifest): Promise<Manifest> {
  await writeFile(join(folder, manifestName), `${toCheckedJson(manifest, 1)}\n`, { flush: true });
  return manifest;
}

function joinCases(name: string, byCase: CaseRows, cases: CaseFacts[]): [string, Tensor][] {
  const parts = cases.flatMap((facts, index) =>
    byCase.has(facts.name) ? [{ case: index, ...byCase.get(facts.name)! }] : [],
  );
  if (parts.length === 0) return [];
  const spans = toSpans(parts);
  return [
    [name, concatRows(parts.map(({ tensor }) => tensor))],
    [name + keysSuffix, tensorFromArray(spans, [spans.length / 3, 3])],
  ];
}
