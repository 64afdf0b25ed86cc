import { describe, expect, test } from "vitest";
import { compare } from "../../../api/compare.ts";
import { scratch } from "../../support/folders.ts";
import { scaleRows, writeRun } from "../../support/runs.ts";

const lengths = [400, 290, 90, 41, 50];
const shape = { layers: 1, hidden: 32, lengths };
const chunk = 256;
const inBatch = ({ name }) => name === "case-3" || name === "case-4";
const stepOf = ({ name, position, decode }) => `${name} ${decode ? position : Math.floor(position / chunk)}`;

const routed = [];
const golden = await writeRun(scratch(), {
  ...shape,
  edit: (_, row) => row.experts.length > 0 && routed.push({ ...row, step: stepOf(row) }),
});

/** The candidate runs its last two cases together, unless its engine takes one request at a time. */
async function judge(edit, { together = true, logged = false, against = golden, experts = 8 } = {}) {
  const cases = lengths.map((promptLength, at) => {
    const name = `case-${at}`;
    const chunks = promptLength > chunk ? [chunk, promptLength - chunk] : [promptLength];
    const batchRows = together && inBatch({ name }) ? [2, 91] : [1, ...chunks];
    const schedule = { chunks, cached: 0, recycledPages: 0, batchRows, mixed: false };
    if (logged && inBatch({ name })) schedule.spans = [[0, at === 3 ? 0 : 41, 0, promptLength]];
    const promptIds = Array.from({ length: promptLength }, (_, position) => (position * 7 + promptLength) % 200);
    return { name, promptIds, promptLength, steps: 8, schedule, group: inBatch({ name }) ? "both" : undefined };
  });
  const candidate = await writeRun(scratch(), { ...shape, experts, seed: 1, noise: 0.003, edit, manifest: { cases } });
  return (await compare({ golden: against, candidate })).causes;
}

/** How many rows of its step go to a row's fullest expert, up to a position. */
function load(row, last = Infinity) {
  const step = routed.filter((other) => other.step === stepOf(row) && other.position <= last);
  return Math.max(...row.experts.map((id) => step.filter(({ experts }) => experts.includes(id)).length));
}

describe("experts with more than N rows", () => {
  test.each([0.7, Number.NaN])("are recognised where their rows are multiplied by %d", async (factor) => {
    const [cause] = await judge(scaleRows(0, "moe", factor, (row) => load(row) > 64));
    expect(cause.patterns).toContain("expert-load");
    expect(cause.message).toContain("in experts with more than 64 rows in one step (");
    expect(cause.reproducer).toMatch(/--site moe --like \S+ --out/);
  });

  test("get a range for N where only a crowded case has them", async () => {
    const crowd = (_, { name, experts }) => name === "case-2" && experts.length > 0 && experts.set([0, 1]);
    const against = await writeRun(scratch(), { ...shape, experts: 32, edit: crowd });
    const edit = (values, row) => {
      crowd(values, row);
      scaleRows(0, "moe", 0.7, ({ name, decode }) => name === "case-2" && !decode)(values, row);
    };
    const [cause] = await judge(edit, { against, experts: 32 });
    expect(cause.message).toMatch(/more than N rows in one step, where N is [12]\d to 89 \(90 rows\)/);
  });

  test("are told from an expert's rows past its first N", async () => {
    const [cause] = await judge(scaleRows(0, "moe", 0, (row) => load(row, row.position) > 16));
    expect(cause.message).toMatch(/^zeros in an expert's rows past its first 16 in one step/);
  });

  test.each([
    ["one expert", ({ experts }) => experts.includes(5)],
    ["prefill", ({ decode }) => !decode],
    ["large steps", ({ name, position }) => ["case-0", "case-1"].includes(name) && position < chunk],
    ["an onset", ({ position }) => position >= 64],
  ])("are not blamed for a fault of %s", async (_, isWrong) => {
    const [cause] = await judge(scaleRows(0, "moe", 0.7, isWrong));
    expect(cause.patterns).not.toContain("expert-load");
  });
});

describe("only in batches", () => {
  test.each([
    ["every row", 0.7, inBatch],
    ["decode rows", Number.NaN, (row) => inBatch(row) && row.decode],
  ])(
    "is recognised in %s, and reproduced by a replay where its steps were not recorded",
    async (_, factor, isWrong) => {
      const [cause] = await judge(scaleRows(0, "attn", factor, isWrong));
      expect(cause.message).toContain("only in batches");
      expect(cause.reproducer).toBe(`goldens check ${golden} --layer 0`);
    },
  );

  test("is reproduced by an export with the candidate's batches, where those were recorded", async () => {
    const [cause] = await judge(scaleRows(0, "attn", 0.7, inBatch), { logged: true });
    expect(cause.reproducer).toMatch(/^goldens export .* --site attn --like /);
  });

  test.each([
    ["the engine ran the group one by one", inBatch, false],
    ["a case that ran alone is wrong too", (row) => inBatch(row) || row.name === "case-2", true],
    ["one prompt is wrong, and it never ran alone", ({ name }) => name === "case-3", true],
  ])("is not said where %s", async (_, isWrong, together) => {
    const [cause] = await judge(scaleRows(0, "attn", 0.7, isWrong), { together });
    expect(cause.patterns).not.toContain("batched");
  });
});
