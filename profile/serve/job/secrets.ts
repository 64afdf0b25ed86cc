import {
  hidden,
  hideCredentials,
  hideWithin,
  type Leaf,
  redactor,
  variablesIn,
  withheld,
  withoutSecrets,
} from "../../../harness/secrets.ts";
import type { Order } from "../plan/plan.ts";
import type { Job } from "./schema.ts";

/** Hides, in a job's logs, all that the user gave it and that is not known to be a setting. */
export function jobRedactor({ job, target }: Order): (text: string) => string {
  const listed = [job.frontend_args, job.benchmark.extra_args, job.profiling.extra_nsys_args].flatMap(namedWords);
  const flags = listed.map(([name, value]) => ({ engine: { [name]: value } }));
  return redactor(target, { model: job.model.path }, ...Object.values(job.workers), ...flags);
}

/** The order as it may be printed or stored. */
export function shownOrder({ job, target, out }: Order): Order {
  const { model, engine, env, reveal } = target;
  const { workers, frontend_args, benchmark, profiling } = job;
  const shown = (words: string[]) =>
    namedWords(words).map(([name, value], at) =>
      withheld({ engine: { [name]: value } }, reveal).length === 0
        ? words[at]!
        : words[at]!.slice(0, -value.length) + hidden,
    );
  const shownJob: Job = {
    ...hideWithin(job),
    ...withoutSecrets({ workers }, reveal),
    frontend_args: shown(frontend_args),
    benchmark: { ...hideWithin(benchmark), extra_args: shown(benchmark.extra_args) },
    profiling: { ...profiling, extra_nsys_args: shown(profiling.extra_nsys_args) },
  };
  const assigned = variablesIn(target.launch.join(" ")).filter(
    ([name, value]) => withheld({ [name]: value }, reveal).length > 0,
  );
  const launch = target.launch.map((word) => hideCredentials(word, assigned));
  return { job: shownJob, target: { ...target, ...withoutSecrets({ model, engine, env }, reveal), launch }, out };
}

/** Each word of a list of arguments, as the flag that it belongs to and the value that it holds, if any. */
export function namedWords(words: string[]): Leaf[] {
  let name = "";
  return words.map((word) => {
    // A short flag may have its value glued to it, as in `-Hvalue`. vLLM's own have up to three letters, as `-tp` has.
    const [, flag, value = ""] = /^(--[a-z][\w.-]*(?![^=])|-[a-z]{2,3}(?![^=])|-[a-z])=?(.*)$/is.exec(word) ?? [];
    if (flag) name = flag.replace(/^-+/, "");
    return [name, flag ? value : word];
  });
}
