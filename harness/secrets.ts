// A value is stored only if it is known to be a setting, or if the user names it in `reveal`.
import { readdirSync } from "node:fs";
import { dataKey } from "./secrets/credentials.ts";
import { credential, ordinary, path, place, setting, topFolders } from "./secrets/known.ts";
import { hidden, mask, maskPatterns } from "./secrets/mask.ts";
import { compile } from "./secrets/patterns.ts";

export { hidden };

const isDataKey = compile(dataKey);
/** The end of a dotted name that would give such a key away. */
const fromDataKey = compile(`\\.[^.]*(?:${dataKey}).*`, "s");
let foldersHere: string | undefined;

/** What the user gave, such as a target. */
export interface Given {
  model?: string;
  engine?: Record<string, unknown>;
  env?: Record<string, string>;
  launch?: string[];
  reveal?: string[];
}

/** A value at any depth, under its dotted name. The items of a list share the list's name, and so does a key that holds data. */
export type Leaf = [name: string, value: string];

/** Patterns of `NAME=value`, and those that find a value in a text. A sealed job carries them, and has none of its own. */
export function secrecyRules(reveal: string[] = []) {
  const names = reveal.map((name) =>
    name.replace(/^--/, "").replace(/[^\w]/g, (sign) => (sign === "." ? "\\." : "[^.=]")),
  );
  const stored = [setting, ...names.map((name) => `^(?:[^=]*\\.)?${name}[.=]`)].join("|");
  const logged = `${stored}|${path}`;
  return { stored, logged, inherited: `${logged}|${ordinary}`, topFolders, dataKey, ...maskPatterns };
}

/** A copy of JSON-like settings that is safe to store. Variables must lie under a key `env`. */
export function withoutSecrets<Settings extends object>(settings: Settings, reveal?: string[]): Settings {
  const isStored = storedTest(reveal);
  return mapLeaves(settings, (name, value) => {
    if (isStored([name, String(value)])) return value;
    // A model's address is still worth having without its password.
    return name === "model" ? hideCredentials(String(value)) : hidden;
  });
}

/** What `withoutSecrets` would hide. */
export function withheld(settings: object, reveal?: string[]): Leaf[] {
  const isStored = storedTest(reveal);
  return leavesOf(settings)
    .filter((leaf) => !isStored(leaf))
    .map(([name, value]) => [name.replace(fromDataKey, ""), value]);
}

/** The variables that may be stored, without those that differ from one machine to the next. */
export function portableVariables({ env = {}, reveal }: Given): Record<string, string> {
  const isPlace = matcher(place);
  const open = Object.entries(splitSecrets("env", env, reveal).open);
  return Object.fromEntries(open.filter(([name, value]) => !isPlace([`env.${name}`, value])));
}

/** Parts the variables or the engine's arguments that may be stored whole from the others. */
export function splitSecrets<Value>(
  section: "env" | "engine",
  settings: Record<string, Value>,
  reveal?: string[],
): Record<"open" | "secret", Record<string, Value>> {
  const isOpen = ([name, value]: [string, Value]) => withheld({ [section]: { [name]: value } }, reveal).length === 0;
  const entries = Object.entries(settings);
  return {
    open: Object.fromEntries(entries.filter(isOpen)),
    secret: Object.fromEntries(entries.filter((entry) => !isOpen(entry))),
  };
}

/** Whether a value is surely a secret by its name, and not merely unknown. */
export function isCredential(leaf: Leaf): boolean {
  return matcher(credential)(leaf);
}

/** For the output of other programs: hides every value, given or inherited, that is not known to be harmless. */
export function redactor(...given: Given[]): (text: string) => string {
  const reveal = given.flatMap((own) => own.reveal ?? []);
  const rules = secrecyRules(reveal);
  const own = given.flatMap(({ model, engine, env, launch = [] }) => [
    ...leavesOf({ model, engine, env }),
    ...variablesIn(launch.join(" ")),
  ]);
  const unknown = [...unless(rules.logged, own), ...unless(rules.inherited, leavesOf({ env: { ...process.env } }))];
  const models = given.flatMap(({ model }) => (model && withheld({ model }).length === 0 ? model : []));
  return mask(valuesOf(unknown), models.join("\n"));
}

/**
 * For goldens' own words and for measured facts, which hold no unknown value unless it is among `more`. Hiding every
 * inherited one would blank out `bfloat16` or a run's location because some variable holds the same.
 */
export function hideCredentials(text: string, more: Leaf[] = []): string {
  return credentialMask(more)(text);
}

/** A copy of JSON-like facts with `hide` applied to each text. */
export function hideWithin<Facts extends object>(facts: Facts, hide = credentialMask([])): Facts {
  return mapLeaves(facts, (_, value) => (typeof value === "string" ? hide(value) : value));
}

export function leavesOf(settings: object): Leaf[] {
  const leaves: Leaf[] = [];
  mapLeaves(settings, (name, value) => {
    leaves.push([name, String(value)]);
    return value;
  });
  return leaves;
}

/** The assignments in a line such as `docker exec -e NAME=value`. */
export function variablesIn(line: string): Leaf[] {
  const found = line.matchAll(/(?<![\w-])(\w+)=(?:"([^"]*)"|'([^']*)'|([^\s"']+?)(?=,\w+=|[\s"']|$))/g);
  return [...found].map(([, name, ...values]) => [`env.${name}`, values.join("")]);
}

function credentialMask(more: Leaf[]): (text: string) => string {
  return mask(valuesOf([...leavesOf({ env: { ...process.env } }).filter(matcher(credential)), ...more]));
}

function storedTest(reveal: string[] | undefined): (leaf: Leaf) => boolean {
  return matcher(secrecyRules(reveal).stored);
}

function matcher(rule: string): (leaf: Leaf) => boolean {
  const pattern = compile(rule.replaceAll(topFolders, () => (foldersHere ??= listTopFolders())));
  return ([name, value]) => pattern.test(`${name.replace(/[-=]/g, "_")}=${value}`);
}

function listTopFolders(): string {
  try {
    return readdirSync("/")
      .join("/")
      .replace(/[^\w/]/g, "\\$&")
      .replaceAll("/", "|");
  } catch {
    // A sandbox may forbid the listing.
    return topFolders;
  }
}

function unless(source: string, leaves: Leaf[]): Leaf[] {
  const matches = matcher(source);
  return leaves.filter((leaf) => !matches(leaf));
}

function valuesOf(leaves: Leaf[]): string[] {
  return leaves.map(([, value]) => value).filter((value) => value !== hidden);
}

function mapLeaves<Tree>(tree: Tree, change: (name: string, value: unknown) => unknown, name = ""): Tree {
  if (Array.isArray(tree)) return tree.map((item) => mapLeaves(item, change, name)) as Tree;
  if (typeof tree !== "object" || tree === null) return change(name, tree) as Tree;
  const below = (key: string) => (name && `${name}.`) + key;
  const changed = (key: string) => (isDataKey.test(key) ? change(name, key) : key);
  const entries = Object.entries(tree).filter(([, value]) => value !== undefined);
  return Object.fromEntries(
    entries.map(([key, value]) => [changed(key), mapLeaves(value, change, below(key))]),
  ) as Tree;
}
