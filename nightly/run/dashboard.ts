import { cpus, hostname, totalmem } from "node:os";
import { gzipSync } from "node:zlib";
import { joinKey } from "../../goldens/stores/location.ts";
import type { Change } from "../../goldens/stores/store.ts";
import { hidden, hideWithin, isCredential, withoutSecrets } from "../../harness/secrets.ts";
import { filesKey } from "../ledger/ledger.ts";
import type { NightlyResult } from "../ledger/result.ts";
import type { Device } from "../source/device.ts";
import type { Measurement } from "./benchmark-files.ts";

/** vLLM's records hold the benchmark's whole command line, as `args`. */
function withoutArguments(name: string, value: unknown): unknown {
  if (name === "args") return withoutSecrets({ value }).value;
  return typeof value === "string" && isCredential([name, value]) ? hidden : value;
}

/** A commit's benchmarks as PyTorch's dashboard reads them: gzipped JSON lines, whatever the file's name says. */
export function dashboardFile(
  result: NightlyResult,
  measurements: Measurement[],
  device: Device,
  model: string,
): Change["marker"] {
  const timestamp = Math.floor(Date.parse(result.commit.date) / 1000);
  const { WORKFLOW_RUN_ID, RUN_ATTEMPT, JOB_ID } = process.env;
  const name = "vLLM benchmark";
  const shared = {
    timestamp,
    schema_version: "v3",
    name,
    repo: result.repository,
    head_branch: result.branch,
    head_sha: result.commit.sha,
    workflow_id: Number(WORKFLOW_RUN_ID) || timestamp,
    run_attempt: Number(RUN_ATTEMPT) || 1,
    job_id: Number(JOB_ID) || timestamp,
    runners: [
      {
        name: { nvidia: "cuda", amd: "rocm", cpu: "cpu" }[device.vendor],
        type: device.name,
        gpu_info: device.count > 0 ? device.name : undefined,
        gpu_count: device.count,
        avail_gpu_mem_in_gb: device.memoryGb,
        cpu_info: process.arch,
        cpu_count: cpus().length,
        avail_mem_in_gb: Math.round(totalmem() / 2 ** 30),
        extra_info: { hostname: hostname() },
      },
    ],
  };
  const lines = measurements.map(({ name: path, value, record }) => {
    const cut = path.lastIndexOf("/");
    const own = record ?? {
      benchmark: { name, extra_info: { test: path.slice(0, cut) } },
      model: { name: model },
      metric: { name: path.slice(cut + 1), benchmark_values: [value] },
    };
    return `${JSON.stringify({ ...hideWithin(own), ...shared }, withoutArguments)}\n`;
  });
  return {
    key: joinKey(filesKey(result, result.commit.sha), "benchmark_results.json"),
    content: gzipSync(lines.join("")),
    type: "application/json",
    encoding: "gzip",
  };
}
