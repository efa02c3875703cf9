import { addCounts, zeroByAction } from '../../plan/changes.js';
import { writeFile } from '../../storage/files.js';
import { openStore } from '../../storage/open.js';
import { invalidInput } from '../../support/errors.js';
import { readHeading } from './plan-file.js';
import { objectsFile, PLAN_FILE, readObjectLines, readSummary, type Summary, writeSummary } from './run-folder.js';
import { runFolders } from './runs.js';

/** Of several statuses, the whole has the one that stands last here. */
const BY_GRAVITY: readonly Summary['status'][] = ['done', 'partial', 'refused', 'stopped', 'error', 'interrupted'];

/** Adds the outcomes of the shards' runs to the records of `apply --shard first`, which hold the whole plan. */
export async function mergeRuns(into: string, places: readonly string[]): Promise<Summary> {
  const whole = await openStore(into);
  const { planned } = await readHeading(whole, PLAN_FILE);
  const summaries = [await readSummary(whole)];
  const [first] = summaries as [Summary];
  const files = { ...first.files };
  for (const place of places) {
    for (const run of await runFolders(await openStore(place))) {
      const summary = await readSummary(run);
      if (summary.job !== undefined && summary.job !== first.job)
        throw invalidInput(`${run.label} is a run of the job ${summary.job}, and ${whole.label} one of ${first.job}.`);
      if (Object.values(summary.files).some((checksum) => Object.values(first.files).includes(checksum))) continue;
      summaries.push(summary);
      for (const [name, checksum] of Object.entries(summary.files)) {
        let text = '';
        await readObjectLines(run, name, checksum, (line) => {
          text += `${line}\n`;
        });
        const copy = objectsFile(Object.keys(files).length);
        await writeFile(whole, copy, text);
        files[copy] = checksum;
      }
    }
  }
  const merged: Summary = {
    ...first,
    status: BY_GRAVITY.findLast((status) => summaries.some((summary) => summary.status === status)) ?? 'done',
    planned,
    applied: summaries.reduce((sum, { applied }) => (applied ? addCounts(sum, applied) : sum), zeroByAction()),
    notices: summaries.flatMap(({ notices = [] }) => notices),
    error: summaries.find(({ error }) => error)?.error,
    files,
  };
  await writeSummary(whole, { ...merged, endedAt: new Date().toISOString() });
  return merged;
}
