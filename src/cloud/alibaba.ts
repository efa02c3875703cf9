import { createRequire } from 'node:module';
import type Credentials from '@alicloud/credentials';
import { MetaferryError } from '../support/errors.js';

export interface AccessKey {
  readonly id: string;
  readonly secret: string;
  readonly securityToken?: string;
}

/** Alibaba's packages are CommonJS with a `default` export, which each loader of ES modules unwraps its own way. */
export function requireCommonJs<T>(name: string): T {
  return createRequire(import.meta.url)(name) as T;
}

/** The given key, or else whatever Alibaba Cloud's credential chain finds. It renews a role's key by itself. */
export async function alibabaKeys(given: AccessKey | undefined): Promise<() => Promise<AccessKey>> {
  if (given) return async () => given;
  const library = requireCommonJs<typeof Credentials>('@alicloud/credentials');
  const chain = new library.default();
  return async () => {
    const found = await chain.getCredential().catch(() => undefined);
    if (found?.accessKeyId && found.accessKeySecret) {
      return { id: found.accessKeyId, secret: found.accessKeySecret, securityToken: found.securityToken || undefined };
    }
    throw new MetaferryError(
      'unauthenticated',
      'There are no Alibaba Cloud credentials.',
      'Set ALIBABA_CLOUD_ACCESS_KEY_ID and ALIBABA_CLOUD_ACCESS_KEY_SECRET, or give this machine a RAM role.',
    );
  };
}

/** Alibaba writes endpoints as bare hosts, which mean HTTPS. */
export function parseEndpoint(text: string): { protocol: 'http' | 'https'; host: string } | undefined {
  const [, scheme = 'https', host] = /^(?:(https?):\/\/)?([\w.-]+(?::\d+)?)\/?$/i.exec(text.trim()) ?? [];
  return host === undefined ? undefined : { protocol: scheme.toLowerCase() === 'http' ? 'http' : 'https', host };
}
