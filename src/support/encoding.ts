import { TextDecoder } from 'node:util';

/** A strict decoder for a file that starts with these bytes: UTF-8, or UTF-16 as Windows saves it. It drops a BOM. */
export function decoderFor(start: Uint8Array): TextDecoder {
  const [first, second] = start;
  const littleEndian = (first === 0xff && second === 0xfe) || (first !== 0 && second === 0);
  const bigEndian = (first === 0xfe && second === 0xff) || (first === 0 && second !== undefined && second !== 0);
  return new TextDecoder(littleEndian ? 'utf-16le' : bigEndian ? 'utf-16be' : 'utf-8', { fatal: true });
}

/** The text of a whole file, or undefined when its bytes are neither UTF-8 nor UTF-16. */
export function decodeText(bytes: Uint8Array): string | undefined {
  try {
    return decoderFor(bytes).decode(bytes);
  } catch {
    return undefined;
  }
}
