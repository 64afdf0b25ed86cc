import { beforeAll, describe, expect, test } from "vitest";
import { judgeIndexer } from "../../../compare/attention/indexer.ts";
import { Side } from "../../../compare/attention/side.ts";
import { tensorFromArray } from "../../../goldens/tensor/values.ts";
import { hasShared } from "../../support/folders.ts";
import { sparseTarget } from "../../support/vllm.ts";
import { attentionOf, fault, firstLayers, goldenOf } from "./support.ts";

describe.skipIf(!hasShared)("transformers' indexer", () => {
  let result: Awaited<ReturnType<Awaited<ReturnType<typeof goldenOf>>["replay"]>>;
  beforeAll(async () => {
    const golden = await goldenOf({ ...sparseTarget(), deep: firstLayers(6) });
    const plant = [
      fault("query-before-norm", 0),
      fault("fp8-indexer", 1, { binary: true }),
      fault("fp8-indexer", 2, { hadamard: true, factor: 3 }),
      fault("fp8-indexer", 3, { hadamard: true }),
      fault("query-before-norm", 3),
      fault("unheard-indexer", 4),
    ];
    result = await golden.replay(sparseTarget({ plant }));
  });

  test.each([0, 3])("a query from before the norm fails in layer %i, although few picks change", (layer) => {
    const { status, inside, choices, message } = attentionOf(result, layer);
    expect({ status, fault: inside.fault }).toEqual({ status: "fail", fault: "indexer" });
    expect(choices.differing).toBeLessThan(0.03);
    expect(message).toMatch(/from before the norm/);
  });

  test.each([1, 2])("an fp8 indexer passes in layer %i", (layer) => {
    const { status, inside } = attentionOf(result, layer);
    expect(status).toBe("pass");
    expect(inside.indexer.scores.value).toBeGreaterThan(0.01);
  });

  test("a query that the candidate does not show is listed, and is no fault", () => {
    expect(attentionOf(result, 4).status).toBe("pass");
    expect(result.account).toContainEqual({
      state: "set aside",
      what: expect.stringMatching(/scores in attn of layer 4,/),
    });
  });
});

describe("made-up scores", () => {
  const positions = Int32Array.from({ length: 8 }, (_, at) => 4 + at);
  const places = Array.from(positions, (position) => ({ case: 0, position }));
  const cases = [{ name: "a", golden: 0, candidate: 0, promptLength: 12 }];
  const rows = (values, shape, Type = Float32Array) => [
    { case: 0, positions, tensor: tensorFromArray(Type.from(places.flatMap(() => values)), [8, ...shape]) },
  ];
  // Key 0 scores best, and the relu ties all others at 0.
  const keys = Float32Array.from({ length: 12 }, (_, at) => (at === 0 ? 1 : -at));
  function side(name, picks, query = 1) {
    const block = {
      facts: { inside: {} },
      rows: {
        ...(query !== null && { indexerQuery: rows([query], [1, 1]), indexerWeights: rows([1], [1]) }),
        indexerPages: [{ case: 0, positions: Int32Array.of(0), tensor: tensorFromArray(keys, [1, 12, 1]) }],
        selection: rows(picks, [2], Int32Array),
      },
    };
    return new Side({}, block, cases, name);
  }
  const judge = (ours, theirs) =>
    judgeIndexer({ golden: side("golden", ...ours), candidate: side("candidate", ...theirs), cases }, places);

  test.each([
    ["tied picks are no fault", [[0, 1]], [[3, 0]], undefined, undefined],
    ["the best key must be picked", [[0, 1]], [[2, 3]], /top-k leaves out/, undefined],
    ["a golden that leaves it out is doubted", [[2, 3]], [[0, 1]], undefined, /golden's top-k/],
    ["a query of NaN fails", [[0, 1]], [[0, 1], Number.NaN], /its scores are/, undefined],
    ["a query of zeros fails", [[0, 1]], [[0, 1], 0], /its scores are/, undefined],
  ])("%s", async (_, ours, theirs, detail, doubt) => {
    const judged = await judge(ours, theirs);
    expect([judged.fault?.detail, judged.doubt]).toEqual(
      [detail, doubt].map((own) => own && expect.stringMatching(own)),
    );
  });

  test("a golden with no query asks nothing of the candidate", async () => {
    expect(await judge([[0, 1], null], [[2, 3]])).toEqual({ partly: false });
  });
});
