import type { Run } from "../../goldens/run/run.ts";
import { count, someOf } from "../../harness/format.ts";
import { shellWord } from "../../harness/shell.ts";
import { unsoundControls } from "../judge/controls.ts";
import type { AccountEntry } from "../result.ts";
import { type Compared, leftOut, those, unchecked } from "./entry.ts";

/** What is wrong with a run as a whole, and what its reader could not read or was told not to. */
export function runEntries({ golden, candidate, scope }: Compared): AccountEntry[] {
  const ignored = [golden, candidate].flatMap((run) => [...(run.ignored ?? [])]);
  const isNarrowed = scope.layers || scope.cases;
  return [
    ...flaws(candidate, "the candidate", scope.layers),
    ...unsoundControls(golden.manifest?.controls ?? []).map((why) => unchecked("the golden is unsound", why)),
    ...flaws(golden, "the golden", scope.layers),
    // What could not be read has no layer or case that the user could have named.
    ...(golden.unread ?? []).map(({ what, why }) =>
      isNarrowed && !golden.exported ? leftOut(what) : unchecked("the golden", `${what} ${why}`),
    ),
    ...those(ignored.length > 0 && leftOut(`${someOf(ignored)} (ignored)`)),
  ];
}

function flaws({ manifest, flaws = [] }: Run, name: string, layers: number[] | undefined): AccountEntry[] {
  const { partial } = manifest ?? {};
  const entered = partial?.block ? `, after entering ${partial.block}` : "";
  return those(
    ...flaws.map(
      ({ message, layer }) => (layer === undefined || (layers?.includes(layer) ?? true)) && unchecked(name, message),
    ),
    partial &&
      unchecked(name, `it is partial: its engine stopped in case "${partial.case}"${entered} (${partial.reason})`),
  );
}

export function caseEntries({ golden, candidate, scope, pairs, cases, digests }: Compared): AccountEntry[] {
  const paired = new Set(pairs.map(({ name }) => name));
  const absent = digests.length > 0 ? golden.cases.map(({ name }) => name).filter((name) => !paired.has(name)) : [];
  // The fast loop names its cases once, in the replay of a few layers.
  const narrowed = candidate.manifest?.scope;
  const asked = scope.cases ?? (scope.layers && narrowed?.layers && narrowed.cases);
  const lacking = absent.filter((name) => asked?.includes(name) ?? true);
  const replayed = narrowed?.cases?.map((name) => `--case ${shellWord(name)}`).join(" ");
  // Position 0 at the end of a call looks like padding.
  const unseen = pairs.find(({ promptLength }, at) => promptLength === 1 && cases[at]!.positions === 0);
  const others = asked ? golden.cases.filter(({ name }) => !asked.includes(name)).length : 0;
  return those(
    others > 0 && leftOut(count(others, "other case")),
    lacking.length > 0 &&
      unchecked("the candidate", `it lacks ${count(lacking.length, "case")} of the golden's ${golden.cases.length}`, {
        next: replayed && `goldens compare ${replayed}`,
      }),
    unseen &&
      digests.length > 0 &&
      unchecked(`case "${unseen.name}"`, "its one token was not found among the dumped rows"),
  );
}
