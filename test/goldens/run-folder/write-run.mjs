// Copies a run as a capture writes one: through a writer, a draft and a rename. Usage: write-run.mjs FROM TO
import { openStoredRun } from "../../../goldens/run-folder/open.ts";
import { makeDraftFolder, occupant, publishFolder } from "../../../goldens/run-folder/publish.ts";
import { RunWriter } from "../../../goldens/run-folder/write.ts";

const [from, to] = process.argv.slice(2);
const run = await openStoredRun(from);
const writer = new RunWriter(await makeDraftFolder(to));
for (const id of run.blocks)
  for (const [role, parts] of Object.entries((await run.readBlock(id)).rows))
    for (const { case: index, positions, tensor } of parts)
      await writer.addRows(id, role, run.cases[index].name, positions, tensor);
await writer.finish(run.manifest);
await publishFolder(writer.folder, to, await occupant(to));
