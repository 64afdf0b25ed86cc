import { count } from "../../harness/format.ts";
import type { AccountEntry } from "../result.ts";
import { respelled } from "../tokens/checks/spelling.ts";
import type { TokenResult } from "../tokens/result.ts";
import { type Compared, leftOut, setAside, those, unchecked } from "./entry.ts";

/** Whether each of the golden's token passes has a partner that speaks the same language. */
export function passEntries({ golden, candidate, scope, tokens, production }: Compared): AccountEntry[] {
  if (scope.layers || scope.blocksOnly) return those(golden.generations.length > 0 && leftOut("tokens and logprobs"));
  const [ours, theirs] = [golden, candidate].map(({ manifest }) => manifest?.provenance["model.tokenizer"]);
  const otherTokenizer =
    tokens &&
    (respelled(golden.tokenText, candidate.tokenText) ??
      (ours && theirs && ours !== theirs && "the vocabularies differ"));
  const lacksProduction = golden.production && !production && candidate.manifest?.provenance.backend === "vllm";
  const e2e = (run: typeof golden) => (run.dumpCalls ? ", as it has no e2e_goldens.pt" : "");
  return those(
    golden.generations.length > 0 &&
      !tokens &&
      unchecked("the candidate", `it lacks the tokens and logprobs${e2e(candidate)}`, {
        next:
          candidate.manifest && !candidate.manifest.scope?.layers && candidate.blocks.length > 0
            ? "goldens compare --blocks-only"
            : undefined,
      }),
    golden.generations.length === 0 &&
      golden.dumpCalls &&
      candidate.dumpCalls &&
      candidate.generations.length > 0 &&
      unchecked("the golden", `it lacks the tokens and logprobs that the candidate has${e2e(golden)}`),
    otherTokenizer &&
      unchecked(
        "the candidate",
        `it has another tokenizer, so equal ids are not equal text: ${otherTokenizer}. Serve the port with the golden's tokenizer`,
      ),
    lacksProduction &&
      scope.production !== false &&
      unchecked("the candidate", "it lacks the golden's pass in production mode", {
        next: "goldens compare --no-production",
      }),
  );
}

/** What a token pass could not compare. Its own findings have the details. */
export function stepEntries(result: TokenResult | undefined, what: string): AccountEntry[] {
  if (!result) return [];
  const forks = result.prompts.filter(({ forkStep }) => forkStep !== null).length;
  return those(
    ...result.findings.map(({ verdict, message }) => verdict === "inconclusive" && unchecked(what, message)),
    forks > 0 && setAside(`the steps behind ${count(forks, "fork")}`),
    result.comparedRanks !== undefined && leftOut(`logprobs past the top ${result.comparedRanks}`),
  );
}
