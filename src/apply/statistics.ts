import type { ItemFailure, StatisticsChange } from '../catalog/catalog.js';
import type { Partition, Table } from '../model/objects.js';
import { sameStatistics } from '../model/statistics.js';
import { hasCode } from '../support/errors.js';
import { type Applying, MOST_TRIES } from './applying.js';

/** What makes the statistics of `before` into those of `after`, if anything does. */
export function statisticsChange(before: Table | Partition | undefined, after: Table | Partition): StatisticsChange[] {
  const old = before?.statistics ?? [];
  const wanted = after.statistics;
  if (wanted === undefined) return [];
  const put = wanted.filter(
    (one) =>
      !sameStatistics(
        one,
        old.find(({ column }) => column === one.column),
      ),
  );
  const remove = old.map(({ column }) => column).filter((column) => !wanted.some((one) => one.column === column));
  return put.length + remove.length === 0 ? [] : [{ partition: 'values' in after ? after : undefined, put, remove }];
}

/** Writing statistics twice does no harm, so a change in doubt is simply made again. */
export async function applyStatistics(
  { writer }: Applying,
  table: Table,
  changes: readonly StatisticsChange[],
): Promise<ItemFailure<StatisticsChange>[]> {
  const failures: ItemFailure<StatisticsChange>[] = [];
  for (let open = changes, tries = 1; open.length > 0; tries++) {
    const failed = await writer.writeStatistics(table, open);
    const isInDoubt = ({ error }: ItemFailure<StatisticsChange>): boolean =>
      hasCode(error, 'outcome-unknown') && tries < MOST_TRIES;
    failures.push(...failed.filter((failure) => !isInDoubt(failure)));
    open = failed.filter(isInDoubt).map(({ item }) => item);
  }
  return failures;
}
