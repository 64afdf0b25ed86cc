import { cpus } from "node:os";
import { execa } from "execa";
import { GoldensError } from "../../harness/errors.ts";

export interface Device {
  vendor: "nvidia" | "amd" | "cpu";
  /** In full: the second word alone is the same for an H100 NVL and an H100 80GB HBM3. */
  name: string;
  count: number;
  memoryGb?: number;
}

export async function detectDevice(): Promise<Device> {
  const nvidia = await output("nvidia-smi", ["--query-gpu=name,memory.total", "--format=csv,noheader,nounits"]);
  if (nvidia) {
    const gpus = nvidia.trim().split("\n");
    const [name = "", mebibytes] = gpus[0]!.split(", ");
    return { vendor: "nvidia", name, count: gpus.length, memoryGb: Math.round(Number(mebibytes) / 1024) || undefined };
  }
  const names = (await output("amd-smi", ["static", "--asic"]))?.match(/(?<=MARKET_NAME: *)\S.*/g);
  if (names) return { vendor: "amd", name: names[0].trim(), count: names.length };
  return { vendor: "cpu", name: cpus()[0]?.model.trim() || "cpu", count: 0 };
}

/** A tool that is there but fails is an error: a GPU's results must not be filed under the CPU. */
async function output(tool: string, args: string[]): Promise<string | undefined> {
  const { code, failed, stdout, all } = await execa(tool, args, { reject: false, all: true, timeout: 60_000 });
  if (code === "ENOENT") return undefined;
  if (failed)
    throw new GoldensError([`${tool} failed, so the device has no name. Mend it, or pass --device.`, `  ${all}`]);
  return stdout;
}
