import { applyPlan } from '../apply/executor.js';
import type { Catalog, WritableCatalog } from '../catalog/catalog.js';
import { zeroByAction } from '../plan/changes.js';
import { checkGuards, type DropLimit, parseDropLimit } from '../plan/guards.js';
import { isProblem } from '../plan/notices.js';
import { closing } from '../support/concurrency.js';
import { invalidInput, throwIfInterrupted } from '../support/errors.js';
import { Spool } from '../support/spool.js';
import { checkOptions, SYNC_RULES } from './check-options.js';
import type { SyncOptions } from './options.js';
import { type Job, Pipeline } from './pipeline.js';
import { Records } from './records.js';
import type { SyncReport } from './reports.js';

/**
 * Makes the target hold what the source does: plans, checks the guards, and applies.
 *
 * It throws a `MetaferryError` only while nothing has been written. From the first write on, whatever happens is in
 * the report, whose `status` says whether all went well.
 */
export async function sync(options: SyncOptions): Promise<SyncReport> {
  return runSync({ ...checkOptions(options, SYNC_RULES), ownership: 'marked' });
}

/** `onPlan` is given the report as it stands before the first write. */
export async function runSync(job: Job, onPlan?: (report: SyncReport) => void): Promise<SyncReport> {
  const pipeline = new Pipeline(job);
  const limit = job.maxDrop === undefined ? undefined : parseDropLimit(job.maxDrop);
  const { run } = pipeline;
  const keepsRecords = job.records !== undefined && (!job.dryRun || job.recordsPlan);
  const records = keepsRecords ? await Records.start(job.records, job.storeDefaults) : undefined;
  const report = await (async () =>
    closing(await run.openTarget(job.target), async (target) =>
      closing(await (job.openSource?.(run) ?? run.openSource(job.source)), (source) =>
        closing(new Spool(), (spool) => planAndApply({ job, pipeline, limit, source, target, spool, records, onPlan })),
      ),
    ))().catch(async (error: unknown) => {
    await records?.fail(error);
    throw error;
  });
  return records ? records.finish(report) : report;
}

interface SyncRun {
  readonly job: Job;
  readonly pipeline: Pipeline;
  readonly limit: DropLimit | undefined;
  readonly source: Catalog;
  readonly target: WritableCatalog;
  readonly spool: Spool;
  readonly records: Records | undefined;
  readonly onPlan?: (report: SyncReport) => void;
}

async function planAndApply({
  job,
  pipeline,
  limit,
  source,
  target,
  spool,
  records,
  onPlan,
}: SyncRun): Promise<SyncReport> {
  const plan = await pipeline.plan(source, target, target.capabilities, spool, records?.problem);
  const refusals = checkGuards(plan, limit);
  if (refusals.length === 0 && !plan.sourceHasDatabases) {
    throw invalidInput(`${source.label} shows no databases at all.`, 'Check the address, and what the login may see.');
  }
  const planned: SyncReport = {
    command: 'sync',
    status: refusals.length > 0 ? 'refused' : plan.notices.some(isProblem) ? 'partial' : 'done',
    job: plan.job,
    dryRun: job.dryRun ?? false,
    ...pipeline.summarize(plan, source, target),
    refusals,
    applied: zeroByAction(),
  };
  onPlan?.(planned);
  if (planned.dryRun || planned.status === 'refused') {
    await records?.unapplied(plan);
    return planned;
  }
  throwIfInterrupted(job.signal);

  const [comparison, { context }] = [pipeline.comparison(target.capabilities), pipeline.run];
  const { applied, notices, stoppedBy } = await applyPlan({
    plan,
    source,
    target,
    comparison,
    context,
    journal: records,
  });
  const report = { ...planned, applied, notices: [...planned.notices, ...notices] };
  if (stoppedBy === undefined) return { ...report, status: report.notices.some(isProblem) ? 'partial' : 'done' };
  const { code, message, hint } = stoppedBy;
  return { ...report, status: code === 'interrupted' ? 'interrupted' : 'stopped', error: { code, message, hint } };
}
