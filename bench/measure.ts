import { execa } from "execa";
import { packageFile } from "../harness/package.ts";
import { python } from "../scripts/environment.mjs";

export interface Contender {
  name: string;
  command: string[];
  cwd?: string;
  env?: Record<string, string>;
  /** Any other code stops the benchmark, since a crash is quick. Default: only 0. */
  exitCodes?: number[];
  /** Runs before each round, untimed. */
  before?(): unknown;
}

export interface Timing {
  name: string;
  /** Seconds, the best of all rounds. */
  wall: number;
  /** User and system seconds of the process and the children it waited for, the best of all rounds. */
  cpu: number;
  /** Peak resident megabytes, the worst of all rounds. */
  peakMb: number;
  /** Of the quickest round. */
  stdout: string;
}

export const goldens = (...args: string[]) => [process.execPath, packageFile("dist/cli.js"), ...args];
export const plainRead = (...paths: string[]) => [process.execPath, packageFile("bench/baselines/read.mjs"), ...paths];

// Node cannot ask for a child's resource usage.
const stopwatch = `
import json, os, sys, time
start = time.perf_counter()
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=[(os.POSIX_SPAWN_CLOSE, 3)])
_, status, usage = os.wait4(child, 0)
wall, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
os.write(3, json.dumps({"wall": wall, "cpu": cpu, "peakMb": peak, "code": os.waitstatus_to_exitcode(status)}).encode())
`;

async function timeOnce({ name, command, cwd, env, exitCodes = [0], before }: Contender): Promise<Timing> {
  await before?.();
  const { stdout, stderr, stdio } = await execa(python, ["-I", "-S", "-c", stopwatch, ...command], {
    cwd,
    // Node 20 parses those certificates as it starts, which would pad every floor.
    env: { NODE_EXTRA_CA_CERTS: undefined, ...env },
    stdio: ["ignore", "pipe", "pipe", "pipe"],
  });
  const { code, ...usage } = JSON.parse(stdio[3]);
  if (!exitCodes.includes(code)) throw new Error(`${name} exited with ${code}\n${stdout}\n${stderr}`);
  return { name, ...usage, stdout };
}

/** Times whole processes. They take turns, so that a busy spell on the machine slows them all. */
export async function measure(contenders: Contender[], rounds = 5): Promise<Timing[]> {
  const samples = contenders.map((): Timing[] => []);
  for (let round = 0; round < rounds; round++)
    for (const [index, contender] of contenders.entries()) samples[index]!.push(await timeOnce(contender));
  return samples.map((timings) => ({
    ...timings.reduce((best, timing) => (timing.wall < best.wall ? timing : best)),
    cpu: Math.min(...timings.map(({ cpu }) => cpu)),
    peakMb: Math.max(...timings.map(({ peakMb }) => peakMb)),
  }));
}

/** Prints each timing with its ratio to the first. */
export function printRatios(title: string, timings: Timing[]): void {
  const first = timings[0]!;
  const width = Math.max(...timings.map(({ name }) => name.length));
  const line = (name: string, ...cells: string[]) =>
    console.log(`  ${name.padEnd(width)}${cells.map((cell) => cell.padStart(10)).join("")}`);
  const withRatio = (value: number, base: number) => [value.toFixed(3), `${(value / base).toFixed(2)}x`];
  console.log(`\n${title}`);
  line("", "wall s", "ratio", "CPU s", "ratio", "peak MB");
  for (const { name, wall, cpu, peakMb } of timings)
    line(name, ...withRatio(wall, first.wall), ...withRatio(cpu, first.cpu), peakMb.toFixed(0));
}
