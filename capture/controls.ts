import { join } from "node:path";
import type { Settings } from "../harness/config/target.ts";
import { withoutSecrets } from "../harness/secrets.ts";
import { type EngineTarget, numberSetting } from "./engine/settings.ts";

/** A change that should move the numbers by rounding alone. */
export interface Control {
  name: string;
  target: EngineTarget;
  /** Whether all cases share the engine at once. */
  batched: boolean;
  /** Set where it changes only these limits of a step, which the golden's own engine may be able to take on. */
  limits?: { rows?: number; requests?: number };
}

/** Where a control's rows lie until they are measured. */
export const controlFolder = (draft: string, index: number) => join(draft, `control-${index}`);

/** The user's own variations first; then batching and ever smaller chunks in turn. */
export function planControls(amount: number, own: Settings[], target: EngineTarget, goldenChunk: number): Control[] {
  const changed = ({ engine, env }: Settings) => ({
    ...target,
    engine: { ...target.engine, ...engine },
    env: { ...target.env, ...env },
  });
  const named = ({ engine, env }: Settings) =>
    Object.values(withoutSecrets({ engine: engine ?? {}, env: env ?? {} }, target.reveal))
      .flatMap(Object.entries)
      .map(([name, value]) => `${name}=${JSON.stringify(value)}`);
  const given = own.map((settings) => ({
    name: named(settings).join(" ") || "a repeat",
    target: changed(settings),
    batched: false,
    limits: limitsOf(settings),
  }));
  const made = Array.from({ length: amount }, (_, at): Control => {
    const batched = at % 2 === 0 && target.backend === "vllm";
    // One short of a power of two, so that chunk edges fall inside pages.
    const chunk = Math.max(16, (goldenChunk >> Math.ceil(at / 2)) - 1);
    const engine = at > 0 || !batched ? { max_num_batched_tokens: chunk } : {};
    const name = [...(batched ? ["all cases batched"] : []), ...named({ engine })].join(", ");
    const settings = { engine: { ...engine, max_num_seqs: batched ? 16 : 1 } };
    return { name, batched, target: changed(settings), limits: limitsOf(settings) };
  });
  return [...given, ...made].slice(0, amount);
}

/** A control that changes nothing asks whether a new engine repeats the golden. */
function limitsOf({ engine = {}, env = {} }: Settings): Control["limits"] {
  const [rows, requests] = ["max_num_batched_tokens", "max_num_seqs"].map((name) => numberSetting(engine, name));
  const changes = Object.keys(engine).length + Object.keys(env).length;
  return changes > 0 && changes === [rows, requests].filter(Boolean).length ? { rows, requests } : undefined;
}
