import { appendFile, mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import { configSchema } from "../harness/config/schema.ts";
import { GoldensError, hasCode } from "../harness/errors.ts";

export interface InitOptions {
  /** By default the working folder. */
  folder?: string;
  model?: string;
}

const schemaPath = ".goldens/config.schema.json";

/** The JSON schema of `goldens.yaml`, for editors. */
function configJsonSchema(): object {
  return z.toJSONSchema(configSchema, { io: "input", target: "draft-7", unrepresentable: "any" });
}

/** Writes a commented `goldens.yaml`, and the schema that it points editors to. Returns its path. */
export async function init({ folder = ".", model }: InitOptions = {}): Promise<string> {
  const path = join(folder, "goldens.yaml");
  await mkdir(join(folder, ".goldens"), { recursive: true });
  await writeFile(join(folder, schemaPath), `${JSON.stringify(configJsonSchema(), null, 2)}\n`);
  await writeFile(path, template(model), { flag: "wx" }).catch((error: unknown) => {
    throw hasCode(error, "EEXIST") ? new GoldensError(`${path} exists already, and was left as it is`) : error;
  });
  await appendFile(join(folder, ".goldens", ".gitignore"), "*\n");
  return path;
}

function template(model: string | undefined): string {
  return `# yaml-language-server: $schema=${schemaPath}
#
#   goldens doctor --target trusted      # check the machine before a model loads
#   goldens capture --target trusted     # record the golden
#   goldens capture --target port --replay
#   goldens compare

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
