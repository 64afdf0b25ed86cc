import { createHash } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { analyseDrift } from "../../../nightly/drift/analyse.ts";
import type { NightlyResult } from "../../../nightly/ledger/result.ts";
import { random } from "./series.ts";

export const shaOf = (night: number) => createHash("sha1").update(String(night)).digest("hex");

/** Seeded results, 20 commits apart. `shape` multiplies a series; `edit` changes anything else. */
export function makeHistory({
  nights = 60,
  layers = 4,
  seed = 1,
  shape = (_name: string, _night: number) => 1,
  edit = (_night: number) => ({}),
} = {}): NightlyResult[] {
  const { normal } = random(seed);
  const blocks = Array.from({ length: layers }, (_, layer) => [`layer ${layer} attn`, `layer ${layer} moe`]).flat();
  return Array.from({ length: nights }, (_, night) => {
    const date = new Date(Date.UTC(2026, 0, 1 + night)).toISOString();
    const value = (name: string, level: number, noise: number) => level * (1 + noise * normal()) * shape(name, night);
    const errors = blocks
      .flatMap((block) => [`input of ${block}`, block])
      .map((name) => ({ name, error: value(name, 0.003, 0.02), limit: 0.01 }));
    const failed = errors.filter(({ error, limit }) => error > limit).map(({ name }) => name);
    return {
      format: 1,
      repository: "vllm-project/vllm",
      branch: "main",
      device: "gpu",
      commit: { sha: shaOf(night), subject: `Change ${night}`, date, depth: 20 * night },
      golden: "first",
      finishedAt: date,
      status: failed.length > 0 ? "fail" : "pass",
      summary: failed.length > 0 ? `${failed[0]} is wrong` : "within limits",
      origin: failed[0] ?? null,
      failed,
      errors,
      metrics: [
        { name: "serve/throughput", value: value("serve/throughput", 2400, 0.01), unit: "tok/s", better: "higher" },
      ],
      problems: [],
      provenance: { "torch.version": "2.13.0" },
      files: "files",
      ...edit(night),
    };
  });
}

export const buildFailed = {
  status: "build failed",
  summary: "the build failed: exit code 1",
  errors: [],
  metrics: [],
  provenance: {},
};

/** A step over the limit, a creep within it, a benchmark that fell and recovered, a spike and a failed build. */
export function eventfulHistory(nights: number, layers: number) {
  const at = (share: number) => Math.round(share * nights);
  const shapes = {
    "layer 2 moe": (night) => (night >= at(0.8) ? 6 : 1),
    "layer 3 attn": (night) => 1 + Math.max(0, night / nights - 0.3),
    "layer 1 attn": (night) => (night === at(0.5) ? 2 : 1),
    "serve/throughput": (night) => (night >= at(0.2) && night < at(0.4) ? 0.88 : 1),
  };
  return makeHistory({
    nights,
    layers,
    shape: (name, night) => shapes[name]?.(night) ?? 1,
    edit: (night) =>
      night === at(0.1) ? buildFailed : night >= at(0.8) ? { provenance: { "torch.version": "2.14.0" } } : {},
  });
}

export const driftOf = analyseDrift;

export function storeHistory(store: string, results: NightlyResult[]) {
  const folder = join(store, "vllm-project/vllm/main/results");
  mkdirSync(folder, { recursive: true });
  for (const result of results)
    writeFileSync(join(folder, `${result.commit.sha}.${result.device}.json`), JSON.stringify(result));
  return store;
}
