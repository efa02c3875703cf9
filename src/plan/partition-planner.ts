import type { CatalogReader } from '../catalog/catalog.js';
import { type PageRef, PartitionSet, putPage } from '../catalog/partition-pages.js';
import type { Meter } from '../catalog/progress.js';
import { withPartitionStatistics } from '../catalog/with-statistics.js';
import type { FieldDifference } from '../model/differences.js';
import { pathBelow } from '../model/locations.js';
import { partitionKey, partitionName, qualifiedName } from '../model/names.js';
import type { Partition, Table } from '../model/objects.js';
import { dataLocation, isPartitioned } from '../model/table-traits.js';
import { Fitter } from '../rewrite/fitter.js';
import { allFinished } from '../support/concurrency.js';
import { failsAlone, MetaferryError, throwIfInterrupted } from '../support/errors.js';
import type { Spool } from '../support/spool.js';
import type { Action, LocationPair, PartitionChange, PartitionChanges } from './changes.js';
import { keepingStatistics } from './comparison.js';
import { type Notices, remarkOf } from './notices.js';
import type { PartitionPages } from './plan.js';
import { dropsStatistics, NEEDS_PRUNE, NOT_COVERED, type Planning, provesAbsence } from './planning.js';

const USUAL_PAGE_SIZE = 1000;
const LISTED_OF_EACH_ACTION = 3;

export interface PartitionSubject {
  readonly source: Table;
  readonly desired: Table;
  /** The target's table, if its partitions live on. */
  readonly current: Table | undefined;
  /** Whether partitions that only the target has are the job's to drop. */
  readonly isOwned: boolean;
  /** The table's own folder, if it is listed for copying; partitions inside it then need no line. */
  readonly listedLocation: LocationPair | undefined;
  readonly notices: Notices;
}

export interface PartitionPlan {
  readonly changes: PartitionChanges;
  readonly pages: PartitionPages;
  readonly inTarget: number;
  readonly locations: readonly LocationPair[];
}

export async function planPartitions(
  planning: Planning,
  subject: PartitionSubject,
  meter: Meter,
): Promise<PartitionPlan> {
  const isSelected = planning.partitionFilter.forTable(subject.source);
  const [sources, targets] = await allFinished([
    readAll(planning, planning.source, subject.source, isSelected, meter),
    readAll(planning, planning.target, subject.current, isSelected),
  ]);
  planning.totals.source.partition += sources.size;
  planning.totals.target.partition += targets.size;
  const planner = new PartitionPlanner(planning, subject);
  for (const [someSources = [], someTargets = []] of PartitionSet.rounds([sources, targets])) {
    planner.compare(someSources, someTargets);
  }
  return { ...planner.finish(), inTarget: targets.size };
}

async function readAll(
  { spool, context, kinds }: Planning,
  reader: CatalogReader,
  table: Table | undefined,
  isSelected: ((partition: Partition) => boolean) | undefined,
  meter?: Meter,
): Promise<PartitionSet> {
  const set = new PartitionSet(spool);
  if (table === undefined || !isPartitioned(table)) return set;
  for await (const page of reader.partitions(table)) {
    throwIfInterrupted(context.signal);
    const selected = isSelected ? page.filter(isSelected) : page;
    for (const partition of kinds.includes('statistics')
      ? await withPartitionStatistics(reader, table, selected)
      : selected)
      set.add(partition);
    meter?.add(0, page.length);
  }
  return set;
}

class PageWriter {
  count = 0;
  readonly #spool: Spool;
  readonly #size: number;
  readonly #pages: PageRef[] = [];
  #held: Partition[] = [];

  constructor(spool: Spool, size: number) {
    this.#spool = spool;
    this.#size = size;
  }

