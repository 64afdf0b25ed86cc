import type { Run } from "../../goldens/run/run.ts";
import { RunWriter } from "../../goldens/run-folder/write.ts";
import { GoldensError } from "../../harness/errors.ts";
import { version as ownVersion } from "../../harness/package.ts";
import { toProvenance } from "../../harness/provenance.ts";
import { topK } from "../passes/run-pass.ts";
import { scopeOf } from "../prepare.ts";
import { chosenCases } from "../replay.ts";
import type { CaptureRunOptions } from "../request.ts";
import { defaultSteps } from "../suites/cases.ts";
import { resolveSuite } from "../suites/resolve.ts";
import { variedText } from "../suites/text.ts";
import { generateFromServer, type ServerPrompt } from "./generate.ts";

/** A server does not say what it can hold, so built-in suites assume little. */
const assumedEdges = { longest: 512, chunk: 256, indexTopk: undefined };

/** Records tokens and logprobs from a running server. It has no blocks to tap. */
export async function captureServer(draft: string, golden: Run | undefined, options: CaptureRunOptions) {
  const prompts = golden ? goldenPrompts(golden, options.cases) : await suitePrompts(options);
  const { server, model, signal, onProgress, onNotice } = options;
  const served = await generateFromServer({ url: server!, model, prompts, topK, signal, onProgress, onNotice });
  const writer = new RunWriter(draft);
  for (const generation of served.generations) writer.addGeneration("decode", generation);
  return writer.finish({
    kind: golden ? "replay" : "golden",
    model: served.model,
    engine: {},
    provenance: toProvenance({
      goldens: ownVersion,
      backend: "server",
      model: { name: served.model },
      server: { version: served.version },
    }),
    cases: served.generations.map(({ name, promptIds, prompt, text, tokens }) => ({
      name,
      promptIds,
      prompt,
      text,
      promptLength: promptIds?.length ?? 0,
      steps: tokens.length,
    })),
    blocks: [],
    tokenText: served.tokenText,
    controls: [],
    scope: scopeOf(options),
    notes: [],
  });
}

async function suitePrompts({ config, suite, steps: asked }: CaptureRunOptions): Promise<ServerPrompt[]> {
  const specs = (await resolveSuite(config, suite))(assumedEdges);
  return specs.map(({ name, prompt, ids, tokens, steps = asked ?? config.steps ?? defaultSteps }) => {
    const given = ids ?? prompt ?? (tokens && variedText(tokens, tokens).slice(0, tokens));
    if (!given)
      throw new GoldensError(`case "${name}" is a chat, which --server cannot send. Give it as text or token ids.`);
    return { name, prompt: given, steps };
  });
}

function goldenPrompts(golden: Run, cases: string[] | undefined): ServerPrompt[] {
  return chosenCases(golden, cases).map(({ name, promptIds, prompt, tokens }) => {
    const given = promptIds ?? prompt;
    if (given === undefined)
      throw new GoldensError(`${golden.location} does not hold the prompt of "${name}", so it cannot be replayed`);
    return {
      name,
      prompt: given,
      steps: tokens.length,
      forced: promptIds && tokens.every((token) => typeof token === "number") ? tokens : undefined,
    };
  });
}
