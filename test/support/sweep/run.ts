import { existsSync } from "node:fs";
import { join } from "node:path";
import { capture } from "../../../api/capture.ts";
import { compare } from "../../../api/compare.ts";
import { makeTinyModels } from "../vllm.ts";
import { editWeights } from "../weights.ts";
import { goldens as known } from "./catalog.ts";
import { unseenGoldens } from "./unseen.ts";

const goldens = { ...known, ...unseenGoldens };

/** Replays ports of the catalog and compares them. Runs already in `folder` are reused. */
export function sweepIn(folder) {
  const captured = new Map();
  const once = (out, options) => (existsSync(out) ? Promise.resolve() : capture({ out, ...options })).then(() => out);

  /** A golden with a `random` model has it made in `folder`. */
  function targetOf(name, settings = {}) {
    const { target, random } = goldens[name];
    return { ...target(settings), ...(random && { model: join(folder, random.split(":")[0]) }) };
  }

  async function record(name) {
    const { settings, suite, random } = goldens[name];
    if (random && !existsSync(join(folder, name))) await makeTinyModels(folder, random);
    return once(join(folder, name), { ...targetOf(name, settings), suite, steps: name in known ? 8 : undefined });
  }

  function goldenOf(name) {
    if (!captured.has(name)) captured.set(name, record(name));
    return captured.get(name);
  }

  async function replay({ golden: goldenName, name, settings, weights }) {
    const golden = await goldenOf(goldenName);
    const out = join(folder, `${goldenName}.${name}`);
    const target = targetOf(goldenName, settings);
    if (weights && !existsSync(out)) target.model = await editWeights(target.model, `${out}.weights`, weights);
    return compare({ golden, candidate: await once(out, { ...target, replay: golden }) });
  }
  return { goldenOf, replay, modelOf: ({ golden }) => targetOf(golden).model };
}

export const blamed = ({ findings }) => findings.filter(({ verdict }) => verdict === "fail").map(({ place }) => place);

export const isIdentical = ({ blocks }) => blocks.every(({ output }) => output?.worst?.error === 0);
