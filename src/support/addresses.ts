import { resolve } from 'node:path';
import { invalidInput } from './errors.js';
import { MASK, maskSecrets } from './secrets.js';
import { closest, foldKey } from './text.js';

/** Undoes percent-escapes. Text with a stray `%` was never escaped, and stays as it is. */
export function unescapeAddressPart(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** The settings after an address's `?`. Names are matched whatever their letter case, `-` and `_`. */
export class AddressSettings {
  readonly #values = new Map<string, { name: string; value: string }>();
  readonly #asked = new Map<string, string>();

  constructor(query = '') {
    // An address pasted from hive-site.xml has its ampersands escaped.
    for (const pair of query.split(/&(?:amp;)?/).filter(Boolean)) {
      const [name = '', ...value] = pair.split('=');
      this.#values.set(foldKey(name), { name, value: unescapeAddressPart(value.join('=')) });
    }
  }

  /** The value under the first of these names that is present. */
  get(...names: string[]): string | undefined {
    for (const name of names) this.#asked.set(foldKey(name), name);
    return names.map((name) => this.#values.get(foldKey(name))?.value).find((value) => value !== undefined);
  }

  flag(...names: string[]): boolean | undefined {
    const value = this.get(...names)?.toLowerCase();
    if (value === undefined) return undefined;
    if (['', 'true', 'yes', '1'].includes(value)) return true;
    if (['false', 'no', '0'].includes(value)) return false;
    throw invalidInput(`The address setting ${names[0]} is neither true nor false.`);
  }

  /** Call once every known setting has been asked for: a misspelt one must not pass for none. */
  refuseUnknown(): void {
    for (const [key, { name }] of this.#values) {
      if (this.#asked.has(key)) continue;
      const near = closest(name, this.#asked.values());
      // What does not look like a name may be the rest of a password.
      const shown = near || /^[a-z][a-z_-]{2,30}$/i.test(name) ? ` "${name}"` : '';
      throw invalidInput(
        `The address has an unknown setting${shown}.`,
        near ? `Did you mean ${near}?` : `It takes ${[...this.#asked.values()].join(', ')}.`,
      );
    }
  }
}

export interface HostAndPort {
  readonly host: string;
  readonly port: number;
}

/** Reads `host`, `host:port` or `[::1]:port`. */
export function parseHost(text: string, defaultPort: number): HostAndPort | undefined {
  const [, bracketed, plain, digits] = /^(?:\[([\da-f:.]+)\]|([\w.-]+))(?::(\d{1,5}))?$/i.exec(text.trim()) ?? [];
  const host = bracketed ?? plain;
  const port = digits === undefined ? defaultPort : Number(digits);
  return host !== undefined && port >= 1 && port <= 65535 ? { host, port } : undefined;
}

export function formatHost({ host, port }: HostAndPort): string {
  return `${host.includes(':') ? `[${host}]` : host}:${port}`;
}

/** For telling whether two addresses reach the same server. */
export function canonicalHost({ host, port }: HostAndPort): string {
  return `${['127.0.0.1', '::1'].includes(host) ? 'localhost' : host.toLowerCase()}:${port}`;
}

/** The address with those of the settings that have a value added to its end. */
export function withSettings(
  address: string,
  settings: Readonly<Record<string, string | number | boolean | undefined>>,
): string {
  const pairs = Object.entries(settings).flatMap(([name, value]) =>
    value === undefined ? [] : `${name}=${encodeURIComponent(value)}`,
  );
  return pairs.length === 0 ? address : `${address}${address.includes('?') ? '&' : '?'}${pairs.join('&')}`;
}

/** For an address that has no login before its host. */
export function withoutSecretSettings(address: string): string {
  const [place = '', ...query] = address.split('?');
  const settings = query
    .join('?')
    .split(/&(?:amp;)?/)
    .filter((setting) => setting !== '' && !maskSecrets(`?${setting}`).includes(MASK));
  return settings.length > 0 ? `${place}?${settings.join('&')}` : place;
}

/** An address or location whose local path, if it has one, no longer depends on the working directory. */
export function fromFolder(folder: string, address: string): string {
  const [, scheme = '', path = '', query = ''] = /^(sqlite:(?:\/\/)?)?([^?]*)(.*)$/is.exec(address) ?? [];
  if (scheme === '' && /^[a-z][a-z0-9+]+:/i.test(address)) return address;
  return `${scheme && 'sqlite:'}${resolve(folder, path)}${query}`;
}
