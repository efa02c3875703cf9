import { KEYS_BY_COMMAND } from '../job/files/job-shapes.js';
import type { LoadedJob } from '../job/files/loaded-job.js';
import type { CatalogAddress } from '../job/options.js';
import { readPasswordFile } from '../job/password-file.js';
import { invalidInput } from '../support/errors.js';
import type { Console } from './console.js';
import { type Flags, syncOptions } from './flags.js';

/** The job with whatever the command line says in place of its own. A flag that its kind has no use for is left out. */
export function overridden(job: LoadedJob, flags: Flags & { readonly gzip?: boolean }, console: Console): LoadedJob {
  if (flags.dryRun && job.command === 'export')
    throw invalidInput(`${job.name} is an export, which has no dry run.`, 'Leave out --dry-run, or run another job.');
  const given = Object.entries({ ...syncOptions(flags, console), gzip: flags.gzip }).filter(
    ([name, value]) => value !== undefined && KEYS_BY_COMMAND[job.command].includes(name),
  );
  const withPassword = (catalog: CatalogAddress, file: string | undefined): CatalogAddress =>
    file === undefined
      ? catalog
      : { ...(typeof catalog === 'string' ? { address: catalog } : catalog), password: readPasswordFile(file) };
  const options = {
    ...job.options,
    ...Object.fromEntries(given),
    ...console.context,
    source: withPassword(job.options.source, flags.sourcePasswordFile),
    ...('target' in job.options && { target: withPassword(job.options.target, flags.targetPasswordFile) }),
  };
  return { ...job, options } as LoadedJob;
}
