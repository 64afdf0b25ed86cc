import type { Value } from "../formats/value.ts";
import type { Tensor } from "../tensor/tensor.ts";
import { tensorFromArray } from "../tensor/values.ts";

const anyWord = (...words: string[]) => new RegExp(`(^|[^a-z])(${words.join("|")})s?($|[^a-z])`);

const section = anyWord("meta(data)?|config|args|params|settings|env|info|provenance|messages");
const aboutTheRun = anyWord(
  "time(stamp)?|timing|date|created|elapsed|duration|seconds|ms|latenc(y|ies)|mem(ory)?|throughput|[gt]?flops",
  "device|gpu|arch|sm|capability|host(name)?|pid|rank|tp|pp|world|backend|kernel|engine|dtype",
  "version|commit|sha|revision|path|dir|file|name|model|note|description|comment",
);
const aboutAResult = /token|(^|[^a-z])ids?$|indices|loss|logit|prob|score|out|result|pred/;

/** Whether a key says where, when or how a run was made. Two healthy runs need not agree on that. */
export function describesTheRun(key: string, value?: Value): boolean {
  const path = key.slice(key.lastIndexOf("/") + 1).toLowerCase();
  const name = path.slice(path.lastIndexOf(".") + 1);
  // `model_output` is a result, and `output_dir` is not.
  const mayBeResult = aboutAResult.test(name) || (Array.isArray(value) && numbersAsTensor(value)?.dtype === "F64");
  if (Number.isNaN(value)) return false;
  return (
    section.test(path) || /_per_s|^run_id$/.test(name) || aboutTheRun.test(mayBeResult ? name.replace(/.*_/, "") : name)
  );
}

const isWhole = (item: Value): item is number | bigint =>
  Number.isSafeInteger(item) || (typeof item === "bigint" && item >= -(2 ** 63) && item < 2 ** 64);

/** A list of numbers, or one number, as a tensor. */
export function numbersAsTensor(value: Value): Tensor | undefined {
  const items = Array.isArray(value) ? value : [value];
  if (items.length === 0) return undefined;
  if (items.every(isWhole)) return tensorFromArray(BigInt64Array.from(items, BigInt));
  return items.every((item) => typeof item === "number") ? tensorFromArray(Float64Array.from(items)) : undefined;
}

/** The tensor that a plain value stands for, where its name or a list of fractions shows it to be a result. */
export function resultAsTensor(key: string, value: Value): Tensor | undefined {
  const tensor = describesTheRun(key, value) ? undefined : numbersAsTensor(value);
  return aboutAResult.test(key.toLowerCase()) || (Array.isArray(value) && tensor?.dtype === "F64") ? tensor : undefined;
}
