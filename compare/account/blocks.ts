import { blockName, idOf } from "../../goldens/run/block-id.ts";
import { count, grouped, percent, ranges, someOf } from "../../harness/format.ts";
import { shellWord } from "../../harness/shell.ts";
import type { BlockDigest } from "../block-digest.ts";
import { fixesLimits } from "../judge/limits.ts";
import { listBlocks } from "../list-blocks.ts";
import type { Shortage } from "../measure/holdings.ts";
import { largest } from "../measure/statistics.ts";
import type { AccountEntry, BlockResult } from "../result.ts";
import { type Compared, leftOut, setAside, those, unchecked } from "./entry.ts";

const quoted = (keys: string[]) => someOf(keys.map((key) => `"${key}"`));

/** The golden's blocks that were not compared at all. */
export function absentBlockEntries({ golden, candidate, scope, blocks }: Compared): AccountEntry[] {
  const missing = blocks.filter(({ status }) => status === "missing");
  const layers = candidate.manifest?.scope?.layers;
  const lack = (why: string, next?: string) => missing.length > 0 && unchecked("the candidate", why, { next });
  return those(
    scope.layers && blocks.length < golden.blocks.length && leftOut("other layers"),
    scope.tokensOnly && golden.blocks.length > 0 && leftOut("blocks (only tokens were compared)"),
    layers
      ? lack(
          `it was replayed with --layer ${ranges(layers)}, and lacks the other layers`,
          `goldens compare --layer ${ranges(layers).replaceAll(" ", "")}`,
        )
      : candidate.blocks.length === 0 && candidate.generations.length > 0
        ? lack("it holds only tokens, and the golden has blocks too", "goldens compare --tokens-only")
        : lack(`it lacks ${listBlocks(missing)}`),
  );
}

export function undeclaredEntries({ undeclared, scope }: Compared): AccountEntry[] {
  if (!undeclared || fixesLimits(scope)) return [];
  const { part, noise } = undeclared;
  const blocks = part === "8bit-cache" ? "attention" : "feed-forward";
  const why = `its ${blocks} blocks have the noise of 8-bit kernels (${percent(noise)}), and its provenance shows none. If the port is meant to have them, declare that`;
  return [unchecked("the candidate", why, { next: `goldens compare --declare ${part}` })];
}

/** What was not compared within each block, for no reason that shows it to be harmless. */
export function blockEntries(compared: Compared): AccountEntry[] {
  const results = new Map(compared.blocks.map((block) => [blockName(block), block]));
  return compared.digests.flatMap((digest) => {
    const [why, next] = shortfall(digest, results.get(blockName(digest))!, compared) ?? [];
    return why ? unchecked(blockName(digest), why, { block: idOf(digest), next }) : [];
  });
}

/** The first reason will do, since the others mostly follow from it. */
function shortfall(
  digest: BlockDigest,
  result: BlockResult,
  compared: Compared,
): [why: string, next?: string] | undefined {
  const { golden, candidate, scope, digests } = compared;
  const { facts, state, notFinite } = digest;
  if (golden.manifest && !golden.exported && facts.golden?.bank !== facts.candidate?.bank)
    return ["the candidate is not a replay of this golden", `goldens capture --replay ${shellWord(golden.location)}`];
  if (!result.output?.rows) return ["the runs hold no rows of it that can be compared"];
  // A prefix cache spares every tensor of every block the same rows, and so does a shorter generation.
  const isEven = (own: Shortage, kind: "cached" | "later") =>
    own[kind] === 0 ||
    digests.every(({ shortages }) => shortages.some((other) => other.role === "output" && other[kind] === own[kind]));
  const short = digest.shortages.find(
    (own) =>
      !candidate.optional?.includes(own.role) && (own.rows > 0 || !isEven(own, "cached") || !isEven(own, "later")),
  );
  if (short) return [lackOf(short, Boolean(candidate.dumpCalls?.layout.guessedPadding))];
  if (golden.manifest?.copies && facts.golden?.bank && !result.copies)
    return ["the candidate lacks its copies", "goldens check"];
  if (notFinite[0]) return [`the golden itself holds NaN or infinity in its ${someOf(notFinite)}`];
  if (digest.blank) return ["it is all zeros in both runs"];
  for (const [keys, differ] of [
    [digest.reshaped, "has another shape in the candidate"],
    [digest.unequal, "holds other integers in the candidate"],
  ] as const) {
    const key = keys.find((own) => !state.includes(own));
    if (key) return [`"${key}" ${differ}. If it is free to differ, leave it out with --ignore ${shellWord(key)}`];
  }
  if (facts.golden?.inside && !result.inside && scope.deep !== false && result.pinned)
    return ["the candidate holds none of the rows that the golden recorded inside it", "goldens compare --no-deep"];
  return undefined;
}

