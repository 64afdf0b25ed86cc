import { blockName } from "../goldens/run/block-id.ts";
import type { Run } from "../goldens/run/run.ts";
import { count, percent } from "../harness/format.ts";
import { shellWord } from "../harness/shell.ts";
import { findCauses } from "./diagnose/causes.ts";
import { formatLimit } from "./judge/policy.ts";
import type { BlockResult, Comparison, Finding, Verdict } from "./result.ts";

type Evidence = Pick<Comparison, "findings" | "waivers" | "blocks" | "tokens" | "production" | "tensors" | "account">;
type Conclusion = Pick<Comparison, "verdict" | "summary" | "origin" | "causes" | "next">;

/** The verdict on a whole comparison, its one line, and what to do next. */
export function conclude(evidence: Evidence, golden: Run, candidate: Run): Conclusion {
  const { findings, blocks } = evidence;
  const first = findings.find(({ verdict }) => verdict === "fail");
  if (!first) {
    const [verdict, summary, next] = withNoFailedBlock(evidence, golden);
    return { verdict, summary, origin: null, causes: [], next: next ? [next] : [] };
  }
  const causes = findCauses(findings, { golden, candidate, blocks });
  return {
    verdict: "fail",
    summary: blame(first, blocks) + (first.patterns.includes("compiled") ? " (only when compiled)" : ""),
    origin: first.block && first.block.site !== "head" ? first.block : null,
    causes,
    next: [...new Set(causes.flatMap(({ reproducer }) => reproducer ?? []))],
  };
}

function withNoFailedBlock(evidence: Evidence, golden: Run): [Verdict, summary: string, next?: string] {
  const { findings, blocks, tokens, production, account } = evidence;
  const replay = `goldens capture --replay ${shellWord(golden.location)}`;
  // A golden whose attention is wrong has wrong logprobs too.
  const doubted = findings.find(({ patterns }) => patterns.includes("golden-at-fault"));
  if (doubted) {
    const advice = "the candidate is nearer to the truth: capture a sound golden";
    return ["inconclusive", `the golden is wrong in ${doubted.place}, and ${advice}`];
  }
  const unpinned = blocks.find(({ status, pinned }) => status === "inherits" && !pinned);
  if (tokens?.verdict === "fail") {
    // No block has a part in choosing a token, or in writing it down.
    if (["sampler", "spelling"].includes(tokens.findings[0]!.kind)) return ["fail", "the token ids are wrong"];
    const checked =
      blocks.some(({ output }) => output) &&
      blocks.every(({ pinned, output }) => !output || (pinned && output.rows > 0) || output.status === "pass");
    return checked && !unpinned
      ? ["fail", `the logprobs differ, although no block does${apartFromWaived(evidence)}`]
      : ["fail", "the logprobs differ; a pinned replay is needed to say where", golden.blocks[0] && replay];
  }
  if (production?.verdict === "fail")
    return [
      "fail",
      "the logprobs differ only in production mode (compiled, graphs, batched), and no compared block does",
    ];

  if (unpinned) return ["inconclusive", `a pinned replay is needed: ${whereItDrifts(blocks, unpinned)}`, replay];
  const open = account.find(({ state }) => state === "unchecked");
  if (findings[0]) {
    const { place, message, evidence } = findings[0];
    const lacksCopies = golden.manifest && !golden.manifest.copies && !golden.exported;
    const remedy = lacksCopies ? "goldens capture --out NEW_GOLDEN" : "goldens compare --control HEALTHY_RUN";
    return ["inconclusive", `${place}: ${message}`, evidence ? remedy : open?.next];
  }
  return open ? ["inconclusive", open.why ?? open.what] : ["pass", passed(evidence) + apartFromWaived(evidence)];
}

/** Drift grows slowly from block to block, so a jump is the best clue that free runs give. */
function whereItDrifts(blocks: BlockResult[], first: BlockResult): string {
  if (first.inputError === undefined) return `${blockName(first)} differs, and the files do not hold its input`;
  let before = 0;
  for (const block of blocks) {
    const { inputError = 0 } = block;
    if (before > 0 && inputError > Math.max(4 * before, formatLimit.bfloat16))
      return `these runs ran freely, and their difference jumps from ${percent(before)} to ${percent(inputError)} at the input of ${blockName(block)}`;
    before = Math.max(before, inputError);
  }
  const size = first.inputError > 0 ? `${percent(first.inputError)} off` : "off in some rows";
  return `these runs ran freely, and the input of ${blockName(first)} was already ${size}`;
}

function blame({ block, place, module }: Finding, blocks: BlockResult[]): string {
  if (!block) return `${place} differs`;
  if (module && block.part === "input") return `${place} was already wrong: ${module} is wrong by itself`;
  if (block.site === "head") return "the head (final norm and logits) is wrong, and no block before it is";
  if (block.part === "input")
    return `${place} was already wrong: look at the norm, embedding or hand-off before that block`;
  const tensor = place.startsWith('"') ? `, in its ${place.slice(0, place.lastIndexOf(" of "))}` : "";
  const earlier = new Set(blocks.flatMap(({ layer, output }) => (output && layer < block.layer ? layer : [])));
  if (earlier.size < block.layer)
    return `${blockName(block)} is wrong by itself${tensor} (not all earlier layers were compared)`;
  return `${blockName(block)} is the first block that is wrong by itself${tensor}`;
}

function apartFromWaived({ waivers = [] }: Evidence): string {
  const waived = waivers.flatMap(({ findings }) => findings).length;
  return waived > 0 ? `, apart from ${count(waived, "waived finding")}` : "";
}

function passed({ blocks, tokens, tensors }: Evidence): string {
  const checked = blocks.filter(({ site, output }) => output && site !== "head").length;
  const parts = [
    tensors && count(Object.keys(tensors).length, "tensor"),
    checked > 0 && count(checked, "block"),
    tokens && count(tokens.stepsCompared, "step"),
  ];
  return `${parts.filter(Boolean).join(" and ")} within limits`;
}
