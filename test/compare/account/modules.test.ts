import { expect, test } from "vitest";
import { compare } from "../../../api/index.ts";
import { scratch } from "../../support/folders.ts";
import { writeRun } from "../../support/runs.ts";

const judge = async (golden, candidate) =>
  compare({
    golden: await writeRun(scratch(), golden),
    candidate: await writeRun(scratch(), { seed: 1, noise: 0.003, ...golden, ...candidate }),
  });

test("a block of the candidate that the golden lacks is missing evidence", async () => {
  const modules = [{ name: "shared_mlp", kind: "mlp", layer: 2 }];
  const { verdict, summary } = await judge({}, { manifest: { modules } });
  expect([verdict, summary]).toEqual(["inconclusive", expect.stringContaining("shared_mlp in layer 2")]);
});

test("a row with other experts is excused by its margin, and not where the router gives none", async () => {
  const edit = (values, { layer, site, role, name, position, experts }) => {
    if (layer !== 2 || site !== "moe" || role !== "output" || name !== "case-0" || position !== 5) return;
    experts[1] = [0, 1, 2].find((other) => !experts.includes(other));
    values.reverse();
  };
  expect((await judge({ margin: 0 }, { edit })).verdict).toBe("pass");
  const { verdict, summary } = await judge({ margin: Number.NaN, facts: () => ({ noMargins: true }) }, { edit });
  expect([verdict, summary]).toEqual(["inconclusive", expect.stringContaining("how near a tie")]);
});

test("an indexer that picks pools may swap one in a row, and not two", async () => {
  const isOdd = ({ layer, position }) => layer === 2 && position === 140;
  const pools = (swapped) => (row) =>
    Array.from({ length: 79 }, (_, at) => (at >= 64 ? -1 : isOdd(row) && at < 16 * swapped ? at + 64 : at));
  const edit = (values, row) => {
    if (isOdd(row) && row.site === "attn" && row.role === "output") values.fill(0, 0, 3);
  };
  const golden = { selection: pools(0), facts: () => ({ pool: 16 }) };
  expect((await judge(golden, { selection: pools(1), edit })).verdict).toBe("pass");
  expect((await judge(golden, { selection: pools(2), edit })).origin).toMatchObject({ layer: 2, site: "attn" });
});
