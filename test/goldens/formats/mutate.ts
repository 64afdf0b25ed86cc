import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { inputFromBytes, Malformed } from "../../../goldens/formats/input.ts";
import { parseValue, tensorExtensions } from "../../../goldens/formats/read.ts";
import { flatten } from "../../../goldens/formats/value.ts";
import { writeTensorFile } from "../../../goldens/formats/write.ts";
import { byteLength } from "../../../goldens/tensor/tensor.ts";
import { readBytes, tensorFromArray } from "../../../goldens/tensor/values.ts";
import { GoldensError } from "../../../harness/errors.ts";
import { npy, pt, tensorPickle, zip } from "./bad-files.ts";

/** Valid files to start from: some of our making in `folder`, and the small ones in `others`. */
export async function seedFiles(folder, others) {
  const tensors = new Map([
    ["x", tensorFromArray(Float32Array.of(1, 2, 3, 4), [2, 2])],
    ["ids", tensorFromArray(BigInt64Array.of(5n))],
  ]);
  for (const name of ["a.safetensors", "a.pt", "a.npz"]) await writeTensorFile(join(folder, name), tensors);
  writeFileSync(join(folder, "b.pt"), pt(tensorPickle([2, 2], [1, 2]), true));
  writeFileSync(join(folder, "b.npz"), zip([{ name: "x.npy", data: npy("[('a', '>i2', (2,))]", 4), deflate: true }]));
  return [folder, ...others.filter(existsSync)]
    .flatMap((root) =>
      readdirSync(root, { recursive: true })
        .sort()
        .map((name) => join(root, name)),
    )
    .filter((path) => tensorExtensions.test(path))
    .map((path) => readFileSync(path))
    .filter(({ length }) => length > 16 && length < 8192);
}

const edges = [0, 1, 0x7f, 0x80, 0xff, ...Buffer.from("(),.0K]}RQbhqtu\x85\x86", "latin1")];

function mutate(seeds, below) {
  let bytes = Buffer.from(seeds[below(seeds.length)]);
  for (let edits = 1 + below(3); edits > 0 && bytes.length > 0; edits--) {
    // Structure lies at a file's two ends.
    const near = below(Math.min(bytes.length, 600));
    const at = [near, bytes.length - 1 - near, below(bytes.length)][below(3)];
    const donor = seeds[below(seeds.length)].subarray(below(600)).subarray(0, 1 + below(24));
    const kind = below(10);
    if (kind < 2) bytes[at] ^= 1 << below(8);
    else if (kind < 4) bytes[at] = edges[below(edges.length)];
    else if (kind < 5) bytes[at] = below(256);
    else if (kind < 6) bytes.fill(below(2) * 255, at, Math.min(bytes.length, at + 2 ** below(4)));
    else if (kind < 8) donor.copy(bytes, at);
    else if (kind < 9) bytes = Buffer.concat([bytes.subarray(0, at), donor, bytes.subarray(at + below(8))]);
    else
      bytes = below(4)
        ? Buffer.concat([bytes.subarray(0, at), bytes.subarray(at + 1 + below(8))])
        : bytes.subarray(0, at);
  }
  return bytes;
}

async function survive(path, bytes) {
  const { tensors } = flatten(parseValue(inputFromBytes(path, bytes)));
  let written = false;
  for (const tensor of tensors.values()) {
    const length = byteLength(tensor);
    if (typeof tensor.source !== "function") {
      if (!(tensor.source.offset + length <= bytes.length)) throw new Error("a tensor lies outside its file");
      continue;
    }
    if (!written) writeFileSync(path, bytes);
    written = true;
    const start = Math.max(0, length - 4096);
    if ((await readBytes(tensor, start)).length !== length - start) throw new Error("a read came back short");
  }
}

/** Anything but a clean read or a worded refusal is thrown, and leaves its input at `path`. */
export async function fuzz({ seeds, count, seed, path }) {
  let state = seed;
  const below = (limit) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * limit);
  };
  const result = { read: 0, refused: 0, slowestMs: 0 };
  for (let round = 0; round < count; round++) {
    const [bytes, start] = [mutate(seeds, below), performance.now()];
    try {
      await survive(path, bytes);
      result.read++;
    } catch (error) {
      result.refused++;
      if (!(error instanceof Malformed || error instanceof GoldensError)) {
        writeFileSync(path, bytes);
        throw new Error(`input ${round} of seed ${seed}, kept as ${path}, crashed a parser`, { cause: error });
      }
    }
    result.slowestMs = Math.max(result.slowestMs, performance.now() - start);
  }
  return result;
}
