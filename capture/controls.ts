import type { Manifest } from "../goldens/stored/manifest.ts";
import type { Settings } from "../harness/config/target.ts";
import { withoutSecrets } from "../harness/secrets.ts";
import { chunkOf, type EngineTarget } from "./engine/settings.ts";

/** A change that should move the numbers by rounding alone. */
export interface Control {
  name: string;
  target: EngineTarget;
  /** Whether all cases share the engine at once. */
  batched: boolean;
}

/** The user's own variations first; then batching and ever smaller chunks in turn. */
export function planControls(amount: number, own: Settings[], target: EngineTarget, golden: Manifest): Control[] {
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
  }));
  const made = Array.from({ length: amount }, (_, at): Control => {
    const batched = at % 2 === 0 && target.backend === "vllm";
    // One short of a power of two, so that chunk edges fall inside pages.
    const chunk = Math.max(16, (chunkOf(golden) >> Math.ceil(at / 2)) - 1);
    const engine = at > 0 || !batched ? { max_num_batched_tokens: chunk } : {};
    const name = [...(batched ? ["all cases batched"] : []), ...named({ engine })].join(", ");
    return { name, batched, target: changed({ engine: { ...engine, max_num_seqs: batched ? 16 : 1 } }) };
  });
  return [...given, ...made].slice(0, amount);
}
