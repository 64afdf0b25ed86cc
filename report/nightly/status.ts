import type { Status } from "../../nightly/ledger/result.ts";
import type { Style } from "../terminal/table.ts";

export function statusStyle(status: Status): Style {
  return status === "pass" ? "green" : status === "fail" ? "red" : "yellow";
}
