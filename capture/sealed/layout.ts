/** The names in a job, and in its output. `run.py` and `output.py` use the same. */
export const sealedFiles = {
  job: "job.json",
  requests: "requests.bin",
  plan: "plan.json",
  dumpedInputs: "inputs.safetensors",
  defaultOutput: "output",
  index: "sealed-output.json",
  replies: "replies.bin",
  log: "engine.log",
};
