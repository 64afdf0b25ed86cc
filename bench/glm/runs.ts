import { input } from "../workspace.ts";
import { referenceCases } from "./model.ts";
import { planGlm } from "./write.ts";

/** A default golden of GLM-5.2's shape, or with `noise` a replay of it. */
export const glmRun = (name: string, noise = 0) =>
  input(`glm-${name}`, (folder) => planGlm(referenceCases(8000))(folder, { noise }));
