import * as z from "zod";
import { GoldensError } from "../../harness/errors.ts";
import { isRecord } from "../../harness/json.ts";

export const positive = z.int().positive("must be positive");
/** At most a week: a timer cannot hold much more than three. */
export const seconds = z.number().positive("must be positive").max(604_800);

/** `[1, 2]`, `4`, or text such as `1x2`, `1,2` or `1 2`. Repeats are dropped. */
export const sweep = z.preprocess(
  (value) => (typeof value === "string" ? (value.match(/[^x,\s]+/g) ?? []).map(Number) : [value].flat()),
  z
    .array(positive)
    .min(1, "must not be empty")
    .transform((list) => [...new Set(list)]),
);

type Tree = Record<string, unknown>;

/** Lays overrides over settings, section by section. */
export function overlay(base: Tree, overrides: Tree): Tree {
  const changes = Object.entries(overrides).flatMap(([name, value]) => {
    if (!isRecord(value)) return value === undefined ? [] : [[name, value]];
    return [[name, overlay(isRecord(base[name]) ? base[name] : {}, value)]];
  });
  return { ...base, ...Object.fromEntries(changes) };
}

/**
 * Checks settings against a schema whose fields are all optional, then against `rules`, and reports every problem at
 * once. A field of the wrong shape is left out, so that the rules can still judge the rest.
 */
export function checkSettings<Schema extends z.ZodType>(
  section: string,
  schema: Schema,
  given: Tree,
  rules: (settings: z.output<Schema>) => string[],
): z.output<Schema> {
  const rest = structuredClone(given);
  const issues = schema.safeParse(rest).error?.issues ?? [];
  const dropped = issues.flatMap((issue) =>
    (issue.code === "unrecognized_keys" ? issue.keys.map((key) => [...issue.path, key]) : [issue.path]).map((path) =>
      drop(rest, path),
    ),
  );
  const settings = schema.parse(rest);
  const problems = [
    ...issues.map(({ path, message }) => `${path.join(".") || "top level"}: ${message}`),
    ...rules(settings).filter((problem) => !dropped.some((path) => problem.includes(`${path} `))),
  ];
  if (problems.length === 0) return settings;
  throw new GoldensError([`${section} is not valid:`, ...problems.slice(0, 60).map((problem) => `  ${problem}`)]);
}

/** Removes the deepest named field on a path, and returns its dotted name. */
function drop(tree: Tree, [key, ...below]: PropertyKey[]): string {
  const name = String(key);
  const branch = tree[name];
  if (below.length > 0 && isRecord(branch)) return `${name}.${drop(branch, below)}`;
  delete tree[name];
  return name;
}
