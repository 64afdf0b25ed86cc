import { join } from "node:path";
import { byteSize, count } from "../../harness/format.ts";
import { shellLine } from "../../harness/shell.ts";
import { terminalText } from "../../harness/terminal.ts";
import type { AllReduceResult } from "../../profile/allreduce/allreduce.ts";
import type { ServeResult } from "../../profile/serve/run/results.ts";
import { digits, duration } from "../../profile/trace/units.ts";
import { type Cell, paint, table } from "../terminal/table.ts";

const columns = {
  "req/s": "request_throughput",
  "output tok/s": "output_throughput",
  "total tok/s": "total_token_throughput",
  "TTFT ms": "median_ttft_ms",
  "p99 TTFT": "p99_ttft_ms",
  "TPOT ms": "median_tpot_ms",
  "p99 TPOT": "p99_tpot_ms",
  "end to end ms": "median_e2el_ms",
};

export function renderServe({ out, runner, workload, profiling, rounds, profiles }: ServeResult): string {
  const header = ["concurrency", "requests", ...Object.keys(columns)];
  const rows = rounds.map(({ concurrency, completed, figures }) => [
    concurrency,
    completed,
    ...Object.values(columns).map((name) => (figures[name] === undefined ? "-" : digits(figures[name]))),
  ]);
  const folder = join(out, "profiles");
  const measured = [
    paint("bold", `${runner}, ${workload.replaceAll("_", " ")}; latencies are medians unless marked`),
    ...table(rows, { header, numeric: [...header.keys()] }),
    ...(profiling === "none" ? [] : ["Profiling was on, and slows the server: do not quote these figures."]),
    "",
  ];
  const paths = [
    ["results", out],
    ...(profiles.length > 0 ? [["profiles", `${count(profiles.length, "file")} in ${folder}`]] : []),
    ...(profiling === "torch" ? [["next", shellLine(["goldens", "trace", folder, "--all-ranks"])]] : []),
  ];
  return terminalText([...(rounds.length > 0 ? measured : []), ...table(paths)]);
}

export function renderAllReduce({ verdict, out, settings, sizes }: AllReduceResult): string {
  const { tp, device, dtype, hidden_size, repeats, backend: wanted } = settings;
  const header = ["tokens", "size", "latency", "best", "worst", "algorithm GB/s", "bus GB/s", "backend", "sums"];
  const rows = sizes.map(({ tokens, bytes, latencyUs, samplesUs, backend, wrongValues, ...rates }): Cell[] => [
    tokens,
    byteSize(bytes),
    ...[latencyUs, Math.min(...samplesUs), Math.max(...samplesUs)].map(duration),
    ...[rates.algorithmBandwidth, rates.busBandwidth].map((rate) => Number(rate.toPrecision(3))),
    wanted === "auto" || backend === wanted ? backend : { text: `${backend}, not ${wanted}`, style: "yellow" },
    wrongValues === 0 ? "exact" : { text: `${count(wrongValues, "value")} wrong`, style: "red" },
  ]);
  const mark = verdict === "pass" ? paint("green", "PASS") : paint("red", "FAIL");
  const lines = [
    `${mark}  all-reduce over ${tp} ${device.toUpperCase()} ranks, ${dtype}, hidden size ${hidden_size}; latency is the slowest rank's median over ${count(repeats, "repeat")}`,
    ...table(rows, { header, numeric: [0, 1, 2, 3, 4, 5, 6] }),
    "",
    ...table([["results", out]]),
  ];
  return terminalText(lines);
}
