// Spark keeps its own schema of a table in parameters, split into numbered parts when it is long.

import { isRecord } from '../support/collections.js';
import { parseJson } from '../support/fields.js';
import type { Parameters } from './objects.js';
import { getParameter } from './parameters.js';

const SCHEMA = 'spark.sql.sources.schema';

function splitSchema(parameters: Parameters): string | undefined {
  const count = Number(getParameter(parameters, `${SCHEMA}.numParts`));
  if (!Number.isInteger(count) || count < 1) return undefined;
  let text = '';
  for (let index = 0; index < count; index++) {
    const part = getParameter(parameters, `${SCHEMA}.part.${index}`);
    if (part === undefined) return undefined;
    text += part;
  }
  return text;
}

/** Spark refuses such a table as corrupted. */
export function hasIncompleteSparkSchema(parameters: Parameters): boolean {
  if (getParameter(parameters, SCHEMA) !== undefined || splitSchema(parameters) !== undefined) return false;
  return Object.keys(parameters).some((key) => key.startsWith(`${SCHEMA}.`));
}

const HIVE_TYPE_NAMES = new Map([
  ['integer', 'int'],
  ['long', 'bigint'],
  ['short', 'smallint'],
  ['byte', 'tinyint'],
]);

/** The Hive type of a primitive column, as Spark's schema has it. */
export function sparkColumnType(parameters: Parameters, column: string): string | undefined {
  const schema = parseJson(getParameter(parameters, SCHEMA) ?? splitSchema(parameters) ?? '');
  const fields: unknown[] = isRecord(schema) && Array.isArray(schema.fields) ? schema.fields : [];
  const field = fields.filter(isRecord).find(({ name }) => String(name).toLowerCase() === column.toLowerCase());
  const declared = isRecord(field?.metadata) ? field.metadata.__CHAR_VARCHAR_TYPE_STRING : undefined;
  const type = declared ?? field?.type;
  return typeof type === 'string' ? (HIVE_TYPE_NAMES.get(type) ?? type) : undefined;
}
