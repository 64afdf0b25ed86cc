import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { compareTokens } from "../../../compare/tokens/compare-tokens.ts";
import { listsOf } from "../../../goldens/logprobs/top-table.ts";
import { openRun } from "../../../goldens/open.ts";
import { hasShared, scratch, shared } from "../../support/folders.ts";

async function open(...path) {
  const { generations } = await openRun(shared("corpus/logprobs", ...path));
  return generations.map((run) => ({ ...run, top: listsOf(run.top) }));
}

/** Takes the mass outside a list to be tokens as likely as its last. */
function scaled(run, gain, normalised) {
  const totals = run.top.map(({ logprobs }) => {
    const tail = Math.max(0, 1 - logprobs.reduce((sum, value) => sum + Math.exp(value), 0));
    const listed = logprobs.reduce((sum, value) => sum + Math.exp(gain * value), 0);
    return normalised ? Math.log(listed + tail * Math.exp((gain - 1) * Math.min(...logprobs))) : 0;
  });
  return {
    ...run,
    logprobs: run.logprobs.map((value, step) => gain * value - totals[step]),
    top: run.top.map(({ keys, logprobs }, step) => ({
      keys,
      logprobs: logprobs.map((value) => gain * value - totals[step]),
    })),
  };
}

describe.skipIf(!hasShared)("DeepSeek-V4 on four deployments", () => {
  const names = ["b200-tp2", "b200-tp4", "b200-tp4-mtp", "sm120"];
  const pairs = names.flatMap((a) => names.map((b) => [a, b]));

  test.each(pairs)("%s against %s passes, and fails once scaled or shifted", async (a, b) => {
    const [golden, candidate] = [await open("deepseek-v4", a), await open("deepseek-v4", b)];
    const findings = (change) => compareTokens({ golden, candidate: candidate.map(change) }).findings;
    expect(findings((run) => run)).toEqual([]);
    for (const [index, run] of golden.entries()) {
      expect(compareTokens({ golden: [run], candidate: [candidate[index]] }).verdict).not.toBe("fail");
    }
    for (const gain of [0.9, 1.1]) {
      for (const normalised of [true, false]) {
        const [finding] = findings((run) => scaled(run, gain, normalised));
        expect(finding).toMatchObject({ kind: "gain", verdict: "fail" });
        expect(Math.abs(finding.value - gain)).toBeLessThan(0.015);
      }
    }
    const early = (steps) => [...steps.slice(1), steps[0]];
    const late = (steps) => [steps[0], ...steps.slice(0, -1)];
    for (const [move, word] of [
      [early, "early"],
      [late, "late"],
    ]) {
      for (const fields of [["top"], ["top", "logprobs"], ["top", "logprobs", "tokens"]]) {
        const [finding] = findings((run) => ({
          ...run,
          ...Object.fromEntries(fields.map((field) => [field, move(run[field])])),
        }));
        expect(finding).toMatchObject({ kind: "step-shift", verdict: "fail", message: expect.stringContaining(word) });
      }
    }
  });

  test("the other two runs, as controls, keep the verdicts", async () => {
    const [golden, candidate, ...others] = await Promise.all(
      ["b200-tp4", "sm120", "b200-tp2", "b200-tp4-mtp"].map((name) => open("deepseek-v4", name)),
    );
    const controls = others.map((other) => compareTokens({ golden, candidate: other }).noise);
    const verdicts = [0.9, 1, 1.1].map(
      (gain) => compareTokens({ golden, controls, candidate: candidate.map((run) => scaled(run, gain, true)) }).verdict,
    );
    expect(verdicts).toEqual(["fail", "pass", "fail"]);
  });
});

describe.skipIf(!hasShared)("Megatron's golden values, as completion responses with no top-k", () => {
  async function converted(folder, side, echo) {
    const [record] = Object.values(
      JSON.parse(readFileSync(shared("corpus/logprobs/megatron", folder, `${side}.json`), "utf8")),
    );
    const promptTokens = echo ? record.logprobs.slice(record.generated_tokens.length).map(() => 0) : [];
    const tokens = [...promptTokens, ...record.generated_tokens].map((id) => `token_id:${id}`);
    const logprobs = { tokens, token_logprobs: record.logprobs.slice(-tokens.length), top_logprobs: null };
    const path = join(scratch(), `${side}.json`);
    writeFileSync(path, JSON.stringify({ choices: [{ index: 0, text: record.generated_text, logprobs }] }));
    return (await openRun(path)).generations;
  }

  test.each([
    ["logprob-bug-dense", "fail"],
    ["logprob-bug-moe", "fail"],
    ["pytorch-upgrade-moe", "pass"],
    ["te-upgrade-fp8", "pass"],
    ["image-upgrade-hybrid", "pass"],
  ])("%s: %s", async (folder, verdict) => {
    for (const echo of [false, true]) {
      const [before, after] = [await converted(folder, "before", echo), await converted(folder, "after", echo)];
      expect(compareTokens({ golden: before, candidate: after }).verdict).toBe(verdict);
      expect(compareTokens({ golden: after, candidate: before }).verdict).toBe(verdict);
    }
  });
});

test.skipIf(!hasShared)("vLLM's two Pixtral fixtures pass in bf16 and fork on a tie", async () => {
  const [golden, candidate] = [
    await open("vllm-fixtures/pixtral_chat.json"),
    await open("vllm-fixtures/pixtral_chat_engine.json"),
  ];
  const result = compareTokens({ golden, candidate, format: "bfloat16" });
  expect(result).toMatchObject({ verdict: "pass", flips: { nearTie: 1, real: 0 } });
  expect(result.prompts.map(({ forkStep }) => forkStep)).toEqual([null, 23, null]);
});
