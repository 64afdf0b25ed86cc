import { sameBlock } from "../../goldens/run/block-id.ts";
import type { AccountEntry, BlockResult, Finding } from "../result.ts";
import { batchEntries } from "./batches.ts";
import { absentBlockEntries, blockEntries, excusedEntries, undeclaredEntries } from "./blocks.ts";
import { compiledEntries } from "./compiled.ts";
import type { Compared } from "./entry.ts";
import { fileEntries } from "./files.ts";
import { looseEntries } from "./loose.ts";
import { moduleEntries, routerEntries } from "./modules.ts";
import { caseEntries, runEntries } from "./runs.ts";
import { passEntries, stepEntries } from "./tokens.ts";
import { unseenEntries } from "./unseen.ts";

/** Each goes through one kind of thing that the golden holds, and lists what was not compared. The gravest come first. */
const inventories: ((compared: Compared) => AccountEntry[] | Promise<AccountEntry[]>)[] = [
  runEntries,
  moduleEntries,
  undeclaredEntries,
  absentBlockEntries,
  caseEntries,
  passEntries,
  blockEntries,
  routerEntries,
  compiledEntries,
  unseenEntries,
  batchEntries,
  looseEntries,
  fileEntries,
  excusedEntries,
];

export async function settle(compared: Compared) {
  const entries = (await Promise.all(inventories.map((list) => list(compared)))).flat();
  const open = entries.filter(({ state }) => state === "unchecked");
  const steps = [
    ...stepEntries(compared.tokens, "the logprobs"),
    ...stepEntries(compared.production, "the logprobs in production mode"),
  ];
  return {
    account: [...entries, ...steps],
    /** What is unchecked, apart from what the token passes report themselves. */
    doubts: open.map(doubtOf),
    /** No block passes of which a part is unchecked. */
    blocks: compared.blocks.map(
      (result): BlockResult =>
        (result.status === "pass" || result.status === "waived") &&
        open.some(({ block }) => block && sameBlock(block, result))
          ? { ...result, status: "inconclusive" }
          : result,
    ),
  };
}

function doubtOf({ what, why = "", block }: AccountEntry): Finding {
  return {
    verdict: "inconclusive",
    place: what,
    block: block && { ...block, part: "output" },
    message: why,
    patterns: [],
  };
}
