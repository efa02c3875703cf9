import { existsSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { SaxesParser } from 'saxes';
import { invalidInput, MetaferryError } from '../support/errors.js';
import { readText } from './files.js';
import { FolderStore } from './folder.js';

const LARGEST_FILE_MIB = 4;
const DEEPEST_NESTING = 32;
const MOST_SUBSTITUTIONS = 20;

export type HadoopConfiguration = ReadonlyMap<string, string>;

/** The properties in those of the files that exist, such as `core-site.xml`. A later file overrides an earlier one. */
export async function readHadoopConfiguration(paths: readonly string[]): Promise<HadoopConfiguration> {
  const properties = new Map<string, string>();
  for (const path of paths.filter(existsSync)) {
    parse(await readText(new FolderStore(dirname(path)), basename(path), LARGEST_FILE_MIB), path, properties);
  }
  return new Map([...properties].map(([name, value]) => [name, substitute(value, properties)]));
}

function parse(text: string, path: string, properties: Map<string, string>): void {
  const parser = new SaxesParser();
  const refuse = (problem: string): MetaferryError => invalidInput(`${path}, line ${parser.line}: ${problem}.`);
  const open: string[] = [];
  let fields = new Map<string, string>();
  const addText = (part: string): void => {
    const field = open.at(-1) ?? '';
    if (open.at(-2) === 'property') fields.set(field, (fields.get(field) ?? '') + part);
  };
  parser.on('doctype', (declaration) => {
    if (declaration.includes('<!ENTITY')) throw refuse('XML entities are not supported; write their text in place');
  });
  parser.on('opentag', ({ name, attributes }) => {
    if (open.length === 0 && name !== 'configuration') {
      throw refuse('a Hadoop configuration starts with <configuration>');
    }
    if (open.push(name) > DEEPEST_NESTING) throw refuse(`it is nested more than ${DEEPEST_NESTING} deep`);
    if (name === 'property') fields = new Map(Object.entries(attributes));
  });
  parser.on('text', addText);
  parser.on('cdata', addText);
  parser.on('closetag', () => {
    const name = fields.get('name')?.trim();
    if (open.pop() === 'property' && name) properties.set(name, fields.get('value')?.trim() ?? '');
  });
  try {
    // Editors leave blank lines before the XML declaration, where the standard allows none.
    parser.write(text.replace(/^(\s*)<\?xml [^>]*\?>/, '$1')).close();
  } catch (error) {
    throw error instanceof MetaferryError
      ? error
      : refuse('it is not well-formed XML (write "&" as "&amp;", and close every tag)');
  }
}

/** Resolves `${other.property}` and `${env.NAME}`, and like Hadoop leaves alone what it cannot. */
function substitute(value: string, properties: HadoopConfiguration): string {
  let result = value;
  for (let round = 0; round < MOST_SUBSTITUTIONS; round++) {
    result = result.replace(
      /\$\{(env\.)?([^}$ ]+)\}/,
      (whole, env: string | undefined, name: string) => (env ? process.env[name] : properties.get(name)) ?? whole,
    );
  }
  return result;
}
