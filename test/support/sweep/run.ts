import { existsSync } from "node:fs";
import { join } from "node:path";
import { capture } from "../../../api/capture.ts";
import { compare } from "../../../api/compare.ts";
import { editWeights } from "../weights.ts";
import { goldens as known } from "./catalog.ts";
import { gpuGoldens, makeGlm } from "./gpu.ts";
import { unseenGoldens } from "./unseen.ts";

const goldens = { ...known, ...unseenGoldens, ...gpuGoldens };

/** Replays ports of the catalog and compares them. Runs already in `folder` are reused. */
export function sweepIn(folder) {
  const begun = new Map();
  const begin = (name, work) => begun.get(name) ?? begun.set(name, work()).get(name);
  const once = (out, options) => (existsSync(out) ? Promise.resolve() : capture({ out, ...options })).then(() => out);

  /** A `random` model is made in `folder`. */
  function targetOf(name, settings = {}) {
    const { random, ...target } = goldens[name].target(settings);
    return { ...target, ...(random && { model: join(folder, random) }) };
  }

  async function record(name) {
    const { settings, suite, target } = goldens[name];
    if (target({}).random && !existsSync(join(folder, name))) await begin("models", () => makeGlm(folder));
    const steps = name in unseenGoldens ? undefined : 8;
    return once(join(folder, name), { ...targetOf(name, settings), suite, steps });
  }

  const goldenOf = (name) => begin(name, () => record(name));

  async function replay({ golden: goldenName, name, settings, weights }) {
    const golden = await goldenOf(goldenName);
    const out = join(folder, `${goldenName}.${name}`);
    const target = targetOf(goldenName, settings);
    if (weights && !existsSync(out)) target.model = await editWeights(target.model, `${out}.weights`, weights);
    return compare({ golden, candidate: await once(out, { ...target, replay: golden }), layers: target.layers });
  }
  return { goldenOf, replay, modelOf: ({ golden }) => targetOf(golden).model };
}

export const blamed = ({ findings }) => findings.filter(({ verdict }) => verdict === "fail").map(({ place }) => place);

export const isIdentical = ({ blocks }) => blocks.every(({ output }) => output?.worst?.error === 0);
