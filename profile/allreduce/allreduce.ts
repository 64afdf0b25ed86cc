import { randomUUID } from "node:crypto";
import { appendFileSync, readFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { ResolvedTarget } from "../../harness/config/resolve-target.ts";
import { GoldensError } from "../../harness/errors.ts";
import type { JobOptions } from "../../harness/job.ts";
import { packageFile, version } from "../../harness/package.ts";
import { parseWith } from "../../harness/parse.ts";
import { type Provenance, toProvenance } from "../../harness/provenance.ts";
import { redactor, withoutSecrets } from "../../harness/secrets.ts";
import { type Command, runSource, words } from "../launch/command.ts";
import { finish } from "../launch/finish.ts";
import { claimFolder } from "../launch/folder.ts";
import { runSurvey, type Survey, surveyCommand } from "../launch/survey.ts";
import { sealFolder, workerFile, writeProvenance } from "./artifacts.ts";
import { type AllReduceSettings, backendEnv } from "./settings.ts";
import { type SizeResult, summariseSize, timingSchema } from "./sizes.ts";

export interface AllReduceResult {
  /** `fail` where a sum was wrong. */
  verdict: "pass" | "fail";
  out: string;
  settings: AllReduceSettings & { hidden_size: number };
  sizes: SizeResult[];
  provenance: Provenance;
}

const graceSeconds = 30;
const defaultHiddenSize = 2048;
/** The ranks share a machine, so they meet in files: the TCP stores of `--standalone` listen on every interface. */
const loopbackEnv = {
  TORCH_DISABLE_SHARE_RDZV_TCP_STORE: "1",
  GLOO_SOCKET_IFNAME: "lo",
  NCCL_SOCKET_IFNAME: "lo",
  VLLM_HOST_IP: "127.0.0.1",
};
const now = () => new Date().toISOString().replace(/\.\d+/, "");

function torchrunCommand({ python, env }: ResolvedTarget, settings: AllReduceResult["settings"]): Command {
  const { tp, num_tokens, hidden_size, dtype, device, backend, graph, warmup_iters, repeats } = settings;
  const id = randomUUID();
  return {
    name: "torchrun",
    argv: words`${python} -m torch.distributed.run --nnodes=1 ${`--nproc_per_node=${tp}`}
      --rdzv-backend=c10d --rdzv-conf=store_type=file --rdzv-id ${id} --local-addr=127.0.0.1 --log-dir=/dev/null --no-python
      ${python} ${runSource} --num-tokens ${num_tokens.map(String)} --hidden-size ${hidden_size} --dtype ${dtype}
      --device ${device} --backend ${backend} ${graph && "--graph"} --warmup-iters ${warmup_iters} --repeats ${repeats}`,
    // On a CPU, vLLM names its shared memory by VLLM_DIST_IDENT.
    env: { ...(device === "cpu" && { VLLM_DIST_IDENT: id }), ...loopbackEnv, ...backendEnv(settings), ...env },
    source: readFileSync(packageFile(workerFile), "utf8"),
  };
}

export async function runAllReduce(
  target: ResolvedTarget,
  given: AllReduceSettings,
  out: string,
  options: JobOptions,
): Promise<AllReduceResult> {
  const { signal, onProgress, onNotice } = options;
  const log = join(out, "logs", "profile.log");
  const say = (line: string) => {
    appendFileSync(log, `${line}\n`);
    onNotice?.(line);
  };
  await claimFolder(out, ["logs", "provenance", "raw"]);
  onProgress?.("surveying the machine");
  const request = { engine: "vllm", model: target.model };
  const logged = { launch: target.launch, redact: redactor(target), log, signal };
  const survey = await runSurvey(
    surveyCommand(target.python, { ...backendEnv(given), ...target.env }, request),
    logged,
  );
  if (given.device === "gpu" && survey.gpuCount < given.tp)
    throw new GoldensError(
      `tp ${given.tp} needs as many GPUs, but torch sees ${survey.gpuCount} on ${survey.host}. For a CPU build, give --device cpu.`,
    );
  if (survey.model && !(given.hidden_size ?? survey.model.hiddenSize))
    throw new GoldensError(`${survey.model.path} has no hidden_size. Give --hidden-size.`);
  const settings = { ...given, hidden_size: given.hidden_size ?? survey.model?.hiddenSize ?? defaultHiddenSize };
  say(banner(settings, target, survey, out));
  say(`START_UTC=${now()}`);
  for (const line of survey.gpuLoad.split("\n").filter(Boolean)) say(line);
  await writeProvenance(out, survey);
  const limits = { limitSeconds: settings.timeout_secs, graceSeconds };
  const onLine = (line: string) => line && onProgress?.(line);
  const printed = await finish(torchrunCommand(target, settings), { ...logged, ...limits, onLine });
  const timings = parseWith(
    timingSchema.array().length(settings.num_tokens.length),
    printed,
    `the worker's result in ${log}`,
  );
  const sizes = timings.map((timing) => summariseSize(timing, settings));
  const verdict = sizes.some(({ wrongValues }) => wrongValues > 0) ? "fail" : "pass";
  const provenance = toProvenance({
    ...survey.machine,
    goldens: version,
    host: survey.host,
    model: target.model,
    env: {
      ...Object(survey.machine.env),
      ...backendEnv(settings),
      ...withoutSecrets({ env: target.env }, target.reveal).env,
    },
  });
  const result: AllReduceResult = { verdict, out, settings, sizes, provenance };
  const resultFile = `raw/allreduce-tp${settings.tp}.json`;
  await writeFile(join(out, resultFile), `${JSON.stringify(result, null, 2)}\n`);
  await sealFolder(out, resultFile);
  say(`END_UTC=${now()}`);
  if (verdict === "pass") say(`ALLREDUCE_PROFILE_COMPLETE tp=${settings.tp} tokens=${settings.num_tokens}`);
  return result;
}

/** Every value is read from the machine or from the settings that are enforced. */
function banner(
  settings: AllReduceResult["settings"],
  { model }: ResolvedTarget,
  { host, gpuCount, machine }: Survey,
  out: string,
): string {
  const { tp, device, backend, num_tokens, hidden_size, dtype, timeout_secs } = settings;
  const limitSeconds = timeout_secs + graceSeconds;
  const facts = {
    host,
    gpus: gpuCount,
    model: model ?? "none",
    runtime: `vllm-${machine.vllm?.version}${machine.cuda ? `+cuda-${machine.cuda}` : machine.hip ? `+hip-${machine.hip}` : ""}`,
    operator: "tensor_model_parallel_all_reduce",
    requested_backend: backend,
    tp,
    tokens: num_tokens,
    hidden_size,
    dtype,
    output: out,
    hard_limit_s: limitSeconds,
    gpu_hours_at_most: (device === "gpu" ? (tp * limitSeconds) / 3600 : 0).toFixed(2),
  };
  return ["PROFILE_LAUNCH_ECHO", ...Object.entries(facts).map(([name, value]) => `${name}=${value}`)].join(" ");
}
