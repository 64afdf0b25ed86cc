import { appendFile, mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import { configIn } from "../harness/config/load.ts";
import { configSchema } from "../harness/config/schema.ts";
import { GoldensError } from "../harness/errors.ts";
import { allReduceSchema } from "../profile/allreduce/settings.ts";
import { jobSchema } from "../profile/serve/job/schema.ts";

export interface InitOptions {
  /** By default the working folder. */
  folder?: string;
  model?: string;
}

const schemaPath = ".goldens/config.schema.json";

/** Writes a commented `goldens.yaml`, and the schema that it points editors to. Returns its path. */
export async function init({ folder = ".", model }: InitOptions = {}): Promise<string> {
  // A clone has the config and lacks the schema, so that is written either way.
  await mkdir(join(folder, ".goldens"), { recursive: true });
  await writeFile(join(folder, schemaPath), `${JSON.stringify(editorSchema(), null, 2)}\n`);
  const [present, path] = [configIn(folder), join(folder, "goldens.yaml")];
  if (present) throw new GoldensError(`${present} exists already, and was left as it is`);
  await writeFile(path, template(model), { flag: "wx" });
  await appendFile(join(folder, ".goldens", ".gitignore"), "*\n");
  return path;
}

/** `configSchema` leaves the settings of benchmarks for `bench` to check. */
function editorSchema(): object {
  const bench = z.strictObject({
    serve: jobSchema.optional().describe("The job of `bench serve`: see docs/bench.md"),
    allreduce: allReduceSchema.optional().describe("The settings of `bench allreduce`: see docs/bench.md"),
  });
  return z.toJSONSchema(configSchema.extend({ bench: bench.optional() }), {
    io: "input",
    target: "draft-7",
    unrepresentable: "any",
    override({ zodSchema, jsonSchema }) {
      // What these take as input is for their function to say, such as a lone value in place of a list.
      if (zodSchema instanceof z.ZodPipe && zodSchema.in instanceof z.ZodTransform)
        for (const key of Object.keys(jsonSchema)) if (key !== "description") delete jsonSchema[key];
      // A section whose lines are all commented out.
      if (jsonSchema.type === "object") Object.assign(jsonSchema, { type: ["object", "null"] });
    },
  });
}

function template(model: string | undefined): string {
  return `# yaml-language-server: $schema=${schemaPath}
#
#   goldens doctor --target trusted      # check the machine before a model loads
#   goldens capture --target trusted     # record the golden
#   goldens check --target port          # replay it on the port, and judge that

# A Hub name, or a path as the engine's machine sees it.
${model === undefined ? "# model: /models/my-model" : `model: ${JSON.stringify(model)}`}

# smoke, default, full, or a file of prompts.
suite: default

# Arguments of vLLM's LLM, for every target.
engine:
  # kv_cache_dtype: fp8_ds_mla

targets:
  trusted:
    # The interpreter that has vLLM.
    python: python3
    engine:
      # tensor_parallel_size: 4
  port:
    python: python3
    # Runs the engine elsewhere. That machine needs no Node and no shared disk.
    # launch: ssh my-port-machine
    env:
      # VLLM_USE_DEEP_GEMM: 0

# Where the golden lives: a folder, s3://BUCKET/PATH or hf://datasets/OWNER/NAME.
# golden: .goldens/golden
`;
}
