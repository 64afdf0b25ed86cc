import type { Trace } from "../read/trace.ts";

const numeric = (value: unknown) => (/^\d+$/.test(String(value)) ? Number(value) : null);
const textual = (value: unknown) => (typeof value === "string" && value !== "" ? value : null);

/** What the trace's header says. Every part of a header is optional. */
export function hardwareOf({ header }: Trace) {
  const devices: unknown[] = Array.isArray(header.deviceProperties) ? header.deviceProperties : [];
  const device: Record<string, unknown> = Object(devices[0]);
  const job: Record<string, unknown> = Object(header.distributedInfo);
  return {
    devices: devices.length,
    name: textual(device.name),
    memoryBytes: numeric(device.totalGlobalMem),
    multiprocessors: numeric(device.numSms),
    /** Such as `CUDA 12.9` or `HIP 7.2`. */
    runtime:
      release("CUDA", numeric(header.cuda_runtime_version), 1000) ??
      release("HIP", numeric(header.hip_runtime_version), 10_000_000),
    ncclVersion: textual(job.nccl_version),
    backend: textual(job.backend),
    rank: numeric(job.rank),
    worldSize: numeric(job.world_size),
    processGroups: numeric(job.pg_count),
  };
}

/** Both runtimes pack the minor version into the two digits below the major one. */
function release(name: string, packed: number | null, major: number): string | null {
  return packed ? `${name} ${Math.floor(packed / major)}.${Math.floor((packed % major) / (major / 100))}` : null;
}
