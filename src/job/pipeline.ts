import type { Capabilities } from '../catalog/capabilities.js';
import type { Catalog } from '../catalog/catalog.js';
import type { SelectableKind } from '../model/objects.js';
import { Comparison } from '../plan/comparison.js';
import type { ProblemListener } from '../plan/notices.js';
import { Ownership, type OwnershipMode } from '../plan/ownership.js';
import { changesOf, countChanges, type Plan } from '../plan/plan.js';
import { makePlan } from '../plan/planner.js';
import { Settling } from '../plan/settling.js';
import { PartitionFilter } from '../policy/partition-filter.js';
import { Selection } from '../policy/selection.js';
import { Rewriter } from '../rewrite/rewriter.js';
import type { StoreDefaults } from '../storage/store.js';
import { closing } from '../support/concurrency.js';
import { maskSecrets } from '../support/secrets.js';
import type { Spool } from '../support/spool.js';
import { checkJobName, parseKinds, type SyncOptions } from './options.js';
import { type DiffReport, REPORT_VERSION } from './reports.js';
import { Run } from './run.js';

/** Every way of describing a job becomes one of these. */
export interface Job extends SyncOptions {
  readonly ownership: OwnershipMode;
  /** For a source that no one address names. */
  readonly openSource?: (run: Run) => Promise<Catalog>;
  /** Helps to reach `records`. */
  readonly storeDefaults?: StoreDefaults;
  /** A dry run keeps no records, unless they are its purpose. */
  readonly recordsPlan?: boolean;
}

type Summary = Omit<DiffReport, 'command' | 'status'>;

/** The stages from reading to the plan, which `diff` and `sync` share. Making one checks the job before any connection. */
export class Pipeline {
  readonly run: Run;
  readonly #job: Job;
  readonly #kinds: readonly SelectableKind[];
  readonly #selection: Selection;
  readonly #partitionFilter: PartitionFilter;
  readonly #rewriter: Rewriter;

  constructor(job: Job) {
    this.run = new Run(job);
    this.#job = job;
    this.#kinds = parseKinds(job.objects);
    this.#selection = new Selection(job);
    this.#partitionFilter = new PartitionFilter(job.partitionFilters ?? []);
    this.#rewriter = new Rewriter(job, (database, table) => this.#selection.table(database, table));
    if (job.name !== undefined) checkJobName(job.name);
  }

  comparison(capabilities: Capabilities): Comparison {
    return new Comparison(this.#job, capabilities);
  }

  /** Both sides are read only for as long as this takes. */
  async plan(
    source: Catalog,
    target: Catalog,
    capabilities: Capabilities,
    spool: Spool,
    onProblem?: ProblemListener,
  ): Promise<Plan> {
    const job = this.#job;
    return closing(await source.read(), async (sourceReader) =>
      closing(await target.read(), async (targetReader) => {
        const [name = 'unnamed', ...formerNames] =
          job.name === undefined ? await sourceReader.identities() : [job.name];
        const known = [sourceReader, targetReader].flatMap(({ coverage }) => (coverage ? [coverage.kinds] : []));
        const kinds = this.#kinds.filter((kind) => known.every((held) => held.includes(kind)));
        // No one expects functions of an export by AWS's script, unless they say so.
        const missed = this.#kinds.filter((kind) => !kinds.includes(kind) && (kind !== 'function' || job.objects));
        if (missed.length > 0)
          this.run.warn(
            `The snapshot holds no ${missed.map((kind) => kind.replace(/s?$/, 's')).join(' or ')}, so those are left out.`,
          );
        return makePlan({
          isOneCatalog: source.endpoint === target.endpoint && job.ownership !== 'compare',
          partitionFilter: this.#partitionFilter,
          settling: new Settling(job.settleMinutes ?? 0),
          onProblem,
          source: sourceReader,
          sourceLabel: source.label,
          target: targetReader,
          capabilities,
          kinds,
          selection: this.#selection,
          rewriter: this.#rewriter,
          comparison: this.comparison(capabilities),
          ownership: new Ownership(job.ownership, [name, ...formerNames], job.adopt ?? false),
          prune: job.prune ?? false,
          listAllPartitions: job.allPartitions ?? false,
          listLocations: job.listLocations ?? false,
          concurrency: Math.max(source.concurrency, target.concurrency),
          spool,
          context: this.run.context,
        });
      }),
    );
  }

  summarize(plan: Plan, source: Catalog, target: Catalog): Summary {
    const locations = plan.locations.map((pair) => ({
      source: maskSecrets(pair.source),
      target: maskSecrets(pair.target),
    }));
    return {
      version: REPORT_VERSION,
      source: source.label,
      target: target.label,
      totals: plan.totals,
      planned: countChanges(plan),
      changes: changesOf(plan),
      notices: plan.notices,
      warnings: this.run.warnings,
      locations: this.#job.listLocations ? locations : undefined,
    };
  }
}
