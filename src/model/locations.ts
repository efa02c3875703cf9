import { maskSecrets } from '../support/secrets.js';

const SCHEME = /^([a-z][a-z0-9+.-]*):/i;
// The `oss-dls` endpoints are another storage system, so they are not folded into the short form.
const OSS_LOGIN_AND_ENDPOINT = /^oss:\/\/(?:[^/:@]+:[^@]+@)?([^./]+)(?:\.oss-(?!dls)[a-z0-9-]+\.aliyuncs\.com)?/;

export function schemeOf(location: string): string | undefined {
  return SCHEME.exec(location)?.[1]?.toLowerCase();
}

/** One spelling for a place: `s3a` as `s3`, `file:///x` as `file:/x`, an OSS bucket without login or endpoint. */
export function canonicalLocation(location: string): string {
  const scheme = schemeOf(location);
  if (scheme === undefined) return location;
  const rest = location.slice(scheme.length);
  if (scheme === 's3a' || scheme === 's3n') return `s3${rest}`;
  if (scheme === 'oss') return `oss${rest}`.replace(OSS_LOGIN_AND_ENDPOINT, 'oss://$1');
  return scheme + rest.replace(/^:\/\/\//, ':/');
}

/** The bucket or name node of a location, as in `s3://lake`. One that names neither gives `hdfs:/`, or just `/`. */
export function fileSystemOf(location: string): string {
  const canonical = canonicalLocation(location);
  // A login may hold a slash.
  return (
    /^[a-z][a-z0-9+.-]*:(?:\/\/[^/]+|\/)?/i.exec(canonical.includes('@') ? maskSecrets(canonical) : canonical)?.[0] ??
    '/'
  );
}

/** Whether a location means something only on its own cluster. */
export function isClusterBound(location: string): boolean {
  return ['hdfs', 'viewfs', 'file', 'maprfs'].includes(schemeOf(location) ?? 'hdfs');
}

export function withoutTrailingSlash(location: string): string {
  let end = location.length;
  while (location[end - 1] === '/') end--;
  return location.slice(0, end);
}

/**
 * Whether a catalog that holds one may be left as it is when it should hold the other. Hadoop drops a trailing slash
 * and an empty authority by itself. The scheme, login and endpoint choose how files are reached, so they count.
 */
export function sameLocation(a: string | undefined, b: string | undefined): boolean {
  const plain = (location = ''): string => withoutTrailingSlash(location.replace(':///', ':/'));
  return a === b || plain(a) === plain(b);
}

/** What follows `prefix` in `location`, if that is the same place or inside it. `s3://ab` is not inside `s3://a`. */
export function pathBelow(prefix: string, location: string): string | undefined {
  const root = withoutTrailingSlash(canonicalLocation(prefix));
  const full = canonicalLocation(location);
  if (!full.startsWith(root)) return undefined;
  const rest = full.slice(root.length);
  return rest === '' || rest.startsWith('/') ? rest : undefined;
}

/** A location as Hadoop stores it: without doubled slashes, and on the default file system if it names no other. */
export function qualified(location: string, defaultFileSystem: string): string {
  const [, scheme, authority = '', path = ''] = /^([a-z][a-z0-9+.-]*:)?(\/\/[^/]*)?(.*)$/is.exec(location) ?? [];
  if (!path.startsWith('/')) return location;
  const isDefault = authority.length <= 2 && (scheme === undefined || defaultFileSystem.startsWith(scheme));
  return (isDefault ? defaultFileSystem : (scheme ?? '') + authority) + path.replace(/\/{2,}/g, '/');
}
