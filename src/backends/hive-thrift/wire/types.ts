// Describes Thrift structs as data, from which both their TypeScript types and their encoding follow.

export const TAG = {
  stop: 0,
  bool: 2,
  byte: 3,
  double: 4,
  i16: 6,
  i32: 8,
  i64: 10,
  string: 11,
  struct: 12,
  map: 13,
  set: 14,
  list: 15,
} as const;

export type Type<T = unknown> = {
  /** Never set: it only carries the TypeScript type. */
  readonly value?: T;
} & (
  | { readonly kind: 'bool' | 'double' | 'i16' | 'i32' | 'i64' | 'string' | 'binary'; readonly tag: number }
  | { readonly kind: 'list'; readonly tag: number; readonly item: Type }
  | { readonly kind: 'map' | 'pairs'; readonly tag: number; readonly key: Type; readonly item: Type }
  | {
      readonly kind: 'struct';
      readonly tag: number;
      readonly fields: readonly Field[];
      readonly byId: readonly (Field | undefined)[];
    }
);

export interface Field {
  readonly id: number;
  readonly name: string;
  readonly type: Type;
}

export type ValueOf<T> = T extends { readonly value?: infer V } ? V : never;
export type Fields = Readonly<Record<string, readonly [id: number, type: Type]>>;
/** Any field may be missing: which are sent depends on the server's version. */
export type StructOf<F extends Fields> = { readonly [K in keyof F]?: ValueOf<F[K][1]> };

export const bool: Type<boolean> = { kind: 'bool', tag: TAG.bool };
export const double: Type<number> = { kind: 'double', tag: TAG.double };
export const i16: Type<number> = { kind: 'i16', tag: TAG.i16 };
export const i32: Type<number> = { kind: 'i32', tag: TAG.i32 };
export const i64: Type<bigint> = { kind: 'i64', tag: TAG.i64 };
export const string: Type<string> = { kind: 'string', tag: TAG.string };
export const binary: Type<Buffer> = { kind: 'binary', tag: TAG.string };

export function list<T>(item: Type<T>): Type<readonly T[]> {
  return { kind: 'list', tag: TAG.list, item };
}

/** A map with text for keys. */
export function map<T>(item: Type<T>): Type<Readonly<Record<string, T>>> {
  return { kind: 'map', tag: TAG.map, key: string, item };
}

/** A map with any other keys. */
export function pairs<K, T>(key: Type<K>, item: Type<T>): Type<readonly (readonly [K, T])[]> {
  return { kind: 'pairs', tag: TAG.map, key, item };
}

export function struct<const F extends Fields>(described: F): Type<StructOf<F>> {
  const fields = Object.entries(described).map(([name, [id, type]]) => ({ id, name, type }));
  const byId: Field[] = [];
  for (const field of fields) byId[field.id] = field;
  return { kind: 'struct', tag: TAG.struct, fields, byId };
}

/** Bytes that are not what Thrift's binary protocol allows, or that pass our limits. */
export class WireError extends Error {}
