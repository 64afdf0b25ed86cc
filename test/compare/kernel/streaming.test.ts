import { statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { measureRows } from "../../../compare/kernel/measure-rows.ts";
import { elementCount } from "../../../goldens/tensor/tensor.ts";
import { tensorFromArray } from "../../../goldens/tensor/values.ts";
import { GoldensError } from "../../../harness/errors.ts";
import { packageFile } from "../../../harness/package.ts";
import { scratch } from "../../support/folders.ts";
import { expectSums, inFile, referenceSums } from "./reference.ts";

const folder = scratch();

/** Finite values with no period that pieces or rows share. */
function noise(shape, seed, dtype = "BF16") {
  const codes = new Uint16Array(elementCount(shape));
  for (let at = 0; at < codes.length; at++) codes[at] = 0x3c00 + (Math.imul(at + seed, 0x9e3779b1) >>> 22);
  return { ...tensorFromArray(codes, shape), dtype };
}

async function filePair(name, shape, seed = 0, candidateDtype = "BF16") {
  return {
    golden: await inFile(folder, `${name}-golden`, noise(shape, seed)),
    candidate: await inFile(folder, `${name}-candidate`, noise(shape, seed + 1, candidateDtype)),
  };
}

test.each([
  ["narrow rows", [70_001, 5]],
  ["rows that straddle pieces", [400, 3, 2047]],
  ["rows wider than a task", [2, 2 ** 21 + 13]],
])("%s line up across pairs, files and functions", async (name, shape) => {
  const pairs = [
    await filePair(name, shape, 0, "F16"),
    { golden: noise([1, ...shape.slice(1)], 5), candidate: noise([1, ...shape.slice(1)], 9) },
  ];
  const columnRows = Uint8Array.from({ length: shape[0] + 1 }, (_, row) => Number(row % 7 === 1 || row === shape[0]));
  expectSums(await measureRows(pairs, { columnRows }), await referenceSums(pairs, columnRows));
});

test("a function source is read in bounded pieces", async () => {
  const asked = [];
  const source = async (start, end) => new Uint8Array(asked[asked.push(end - start) - 1]).fill(0x38);
  const ones = { dtype: "F8_E4M3", shape: [1, 20e6], source };
  expect([...(await measureRows([{ golden: ones, candidate: ones }])).golden]).toEqual([20e6]);
  expect(Math.max(...asked)).toBeLessThan(5e6);
});

test("no pairs, no rows, empty rows and scalars", async () => {
  const measure = (values, shape) => {
    const tensor = tensorFromArray(Float32Array.from(values), shape);
    return measureRows([{ golden: tensor, candidate: tensor }]).then(({ golden }) => [...golden]);
  };
  expect((await measureRows([])).golden).toHaveLength(0);
  expect(await measure([], [0, 8])).toEqual([]);
  expect(await measure([], [2, 0])).toEqual([0, 0]);
  expect(await measure([3], [])).toEqual([9]);
});

test("shapes that do not line up are refused", async () => {
  await expect(measureRows([{ golden: noise([2, 8], 0), candidate: noise([4, 4], 0) }])).rejects.toThrow("[2,8]");
});

test("a function source that comes up short is an error", async () => {
  const candidate = { ...noise([1, 8], 0), shape: [2, 8] };
  await expect(measureRows([{ golden: noise([2, 8], 0), candidate }])).rejects.toThrow("cut short");
});

test("enough work for worker threads gives the same bits, and names a file that is cut short", async () => {
  const pair = await filePair("large", [2, 2 ** 22 + 8]);
  const alone = await measureRows([pair]);
  const cut = [];
  for (const side of ["golden", "candidate"]) {
    const broken = await filePair(`cut-${side}`, [100, 4096]);
    const { path } = broken[side].source;
    truncateSync(path, statSync(path).size - 1);
    cut.push({ broken, path });
  }
  const together = await Promise.all(Array.from({ length: 20 }, () => measureRows([pair])));
  expect(together).toEqual(Array(20).fill(alone));
  // Started together, the first call goes to the main thread and the others to workers.
  const failures = [...cut, ...cut].map(async ({ broken, path }) => {
    const error = await measureRows([broken]).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(GoldensError);
    expect(error.message).toContain(`${path}: it is cut short`);
  });
  await Promise.all(failures);
  expect(await measureRows([pair])).toEqual(alone);
});

test("a process with few descriptors measures thousands of pairs at once, and then ends by itself", async () => {
  const pair = await filePair("many", [1, 2 ** 16]);
  const script = `
    import { measureRows } from ${JSON.stringify(join(packageFile("compare/kernel"), "measure-rows.ts"))};
    const pair = ${JSON.stringify(pair)};
    const calls = [Array(2000).fill(pair), ...Array(2000).fill([pair])].map((pairs) => measureRows(pairs));
    const sums = (await Promise.all(calls)).flatMap(({ difference }) => [...difference]);
    console.log(sums.length, new Set(sums).size);`;
  const node = ["node", "--import", "tsx", "--input-type=module", "-e", script];
  const { stdout } = await execa("sh", ["-c", 'ulimit -n 128 && exec "$@"', "sh", ...node], { timeout: 120_000 });
  expect(stdout).toBe("4000 1");
});
