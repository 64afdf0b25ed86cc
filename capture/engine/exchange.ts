import * as z from "zod";
import { type Dtype, dtypeBytes } from "../../goldens/tensor/dtype.ts";
import { type Tensor, tensorFromBytes } from "../../goldens/tensor/tensor.ts";
import { readBytes } from "../../goldens/tensor/values.ts";
import { parseWith } from "../../harness/parse.ts";

const bytes = z.instanceof(Uint8Array);
const tensorSchema = z
  .object({ dtype: z.enum(Object.keys(dtypeBytes) as Dtype[]), shape: z.array(z.int()), data: bytes })
  .transform(({ dtype, shape, data }) => tensorFromBytes(dtype, shape, data));
const positionsSchema = bytes.transform((data) => new Int32Array(new Uint8Array(data).buffer));
const rowsSchema = z.object({
  block: z.string(),
  /** By job, then by role. */
  rows: z.record(z.string(), z.record(z.string(), z.object({ positions: positionsSchema, tensor: tensorSchema }))),
});
const replySchema = z.union([z.object({ error: z.string() }), rowsSchema, z.object({ result: z.unknown() })]);

export type RowsReply = z.output<typeof rowsSchema>;
export type Roles = RowsReply["rows"][string];

/** One request to the probe, and what to do with its replies. As plain data, it needs no live probe to be made. */
export interface Exchange<Result = void> {
  /** Completes "stopped while …". */
  status: string;
  /** How many passes follow it, for the count and the estimate that the user sees. */
  passes?: number;
  request: { op: string } & Record<string, unknown>;
  onRows?(rows: RowsReply): Promise<void>;
  onResult(result: unknown): Result | Promise<Result>;
}

/** Feeds an exchange its replies. `next` gives `undefined` where they end. */
export async function readReplies<Result>(
  exchange: Exchange<Result>,
  next: () => Promise<unknown>,
  fail: (reported?: string) => Promise<never>,
): Promise<Result> {
  for (let message = await next(); message !== undefined; message = await next()) {
    const reply = parseReply(replySchema, message);
    if ("error" in reply) return fail(reply.error);
    if (!("rows" in reply)) return exchange.onResult(reply.result);
    await exchange.onRows?.(reply);
  }
  return fail();
}

export function parseReply<Schema extends z.ZodType>(schema: Schema, value: unknown): z.output<Schema> {
  return parseWith(schema, value, "the probe's reply");
}

/** An exchange whose one reply must fit the schema. */
export function query<Schema extends z.ZodType>(
  status: string,
  request: Exchange["request"],
  schema: Schema,
): Exchange<z.output<Schema>> {
  return { status, request, onResult: (result) => parseReply(schema, result) };
}

export async function packTensor(tensor: Tensor): Promise<object> {
  return { dtype: tensor.dtype, shape: tensor.shape, data: await readBytes(tensor) };
}

export function packInts(values: Int32Array): Uint8Array {
  return new Uint8Array(values.buffer, values.byteOffset, values.byteLength);
}

export function mapResult<From, To>(exchange: Exchange<From>, map: (result: From) => To | Promise<To>): Exchange<To> {
  return { ...exchange, onResult: async (result) => map(await exchange.onResult(result)) };
}
