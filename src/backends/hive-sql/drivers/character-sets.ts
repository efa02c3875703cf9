import iconv from 'iconv-lite';
import type { CharacterSet } from '../../../catalog/capabilities.js';

/** Where the name that a database uses is not the common one. */
const COMMON_NAMES = new Map([
  ['latin5', 'iso-8859-9'],
  ['latin7', 'iso-8859-13'],
  ['sjis', 'shift_jis'],
  ['ujis', 'euc-jp'],
  ['euc_cn', 'gb2312'],
]);

/** What a column in this character set can hold; undefined for all of Unicode. */
export function characterSet(name: string): CharacterSet | undefined {
  const description = `${name} text`;
  if (/^(utf8mb4|utf16|utf16le|utf32)$/.test(name)) return undefined;
  if (/^(utf8|utf8mb3|ucs2)$/.test(name)) return { description, holds: (character) => character.length === 1 };
  const encoding = COMMON_NAMES.get(name) ?? name;
  if (!iconv.encodingExists(encoding)) {
    return { description: 'ASCII text, as far as is known', holds: (char) => char < '\x80' };
  }
  return {
    description,
    holds: (char) => char !== '\ufffd' && iconv.decode(iconv.encode(char, encoding), encoding) === char,
  };
}

/** MySQL's `latin1` is Windows-1252, with the five unassigned bytes standing for themselves. */
export function mysqlCharacterSet(name: string): CharacterSet | undefined {
  const common = characterSet(name);
  // The euro sign is in Windows' Chinese code pages, but not in MySQL's.
  if (common && /^(gbk|gb2312|big5)$/.test(name)) {
    return { ...common, holds: (char) => char !== '€' && common.holds(char) };
  }
  if (name !== 'latin1') return common;
  const windows = characterSet('windows-1252');
  return {
    description: 'latin1 text',
    holds: (char) => '\x81\x8d\x8f\x90\x9d'.includes(char) || windows?.holds(char) === true,
  };
}
