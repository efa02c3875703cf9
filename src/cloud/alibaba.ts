import { MetaferryError } from '../support/errors.js';

export interface AccessKey {
  readonly id: string;
  readonly secret: string;
  readonly securityToken?: string;
}

/** The given key, or else whatever Alibaba Cloud's credential chain finds. It renews a role's key by itself. */
export async function alibabaKeys(given: AccessKey | undefined): Promise<() => Promise<AccessKey>> {
  if (given) return async () => given;
  const library = (await import('@alicloud/credentials')).default;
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
