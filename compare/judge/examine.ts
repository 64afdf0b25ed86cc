import { diagnose } from "../diagnose/diagnose.ts";
import { arePermuted, readRow } from "../measure/columns.ts";
import { keep } from "../measure/statistics.ts";
import type { TensorResult } from "../result.ts";
import type { Alarm, Doubt, RowAlarm, Shape } from "./alarm.ts";
import { areScattered } from "./groups.ts";
import { type Basis, deriveLimits, type Limits, limitsAmidNoise, type Overrides } from "./limits.ts";
import { levelOf, type Sample } from "./sample.ts";
import { checkTensor, figuresOf, isScaled } from "./tensor.ts";

export interface TensorCase extends Pick<Alarm, "part" | "key"> {
  sample: Sample;
  basis: Basis;
}

export interface Examined {
  result: TensorResult;
  limits: Limits;
  /** None, one, or one that 8-bit noise puts in doubt and then one that stands even amid that noise. */
  alarms: Alarm[];
}

/** Derives one tensor's limits, and checks its rows. */
export async function examine(tensor: TensorCase, overrides: Overrides): Promise<Examined> {
  const { sample, basis, part, key } = tensor;
  const limits = deriveLimits(sample, basis, overrides);
  const result = figuresOf(sample, limits);
  const raise = async (found: RowAlarm, under: Limits): Promise<Alarm> => {
    const { check, evidence, rare } = found;
    const shape = check === "non-finite" ? undefined : await shapeOf(tensor, found, under);
    return { check, part, key, evidence, rare, shape, words: await diagnose(sample, found, under) };
  };
  const found = checkTensor(sample, limits);
  if (!found) return { result, limits, alarms: [] };
  const alarm = await raise(found, limits);
  const mayBeNoise = part === "output" && alarm.shape && !(found.check === "row" && alarm.shape.scaled);
  const wider = mayBeNoise && limitsAmidNoise(sample, basis, limits);
  if (!wider) return { result, limits, alarms: [alarm] };
  const amidNoise = checkTensor(sample, wider);
  const doubted = { ...alarm, doubt: noiseDoubt(tensor, limits) };
  return { result, limits, alarms: amidNoise ? [doubted, await raise(amidNoise, wider)] : [doubted] };
}

function noiseDoubt({ sample, basis: { formats, coarseCache }, key }: TensorCase, { safe }: Limits): Doubt {
  if (formats.kernels === formats.rows)
    return { reason: "which 8-bit kernels that nothing declares would explain", undeclared: true };
  const but = formats.known
    ? "so would a fault, and only copies tell them apart"
    : "the files do not say whether any ran";
  const level = Math.max(safe, levelOf(sample, coarseCache).typical);
  return { reason: `which 8-bit kernels would explain, but ${but}`, noise: { of: key ?? "output", level } };
}

async function shapeOf({ sample, key }: TensorCase, alarm: RowAlarm, limits: Limits): Promise<Shape> {
  const { check, inOnePage = false } = alarm;
  const [values, limit] =
    check === "gain"
      ? [sample.excessGain, limits.sharedGain]
      : check === "row"
        ? [limits.fixed ? sample.error : sample.aloneExcess, alarm.evidence!.limit]
        : [sample.excess, limits.typical];
  const wrong =
    check === "columns" ? sample.judged : keep(sample.judged, (row) => Math.abs(values[row]!) > limit.value);
  const middle = wrong[wrong.length >> 1] ?? Infinity;
  const oneRow = key !== undefined && middle < sample.wholeRows ? await readRow(sample.pairs, middle) : undefined;
  return {
    scattered: areScattered(sample, wrong),
    scaled: check === "gain" || 2 * keep(wrong, (row) => isScaled(sample, row)).length > wrong.length,
    inOnePage,
    permuted: oneRow && arePermuted(oneRow),
  };
}
