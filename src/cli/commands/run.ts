import { REPORT_VERSION } from '../../job/reports.js';
import { MetaferryError } from '../../support/errors.js';
import type { CommandDefinition } from '../command.js';
import { EXIT } from '../exit-codes.js';
import { addCommonFlags, addComparisonFlags, addRewriteFlags, addSelectionFlags, addWriteFlags } from '../flags.js';

/** Of several jobs' exit codes, the run has the one that stands last here. */
const BY_GRAVITY = ['done', 'different', 'partial', 'refused', 'error', 'interrupted'] as const;

export const run: CommandDefinition = {
  usage: 'run <file> [job]',
  summary: "run a job file's jobs in order, or one of them, or an unchanged DLF export file; flags override the file",
  examples: ['run jobs.yml', 'run jobs.yml replica --dry-run', 'run oss://ops/export/config.yml --max-drop 500'],
  addFlags(command) {
    addSelectionFlags(command);
    addRewriteFlags(command);
    addComparisonFlags(command);
    addWriteFlags(command);
    addCommonFlags(command, ['source', 'target']);
  },
  async run([file = '', chosen], flags, console) {
    const [{ loadJobs }, { overridden }, { runJob }] = await Promise.all([
      import('../../job/files/load.js'),
      import('../overrides.js'),
      import('../running.js'),
    ]);
    const loaded = await loadJobs(file, chosen, {
      env: console.host.env,
      warn: (message) => console.context.onWarning?.(message),
    });
    const jobs = loaded.map((job) => overridden(job, flags, console));
    const reports: object[] = [];
    let gravest = 0;
    for (const job of jobs) {
      console.startClock();
      if (jobs.length > 1) console.heading(job.name);
      const { report, exitCode } = await runJob(job, console).catch((error: unknown) => {
        // One job's trouble is no reason to hold back the others.
        if (!(error instanceof MetaferryError)) throw error;
        const { code, message, hint } = error;
        const status = code === 'interrupted' ? code : 'error';
        console.error(message, hint);
        return { report: { command: job.command, status, error: { code, message, hint } }, exitCode: EXIT[status] };
      });
      reports.push({ name: job.name, ...report });
      gravest = Math.max(
        gravest,
        BY_GRAVITY.findIndex((status) => EXIT[status] === exitCode),
      );
      if (exitCode === EXIT.interrupted) break;
    }
    const status = BY_GRAVITY[gravest] ?? 'error';
    console.printJson({ version: REPORT_VERSION, command: 'run', status, jobs: reports });
    return EXIT[status];
  },
};
