import { fileURLToPath } from 'node:url';
import { invalidInput } from '../support/errors.js';
import { FolderStore } from './folder.js';
import type { Store, StoreDefaults } from './store.js';

export async function openStore(location: string, defaults: StoreDefaults = {}): Promise<Store> {
  if (/^s3[an]?:/i.test(location)) return (await import('./s3.js')).openS3(location);
  if (/^oss:/i.test(location)) return (await import('./oss.js')).openOss(location, defaults);
  if (/^file:\/\/\//i.test(location)) return new FolderStore(fileURLToPath(location));
  if (/^file:\/(?!\/)/i.test(location)) return new FolderStore(location.slice('file:'.length));
  const scheme = /^(sqlite|[a-z][a-z0-9+:]+(?=:\/\/)):/i.exec(location)?.[1];
  if (scheme !== undefined) {
    throw invalidInput(
      `Files cannot be kept at a ${scheme}: address.`,
      'Name a folder, s3://bucket/path or oss://bucket/path.',
    );
  }
  if (location.trim() === '') {
    throw invalidInput('A location is empty.', 'Name a folder, s3://bucket/path or oss://bucket/path.');
  }
  return new FolderStore(location);
}

/** The folder that holds a file, and the file's name in it. */
export async function openFile(location: string): Promise<{ store: Store; name: string }> {
  const isRemote = /^(s3[an]?|oss):/i.test(location);
  const [, folder = '', name = '', settings = ''] =
    (isRemote ? /^([^?]*\/)([^/?]*)(\?.*)?$/s : /^(.*\/)?([^/]*)$/s).exec(location) ?? [];
  if (name === '' || folder.endsWith('://')) throw invalidInput(`${location} names no file.`);
  return { store: await openStore((folder || '.') + settings), name };
}
