import { invalidInput } from '../support/errors.js';
import { formatNumber, listSome, plural } from '../support/text.js';
import type { Counts } from './changes.js';
import { countChanges, hasDrops, type Plan } from './plan.js';

/** Why a run wrote nothing. */
export interface Refusal {
  readonly code: 'empty-source' | 'max-drop' | 'target-changed' | 'overlap';
  readonly message: string;
}

export type DropLimit = { readonly count: number } | { readonly percent: number };

/** Enough for a few retired tables and for even two days' retention, and far short of a wipe. */
const DEFAULT_PERCENT = { table: 25, partition: 50, function: 25 } as const;

/** In a large catalog, one table's partitions are a small share of all, so a table that loses all of these is judged alone. */
export const MANY_PARTITIONS = 20;

export function parseDropLimit(limit: string | number): DropLimit {
  const [, count, percent] = /^(?:(\d+)|(\d+(?:\.\d+)?)\s*%)$/.exec(String(limit).trim()) ?? [];
  if (count !== undefined) return { count: Number(count) };
  if (percent !== undefined && Number(percent) <= 100) return { percent: Number(percent) };
  throw invalidInput(`"${limit}" is no limit on drops.`, 'Give --max-drop a count such as 20, or a share up to 100%.');
}

/** For a plan that is one of a series, each of which sees only a part of the catalog. */
export interface DropHistory {
  readonly owned: Counts;
  /** By the earlier plans that still count. */
  readonly dropped: Counts;
}

/** Partitions that go with their table are not counted again. */
export function countDrops(plan: Plan): Counts {
  const partition = plan.tables.reduce(
    (sum, { change, pages }) => sum + (pages.drop.length > 0 ? (change.partitions?.drop ?? 0) : 0),
    0,
  );
  return { ...countChanges(plan).drop, partition };
}

/** Judges a plan's drops as a whole, before the first write. */
export function checkGuards(plan: Plan, limit: DropLimit | undefined, history?: DropHistory): Refusal[] {
  if (plan.sourceIsEmpty && hasDrops(plan)) {
    const message =
      'The source shows no tables at all, which is also how missing permissions look, so nothing is dropped. ' +
      'Check the address, and what the login may see.';
    return [{ code: 'empty-source', message }];
  }
  const emptied = plan.tables.filter(({ emptiesTable }) => emptiesTable);
  if (!limit && emptied.length > 0) {
    const names = listSome(emptied.map(({ change }) => change.name));
    const message = `The plan drops every partition of ${names}. If that is intended, pass --max-drop ${countChanges(plan).drop.partition}.`;
    return [{ code: 'max-drop', message }];
  }
  const drops = countDrops(plan);
  return (['table', 'partition', 'function'] as const).flatMap((kind): Refusal[] => {
    const earlier = history?.dropped[kind] ?? 0;
    const owned = Math.max(plan.owned[kind], history?.owned[kind] ?? 0) + earlier;
    const share = (percent: number): number => Math.floor((owned * percent) / 100);
    const allowed = !limit
      ? Math.max(1, share(DEFAULT_PERCENT[kind]))
      : 'count' in limit
        ? limit.count
        : share(limit.percent);
    const total = drops[kind] + earlier;
    if (drops[kind] === 0 || total <= allowed) return [];
    const message =
      `The plan drops ${formatNumber(drops[kind])} of the ${plural(owned, kind)} that this job owns` +
      `${earlier > 0 ? `, after ${formatNumber(earlier)} lately` : ''}, and the limit is ${formatNumber(allowed)}. ` +
      `If that is intended, pass --max-drop ${total}.`;
    return [{ code: 'max-drop', message }];
  });
}
