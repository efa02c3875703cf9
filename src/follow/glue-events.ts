import { withoutEnvelope } from '../cloud/sns.js';
import { Fields, parseJson, ShapeError } from '../support/fields.js';
import type { Dirty, PartitionHint } from './dirty.js';

/** Marks what one of Glue's EventBridge events says to read again. One that cannot be read marks all, and the reason is returned. */
export function markGlueEvent(body: string, dirty: Dirty): string | undefined {
  try {
    const event = new Fields(parseJson(withoutEnvelope(body)));
    // A broad rule also brings the events of jobs and crawlers, and a schedule its own.
    if (!event.name('detail-type').startsWith('Glue Data Catalog')) return undefined;
    const detail = new Fields(event.raw.detail, 'detail.');
    const database = detail.name('databaseName');
    const table = detail.text('tableName');
    const change = detail.text('typeOfChange');
    const tables = detail.texts('changedTables');
    const partitions = detail.texts('changedPartitions');
    if (table) {
      dirty.addTable(
        database,
        table,
        partitions.length > 0 || change === 'UpdateTable' ? partitions.map(hintOf) : 'all',
      );
    } else if (change === 'UpdateDatabase') dirty.addDatabase(database);
    else if (tables.length === 0 || change === 'DeleteDatabase') dirty.add([database]);
    else for (const name of tables) dirty.add([database, name]);
    return undefined;
  } catch (error) {
    if (!(error instanceof ShapeError)) throw error;
    dirty.everything = 'an event could not be read';
    return error.message;
  }
}

/** Glue writes `2018,01` or `[2018, 01]`, and escapes nothing. A value with a comma gives the wrong count, so the table is read whole. */
function hintOf(text: string): PartitionHint {
  const inner = /^\[(.*)\]$/s.exec(text)?.[1];
  return () => [text.split(','), ...(inner === undefined ? [] : [inner.split(', ')])];
}
