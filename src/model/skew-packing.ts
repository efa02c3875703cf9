// Glue, and the export format made for it, hold a list of skewed values as one text: each value's length, a mark,
// and the value. AWS's Hive client marks with `$` and counts UTF-16 units; its script marks with `%` and counts
// code points.
import { skewOf } from './normalize.js';
import type { Skew } from './objects.js';

export interface PackedSkew {
  readonly columns: readonly string[];
  readonly values: readonly string[];
  readonly locations: Readonly<Record<string, string>>;
}

export function packSkew({ columns, values, locations }: Skew): PackedSkew {
  const pack = (list: readonly string[]): string => list.map((value) => `${value.length}$${value}`).join('');
  return {
    columns,
    values: values.map(pack),
    locations: Object.fromEntries(locations.map((entry) => [pack(entry.values), entry.location])),
  };
}

export function unpackSkew({ columns, values, locations }: PackedSkew): Skew | undefined {
  const unpack = (text: string): string[] => unpackList(text.split(''), '$') ?? unpackList([...text], '%') ?? [text];
  return skewOf(
    columns,
    values.map(unpack),
    Object.entries(locations).map(([key, location]) => ({ values: unpack(key), location })),
  );
}

function unpackList(units: readonly string[], mark: string): string[] | undefined {
  const values: string[] = [];
  for (let at = 0; at < units.length; ) {
    const markAt = units.indexOf(mark, at);
    const digits = units.slice(at, Math.max(at, markAt)).join('');
    at = markAt + 1 + Number(digits);
    if (!/^\d+$/.test(digits) || at > units.length) return undefined;
    values.push(units.slice(markAt + 1, at).join(''));
  }
  return values;
}
