import { existsSync } from "node:fs";
import { join } from "node:path";
import type { ResolvedTarget } from "../../harness/config/resolve-target.ts";
import type { Provenance } from "../../harness/provenance.ts";
import type { Runner } from "../runner.ts";
import { recipes } from "../source/recipes.ts";

const installsInPlace = /GOLDENS_PYTHON\S* -m pip install\b(?![^\n;&|]*\s(--target|--prefix|--root|-t|-r)\b)/;

/** The target, pointed at this commit's build. */
export function builtTarget({ target, checkout, build, work }: Runner, sha: string): ResolvedTarget {
  const fill = (text: string) =>
    text.replace(/\{(checkout|commit)\}/g, (_, name) => (name === "commit" ? sha : checkout.folder));
  return {
    ...target,
    python: recipes.has(build) ? join(work, "venv", "bin", "python") : fill(target.python),
    launch: target.launch.map(fill),
    env: Object.fromEntries(Object.entries(target.env).map(([name, value]) => [name, fill(value)])),
  };
}

/** Why a replay cannot be taken for this commit's, if it cannot. */
export function doubtAboutCommit(runner: Runner, sha: string, provenance: Provenance): string | undefined {
  const advice = "Point `nightly.env`, `python` or `launch` at the build, with {checkout} or {commit}";
  // vLLM's version file puts a g before the hash. A plugin's commit is not reported at all.
  const [ran] = /[0-9a-f]{7,}/.exec(provenance["vllm.commit"] ?? "") ?? [];
  if (ran && sha.startsWith(ran)) return undefined;
  if (ran && existsSync(join(runner.checkout.folder, "vllm", "__init__.py")))
    return `the engine ran vLLM ${ran.slice(0, 10)}, not this commit. ${advice}`;
  const { python, launch, env } = builtTarget(runner, sha);
  const leadsToBuild = (word: string) => word.includes(runner.work) || word.includes(sha);
  return [python, ...launch, ...Object.values(env)].some(leadsToBuild) || installsInPlace.test(runner.build)
    ? undefined
    : `the replay passed, but nothing shows that it ran this commit. ${advice}`;
}
