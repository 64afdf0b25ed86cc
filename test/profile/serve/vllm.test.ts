import { join } from "node:path";
import { expect, test } from "vitest";
import { benchServe } from "../../../api/bench.ts";
import { trace } from "../../../api/profile.ts";
import { hasShared, scratch } from "../../support/folders.ts";
import { freePorts } from "../../support/ports.ts";
import { mlaTarget } from "../../support/vllm.ts";

test.skipIf(!hasShared)("real vLLM is measured and profiled, and trace finds the window's steps", async () => {
  const { out, rounds } = await benchServe({
    ...mlaTarget({ engine: { enforce_eager: true, profiler_config: { torch_profiler_with_stack: false } } }),
    out: join(scratch(), "out"),
    job: {
      port: await freePorts(1),
      benchmark: { type: "vllm-bench", isl: 16, osl: 4, concurrencies: [2], num_prompts_mult: 2, num_warmup_mult: 0 },
      profiling: { type: "torch", aggregated: { start_step: 2, stop_step: 5 } },
    },
  });
  expect(rounds).toMatchObject([{ concurrency: 2, completed: 4 }]);
  expect(rounds[0].figures.median_ttft_ms).toBeGreaterThan(0);
  const { ranks } = await trace({ path: out, allRanks: true });
  expect(ranks).toMatchObject([{ rank: 0, steps: 3, gpuBusyUs: 0, stepSource: "execute_context" }]);
});
