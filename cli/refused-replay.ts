import { parseArgs } from "node:util";

/**
 * A replay whose command line was refused has failed too, so the one before it must not pass. Any word may be the
 * mistyped one, `--replay` and `--out` included.
 */
export async function outdateAfterRefusal(args: string[]): Promise<void> {
  const [command = "", ...rest] = args;
  const isReplay =
    command === "check" || (command !== "compare" && rest.some((word) => /^--?re[play]{2,5}(=|$)/.test(word)));
  if (!isReplay) return;
  const text = { type: "string" } as const;
  const { values } = parseArgs({ args, options: { out: text, config: text }, strict: false });
  const [out, config] = [values.out, values.config].map((value) => (typeof value === "string" ? value : undefined));
  // The run behind `--control` is only read.
  const named = rest.filter((word, at) => !`${rest[at - 1]} ${word}`.includes("--control"));
  const { outdateCandidates } = await import("../api/outdate.ts");
  await outdateCandidates({ out, config }, out ? [] : named.map((word) => word.replace(/^-[\w-]*=/, "")));
}
