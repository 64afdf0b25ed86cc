import type { BlockDigest } from "../block-digest.ts";
import type { BlockResult, Finding, Part } from "../result.ts";
import type { Copied } from "./repeats.ts";

export type Check =
  | "non-finite"
  | "error"
  | "gain"
  | "row"
  | "columns"
  | "routing"
  | "selection"
  | "weights"
  | "ranks"
  | "input"
  | "module"
  | "copies"
  | "inside";

/** For reports alone. No decision reads it. */
export type Words = Pick<Finding, "message" | "patterns" | "rows" | "module">;

/** A limit that was passed. It is a failure, unless a downgrade applies. */
export interface Alarm {
  check: Check;
  part: Part;
  /** A dump's own name for the tensor, where that is not the block's input or output. */
  key?: string;
  evidence?: Finding["evidence"];
  words: Words;
  /** Only where the rows of a tensor are too far off. */
  shape?: Shape;
  doubt?: Doubt;
  /** Set where so few rows of attention are off that a sharp softmax explains them. */
  rare?: boolean;
  waived?: boolean;
}

/** The check that a tensor failed, before it is put into words. */
export interface RowAlarm extends Pick<Alarm, "check" | "evidence" | "rare"> {
  inOnePage?: boolean;
}

export interface Shape {
  /** Whether the wrong rows lie at random, as those with a near-tie do. */
  scattered: boolean;
  /** Whether they only changed their length, which rounding does not do. */
  scaled: boolean;
  inOnePage: boolean;
  /** Only for a tensor with a `key`: whether it holds the right values in another order. */
  permuted?: boolean;
}

/** What healthy thing could have raised an alarm too. Other layers may rule that out. */
export interface Doubt {
  reason: string;
  /** Set where it takes 8-bit kernels that provenance does not show. */
  undeclared?: boolean;
  /** The entry of `CheckedBlock.noise` that would explain it, and how high nearby layers must have it for that. */
  noise?: { of: string; level: number };
}

/** A block whose rows were checked and let go. Its statuses say only whether it differs, until it is settled. */
export interface CheckedBlock extends BlockDigest {
  result: BlockResult;
  /** The most telling first. */
  alarms: Alarm[];
  /** How noisy its `output`, its `picks` and each of a dump's other tensors are. */
  noise: Map<string, number>;
  /** The golden's response to one rounding. */
  response?: number;
  copied?: Copied;
  /** Where rows with other experts have another output: their share, of how many, and the most in a healthy run. */
  rerouted?: { share: number; rows: number; healthy: number };
  /** Whether its output's failure is the golden's doing. */
  goldenAtFault?: boolean;
}

/** Whether nothing that is known so far speaks for the candidate. */
export function isFirm({ doubt, rare, waived }: Alarm): boolean {
  return !doubt && !rare && !waived;
}

export function addRemark(alarm: Alarm, remark: string): void {
  alarm.words = { ...alarm.words, message: `${alarm.words.message}; ${remark}` };
}