function lackOf({ lacking, role, key, rows, cached, later, of, first }: Shortage, mayBePadding: boolean): string {
  const name = role === "others" ? `"${key}"` : key.replace(/[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`);
  if (rows === of)
    return `the ${lacking} lacks its ${name}${role === "others" ? `. Dump it too, or leave it out with --ignore ${shellWord(key)}` : ""}`;
  const share = `${grouped(rows || cached || later)} of the ${count(of, "row")} that the ${lacking === "golden" ? "candidate" : "golden"} has`;
  const place = first ? `, first at position ${first.position} of case "${first.case}"` : "";
  const padding = mayBePadding
    ? ". They may be among those taken for padding: save num_actual_tokens in its files"
    : "";
  return `the ${lacking} lacks ${share}${role === "output" ? "" : ` in its ${name}`}${place}${padding}`;
}

/** What was not compared within blocks, because the user said so or on the evidence that each entry names. */
export function excusedEntries({ candidate, scope, blocks, digests, pairs }: Compared): AccountEntry[] {
  const shortages = digests.flatMap((digest) => digest.shortages);
  const stateKeys = (list: "unequal" | "reshaped") =>
    quoted(digests.flatMap((digest) => digest[list].filter((key) => digest.state.includes(key))));
  const unshown = quoted(shortages.flatMap(({ role, key }) => (candidate.optional?.includes(role) ? key : [])));
  const unproven = quoted(
    blocks.flatMap(({ others = {} }) => Object.keys(others).filter((key) => others[key]!.status === "inconclusive")),
  );
  const unreached = blocks.flatMap(({ byExpert = [] }) => byExpert).filter((error) => error === null).length;
  const passed = blocks.flatMap(({ pinned, output, ...id }) =>
    pinned && output?.status === "pass" ? [{ ...id, ...output }] : [],
  );
  const rerouted = passed.reduce((rows, { setAside }) => rows + setAside, 0);
  const wild = passed.filter(({ site, worst, rowLimit }) => site === "attn" && worst && worst.error > rowLimit);
  const renumbered = blocks.filter(({ choices }) => choices?.renumbered);
  const rescaled = digests.filter(({ weightFactor = 1 }) => Math.abs(weightFactor - 1) > 0.1);
  const suspect = digests.filter(({ facts }) => facts.golden?.suspect);
  const unscored = blocks.filter(({ inside }) => inside?.unscored);
  const reasons = {
    [`${count(unreached, "expert")} that no row reaches (more varied prompts may)`]: unreached,
    [`${count(rerouted, "row")} with other experts, taken for near-ties`]: rerouted,
    [`single rows in ${listBlocks(wild)}, up to ${percent(largest(wild.map(({ worst }) => worst!.error)))} off, taken for swapped picks or a sharp softmax`]:
      wild.length,
    [`the routing in ${listBlocks(renumbered)}, whose ids differ although the outputs agree`]: renumbered.length,
    [`the scale of the routing weights in ${listBlocks(rescaled)}, which the runs apply at different points`]:
      rescaled.length,
    "rows that a prefix cache had from another prompt": shortages.some(({ cached }) => cached > 0),
    "the rows behind a fork in the tokens": digests.length > 0 && pairs.some(({ end }) => end < Infinity),
    [`${unshown}, which the candidate does not record in full`]: unshown,
    [`${stateKeys("reshaped")}, which the candidate lays out otherwise`]: stateKeys("reshaped"),
    [`${stateKeys("unequal")}, whose integers differ, as slots and tables may`]: stateKeys("unequal"),
    [`${unproven}, whose values differ, as those of caches, other layouts and 8-bit kernels may`]: unproven,
    "the top-k selection, which names cache slots that lie elsewhere": digests.some(({ hiddenPicks }) => hiddenPicks),
    [`the indexer's scores in ${listBlocks(unscored)}, of which the runs share only some rows, or none`]:
      unscored.length,
    [`${listBlocks(suspect)}, where the golden is suspect`]: suspect.length,
  };
  return those(
    scope.deep === false && digests.some(({ facts }) => facts.golden?.inside) && leftOut("the inside of attention"),
    ...Object.keys(reasons).map((what) => Boolean(reasons[what]) && setAside(what)),
  );
}
