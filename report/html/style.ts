export const pageStyle = `
:root { color-scheme: light dark; --page: #fff; --panel: #f4f6f8; --line: #d5dbe1; --text: #1b2229; --muted: #5a6570;
  --accent: #2563c9; --good: #17753a; --warn: #946200; --bad: #c42b2b; }
@media (prefers-color-scheme: dark) {
  :root { --page: #11151a; --panel: #1b2129; --line: #333c47; --text: #e3e8ee; --muted: #9aa6b2;
    --accent: #6ca4f8; --good: #55c47a; --warn: #e0ac3e; --bad: #f77b72; }
}
* { box-sizing: border-box; }
body { margin: 0; background: var(--page); color: var(--text); font: 15px/1.5 system-ui, sans-serif; }
main { max-width: 1120px; margin: 0 auto; padding: 24px 20px 64px; overflow-wrap: break-word; }
h1 { font-size: 1.5rem; margin: 0 0 4px; }
h2 { font-size: 1.15rem; margin: 32px 0 8px; }
h3 { font-size: 1rem; margin: 20px 0 6px; }
p { margin: 6px 0; }
a { color: var(--accent); }
code, pre { font: 0.87em/1.45 ui-monospace, monospace; overflow-wrap: anywhere; }
pre { background: var(--panel); border-radius: 6px; padding: 10px 12px; white-space: pre-wrap; }
svg { max-width: 100%; }
summary { cursor: pointer; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; width: 100%; font-size: 0.93rem; }
th, td { border-bottom: 1px solid var(--line); padding: 5px 12px 5px 0; text-align: left; vertical-align: baseline; }
th { color: var(--muted); font-weight: 600; white-space: nowrap; }
.number { font-variant-numeric: tabular-nums; text-align: right; white-space: nowrap; }
.cards { display: grid; gap: 10px; grid-template-columns: repeat(auto-fit, minmax(150px, 1fr)); margin: 16px 0; }
.card { background: var(--panel); border-radius: 6px; padding: 10px 14px; }
.card b { display: block; font-size: 1.35rem; font-variant-numeric: tabular-nums; }
.muted { color: var(--muted); }
.good { color: var(--good); }
.warn { color: var(--warn); }
.bad { color: var(--bad); }
`;
