import { parseDocument, visit } from "yaml";
import { GoldensError, messageOf } from "../errors.ts";
import { parseWith } from "../parse.ts";
import { readText } from "../text.ts";
import { type ConfigFile, configSchema } from "./schema.ts";

export async function readConfig(path: string): Promise<ConfigFile> {
  return parseWith(configSchema, parseYaml(await readText(path), path) ?? {}, path);
}

function parseYaml(text: string, path: string): unknown {
  // Without `prettyErrors: false` a message quotes the line, which may hold a token.
  const document = parseDocument(text, { merge: true, prettyErrors: false });
  const [problem] = document.errors;
  if (problem)
    throw new GoldensError(`${path}, line ${text.slice(0, problem.pos[0]).split("\n").length}: ${problem.message}`);
  visit(document, { Scalar: () => undefined });
  try {
    return document.toJS();
  } catch (error) {
    throw new GoldensError(`${path}: ${messageOf(error)}`);
  }
}
