import { invert } from '../plan/invert.js';
import { openStore } from '../storage/open.js';
import type { Store } from '../storage/store.js';
import { isRecord } from '../support/collections.js';
import { closing } from '../support/concurrency.js';
import { invalidInput } from '../support/errors.js';
import { parseJson } from '../support/fields.js';
import { Spool } from '../support/spool.js';
import { applyKept } from './apply-kept.js';
import { checkOptions, UNDO_RULES } from './check-options.js';
import type { CatalogAddress, ConnectionOptions, SyncOptions } from './options.js';
import type { Job } from './pipeline.js';
import { defaultPlace } from './records/default-place.js';
import { readHeading, readPlan } from './records/plan-file.js';
import { OBJECTS_FILE, PLAN_FILE, readObjectLines, readSummary, SUMMARY_FILE } from './records/run-folder.js';
import { runFolders } from './records/runs.js';
import type { SyncReport } from './reports.js';
import type { PlanListener } from './sync.js';

export interface UndoOptions extends ConnectionOptions, Pick<SyncOptions, 'dryRun' | 'records'> {
  /** One run's records, or a place that holds several, which means the newest that wrote. Default: the default place. */
  readonly run?: string;
  /** In place of the address in the records. */
  readonly target?: CatalogAddress;
  /** The records hold none. */
  readonly password?: string;
  /** Restore what nobody else has changed since, instead of refusing the whole. */
  readonly skipChanged?: boolean;
}

/** Puts the objects that a run changed back as they were. It throws only while nothing has been written. */
export async function undo(options: UndoOptions): Promise<SyncReport> {
  return runUndo(checkOptions(options, UNDO_RULES));
}

export async function runUndo(
  options: UndoOptions & Pick<Job, 'storeDefaults'>,
  onPlan?: PlanListener,
): Promise<SyncReport> {
  const run = await findRun(await openStore(options.run ?? defaultPlace(), options.storeDefaults));
  const failed = await readFailures(run);
  return closing(new Spool(), async (spool) => {
    const { plan, facts } = await readPlan(run, PLAN_FILE, spool);
    const target = {
      password: options.password,
      ...(typeof options.target === 'string' ? { address: options.target } : options.target),
    };
    const inverse = { plan: invert(plan), facts: { ...facts, source: { label: run.label, address: run.label } } };
    return applyKept(
      'undo',
      inverse,
      { ...options, target },
      { onPlan, wasLeftAlone: (kind, name) => failed.has(`${kind} ${name}`) },
    );
  });
}

/** An undo is passed over unless it is named, so that running one twice does not take it back. */
async function findRun(place: Store): Promise<Store> {
  for (const run of await runFolders(place)) {
    if (!(await run.list()).files.includes(PLAN_FILE)) continue;
    if (run === place || (await readHeading(run, PLAN_FILE)).command !== 'undo') return run;
  }
  throw invalidInput(
    `${place.label} holds no records of a run that wrote anything.`,
    'List the runs with "metaferry runs".',
  );
}

/** This also checks every file that the summary names. */
async function readFailures(run: Store): Promise<Set<string>> {
  const { files } = await run.list();
  const checksums = files.includes(SUMMARY_FILE) ? (await readSummary(run)).files : {};
  const failed = new Set<string>();
  for (const name of new Set([...files.filter((file) => OBJECTS_FILE.test(file)), ...Object.keys(checksums)])) {
    await readObjectLines(run, name, checksums[name], (text) => {
      const line = text.includes('"isSuccess":false') ? parseJson(text) : undefined;
      if (isRecord(line)) failed.add(`${line.itemType} ${line.itemName}`);
    });
  }
  return failed;
}
