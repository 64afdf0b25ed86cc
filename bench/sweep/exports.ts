// Whether each faulty port's block fails on the export that `next` suggests, and a sound block passes.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import pMap from "p-map";
import { evidenceSentence } from "../../report/sentences.ts";
import { reproduce } from "../../test/support/sweep/reproduce.ts";

export async function sweepExports(ports, { replay, modelOf }) {
  // A block that wrongly reads a `lender` layer's buffer has no fault by itself.
  const faulty = ports.filter(({ blames, settings }) => blames && !settings?.plant?.some((own) => "lender" in own));
  const compared = await pMap(faulty, async (port) => ({ port, result: await replay(port) }), { concurrency: 2 });
  const folder = mkdtempSync(join(tmpdir(), "goldens-exports-"));
  const judged = await reproduce(compared, folder, modelOf).finally(() => rmSync(folder, { recursive: true }));

  const counts = { ok: 0, WRONG: 0, none: 0 };
  const told = ({ verdict, summary, findings: [first] }) =>
    `${verdict}: ${first ? `${first.message}; ${evidenceSentence(first) ?? ""}` : summary}`;
  for (const { port, result } of compared) {
    const own = judged.filter((other) => other.port === port);
    const wrong = own.find(({ faulty, sound }) => faulty.verdict !== "fail" || sound.verdict !== "pass");
    const state = wrong ? "WRONG" : own.length > 0 ? "ok" : "none";
    counts[state]++;
    const command = (wrong ?? own[0])?.reproducer ?? `${result.verdict} ${result.next}`;
    console.log(`${state.padEnd(5)} ${`${port.golden}.${port.name}`.padEnd(44)} ${command}`);
    if (wrong) console.log(`        faulty ${told(wrong.faulty)}\n        sound  ${told(wrong.sound)}`);
  }
  console.log(
    `\n${counts.ok} of ${counts.ok + counts.WRONG} ports are reproduced; ${counts.none} more suggest no export`,
  );
  return counts.WRONG === 0;
}
