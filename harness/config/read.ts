import { type Document, isMap, isPair, isScalar, parseDocument, visit, YAMLMap } from "yaml";
import { GoldensError, messageOf } from "../errors.ts";
import { parseWith } from "../parse.ts";
import { readTypedText } from "../text.ts";
import { type ConfigFile, configSchema } from "./schema.ts";

export async function readConfig(path: string): Promise<ConfigFile> {
  return parseWith(configSchema, parseYaml(await readTypedText(path), path) ?? {}, path);
}

interface Problem {
  at: number;
  message: string;
}

function parseYaml(text: string, path: string): unknown {
  // Without `prettyErrors: false` a message quotes the line, which may hold a token.
  const document = parseDocument(text, { merge: true, prettyErrors: false, logLevel: "error" });
  const [error] = document.errors;
  const problem =
    findPasted(document, text) ??
    findSwallowed(document) ??
    findJoined(document) ??
    (error && { at: error.pos[0], message: unquoted(error) });
  if (problem)
    throw new GoldensError(`${path}, line ${text.slice(0, problem.at).split("\n").length}: ${problem.message}`);
  visit(document, {
    Pair(_, pair, ancestors) {
      const [name, section] = [pair, ancestors.findLast(isPair)].map(keyOf);
      if (!isScalar(pair.value)) return undefined;
      // YAML would turn the version 12.10, or the commit 1234e56, into another number.
      if (section === "env" || (name?.endsWith("revision") && pair.value.value !== null))
        pair.value.value = pair.value.source;
      if (pair.value.value !== null || pair.value.source !== "") return undefined;
      // Left out, a waiver's blank `experts` would widen it to the whole block.
      if (section === "waivers") return undefined;
      // What is left of a section whose lines are all commented out.
      if (section !== "targets") return visit.REMOVE;
      pair.value = new YAMLMap();
      return undefined;
    },
  });
  try {
    return document.toJS();
  } catch (error) {
    throw new GoldensError(`${path}: ${unquoted(error)}`);
  }
}

/** After a colon, YAML's messages quote the text, such as a password that starts with `*` or `|`. */
function unquoted(error: unknown): string {
  return messageOf(error).replace(/: .*/s, "");
}

function keyOf(pair: unknown): string {
  return isPair(pair) && isScalar(pair.key) ? String(pair.key.value) : "";
}

/** What pasting from a page or a chat leaves. YAML takes these for letters, so its own errors miss the cause. */
const pasted: [pattern: RegExp, message: string][] = [
  [/[\u00a0\u2007\u202f\u200b]/, "it holds a no-break or zero-width space. Type a plain one, or quote the value."],
  [/^[\u201c\u2018]/, "it holds a curly quote. Type a straight one."],
  [/^```/, "it is a Markdown fence. Remove it."],
];
const proseKeys = ["prompt", "content", "reason"];

/** `NAME:value` and `NAME=value` are keys to YAML, and an error about such a key would quote a secret. */
function findJoined(document: Document): Problem | undefined {
  let problem: Problem | undefined;
  visit(document, {
    Pair(_, { key, value }, ancestors) {
      const joined = keyOf(ancestors.findLast(isPair)) === "env" ? /[:=\s]/ : value === null && /[:=]/;
      if (joined && isScalar(key) && joined.test(String(key.value)))
        problem ??= { at: key.range![0], message: "write each setting as NAME: value, with a colon and a space." };
      const map = ancestors.at(-1);
      if (value === null && isScalar(key) && isMap(map) && map.flow)
        problem ??= {
          at: key.range![0],
          message: "a name has no value. Between braces, quote a value that holds a comma.",
        };
    },
  });
  return problem;
}

/** YAML takes the first word of `!abc` for a tag and of `&abc` for an anchor, and drops it from the value. */
function findSwallowed(document: Document): Problem | undefined {
  const places = [...document.errors, ...document.warnings]
    .filter(({ code }) => code === "TAG_RESOLVE_FAILED")
    .map(({ pos }) => pos[0]);
  visit(document, {
    Scalar(_, { tag, anchor, source, type, range }) {
      if (tag === "!" || (anchor && type === "PLAIN" && source === "")) places.push(range![0]);
    },
  });
  const [at] = places;
  return at === undefined ? undefined : { at, message: "YAML drops a word that starts with ! or &. Quote the value." };
}

function findPasted(document: Document, text: string): Problem | undefined {
  const spans = document.errors.map(({ pos }) => pos);
  visit(document, {
    Scalar(role, { type, range }, ancestors) {
      if (type === "PLAIN" && range && (role === "key" || !proseKeys.includes(keyOf(ancestors.at(-1)))))
        spans.push([range[0], range[1]]);
    },
  });
  for (const [from, to] of spans.sort(([a], [b]) => a - b))
    for (const [pattern, message] of pasted) {
      const at = text.slice(from, to).search(pattern);
      if (at >= 0) return { at: from + at, message };
    }
  return undefined;
}
