import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { CaseSpec } from "../../harness/config/capture.ts";
import type { Config } from "../../harness/config/schema.ts";
import { GoldensError } from "../../harness/errors.ts";
import { builtinNames, builtinSuite, type Edges } from "./builtin.ts";
import { mostCases, readPrompts, readPromptText } from "./prompt-file.ts";

export type NamedSpec = CaseSpec & { name: string };

/** A suite's cases. Only the built-in ones depend on the model. */
export type Suite = (edges: Edges) => NamedSpec[];

/** Reads the user's prompts now, so that a mistake in them shows before any engine starts. */
export async function resolveSuite(config: Config, asked: string | undefined): Promise<Suite> {
  const name = asked ?? config.suite ?? "default";
  const own = new Map(Object.entries(config.suites ?? {}));
  if (!own.has(name) && builtinNames.includes(name)) return (edges) => withNames(builtinSuite(name, edges)!);
  const path = resolve(asked === undefined ? config.folder : ".", name);
  if (!own.has(name) && !existsSync(path))
    throw new GoldensError(
      `the suite "${name}" is neither a file nor one of ${[...builtinNames, ...own.keys()].join(", ")}`,
    );
  const specs = withNames(own.get(name) ?? (await readPrompts(path)));
  for (const spec of specs.filter(({ file }) => file)) {
    spec.prompt = await readPromptText(resolve(config.folder, spec.file!));
    if (spec.prompt === "") throw new GoldensError(`${spec.file} is empty, so it cannot be a prompt`);
  }
  return () => specs;
}

function withNames(specs: CaseSpec[]): NamedSpec[] {
  if (specs.length > mostCases)
    throw new GoldensError(`the suite has ${specs.length} cases, and the limit is ${mostCases}`);
  const seen = new Set<string>();
  return specs.map((spec, at) => {
    const name = spec.name ?? `prompt-${at + 1}`;
    if (seen.has(name)) throw new GoldensError(`two cases are named "${name}". Give each its own name.`);
    seen.add(name);
    return { ...spec, name };
  });
}
