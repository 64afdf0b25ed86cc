import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { rowWidth } from "../../../goldens/tensor/tensor.ts";
import { readBytes, readValues } from "../../../goldens/tensor/values.ts";

/** The measures by their definition, in float64. */
export async function referenceSums(pairs, columnRows) {
  const width = rowWidth(pairs[0].golden);
  const sums = { golden: [], candidate: [], difference: [], nonFinite: [] };
  const columns = { golden: new Float64Array(width), difference: new Float64Array(width) };
  for (const pair of pairs) {
    const [goldens, candidates] = [await readValues(pair.golden), await readValues(pair.candidate)];
    for (let row = 0; row < pair.golden.shape[0]; row++) {
      const chosen = columnRows?.[sums.golden.length];
      let [golden, candidate, difference, flags] = [0, 0, 0, 0];
      for (let column = 0; column < width; column++) {
        const g = goldens[row * width + column];
        const c = candidates[row * width + column];
        if (Number.isFinite(g) && Number.isFinite(c)) {
          const square = g === c ? 0 : Math.max((c - g) ** 2, Number.MIN_VALUE);
          golden += g * g;
          candidate += c * c;
          difference += square;
          if (chosen) columns.golden[column] += g * g;
          if (chosen) columns.difference[column] += square;
        } else if (g !== c && Math.max(g, c) <= -1e9) difference += Number.MIN_VALUE;
        else
          flags |=
            (Number.isFinite(g) ? 0 : 1) |
            (Number.isFinite(c) ? 0 : 2) |
            (Object.is(g, c) ? 0 : 4) |
            (Number.isNaN(g) ? 8 : 0);
      }
      sums.golden.push(golden);
      sums.candidate.push(candidate);
      sums.difference.push(difference);
      sums.nonFinite.push(flags);
    }
  }
  return columnRows ? { ...sums, columns } : sums;
}

function expectClose(name, actual, expected) {
  expect(actual.length, name).toBe(expected.length);
  const wrong = expected.findIndex((value, at) => actual[at] !== value && !(Math.abs(actual[at] / value - 1) < 1e-5));
  expect(actual[wrong], `${name}[${wrong}]`).toBe(expected[wrong]);
}

export function expectSums(actual, expected) {
  for (const key of ["golden", "candidate", "difference", "nonFinite"]) expectClose(key, actual[key], expected[key]);
  expect(Boolean(actual.columns)).toBe(Boolean(expected.columns));
  for (const key in expected.columns) expectClose(`columns.${key}`, actual.columns[key], expected.columns[key]);
}

/** The same tensor in a file, at an odd offset. */
export async function inFile(folder, name, tensor) {
  const path = join(folder, name);
  writeFileSync(path, Buffer.concat([Buffer.alloc(3), await readBytes(tensor)]));
  return { ...tensor, source: { path, offset: 3 } };
}
