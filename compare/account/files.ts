import { existsSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { parseFile } from "../../goldens/formats/input.ts";
import { lendChunks, sha256 } from "../../goldens/run-folder/checksum.ts";
import { count, someOf } from "../../harness/format.ts";
import { shellWord } from "../../harness/shell.ts";
import type { AccountEntry } from "../result.ts";
import { type Compared, setAside, those, unchecked } from "./entry.ts";

/** Prose, logs, settings, code, pictures and profiles. */
const holdsNoResults =
  /(\.(md|rst|log|ya?ml|toml|ini|cfg|py|pyc|ipynb|sh|html?|png|jpe?g|svg|pdf|nsys-rep|ncu-rep)|trace\.json(\.gz)?)$/i;
/** Other text files are taken for results, unless their name says otherwise. */
const namedAsClutter =
  /readme|licen[cs]e|note|todo|summary|config|setting|args|command|meta|info|manifest|env|version|requirement|freeze|git|host|gpu|smi|log(?!it|prob)|nohup|stdout|stderr|slurm|tim(e|ing)|bench|perf|status|done|success/i;
const number = String.raw`[-+]?(\d+\.\d*|\.\d+|\d+(?=e)|nan|inf(inity)?)(e[-+]?\d+)?`;
const fractionsInARow = new RegExp(String.raw`(?<![\w.])(${number}[\s,;\]\[]+){3}${number}`, "i");
const listOfResults = /(token|ids|logit|prob|out)\w*["']?\s*[:=]\s*\[+\s*-?\d/i;
const sampleBytes = 2 ** 16;

/** Whatever its name, a file may be binary, or have a table or a list of numbers near its start. */
function mayHoldResults(path: string): boolean {
  if (holdsNoResults.test(path)) return false;
  if (!namedAsClutter.test(basename(path)) || !existsSync(path)) return true;
  const text = parseFile(path, ({ size, read }) => read(0, Math.min(size, sampleBytes)).toString());
  const isMostlyDigits = text.replace(/[^\d]/g, "").length > text.replace(/[\s,;[\]]/g, "").length * 0.6;
  return /[\0\uFFFD]./s.test(text) || isMostlyDigits || fractionsInARow.test(text) || listOfResults.test(text);
}

async function haveSameBytes(ours: string, theirs: string): Promise<boolean> {
  const [size, otherSize] = [ours, theirs].map((path) => statSync(path, { throwIfNoEntry: false })?.size);
  if (size === undefined || size !== otherSize) return false;
  return (await sha256(lendChunks(ours))) === (await sha256(lendChunks(theirs)));
}

/** The golden's files in no format of ours. Those that the candidate holds byte for byte count as compared. */
export async function fileEntries({ golden, candidate, scope }: Compared): Promise<AccountEntry[]> {
  const [doubtful, harmless]: [string[], string[]] = [[], []];
  for (const [name, path] of scope.layers || scope.tokensOnly ? [] : (golden.otherFiles ?? [])) {
    const partner = candidate.otherFiles?.get(name);
    if (partner && (await haveSameBytes(path, partner))) continue;
    const wasReadThere = !partner && candidate.otherFiles && existsSync(join(candidate.location, name));
    const mayMatter = wasReadThere || mayHoldResults(path) || (partner && mayHoldResults(partner));
    (mayMatter ? doubtful : harmless).push(name);
  }
  return those(
    doubtful[0] &&
      unchecked(
        "the golden",
        `goldens cannot read ${count(doubtful.length, "file")} of it that the candidate lacks or has with other bytes: ${someOf(doubtful)}. Save results as .npy, .pt or .safetensors, and leave out other files with --ignore ${shellWord(doubtful[0])}`,
      ),
    harmless.length > 0 && setAside(`${someOf(harmless)}, taken for logs, notes or settings`),
  );
}
