import { afterEach, describe, expect, test, vi } from "vitest";
import { compare } from "../../../api/compare.ts";
import { packageFile } from "../../../harness/package.ts";
import { configWith, oneExpert, port, sharpen, small, terms, tokenRun } from "../../report/compare/comparisons.ts";
import { scratch } from "../../support/folders.ts";
import { scaleRows, writeRun } from "../../support/runs.ts";

const golden = await writeRun(scratch(), small);
const waiver = { layer: 2, site: "moe", experts: 5, bound: "25%", ...terms };
const wholeBlock = { ...waiver, experts: undefined };
async function judge(edits, waivers, options = {}) {
  const edit = (values, row) => edits.map((one) => one(values, row));
  return compare({ golden, candidate: await port({ edit }), config: configWith(waivers), ...options });
}
const states = ({ waivers }) => waivers.map(({ state }) => state);
afterEach(() => vi.useRealTimers());

test("a waived fault passes, and keeps its figures", async () => {
  const result = await judge([oneExpert], [waiver]);
  expect(result).toMatchObject({ verdict: "pass", origin: null, findings: [] });
  expect(result.waivers).toMatchObject([{ state: "applied", findings: [{ block: { layer: 2, site: "moe" } }] }]);
  expect(result.blocks[5]).toMatchObject({ status: "waived", output: { worst: { error: expect.closeTo(0.2, 1) } } });
});

test.each([
  [{ phase: "decode" }, ({ decode }) => decode],
  [{ fromPosition: 32 }, ({ position }) => position >= 32],
  [{ cases: "case-0" }, ({ name }) => name === "case-0"],
])("%j waives those rows and no others", async (rows, where) => {
  const own = { ...wholeBlock, site: "attn", ...rows };
  expect((await judge([scaleRows(2, "attn", 1.1, where)], [own])).verdict).toBe("pass");
  expect((await judge([scaleRows(2, "attn", 1.1)], [own])).verdict).toBe("fail");
});

test("beyond its bound it fails again, and says why", async () => {
  const result = await judge([oneExpert], [{ ...waiver, bound: 0.1 }]);
  expect([result.origin.layer, ...states(result)]).toEqual([2, "exceeded"]);
  expect(result.findings[0].message).toMatch(/expert 5.*worst row's error is 20%, beyond the waiver's bound of 10%/);
});

test("it holds through its last day, in UTC", async () => {
  const dated = [waiver, { ...waiver, layer: 1 }].map((own) => ({ ...own, expires: "2030-06-30" }));
  vi.useFakeTimers({ toFake: ["Date"], now: new Date("2030-06-30T23:59:59Z") });
  expect(states(await judge([oneExpert], dated))).toEqual(["applied", "unused"]);
  vi.setSystemTime(new Date("2030-07-01T00:00:00Z"));
  const late = await judge([oneExpert], dated);
  expect([late.verdict, ...states(late)]).toEqual(["fail", "expired", "expired"]);
  expect(late.findings[0].message).toContain("the waiver expired on 2030-06-30");
  expect((await judge([], dated)).verdict).toBe("pass");
});

test("NaN is never waived", async () => {
  const result = await judge(
    [oneExpert, scaleRows(2, "moe", Number.NaN, ({ position }) => position === 9)],
    [wholeBlock],
  );
  expect([result.verdict, ...states(result)]).toEqual(["fail", "refused"]);
  expect(result.findings[0].message).toContain("no waiver covers NaN");
});

describe("a second fault still fails", () => {
  const reroute = (values, { layer, role, experts }) => {
    if (layer !== 2 || role !== "output" || !experts.includes(1) || experts.includes(3)) return;
    experts[experts.indexOf(1)] = 3;
    values.set(values.map((value) => value * 1.1));
  };
  test.each([
    ["in a later block", scaleRows(3, "attn", 1.05), waiver, "layer 3 attn"],
    ["in the block's other rows, though within the bound", scaleRows(2, "moe", 1.03), waiver, "layer 2 moe"],
    [
      "in one waived row, beyond the bound",
      scaleRows(2, "moe", 2, ({ position }) => position === 9),
      wholeBlock,
      "layer 2 moe",
    ],
    ["in the block's input", scaleRows(2, "moe", 1.1, undefined, "arrival"), wholeBlock, "the input of layer 2 moe"],
    ["in the routing", reroute, wholeBlock, "layer 2 moe"],
  ])("%s", async (_, second, own, place) => {
    expect((await judge([oneExpert, second], [own])).findings).toMatchObject([{ verdict: "fail", place }]);
  });

  test("in an input behind a waived one, which would otherwise count as inherited", async () => {
    const edits = [scaleRows(2, "attn", 1.1, undefined, "arrival"), scaleRows(2, "moe", 1.1, undefined, "arrival")];
    const result = await judge(edits, [{ ...wholeBlock, site: "attn", part: "input" }]);
    expect(result.origin).toEqual({ layer: 2, site: "moe", part: "input" });
  });
});

