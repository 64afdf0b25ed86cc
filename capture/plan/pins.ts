import { idOf } from "../../goldens/run/block-id.ts";
import { bankFill, inputFill } from "../../goldens/run/fill.ts";
import type { BlockId } from "../../goldens/run/run.ts";
import type { Tensor } from "../../goldens/tensor/tensor.ts";
import { type PlannedCase, rowCount } from "../suites/cases.ts";

/** What the probe keeps whole of a row, besides its sketches. */
export const keep = { nothing: 0, output: 1, outputAndArrival: 2 } as const;

/** Arrays over a case's positions. `input` and `output` name a bank row, or hold -1 to leave the row as it is. */
export interface CasePins {
  input?: Int32Array;
  output?: Int32Array;
  keep: Int32Array;
  /** 1 where the inside of an attention block is kept. */
  inside?: Int32Array;
  /** Where present, the pass's first row of the residual stream is kept as it enters the block's layer. */
  stream?: Int32Array;
}

export interface Banks {
  input: Tensor;
  output: Tensor;
  /** A hash of both, where they are the banks of a golden of ours. */
  id?: string;
  /** Whether the model goes on with `steadyAddends` of the output bank, rather than with its rows as they are. */
  steady?: boolean;
}

/** How one block is pinned. The head has no banks. */
export interface BlockPins extends BlockId {
  banks?: Banks;
  forCase(planned: PlannedCase): CasePins;
}

/** Pins that fill every position from a block's banks. */
export function bankPins(id: BlockId, banks: Banks | undefined, kept: (planned: PlannedCase) => Int32Array): BlockPins {
  return {
    ...idOf(id),
    banks,
    forCase: (planned) => ({
      keep: kept(planned),
      ...(banks && {
        input: inputFill(planned, id.site, rowCount(planned), banks.input.shape[0]!),
        output: bankFill(planned, rowCount(planned), banks.output.shape[0]!),
      }),
    }),
  };
}

/** The same pins, with these rows also kept inside. */
export function withInside(pins: BlockPins, inside: (planned: PlannedCase) => Int32Array): BlockPins {
  return { ...pins, forCase: (planned) => ({ ...pins.forCase(planned), inside: inside(planned) }) };
}
