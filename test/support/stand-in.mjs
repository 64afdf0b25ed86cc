#!/usr/bin/env node
// Stands in for the interpreter of engines, routers and clients that need a GPU, for nsys, and for torchrun. It adds
// what happens to the file in JOURNAL, and misbehaves as FAULT says.
import { spawn } from "node:child_process";
import { appendFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

const args = process.argv.slice(2);
const flag = (name) => (args.includes(name) ? args[args.indexOf(name) + 1] : undefined);
const { JOURNAL, FAULT } = process.env;
const note = (event, more) => appendFileSync(JOURNAL, `${JSON.stringify({ event, pid: process.pid, ...more })}\n`);
const result = (value) => console.log("GOLDENS_RESULT", JSON.stringify(value));
const hang = () => setInterval(() => {}, 1000);

function survey() {
  const machine = { vllm: { version: "9.9", commit: "abc-dirty" }, cuda: "12.9" };
  const gpus = { gpuCount: 4, gpus: "0, GPU-0, H20, 580, 97871 MiB\n", gpuLoad: "0, H20, 580, 0 MiB, 0 %\n" };
  result({ machine, host: "box", packages: ["vllm==9.9"], model: null, ...gpus });
}

function torchrun() {
  note("torchrun", { args, flashinfer: process.env.VLLM_FLASHINFER_ALLREDUCE_BACKEND });
  if (FAULT === "hang") return hang();
  if (FAULT === "silent") return;
  const rank = (samplesUs, wrong = 0) => ({ samplesUs, wrong, backends: ["nccl"] });
  const ranks = [rank([10, 16, 40]), rank([20, 8, 8]), rank([1, 1, 1]), rank([1, 1, 1], FAULT === "sums" ? 3 : 0)];
  for (const tokens of args.slice(args.indexOf("--num-tokens") + 1, args.indexOf("--hidden-size")))
    result({ tokens: Number(tokens), ranks });
}

function nsys() {
  const [file, ...rest] = args.slice(args.indexOf("-o") + 2);
  spawn(file, rest, { stdio: "inherit" });
  hang();
  process.once("SIGTERM", () => {
    process.on("SIGTERM", () => {});
    setTimeout(() => {
      writeFileSync(`${flag("-o")}.nsys-rep`, "report");
      process.exit();
    }, 300);
  });
}

function client() {
  const file =
    flag("--output-file") ?? (flag("--result-dir") && `${flag("--result-dir")}/${flag("--result-filename")}`);
  note(file ? "measure" : "unsaved");
  if (file && FAULT === "client") process.exit(3);
  if (file && FAULT === "hang") return hang();
  const completed = Number(flag("--num-prompts")) - (FAULT === "requests" ? 1 : 0);
  const figures = `"output_throughput": 80, "total_throughput": 400, "median_e2e_latency_ms": 7, "std_itl_ms": NaN`;
  if (file) writeFileSync(file, `{"completed": ${completed}, "duration": 2, "request_rate": Infinity, ${figures}}\n`);
}

function server() {
  note("server", { gpus: process.env.CUDA_VISIBLE_DEVICES, token: process.env.HF_TOKEN });
  if (FAULT === "crash") {
    console.error(`CUDA out of memory (token ${process.env.HF_TOKEN})`);
    process.exit(1);
  }
  let folder = JSON.parse(flag("--profiler-config") ?? "{}").torch_profiler_dir;
  createServer(async (request, response) => {
    const body = JSON.parse((await text(request)) || "{}");
    const action = /\/(start|stop)_profile/.exec(request.url)?.[1];
    if (action) note(action);
    if (body.activities?.includes("CPU")) folder = body.output_dir;
    if (action === "stop" && folder && FAULT !== "no profile")
      writeFileSync(`${folder}/${process.pid}.trace.json`, "[]");
    const refused = FAULT === "unhealthy" || (action === "stop" && flag("--model-path"));
    response.writeHead(action === "start" && FAULT === "404" ? 404 : refused ? 500 : 200).end();
  }).listen(Number(flag("--port")), "127.0.0.1");
}

if (args[0] === "-c" && !args[1].includes("sglang.benchmark")) survey();
else if (args[0] === "profile") nsys();
else if (args[1] === "torch.distributed.run") torchrun();
else if (args.includes("--num-prompts")) client();
else server();
