import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { project, standIn, twoPhases } from "../../support/bench.ts";
import { goldens } from "../../support/cli.ts";
import { scratch } from "../../support/folders.ts";
import { canRunSlurm, startSlurm } from "../../support/slurm.ts";

describe.skipIf(!canRunSlurm)("on a one-node Slurm (needs root and Debian's slurmctld and slurmd)", () => {
  let slurm: Awaited<ReturnType<typeof startSlurm>>;
  beforeAll(async () => {
    slurm = await startSlurm(scratch());
  });
  afterAll(() => slurm?.end());
  const run = (folder, ...flags) => goldens(["bench", "serve", ...flags], { cwd: folder, env: slurm.env });
  const noGpus = { slurm: { request_gpus: false } };

  test("prefill and decode workers run as steps, and nsys is ended gently enough to write", async () => {
    const serve = {
      ...noGpus,
      resources: { ...twoPhases, decode_nodes: 0 },
      profiling: { type: "nsys", prefill: {}, decode: {} },
    };
    const { folder, entries, survivors } = await project({ serve, env: { SRTCTL_NSYS_BIN: standIn } });
    const { stdout, stderr, exitCode } = await run(folder, "--json", "-", "--out", join(folder, "100% a'b"));
    expect(exitCode, stderr).toBe(0);
    expect(JSON.parse(stdout).profiles).toEqual([
      `profiles/decode/${slurm.node}_decode_w0_profile_gpu2-3.nsys-rep`,
      `profiles/prefill/${slurm.node}_prefill_w0_profile_gpu0-1.nsys-rep`,
    ]);
    expect(
      entries()
        .slice(0, 2)
        .map(({ gpus }) => gpus)
        .sort(),
    ).toEqual(["0,1", "2,3"]);
    expect(survivors()).toEqual([]);
  });

  test("a secret reaches the worker and no file; a failure's cause reaches the user", async () => {
    const env = { HF_TOKEN: "not-a-real-token", FEED: "dummy-feed", FAULT: "crash" };
    const { folder, options, entries, written } = await project({ serve: noGpus, env });
    const { stderr, exitCode } = await run(folder, "--out", options.out);
    expect([exitCode, entries()[0].token]).toEqual([2, env.HF_TOKEN]);
    expect(stderr).toContain("CUDA out of memory");
    expect(stderr + written()).not.toMatch(/not-a-real-token|dummy-feed/);
  });

  test("Ctrl-C cancels the job", async () => {
    const { folder, events, survivors } = await project({ serve: noGpus, env: { FAULT: "hang" } });
    const command = run(folder);
    await vi.waitFor(() => expect(events()).toContain("measure"), 120_000);
    command.kill("SIGINT");
    expect((await command).exitCode).toBe(2);
    await vi.waitFor(() => expect(survivors()).toEqual([]), 60_000);
  });

  test("what sbatch refuses is reported", async () => {
    const { folder } = await project({ serve: { slurm: { request_gpus: false, partition: "none" } } });
    expect((await run(folder, "--detach")).stderr).toMatch(/sbatch did not take the job: .*partition/);
  });
});
