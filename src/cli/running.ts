// What the commands that plan have in common: how they show a plan and an outcome.
import type { Job } from '../job/pipeline.js';
import type { DiffReport, SyncReport } from '../job/reports.js';
import { runSync } from '../job/sync.js';
import { totalOf } from '../plan/changes.js';
import { outcomeLines, planLines } from '../report/run-text.js';
import { type Paint, printable } from '../report/terminal.js';
import type { Console } from './console.js';
import { EXIT } from './exit-codes.js';

/** With `--list-locations`, stdout holds the locations alone, ready for a pipe. */
export function printPlan(console: Console, report: DiffReport | SyncReport, lines: (paint: Paint) => string[]): void {
  if (report.locations === undefined) console.print(lines(console.paint));
  else if (!console.json) console.remark(lines(console.paintErrors));
}

export function printLocations(console: Console, { locations = [] }: DiffReport | SyncReport): void {
  console.print(locations.map(({ source, target }) => `${printable(source)}\t${printable(target)}`));
}

/** Runs a job and shows it as text. The caller prints the JSON, which may hold more than this one report. */
export async function syncAndShow(job: Job, console: Console): Promise<SyncReport> {
  let plan: SyncReport | undefined;
  const report = await runSync(job, (planned) => {
    plan = planned;
    printPlan(console, planned, (paint) => planLines(planned, paint));
  });
  printPlan(console, report, (paint) => outcomeLines(plan ?? report, report, console.seconds, paint));
  if (report.status !== 'refused') printLocations(console, report);
  for (const { message } of report.refusals) console.error(message, 'Nothing was written.', 'Refused');
  if (report.error) console.error(report.error.message, report.error.hint);
  return report;
}

export function exitCodeOf({ status, applied }: SyncReport): number {
  if (status === 'stopped') return totalOf(applied) > 0 ? EXIT.partial : EXIT.error;
  return EXIT[status];
}
