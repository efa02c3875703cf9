import type { Parameters } from './objects.js';

export function getParameter(parameters: Parameters, key: string): string | undefined {
  return Object.hasOwn(parameters, key) ? parameters[key] : undefined;
}

/** Adds an entry to a map that is still being built. Plain assignment would lose the key `__proto__`. */
export function setParameter(parameters: Record<string, string>, key: string, value: string): void {
  if (key !== '__proto__') parameters[key] = value;
  else Object.defineProperty(parameters, key, { value, enumerable: true, writable: true, configurable: true });
}

/** Applies `change` to each value; undefined removes the entry. Gives the same object when nothing changes. */
export function mapParameters(
  parameters: Parameters,
  change: (value: string, key: string) => string | undefined,
): Parameters {
  let copy: Record<string, string> | undefined;
  for (const key in parameters) {
    const value = parameters[key] as string;
    const changed = change(value, key);
    if (changed === value) continue;
    copy ??= { ...parameters };
    if (changed === undefined) delete copy[key];
    else setParameter(copy, key, changed);
  }
  return copy ?? parameters;
}

export function filterParameters(parameters: Parameters, keep: (key: string) => boolean): Parameters {
  return mapParameters(parameters, (value, key) => (keep(key) ? value : undefined));
}

/** Whether a parameter says `true`, in any letter case, as Hive reads its flags. */
export function isFlagSet(parameters: Parameters, key: string): boolean {
  return getParameter(parameters, key)?.toLowerCase() === 'true';
}

export function isEmpty(parameters: Parameters): boolean {
  for (const _ in parameters) return false;
  return true;
}

/** For maps from a service written in Java, which may be null or hold nulls. Hive leaves those entries out too. */
export function withoutNulls(parameters: Parameters | null | undefined): Parameters {
  return parameters ? mapParameters(parameters, (value) => value ?? undefined) : {};
}
