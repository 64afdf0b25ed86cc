export { runTask as default } from "./run-task.ts";
