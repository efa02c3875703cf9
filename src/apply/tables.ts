import type { CatalogReader } from '../catalog/catalog.js';
import { qualifiedName } from '../model/names.js';
import type { Table } from '../model/objects.js';
import type { TableStep } from '../plan/plan.js';
import { chunks, groupBy } from '../support/collections.js';
import { forEachConcurrently } from '../support/concurrency.js';
import { failsAlone, type MetaferryError, throwIfInterrupted } from '../support/errors.js';
import { type Applying, attempt, repeatIfUnknown, requireStillAbsent, writeOrFind } from './applying.js';
import { applyPartitions } from './partitions.js';

const TABLES_PER_BATCH = 100;

/**
 * Each table is followed at once by its partitions, so that few tables are ever seen without them.
 * New tables that have none go in batches.
 */
export async function applyTables(applying: Applying, steps: readonly TableStep[]): Promise<void> {
  const isBare = (step: TableStep): boolean => step.write === 'create' && step.change.partitions === undefined;
  const bare = [...groupBy(steps.filter(isBare), (step) => step.database).values()];
  const work = [
    ...steps.filter((step) => !isBare(step)).map((step) => () => applyTable(applying, step)),
    ...bare
      .flatMap((inDatabase) => chunks(inDatabase, TABLES_PER_BATCH))
      .map((batch) => () => createBatch(applying, batch)),
  ];
  await forEachConcurrently(work, applying.target.concurrency, (run) => run());
}

async function applyTable(applying: Applying, step: TableStep): Promise<void> {
  const { before, after } = applying.plan.spool.get(step.tables);
  if (before && (step.write === 'drop' || step.write === 'replace') && !(await dropTable(applying, step, before)))
    return;
  if (after === undefined) return;
  if (step.write === 'update' && before) {
    const update = (): Promise<void> => applying.writer.updateTable({ before, after });
    const done = await attempt(applying, 'update', 'table', step.change.name, () =>
      writeOrFind(applying, after, update, finder(after)),
    );
    if (!done) return;
  } else if (step.write !== 'none' && !(await createTable(applying, after))) {
    return;
  }
  await applyPartitions(applying, step, after);
}

async function createBatch(applying: Applying, steps: readonly TableStep[]): Promise<void> {
  throwIfInterrupted(applying.signal);
  const tables = steps.flatMap((step) => applying.plan.spool.get(step.tables).after ?? []);
  const failures = await applying.writer.createTables(tables).catch((error: unknown) => {
    if (!failsAlone(error)) throw error;
    return tables.map((item) => ({ item, error }));
  });
  const failed = new Set(failures.map(({ item }) => item));
  for (const table of tables)
    if (!failed.has(table)) applying.journal?.written('create', 'table', qualifiedName(table));
  applying.applied.create.table += tables.length - failures.length;
  applying.meter.add(tables.length - failures.length);
  for (const { item, error } of failures) await createTable(applying, item, error);
}

/** `firstFailure` is how a first attempt, made as part of a batch, has already ended. */
function createTable(applying: Applying, table: Table, firstFailure?: MetaferryError): Promise<boolean> {
  let known = firstFailure;
  const create = async (): Promise<void> => {
    const error = known ?? (await applying.writer.createTables([table]))[0]?.error;
    known = undefined;
    if (error) throw error;
  };
  return attempt(applying, 'create', 'table', qualifiedName(table), () =>
    writeOrFind(applying, table, create, finder(table)),
  );
}

function dropTable(applying: Applying, { change, source, write }: TableStep, table: Table): Promise<boolean> {
  return attempt(applying, 'drop', 'table', change.name, async () => {
    if (write === 'drop') {
      await requireStillAbsent(
        applying,
        async (reader) => (await reader.table(source.database, source.name)) !== undefined,
      );
    }
    await repeatIfUnknown(() => applying.writer.dropTable(table));
    applying.applied.drop.partition += change.partitions?.drop ?? 0;
    applying.meter.add(change.partitions?.drop ?? 0);
  });
}

function finder({ database, name }: Table): (reader: CatalogReader) => Promise<Table | undefined> {
  return (reader) => reader.table(database, name);
}
