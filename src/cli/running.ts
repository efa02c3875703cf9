// Runs a job of any kind and shows it as text. The caller prints the JSON, which may hold more than one report.
import type { LoadedJob } from '../job/files/loaded-job.js';
import type { DiffOptions, ExportOptions } from '../job/options.js';
import type { Job } from '../job/pipeline.js';
import type { DiffReport, ExportReport, SyncReport } from '../job/reports.js';
import { totalOf } from '../plan/changes.js';
import { diffLines, exportLines, outcomeLines, planLines, totalsAfter, totalsLines } from '../report/run-text.js';
import { type Paint, printable } from '../report/terminal.js';
import type { Console } from './console.js';
import { EXIT } from './exit-codes.js';

export interface Ran {
  readonly report: DiffReport | ExportReport | (SyncReport & { readonly totalsAfter?: SyncReport['totals'] });
  readonly exitCode: number;
}

export function runJob(job: LoadedJob, console: Console): Promise<Ran> {
  if (job.command === 'diff') return runDiff(job.options, console);
  return job.command === 'export'
    ? runExport(job.options, console)
    : runSync(job.options, job.reportsTotals ?? false, console);
}

export async function runAlone(job: LoadedJob, console: Console): Promise<number> {
  const { report, exitCode } = await runJob(job, console);
  console.printJson(report);
  return exitCode;
}

/** With `--list-locations`, stdout holds the locations alone, ready for a pipe. */
function printPlan(console: Console, report: DiffReport | SyncReport, lines: (paint: Paint) => string[]): void {
  if (report.locations === undefined) console.print(lines(console.paint));
  else if (!console.json) console.remark(lines(console.paintErrors));
}

function printLocations(console: Console, { locations = [] }: DiffReport | SyncReport): void {
  console.print(locations.map(({ source, target }) => `${printable(source)}\t${printable(target)}`));
}

async function runDiff(options: DiffOptions, console: Console): Promise<Ran> {
  const report = await (await import('../job/diff.js')).diff(options);
  printPlan(console, report, (paint) => diffLines(report, paint));
  printLocations(console, report);
  return { report, exitCode: report.status === 'equal' ? EXIT.done : EXIT[report.status] };
}

async function runExport(options: ExportOptions, console: Console): Promise<Ran> {
  const report = await (await import('../job/export.js')).exportSnapshot(options);
  console.remark(exportLines(report, console.seconds, console.paintErrors));
  console.print([printable(report.location)]);
  return { report, exitCode: EXIT[report.status] };
}

async function runSync(job: Job, reportsTotals: boolean, console: Console): Promise<Ran> {
  let plan: SyncReport | undefined;
  const report = await (await import('../job/sync.js')).runSync(job, (planned) => {
    plan = planned;
    printPlan(console, planned, (paint) => planLines(planned, paint));
  });
  const totals = reportsTotals ? totalsAfter(report) : undefined;
  printPlan(console, report, (paint) => [
    ...outcomeLines(plan ?? report, report, console.seconds, paint),
    ...(totals ? totalsLines(totals) : []),
    ...(report.records ? [printable(`Records: ${report.records}`)] : []),
  ]);
  if (report.status !== 'refused') printLocations(console, report);
  for (const { message } of report.refusals) console.error(message, 'Nothing was written.', 'Refused');
  if (report.error) console.error(report.error.message, report.error.hint);
  return { report: { ...report, totalsAfter: totals }, exitCode: exitCodeOf(report, job) };
}

function exitCodeOf({ status, applied, planned, dryRun }: SyncReport, { recordsPlan }: Job): number {
  if (status === 'stopped') return totalOf(applied) > 0 ? EXIT.partial : EXIT.error;
  // A job whose purpose is to compare ends as `diff` does.
  return status === 'done' && dryRun && recordsPlan && totalOf(planned) > 0 ? EXIT.different : EXIT[status];
}
