export const MASK = '***';

const SECRET_WORD = 'password|passwd|pwd|secret|token|credential|access[._-]?key|private[._-]?key|account[._-]key';
const SECRET_KEY = new RegExp(SECRET_WORD, 'i');
// Alibaba's secrets can hold a slash, so in their locations the login ends only at the `@`.
const OBJECT_STORE_LOGIN = /\b((?:oss|s3[an]?):\/\/)[^\s/:@]{1,256}:[^\s@]{1,256}@/gi;
const URL_PASSWORD = /(:\/\/[^\s/:@]{0,256}:)[^\s/]{1,512}@/g;
const SECRET_SETTING = new RegExp(`([?&;][\\w.-]{0,40}(?:${SECRET_WORD})[\\w.-]{0,40}=)[^&;\\s"]*`, 'gi');

/** Hides logins inside URLs, wherever in the text they stand. */
export function maskSecrets(text: string): string {
  const withoutLogins = text.includes('@')
    ? text.replace(OBJECT_STORE_LOGIN, `$1${MASK}@`).replace(URL_PASSWORD, `$1${MASK}@`)
    : text;
  return withoutLogins.replace(SECRET_SETTING, `$1${MASK}`);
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
