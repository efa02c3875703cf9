export const MASK = '***';

const SECRET_WORD = 'password|passwd|pwd|pass(?![a-z])|secret|token|credential|(?:access|private|account|api)[._-]?key';
const SECRET_KEY = new RegExp(`${SECRET_WORD}|jaas\\.config`, 'i');
// Alibaba's secrets can hold a slash, so in their locations the login ends only at the `@`.
const OBJECT_STORE_LOGIN = /\b((?:oss|s3[an]?):\/\/)[^\s/:@]{1,256}:[^\s@]{1,256}@/gi;
// After `host:8020/` comes a path, whatever it holds.
const URL_PASSWORD = /(:\/\/[^\s/:@]{0,256}:)(?!\d+[/,])[^\s@]{0,512}(?:@[^\s/]{0,512})?@/g;
const ORACLE_PASSWORD = /(jdbc:oracle:\w+:[^\s/@]{1,256}\/)[^\s@]{1,256}@/gi;
const SECRET_SETTING = new RegExp(
  `((?:^|[?&;\\s])(?:[\\w.-]{0,40}(?:${SECRET_WORD})[\\w.-]{0,40}|sig|[\\w-]{0,10}signature)=)(?:"[^"]*"|'[^']*'|[^&;\\s"]*)`,
  'gi',
);

/** Hides logins inside URLs and connection strings, wherever in the text they stand. */
export function maskSecrets(text: string): string {
  const patterns = text.includes('@') ? [OBJECT_STORE_LOGIN, URL_PASSWORD, ORACLE_PASSWORD] : [];
  return patterns
    .reduce((masked, pattern) => masked.replace(pattern, `$1${MASK}@`), text)
    .replace(SECRET_SETTING, `$1${MASK}`);
}

/** Tables over JDBC keep their logins in parameters; Spark's column statistics only look as if they did. */
export function maskParameter(key: string, value: string): string {
  return SECRET_KEY.test(key) && !key.startsWith('spark.sql.statistics.') ? MASK : maskSecrets(value);
}

/** A copy of plain data that is safe to show. */
export function maskDeep<T>(value: T): T {
  return maskValue(value, false) as T;
}

function maskValue(value: unknown, isParameterMap: boolean): unknown {
  if (typeof value === 'string') return maskSecrets(value);
  if (Array.isArray(value)) return value.map((item) => maskValue(item, false));
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [
      key,
      isParameterMap && typeof item === 'string' ? maskParameter(key, item) : maskValue(item, key === 'parameters'),
    ]),
  );
}
