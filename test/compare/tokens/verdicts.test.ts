import { describe, expect, test } from "vitest";
import { compareTokens } from "../../../compare/tokens/compare-tokens.ts";
import { tokenNoiseSchema } from "../../../goldens/logprobs/noise.ts";
import { normals, simulate } from "../../support/logits.ts";

const bf16 = 2 ** -8;
const golden = simulate();
const port = (settings = {}) => simulate({ noise: 0.05, along: golden, ...settings });
const judge = (candidate, rules = {}) => compareTokens({ golden, candidate, format: "bfloat16", ...rules });
const only = (applies, change) => (logits, prompt, step) => (applies(prompt, step) ? change(logits) : logits);
const reversed = (logits) => logits.toReversed();
const jittered = (size) => {
  const next = normals(5);
  return (logits) => logits.map((logit) => logit + size * next());
};

describe("healthy runs", () => {
  test("never fail, whatever their length, k and forcing, even with flipped routes", () => {
    const verdicts = { pass: 0, inconclusive: 0, fail: 0 };
    for (let seed = 0; seed < 240; seed++) {
      const shape = {
        seed,
        prompts: [1, 2, 5][seed % 3],
        steps: [1, 9, 16, 32][seed % 4],
        k: [0, 1, 2, 5, 20][seed % 5],
      };
      const [trusted, flip] = [simulate(shape), normals(seed + 7)];
      const edit = only(() => flip() > 2, jittered(0.5));
      const candidate = simulate({ ...shape, noise: 0.1, edit, along: seed % 7 < 4 ? trusted : undefined });
      verdicts[compareTokens({ golden: trusted, candidate, format: "bfloat16" }).verdict]++;
    }
    expect(verdicts.fail).toBe(0);
    expect(verdicts.pass).toBeGreaterThan(215);
  });

  test("pass with large logits rounded to bf16", () => {
    const edit = (logits) => logits.map((logit) => Math.round(logit - 150));
    const result = judge(port({ edit, noise: 0.48 }));
    expect(result.error.value).toBeGreaterThan(8 * Math.sqrt(bf16));
    expect(result.verdict).toBe("pass");
  });

  test("pass with a longer list, or with a shorter one where that is asked for", () => {
    for (const k of [0, 1, 5, 50]) {
      const result = judge(port({ k, noise: 0 }), { topK: k });
      expect(judge(port({ k, noise: 0 })).verdict).toBe(k < 20 ? "inconclusive" : "pass");
      expect(result).toMatchObject({ verdict: "pass", identical: true });
      expect(result.kl.max).toBeLessThan(0.01);
    }
  });
});

