import { isPair, isScalar, parseDocument, visit, YAMLMap } from "yaml";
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
  visit(document, {
    Pair(_, pair, ancestors) {
      const [name, section] = [pair, ancestors.findLast(isPair)].map((own) =>
        isScalar(own?.key) ? String(own.key.value) : "",
      );
      if (!isScalar(pair.value)) return undefined;
      // YAML would turn the version 12.10, or the commit 1234e56, into another number.
      if (section === "env" || name?.endsWith("revision")) pair.value.value = pair.value.source;
      if (pair.value.value !== null || pair.value.source !== "") return undefined;
      // What is left of a section whose lines are all commented out.
      if (section !== "targets") return visit.REMOVE;
      pair.value = new YAMLMap();
      return undefined;
    },
  });
  try {
    return document.toJS();
  } catch (error) {
    throw new GoldensError(`${path}: ${messageOf(error)}`);
  }
}
