import { groupBy } from '../../support/collections.js';
import { invalidInput } from '../../support/errors.js';
import { listSome } from '../../support/text.js';
import type { ColumnInfo } from './drivers/driver.js';
import { columnsOf, METASTORE_TABLES, type MetastoreTable } from './tables.js';

/** The tables and columns that one metastore really has. Vendors backport freely, so `VERSION` is not asked. */
export class Schema {
  readonly isLowerCase: boolean;
  readonly #label: string;
  readonly #tables = new Map<string, Map<string, ColumnInfo>>();

  constructor(columns: readonly ColumnInfo[], label: string, lowerCase: boolean | undefined) {
    const byTable = groupBy(columns, ({ table }) => table);
    // The setting only decides between two sets of tables: where there is one, that is the metastore.
    this.isLowerCase = byTable.has('tbls') && (lowerCase === true || !byTable.has('TBLS'));
    this.#label = label;
    for (const [table, infos] of byTable) {
      if (table !== (this.isLowerCase ? table.toLowerCase() : table.toUpperCase())) continue;
      this.#tables.set(table.toUpperCase(), new Map(infos.map((info) => [info.name.toUpperCase(), info])));
    }
    if (!this.has('TBLS')) {
      throw invalidInput(
        `${label} holds no Hive Metastore: it has no table TBLS that this login can see.`,
        'Name the metastore\'s own database. For a new one, run Hive\'s "schematool -initSchema" first.',
      );
    }
    const missing = Object.entries(METASTORE_TABLES).flatMap(([table, names]) =>
      this.has(table)
        ? names.filter((name) => !name.endsWith('?') && !this.has(table, name)).map((name) => `${table}.${name}`)
        : [table],
    );
    if (missing.length > 0) {
      throw invalidInput(
        `The metastore in ${label} lacks ${listSome(missing)}.`,
        'It must have the schema of Hive 2.3, 3.1 or 4, and the login must see all its tables.',
      );
    }
  }

  has(table: string, column?: string): boolean {
    return column === undefined ? this.#tables.has(table) : this.column(table, column) !== undefined;
  }

  column(table: string, column: string): ColumnInfo | undefined {
    return this.#tables.get(table)?.get(column);
  }

  /** A column that must be filled and that we do not know has a meaning that we would be guessing. */
  requireWritable(): void {
    const unknown = (Object.keys(METASTORE_TABLES) as MetastoreTable[]).flatMap((table) =>
      [...(this.#tables.get(table) ?? [])]
        .filter(([name, { isRequired }]) => isRequired && !columnsOf(table).includes(name))
        .map(([name]) => `${table}.${name}`),
    );
    if (unknown.length > 0) {
      throw invalidInput(
        `The metastore in ${this.#label} requires ${listSome(unknown)}, which metaferry does not know how to fill.`,
        'Give the column a default, or write through the metastore service.',
      );
    }
  }
}