describe("faults", () => {
  test.each([0.9, 0.98, 1.02, 1.1])("a gain of %f is measured", (gain) => {
    const result = judge(port({ edit: (logits) => logits.map((logit) => logit * gain) }));
    expect(result.findings).toMatchObject([{ kind: "gain", verdict: "fail", source: "bf16 rounding" }]);
    expect(result.gain.value).toBeCloseTo(gain, 2);
  });

  test("the smallest gain said to be caught is caught, and a third of it is not", () => {
    const { smallestGainCaught } = judge(port());
    const verdictAt = (gain) => judge(port({ edit: (logits) => logits.map((logit) => logit * gain) })).verdict;
    const shares = [-1.05, -1 / 3, 1 / 3, 1.05];
    expect(shares.map((share) => verdictAt(1 + share * smallestGainCaught))).toEqual(["fail", "pass", "pass", "fail"]);
  });

  test.each([0, 20])("an offset on every logprob fails with k = %i", (k) => {
    const lower = (values) => values.map((value) => value - 0.15);
    const candidate = port({ k }).map((run) => ({
      ...run,
      logprobs: lower(run.logprobs),
      top: run.top?.map(({ keys, logprobs }) => ({ keys, logprobs: lower(logprobs) })),
    }));
    const [finding] = judge(candidate).findings;
    expect(finding).toMatchObject({ kind: "shift", verdict: "fail" });
    expect(finding.value).toBeCloseTo(-0.15, 1);
  });

  test("noise that fp8 explains fails in bf16", () => {
    const candidate = port({ noise: 0.8 });
    expect(judge(candidate).findings).toMatchObject([{ kind: "error", verdict: "fail" }]);
    expect(judge(candidate, { format: "8-bit" }).verdict).toBe("pass");
  });

  test("one wrong prompt is named, and the others pass", () => {
    const result = judge(port({ edit: only((prompt) => prompt === 2, jittered(1.5)) }));
    expect(result.findings).toMatchObject([{ kind: "prompt", prompts: [2] }]);
    expect(result.prompts.map(({ verdict }) => verdict)).toEqual(["pass", "pass", "fail", "pass", "pass", "pass"]);
  });

  test("a wrong stretch is located", () => {
    const edit = only((prompt, step) => prompt === 4 && step >= 10 && step < 16, reversed);
    expect(judge(port({ edit })).findings[0].message).toContain('prompt "p4" is wrong from step 10 to 15');
  });

  test("a free-running prompt that is wrong from its first step fails on that step", () => {
    const result = judge(simulate({ edit: only((prompt) => prompt === 1, reversed) }));
    expect(result.findings).toMatchObject([{ kind: "wild-steps", verdict: "fail", prompts: [1] }]);
    expect(result.flips).toEqual({ nearTie: 0, real: 1 });
  });

  test("a NaN fails and is located, even after a fork", () => {
    const candidate = port();
    candidate[3].tokens[2] = 999;
    candidate[3].top[9].logprobs[4] = Number.NaN;
    expect(judge(candidate)).toMatchObject({ verdict: "fail", firstNaN: { prompt: "p3", step: 9, side: "candidate" } });
    expect(compareTokens({ golden: candidate, candidate: structuredClone(candidate) }).verdict).toBe("fail");
    const brokenGolden = port();
    brokenGolden[0].logprobs[1] = Number.NaN;
    expect(judge(golden, { golden: brokenGolden })).toMatchObject({
      verdict: "inconclusive",
      firstNaN: { side: "golden" },
    });
  });

  test("a candidate of nothing but minus infinity fails", () => {
    const candidate = golden.map((run) => ({ ...run, top: undefined, logprobs: run.tokens.map(() => -Infinity) }));
    expect(judge(candidate).verdict).toBe("fail");
  });
});

describe("controls", () => {
  const control = (noise, rules = {}) => tokenNoiseSchema.parse(judge(port({ noise, noiseSeed: 77 }), rules).noise);

  test("a noisy but sound control turns a failure into a pass", () => {
    const candidate = port({ noise: 0.7 });
    expect(judge(candidate).verdict).toBe("fail");
    const result = judge(candidate, { controls: [control(0.35)] });
    expect(result.verdict).toBe("pass");
    expect(result.error.source).toBe("3 times the noise of 1 control");
  });

  test("with unknown formats, a quiet control withdraws a pass", () => {
    const [candidate, unknown] = [port({ noise: 0.7 }), { format: undefined }];
    expect(judge(candidate, unknown).verdict).toBe("pass");
    expect(judge(candidate, { ...unknown, controls: [control(0.02)] }).verdict).toBe("inconclusive");
    expect(judge(candidate, { ...unknown, controls: [control(0)] }).verdict).toBe("pass");
  });

  test("a quiet or identical control never takes a limit below the format's", () => {
    expect(judge(port({ noise: 0.15 }), { controls: [control(0), control(0.001)] }).verdict).toBe("pass");
  });

  test("a control beyond its formats widens nothing and is reported", () => {
    const beyondItsOwn = control(0.35, { format: "float32" });
    const beyondTheseRuns = control(0.7, { format: "8-bit" });
    for (const faulty of [control(0.9), beyondItsOwn, beyondTheseRuns]) {
      const { findings } = judge(port({ noise: 0.7 }), { controls: [faulty] });
      expect(findings).toMatchObject([{ kind: "error", verdict: "fail" }, { kind: "control" }]);
    }
  });
});

describe("explicit rules", () => {
  test("exact allows no difference", () => {
    expect(judge(simulate(), { exact: true })).toMatchObject({ verdict: "pass", identical: true });
    expect(judge(port({ noise: 1e-7 }), { exact: true }).findings).toMatchObject([{ kind: "exact", limit: 0 }]);
  });

  test("a tolerance replaces the defaults in both directions", () => {
    expect(judge(port(), { tolerance: 0.01 }).findings).toMatchObject([{ kind: "tolerance", verdict: "fail" }]);
    expect(judge(port({ noise: 1.5 }), { tolerance: 10 }).verdict).toBe("pass");
  });
});