  add(partition: Partition): void {
    this.count++;
    if (this.#held.push(partition) === this.#size) this.flush();
  }

  flush(): PageRef[] {
    if (this.#held.length > 0) this.#pages.push(putPage(this.#spool, this.#held));
    this.#held = [];
    return this.#pages;
  }
}

class PartitionPlanner {
  readonly #planning: Planning;
  readonly #subject: PartitionSubject;
  readonly #tableName: string;
  readonly #dropsStatistics: boolean;
  readonly #desire: (source: Partition) => Partition;
  readonly #pages: Record<Action | 'before', PageWriter>;
  readonly #listed: PartitionChange[] = [];
  readonly #locations: LocationPair[] = [];

  constructor(planning: Planning, subject: PartitionSubject) {
    this.#planning = planning;
    this.#subject = subject;
    this.#dropsStatistics = dropsStatistics(planning, subject.source);
    this.#tableName = qualifiedName(subject.desired);
    const remarks = subject.notices.remarksOn('partition', this.#tableName);
    const rewrite = planning.rewriter.partitions(remarks);
    const fitter = new Fitter(planning.capabilities, remarks);
    this.#desire = (source) => fitter.partition(subject.desired, rewrite(source));
    const writer = (): PageWriter =>
      new PageWriter(planning.spool, planning.capabilities.partitionsPerPage ?? USUAL_PAGE_SIZE);
    this.#pages = { create: writer(), update: writer(), drop: writer(), before: writer() };
  }

  /** Partitions with equal values must come in the same call. */
  compare(sources: readonly Partition[], targets: readonly Partition[]): void {
    // An entry is the target's partition until the source's has been seen, and null afterwards.
    const unmatched = new Map<string, Partition | null>();
    for (const partition of targets) unmatched.set(partitionKey(partition), partition);
    for (const source of sources) {
      const key = partitionKey(source);
      const current = unmatched.get(key);
      unmatched.set(key, null);
      try {
        if (current === null) throw new MetaferryError('rejected', 'the source holds it twice; the first was taken');
        this.#compareOne(source, current);
      } catch (error) {
        if (!failsAlone(error)) throw error;
        this.#subject.notices.addForPartition(this.#tableName, this.#name(source), remarkOf(error));
      }
    }
    for (const current of unmatched.values()) if (current) this.#onlyInTarget(current);
  }

  finish(): Omit<PartitionPlan, 'inTarget'> {
    const { create, update, drop, before } = this.#pages;
    const befores = before.flush();
    return {
      changes: { create: create.count, update: update.count, drop: drop.count, listed: this.#listed },
      pages: {
        create: create.flush(),
        update: update.flush().map((after, index) => ({ before: befores[index] as PageRef, after })),
        drop: drop.flush(),
      },
      locations: this.#locations,
    };
  }

  #compareOne(source: Partition, current: Partition | undefined): void {
    const desired = keepingStatistics(this.#dropsStatistics ? undefined : current, this.#desire(source));
    const { comparison, settling } = this.#planning;
    if (current && comparison.plainlyEqual(current, desired)) return;
    const update = current && { before: current, ...comparison.reconcile(current, desired) };
    if (update?.differences.length === 0) return;
    if (settling.isRecent(source, current)) {
      this.#subject.notices.addForPartition(this.#tableName, this.#name(source), settling.remark);
      return;
    }
    if (update) this.#pages.before.add(update.before);
    this.#record(update ? 'update' : 'create', update?.after ?? desired, update?.differences);
    if (this.#planning.listLocations) this.#listLocation(dataLocation(source), dataLocation(desired));
  }

  #onlyInTarget(current: Partition): void {
    const { source, isOwned, notices } = this.#subject;
    const { settling, prune } = this.#planning;
    let reason = settling.isRecent(current) ? settling.remark : prune ? undefined : NEEDS_PRUNE;
    if (!isOwned) reason = { type: 'kept', code: 'not-owned', message: "its table is not this job's" };
    if (!provesAbsence(this.#planning, 'partition', source.database, source.name)) reason = NOT_COVERED;
    if (reason) notices.addForPartition(this.#tableName, this.#name(current), reason);
    else this.#record('drop', current);
  }

  #record(action: Action, partition: Partition, differences: readonly FieldDifference[] = []): void {
    const pages = this.#pages[action];
    pages.add(partition);
    if (this.#planning.listAllPartitions || pages.count <= LISTED_OF_EACH_ACTION) {
      this.#listed.push({ action, name: this.#name(partition), differences });
    }
  }

  #listLocation(source: string | undefined, target: string | undefined): void {
    if (source === undefined || target === undefined) return;
    const folder = this.#subject.listedLocation;
    const rest = folder && pathBelow(folder.source, source);
    if (!folder || rest === undefined || rest !== pathBelow(folder.target, target))
      this.#locations.push({ source, target });
  }

  #name({ values }: Partition): string {
    return partitionName(this.#subject.desired.partitionKeys, values);
  }
}
