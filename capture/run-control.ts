// A control's rows come from the golden's own engine where that can take on its settings, and else from a new one.
import { mkdir, rm } from "node:fs/promises";
import * as z from "zod";
import type { Run } from "../goldens/run/run.ts";
import type { JobOptions } from "../harness/job.ts";
import { type Control, controlFolder } from "./controls.ts";
import { query } from "./engine/exchange.ts";
import type { Taps } from "./engine/load.ts";
import { failureOf, type Perform, type ProbeOptions, performAll } from "./engine/probe.ts";
import type { Forced } from "./passes/tokens.ts";
import type { BlockPins } from "./plan/pins.ts";
import { Recording } from "./recording.ts";
import { passCount, planReplay, replayExchanges, replayPasses } from "./replay.ts";

/** A golden's engine after its last pass. It still holds the banks. */
interface LiveEngine {
  recording: Recording;
  perform: Perform;
  forced: Forced;
  pins: BlockPins[];
}

/** Runs the controls that need no other engine, each into its own folder. One that this engine cannot run leaves none. */
export async function reuseEngine(live: LiveEngine, controls: Control[], job: JobOptions): Promise<void> {
  for (const [at, control] of controls.entries()) {
    const folder = controlFolder(live.recording.writer.folder, at);
    const failure = control.limits && (await failureOf(runInSame(live, control, folder), job));
    if (failure === undefined) continue;
    await rm(folder, { recursive: true, force: true });
    return job.onNotice?.(`the golden's engine stopped in the control with ${control.name}: ${failure}`);
  }
}

async function runInSame(live: LiveEngine, { name, target, batched, limits }: Control, folder: string): Promise<void> {
  const { recording: golden, forced, perform, pins } = live;
  const planned = golden.cases.map((own) => ({ ...own, group: batched ? "all" : own.group }));
  const plan = { planned, forced, pins, wanted: pins, copies: golden.copies };
  const request = { op: "limit", rows: limits?.rows ?? null, requests: limits?.requests ?? null };
  const limit = query(`control (${name}): changing the engine's limits`, request, z.boolean());
  const isTaken = await perform({ ...limit, passes: passCount(plan, golden.eager) });
  if (!isTaken) return;
  await mkdir(folder, { recursive: true });
  const recording = golden.inSameEngine(folder, target, planned);
  for (const pass of replayPasses(recording, plan))
    await perform({ ...pass, status: `control (${name}): ${pass.status}` });
  await recording.finish({ kind: "replay" });
}

export async function runInNew(control: Control, folder: string, golden: Run, options: ProbeOptions & { taps: Taps }) {
  const recording = new Recording(folder, control.target);
  await mkdir(folder);
  const plan = await planReplay({ golden, taps: options.taps });
  if (control.batched) for (const planned of plan.planned) planned.group = "all";
  await performAll({ target: control.target, exchanges: replayExchanges(recording, plan) }, options);
  await recording.finish({ kind: "replay" });
}
