import { words } from "../../launch/command.ts";
import type { Job } from "../job/schema.ts";
import { frontendOf } from "../job/shape.ts";
import type { Context, Server } from "./context.ts";
import type { Worker } from "./layout.ts";
import { vllmProfilerConfig } from "./profiling.ts";

/** Arguments of an engine, with `_` in their names. */
export type Engine = Record<string, unknown>;

/** The command for the node of a worker that has the given rank. */
type Backend = (
  context: Context,
  worker: Worker,
  rank: number,
  engine: Engine,
) => Pick<Server, "argv" | "env" | "files">;

export const vllmCli = ["-m", "vllm.entrypoints.cli.main"];

function flags(engine: Engine, negate: (name: string) => boolean): string[] {
  return Object.entries(engine).flatMap(([key, value]) => {
    const name = key.replace(/^[^.]*/, (head) => head.replaceAll("_", "-"));
    if (value === null || value === undefined) return [];
    if (typeof value === "boolean") return value ? [`--${name}`] : negate(name) ? [`--no-${name}`] : [];
    return [
      `--${name}`,
      ...[value].flat().map((item) => (typeof item === "object" ? JSON.stringify(item) : String(item))),
    ];
  });
}

const vllm: Backend = (context, worker, rank, own) => {
  const { job, target, site } = context;
  const { mode, nodes, ports } = worker;
  const engine = {
    ...(mode !== "agg" && { kv_transfer_config: { kv_connector: "NixlConnector", kv_role: "kv_both" } }),
    ...own,
    profiler_config: vllmProfilerConfig(context, worker, own.profiler_config),
  };
  const server =
    frontendOf(job) === "dynamo"
      ? words`-m dynamo.vllm --model ${site.model} ${mode !== "agg" && words`--disaggregation-mode ${mode}`}`
      : words`${vllmCli} serve ${site.model} ${rank === 0 && words`--host ${site.bind} --port ${ports.http}`}`;
  const cluster = words`--nnodes ${nodes.length} --node-rank ${rank} --master-addr ${nodes[0]!.address}
    --master-port ${ports.rendezvous} ${rank > 0 && "--headless"}`;
  const { address } = nodes[rank]!;
  const transfer = { VLLM_NIXL_SIDE_CHANNEL_HOST: address, VLLM_NIXL_SIDE_CHANNEL_PORT: String(ports.transfer) };
  return {
    // A `--disable-…` flag is off by default, and not all of them have a `--no-` form.
    argv: words`${target.python} ${server} ${nodes.length > 1 && cluster} ${flags(engine, (name) => !name.startsWith("disable-"))}`,
    env: { ...(site.allocation && { VLLM_HOST_IP: address }), ...(mode !== "agg" && transfer) },
  };
};

const sglang: Backend = ({ job, target, site }, { mode, nodes, ports }, rank, engine) => ({
  argv: words`${target.python} -m ${frontendOf(job) === "dynamo" ? "dynamo.sglang" : "sglang.launch_server"}
    --model-path ${site.model} --host ${site.bind} --port ${ports.http}
    ${mode !== "agg" && words`--disaggregation-mode ${mode}`}
    ${mode === "prefill" && words`--disaggregation-bootstrap-port ${ports.transfer}`}
    ${nodes.length > 1 && words`--dist-init-addr ${`${nodes[0]!.address}:${ports.rendezvous}`} --nnodes ${nodes.length} --node-rank ${rank}`}
    ${flags(engine, () => false)}`,
  env: {},
});

const trtllm: Backend = ({ target, site, servedName }, { mode, index }, _, { served_model_name: _name, ...engine }) => {
  const file = `logs/trtllm_${mode}_w${index}.yaml`;
  return {
    argv: words`${site.allocation && "trtllm-llmapi-launch"} ${target.python} -m dynamo.trtllm --model-path ${site.model}
      --served-model-name ${servedName} ${mode !== "agg" && words`--disaggregation-mode ${mode}`}
      --extra-engine-args ${`${site.out}/${file}`}`,
    env: {},
    // JSON is YAML too.
    files: { [file]: JSON.stringify(engine) },
  };
};

export const backends: Record<Job["backend"], Backend> = { vllm, sglang, trtllm };
