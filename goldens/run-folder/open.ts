import { statSync } from "node:fs";
import { join } from "node:path";
import { GoldensError } from "../../harness/errors.ts";
import { parseFile } from "../formats/input.ts";
import { parseSafetensors } from "../formats/safetensors.ts";
import { blockName, byDepth, idOf } from "../run/block-id.ts";
import { blockOf } from "../run/modules.ts";
import { type Block, type BlockId, choiceRoles, type Role, type Run, roles } from "../run/run.ts";
import { byteLength, type Tensor, tensorFromBytes } from "../tensor/tensor.ts";
import { readInts } from "../tensor/values.ts";
import { blockFile, keysSuffix, storedName, tokensFile } from "./layout.ts";
import type { BlockFacts, Manifest } from "./manifest.ts";
import { readManifest } from "./read-manifest.ts";
import { fromSpans } from "./spans.ts";
import { decodeGeneration, type TokenPass } from "./tokens.ts";
import { requireIntact } from "./verify.ts";

/** Copying so much costs about what opening the file again does. */
const smallBytes = 2 ** 14;

export async function openStoredRun(folder: string): Promise<Run & { manifest: Manifest }> {
  const manifest = await readManifest(folder);
  const tokens = await openFile(folder, manifest, tokensFile);
  const cases = await Promise.all(
    manifest.cases.map(async (facts, index) => {
      const prompt = tokens.get(`${index}/prompt`);
      return { ...facts, promptIds: prompt && Array.from(await readInts(prompt)) };
    }),
  );
  const readPass = async (pass: TokenPass) => {
    const read = cases.map((facts, index) => decodeGeneration(`${index}/${pass}`, tokens, facts, manifest));
    return (await Promise.all(read)).filter((generation) => generation !== undefined);
  };
  const production = await readPass("production");
  // The blocks of a layer share a file.
  const files = new Map<string, Promise<Map<string, Tensor>>>();
  const untapped = manifest.modules?.flatMap((module) => (module.untapped && blockOf(module)) || []) ?? [];
  const blocksOf = (listed: BlockFacts[], compiled: boolean) => {
    const facts = new Map(listed.map((own) => [blockName(own), own]));
    const read = async (id: BlockId) => {
      const name = blockFile(id);
      if (!files.has(name)) files.set(name, openFile(folder, manifest, name));
      const block = { ...idOf(id), rows: {}, facts: facts.get(blockName(id)) };
      const whole = await readBlock(folder, block, storedName({ ...id, compiled }, ""), await files.get(name)!);
      return untapped.some((earlier) => byDepth(earlier, id) <= 0) ? withoutStream(whole) : whole;
    };
    return { blocks: listed.map(idOf), readBlock: read };
  };
  return {
    location: folder,
    kind: manifest.kind,
    manifest,
    cases,
    generations: await readPass("decode"),
    production: production.length > 0 ? production : undefined,
    tokenText: manifest.tokenText,
    ...blocksOf(manifest.blocks, false),
    compiled: manifest.compiled && blocksOf(manifest.compiled, true),
    optional: [...choiceRoles, "others"],
    notes: manifest.notes,
  };
}

async function readBlock(folder: string, block: Block, prefix: string, tensors: Map<string, Tensor>): Promise<Block> {
  for (const [name, tensor] of tensors) {
    const keys = name.startsWith(prefix) && tensors.get(name + keysSuffix);
    if (!keys) continue;
    const role = name.slice(prefix.length);
    const rows = fromSpans(await readInts(keys), tensor, `${role} of ${blockName(block)} in ${folder}`);
    if (roles.includes(role as Role)) block.rows[role as Role] = rows;
    else if (role.startsWith("watched/")) block.watched = { ...block.watched, [role]: rows };
    else block.others = { ...block.others, [role]: rows };
  }
  return { ...block, copies: tensors.get(`${prefix}copies`) };
}

/** Behind a block that ran unpinned, the residual stream is no longer the other run's. */
function withoutStream({ watched: _, rows, ...block }: Block): Block {
  const { arrival: _arrival, arrivalSketch: _sketch, ...own } = rows;
  return { ...block, rows: block.site === "head" ? {} : own };
}

/** Nothing is read from a file that does not match its checksum. */
async function openFile(folder: string, manifest: Manifest, name: string): Promise<Map<string, Tensor>> {
  const path = join(folder, name);
  const [size, expected] = [statSync(path, { throwIfNoEntry: false })?.size, manifest.files[name]?.size];
  if (size === undefined) throw new GoldensError(`${path} is missing. Copy, pull or capture the run again.`);
  if (size !== expected)
    throw new GoldensError(
      `${path} has ${size} bytes where its manifest says ${expected ?? 0}. Copy, pull or capture the run again.`,
    );
  await requireIntact(folder, name, manifest.files[name]!);
  return parseFile(path, (input) => {
    const { tensors } = parseSafetensors(input);
    // Row keys, and the many small tensors of tokens, are read while the file is open.
    for (const [key, { dtype, shape, source }] of tensors) {
      const length = byteLength({ dtype, shape });
      if (typeof source !== "function" && (name === tokensFile ? length < smallBytes : key.endsWith(keysSuffix)))
        tensors.set(key, tensorFromBytes(dtype, shape, new Uint8Array(input.read(source.offset, length))));
    }
    return tensors;
  });
}
