import type { Comparison, Status } from "../../../compare/result.ts";
import { count } from "../../../harness/format.ts";
import { html, htmlTable } from "../../html/page.ts";
import { tensorHeader, tensorNumbers, tensorRows } from "../outline.ts";
import { badge, type Section } from "./parts.ts";

const mostOpen = 20;

/** The tensors that need a look, and all of them folded. */
export function tensorSection(comparison: Comparison): Section | false {
  const rows = tensorRows(comparison);
  const table = (shown: string[][]) =>
    htmlTable(
      tensorHeader,
      shown.map(([name, status, ...figures]) => [name, badge(status as Status), ...figures]),
      tensorNumbers,
    );
  const notable = rows.filter(([, status]) => status !== "pass" && status !== "inherits");
  const body =
    rows.length <= mostOpen
      ? table(rows)
      : html`${notable.length > 0 && table(notable.slice(0, mostOpen))}
<details><summary>All ${count(rows.length, "tensor")}</summary>${table(rows)}</details>`;
  return rows.length > 0 && { title: "Tensors", body };
}
