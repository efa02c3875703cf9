import { isUnreadable, type TableEntry } from '../catalog/catalog.js';
import type { Meter } from '../catalog/progress.js';
import { foldName } from '../model/names.js';
import type { Table } from '../model/objects.js';
import { compareText, getOrCreate } from '../support/collections.js';
import { allFinished } from '../support/concurrency.js';
import { throwIfInterrupted } from '../support/errors.js';
import type { Spooled } from '../support/spool.js';
import { type DatabasePair, nameCollision } from './database-pairs.js';
import type { Planning } from './planning.js';

/** A selected table on either side or both. */
export interface TablePair {
  /** In the target, as `database.table`. */
  readonly name: string;
  readonly sourceName: { readonly database: string; name: string };
  source?: Spooled<Table>;
  current?: Spooled<Table>;
  /** Set when either side cannot be read, which rules out any change. */
  unreadable?: string;
}

export interface TableListing {
  readonly pairs: readonly TablePair[];
  /** All the tables of the database, selected or not. */
  readonly inSource: number;
  readonly inTarget: number;
}

export async function pairTables(planning: Planning, database: DatabasePair, meter: Meter): Promise<TableListing> {
  const { selection, rewriter, spool, kinds } = planning;
  const wanted = kinds.includes('table') || kinds.includes('partition');
  const isSelected = (name: string | undefined): boolean =>
    wanted && name !== undefined && selection.table(database.sourceName, name);
  const pairs = new Map<string, TablePair>();
  const pairFor = (name: string, sourceName: string): TablePair =>
    getOrCreate(pairs, name, () => ({
      name: `${database.name}.${name}`,
      sourceName: { database: database.sourceName, name: sourceName },
    }));
  const seen = { source: 0, target: 0 };

  const read = async (
    side: 'source' | 'target',
    where: string | undefined,
    sourceNameOf: (name: string) => string | undefined,
    add: (entry: TableEntry) => void,
  ): Promise<void> => {
    if (where === undefined) return;
    const accept = (name: string): boolean => {
      seen[side]++;
      return isSelected(sourceNameOf(name));
    };
    for await (const page of planning[side].tables(where, accept)) {
      throwIfInterrupted(planning.context.signal);
      page.forEach(add);
      planning.totals[side].table += page.length;
      if (side === 'source') meter.add(page.length);
    }
  };

  const named = new Map<string, string>();
  const addSource = (entry: TableEntry): void => {
    const name = rewriter.names.table(entry.name);
    const pair = pairFor(name, entry.name);
    const qualified = `${database.sourceName}.${entry.name}`;
    const rival = named.get(foldName(entry.name));
    if (rival) throw nameCollision('tables', rival, qualified, pair.name);
    named.set(foldName(entry.name), qualified);
    pair.sourceName.name = entry.name;
    if (isUnreadable(entry)) pair.unreadable = `it cannot be read in the source: ${entry.unreadable}`;
    else pair.source = spool.put(entry);
  };
  const addTarget = (entry: TableEntry): void => {
    const pair = pairFor(entry.name, rewriter.names.sourceTable(entry.name) ?? entry.name);
    if (isUnreadable(entry)) pair.unreadable = `it cannot be read in the target: ${entry.unreadable}`;
    else pair.current = spool.put(entry);
  };
  await allFinished([
    read('source', database.source?.name, (name) => name, addSource),
    read('target', database.current?.name, (name) => rewriter.names.sourceTable(name), addTarget),
  ]);
  const inOrder = [...pairs.values()].sort((a, b) => compareText(a.name, b.name));
  return { pairs: inOrder, inSource: seen.source, inTarget: seen.target };
}
