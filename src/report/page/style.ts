const LIGHT = `color-scheme: light; --page: #fff; --panel: #f5f6f8; --line: #d9dde3; --text: #1c2129; --quiet: #596270; --source: #2563c9; --target: #8b95a5;
  --create: #15703a; --update: #855a00; --drop: #b8222b; --old: #fde4e4; --new: #dcf5e3;`;
const DARK = `color-scheme: dark; --page: #14171c; --panel: #1d2229; --line: #343b46; --text: #e5e8ed; --quiet: #9ba5b4; --source: #6ca4ff; --target: #6b7686;
  --create: #5fd08a; --update: #e6b950; --drop: #ff8b8b; --old: #52282b; --new: #1d452d;`;

export const STYLE = `
:root { ${LIGHT} }
:root[data-theme=dark] { ${DARK} }
@media (prefers-color-scheme: dark) { :root:not([data-theme=light]) { ${DARK} } }
* { box-sizing: border-box; }
body { margin: 0 auto; padding: 24px; max-width: 1040px; background: var(--page); color: var(--text); font: 15px/1.45 system-ui, sans-serif; }
header { display: flex; justify-content: space-between; align-items: start; gap: 16px; }
h1 { margin: 0; font-size: 24px; }
h2 { margin: 28px 0 8px; font-size: 17px; }
.kicker, dt, .quiet, .none, #found, thead th { margin: 0; color: var(--quiet); font-weight: 400; }
dl { display: grid; grid-template-columns: max-content 1fr; gap: 0 16px; }
dd { margin: 0; }
dd, code, .values td { font: 13px/21px ui-monospace, monospace; overflow-wrap: anywhere; }
button, input { padding: 5px 10px; border: 1px solid var(--line); border-radius: 6px; background: var(--panel); color: inherit; font: inherit; }
button, summary { cursor: pointer; }
:focus-visible { outline: 2px solid var(--source); outline-offset: 1px; }
table { width: 100%; border-collapse: collapse; }
th, td { padding: 5px 8px; border-bottom: 1px solid var(--line); text-align: left; }
.totals tbody th { width: 1%; text-transform: capitalize; }
.totals tr > :nth-child(n+3) { width: 10%; text-align: right; font-variant-numeric: tabular-nums; }
.bar { display: grid; grid-template-columns: 52px 1fr 84px; gap: 6px; align-items: center; font-size: 13px; }
.bar span { color: var(--quiet); }
.bar b { font-weight: 400; }
.source { fill: var(--source); }
.target { fill: var(--target); }
.create { color: var(--create); font-weight: 600; }
.update, .loss { color: var(--update); font-weight: 600; }
.drop, .replace, .conflict, .failure { color: var(--drop); font-weight: 600; }
.alarm, .warning { padding: 8px 12px; border-left: 4px solid var(--drop); background: var(--panel); overflow-wrap: anywhere; }
.warning { border-color: var(--update); }
.row, summary { padding: 4px 6px; overflow-wrap: anywhere; }
#attention .row { border-bottom: 1px solid var(--line); }
#tree .leaf { padding-left: 22px; }
summary:hover { background: var(--panel); }
.tag { display: inline-block; min-width: 72px; font-size: 13px; }
.body { margin: 0 0 6px 10px; padding-left: 12px; border-left: 1px solid var(--line); }
.values { margin: 2px 0 8px; table-layout: fixed; }
.values th { font-size: 13px; }
.values td { vertical-align: top; }
del { background: var(--old); text-decoration: none; }
ins { background: var(--new); text-decoration: none; }
.search { display: flex; flex-wrap: wrap; gap: 12px; align-items: center; margin-bottom: 8px; }
.search input { flex: 1 1 260px; }
.more { margin: 6px; }
@media (max-width: 600px) { body { padding: 12px; } th, td { padding: 4px; font-size: 13px; } .bar { grid-template-columns: 44px 1fr auto; } }
@media print { button, .search { display: none; } }
`;
