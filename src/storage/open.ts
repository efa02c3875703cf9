import { fileURLToPath } from 'node:url';
import { invalidInput } from '../support/errors.js';
import { FolderStore } from './folder.js';
import type { Store } from './store.js';

export async function openStore(location: string): Promise<Store> {
  if (/^file:\/\/\//i.test(location)) return new FolderStore(fileURLToPath(location));
  if (/^file:\/(?!\/)/i.test(location)) return new FolderStore(location.slice('file:'.length));
  const scheme = /^([a-z][a-z0-9+:]+):\/\//i.exec(location)?.[1];
  if (scheme !== undefined) throw invalidInput(`Files cannot be kept at a ${scheme}:// address.`, 'Name a folder.');
  if (location.trim() === '') throw invalidInput('A location is empty.', 'Name a folder.');
  return new FolderStore(location);
}
