import { existsSync } from "node:fs";
import { join } from "node:path";
import { capture } from "../../../api/capture.ts";
import { compare } from "../../../api/compare.ts";
import { editWeights } from "../weights.ts";
import { goldens } from "./catalog.ts";

const steps = 8;

/** Replays ports of the catalog and compares them. Runs already in `folder` are reused. */
export function sweepIn(folder) {
  const captured = new Map();
  const once = (out, options) => (existsSync(out) ? Promise.resolve() : capture({ out, ...options })).then(() => out);

  function goldenOf(name) {
    const { target, settings, suite } = goldens[name];
    if (!captured.has(name)) captured.set(name, once(join(folder, name), { ...target(settings ?? {}), suite, steps }));
    return captured.get(name);
  }

  async function replay({ golden: goldenName, name, settings = {}, weights }) {
    const golden = await goldenOf(goldenName);
    const out = join(folder, `${goldenName}.${name}`);
    const target = goldens[goldenName].target(settings);
    if (weights && !existsSync(out)) target.model = await editWeights(target.model, `${out}.weights`, weights);
    return compare({ golden, candidate: await once(out, { ...target, replay: golden }) });
  }
  return { goldenOf, replay };
}

export const blamed = ({ findings }) => findings.filter(({ verdict }) => verdict === "fail").map(({ place }) => place);

export const isIdentical = ({ blocks }) => blocks.every(({ output }) => output?.worst?.error === 0);
