import type { Column, Partition } from './objects.js';

/** Hive's name for the partition of null and empty values. */
export const DEFAULT_PARTITION = '__HIVE_DEFAULT_PARTITION__';

const ESCAPED = /[\x00-\x1f\x7f"#%'*/:=?\\{[\]^]/g;

function escapePathPart(text: string): string {
  if (text === '') return DEFAULT_PARTITION;
  return text.replace(ESCAPED, (char) => `%${char.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`);
}

/** `dt=2026-01-01/region=us%2Feast`, by Hive's own escaping, which is not that of URLs. */
export function partitionName(keys: readonly Pick<Column, 'name'>[], values: readonly string[]): string {
  let name = '';
  for (const [index, value] of values.entries()) {
    const key = escapePathPart(keys[index]?.name.toLowerCase() ?? '?');
    name += `${index === 0 ? '' : '/'}${key}=${escapePathPart(value)}`;
  }
  return name;
}

/** The values in a partition's name, if Hive would have given exactly that name to exactly those values. */
export function valuesInPartitionName(keys: readonly Pick<Column, 'name'>[], name: string): string[] | undefined {
  const values = name.split('/').map((pair) => unescapePathPart(pair.slice(pair.indexOf('=') + 1)));
  return values.length === keys.length && partitionName(keys, values) === name ? values : undefined;
}

function unescapePathPart(text: string): string {
  if (!text.includes('%')) return text;
  return text.replace(/%([\da-f]{2})/gi, (_, code: string) => String.fromCharCode(Number.parseInt(code, 16)));
}

/** Text that is equal for two partitions exactly when their values are. */
export function partitionKey({ values }: Pick<Partition, 'values'>): string {
  let key = '';
  for (const value of values) key += `${value.length}:${value}`;
  return key;
}

export function qualifiedName(object: { readonly database: string; readonly name: string }): string {
  return `${object.database}.${object.name}`;
}

/** Every catalog that we write to keeps database, table and function names in lower case. */
export function foldName(name: string): string {
  return name.toLowerCase();
}