test("a waiver for every layer is bounded in each", async () => {
  const edits = [scaleRows(0, "moe", 1.1), scaleRows(3, "moe", 1.4)];
  const result = await judge(edits, [{ ...wholeBlock, layer: "all" }]);
  expect(result).toMatchObject({
    origin: { layer: 3 },
    waivers: [{ state: "exceeded", findings: [{ place: "layer 0 moe" }] }],
  });
});

test("--layer leaves out the waivers of other layers, and --exact all of them", async () => {
  const waivers = [waiver, { ...waiver, layer: 0 }];
  expect(states(await judge([oneExpert], waivers, { layers: [2] }))).toEqual(["applied"]);
  expect(await judge([oneExpert], waivers, { exact: true })).toMatchObject({ verdict: "fail", waivers: undefined });
});

test("logprobs are waived up to the KL of their worst step, and never for NaN", async () => {
  const tokens = await tokenRun();
  const judgeTokens = async (edit, bound, site = "logprobs") => {
    const result = await compare({
      golden: tokens,
      candidate: await tokenRun({ edit }),
      config: configWith([{ site, bound, ...terms }]),
    });
    return [result.verdict, result.tokens.prompts[0].verdict, ...states(result)];
  };
  const broken = (logits, step) => (step === 5 ? logits.fill(Number.NaN) : sharpen(1.2)(logits));
  expect(await judgeTokens(sharpen(1.2), 0.1)).toEqual(["pass", "pass", "applied"]);
  expect(await judgeTokens(sharpen(1.2), 0.001)).toEqual(["fail", "fail", "exceeded"]);
  expect(await judgeTokens(sharpen(1.2), 0.1, "production")).toEqual(["fail", "fail", "unused"]);
  expect(await judgeTokens(broken, 100)).toEqual(["fail", "fail", "refused"]);
});

test.each([
  [{ reason: undefined }, /waivers.0.reason: say why/],
  [{ bound: 12 }, /waivers.0.bound: .*as in 12% or 0.12/],
  [{ expires: "01/03/2027" }, /waivers.0.expires: give the last day/],
  [{ expires: "2027-02-30" }, /waivers.0.expires/],
  [{ layer: undefined }, /waivers.0.layer: every site but head needs a layer/],
  [{ expert: 5 }, /Unrecognized key: "expert"/],
])("a waiver with %j is refused", async (change, message) => {
  await expect(compare({ golden, candidate: golden, config: configWith([{ ...waiver, ...change }]) })).rejects.toThrow(
    message,
  );
});

describe("on the example runs", () => {
  const [golden, candidate] = ["golden", "candidate"].map((side) => packageFile(`examples/runs/${side}`));
  const example = (...changes) => {
    const waivers = changes.map((change) => ({ ...waiver, layer: 12, bound: "40%", ...change }));
    return compare({ golden, candidate, layers: [12], config: configWith(waivers) });
  };

  test("the bound holds for the worst row that the report shows", async () => {
    const { error } = (await example()).blocks[1].output.worst;
    expect(states(await example({ experts: undefined, bound: error * 0.99 }))).toEqual(["exceeded"]);
    expect(states(await example({ experts: undefined, bound: error * 1.01 }))).toEqual(["applied"]);
  });

  test("a waived finding reads as it did before", async () => {
    const [{ message }] = (await example()).findings;
    expect(await example({})).toMatchObject({ verdict: "pass", waivers: [{ findings: [{ message }] }] });
  });

  test("a waiver of the wrong expert is not applied, and the right one is still named", async () => {
    const result = await example({ experts: 4 });
    expect(result).toMatchObject({ verdict: "fail", waivers: [{ state: "unused", findings: [] }] });
    expect(result.findings[0].message).toMatch(/expert 5.*rows outside the waiver fail too/);
    expect(states(await example({ experts: 4 }, {}))).toEqual(["unused", "applied"]);
  });
});
