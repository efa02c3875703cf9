// For `plan` and `apply`, which can take their job, or only its logins, from a job file.
import type { Command } from 'commander';
import type { Job } from '../job/pipeline.js';
import { invalidInput } from '../support/errors.js';
import type { Console } from './console.js';
import type { Flags } from './flags.js';

export interface JobFileFlags extends Flags {
  readonly from?: string;
  readonly job?: string;
}

export function addJobFileFlags(command: Command, what: string): Command {
  return command
    .option('--from <file>', `take ${what} from a job file, or a DLF export file`)
    .option('--job <name>', 'which job of that file, if it has several');
}

export async function jobFromFile(file: string, flags: JobFileFlags, console: Console): Promise<Job> {
  const [{ loadJobs }, { overridden }] = await Promise.all([import('../job/files/load.js'), import('./overrides.js')]);
  const jobs = await loadJobs(file, flags.job, {
    env: console.host.env,
    warn: (message) => console.context.onWarning?.(message),
  });
  const [job, ...others] = jobs.map((loaded) => overridden(loaded, flags, console));
  if (others.length > 0) {
    throw invalidInput(
      `${file} has several jobs.`,
      `Choose one with --job: ${jobs.map(({ name }) => name).join(', ')}.`,
    );
  }
  if (job?.command !== 'sync') throw invalidInput(`${job?.name} is no sync job.`, 'Run it with "metaferry run".');
  return job.options;
}
