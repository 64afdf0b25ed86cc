import { shellLine } from "../../harness/shell.ts";
import { terminalText } from "../../harness/terminal.ts";
import { type Command, describeCommand } from "../../profile/launch/command.ts";
import { shownOrder } from "../../profile/serve/job/secrets.ts";
import type { Call } from "../../profile/serve/plan/context.ts";
import type { Plan } from "../../profile/serve/plan/plan.ts";
import { previewJob } from "../../profile/serve/serve.ts";
import { batchScript } from "../../profile/serve/slurm/script.ts";

/** A plan as commented shell, in the order in which it runs. */
export function renderPlan(whole: Plan): string {
  const plan = previewJob(shownOrder(whole));
  const { job, target, stages, probe, rounds } = plan;
  const shown = (command: Command) => [`# ${command.name}`, describeCommand(command)];
  const posts = (title: string, calls: Call[]) => (calls.length > 0 ? [[`# ${title}`, ...calls.map(curl)]] : []);
  const servers = stages.flatMap((stage) => [
    ...stage.map((server) => [
      ...Object.entries(server.files ?? {}).map(([file, content]) => `# ${file} holds ${content}`),
      ...shown(server),
    ]),
    stage.flatMap(({ health }) => (health ? `# wait for ${health}` : [])),
  ]);
  const traffic = rounds.flatMap(({ warmUp, measure }, index) => [
    ...(warmUp ? [shown(warmUp)] : []),
    ...(index === 0 ? posts("start profiling", plan.startProfiling) : []),
    shown(measure),
  ]);
  const manual = [...posts("start profiling", plan.startProfiling), [`# serve at ${plan.url} until Ctrl-C`]];
  const blocks = [
    ...(job.slurm ? [["# for sbatch; Slurm's own names replace JOB and NODE below", batchScript(plan).trimEnd()]] : []),
    ...(target.launch.length > 0
      ? [[`# each command goes to the stdin of: ${shellLine([...target.launch, "sh", "-s"])}`]]
      : []),
    shown(plan.survey),
    ...servers,
    ...posts("a first request", [probe]),
    ...(rounds.length > 0 ? traffic : manual),
    ...posts("stop profiling", plan.stopProfiling),
  ];
  return terminalText(
    blocks
      .map((lines) => lines.join("\n"))
      .join("\n\n")
      .split("\n"),
  );
}

function curl({ url, body }: Call): string {
  return shellLine(["curl", ...(body ? ["--json", JSON.stringify(body)] : ["-X", "POST"]), url]);
}
