import { serve } from "../../harness/thread.ts";
import { runTask } from "./run-task.ts";

// All sums of a task lie in one buffer.
serve(runTask, ({ golden }) => [golden.buffer as ArrayBuffer]);
