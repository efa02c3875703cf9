// A real MIT KDC on loopback, with a keytab for each principal.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { program } from './install.js';
import { freePort, portIsOpen, run, startServer } from './processes.js';

export const REALM = 'EXAMPLE.TEST';

export async function startKdc(folder, principals) {
  const [kdc, admin] = [await program('krb5kdc', 'krb5-kdc'), await program('kadmin.local', 'krb5-admin-server')];
  const [port, config] = [await freePort(), join(folder, 'krb5.conf')];
  const address = `127.0.0.1:${port}`;
  const lines = [
    ...['[libdefaults]', `default_realm = ${REALM}`, 'udp_preference_limit = 1', 'clockskew = 3'],
    ...['dns_lookup_kdc', 'dns_lookup_realm', 'dns_canonicalize_hostname', 'rdns'].map((name) => `${name} = false`),
    'qualify_shortname = ""',
    'kdc_timesync = 0',
    ...['[realms]', `${REALM} = {`, `kdc = ${address}`, `kdc_listen = ${address}`, `kdc_tcp_listen = ${address}`],
    ...[`database_name = ${join(folder, 'principal')}`, `key_stash_file = ${join(folder, 'stash')}`, '}'],
  ];
  writeFileSync(config, `${lines.join('\n')}\n`);
  const variables = { KRB5_CONFIG: config, KRB5_KDC_PROFILE: config, KRB5CCNAME: `FILE:${join(folder, 'tickets')}` };
  const env = { ...process.env, ...variables };
  const keytab = (principal) => join(folder, `${principal.replace('/', '-')}.keytab`);
  await run(await program('kdb5_util', 'krb5-kdc'), ['create', '-s', '-P', 'dummy'], { env });
  for (const principal of principals) {
    await run(admin, ['addprinc', '-randkey', principal], { env });
    await run(admin, ['ktadd', '-k', keytab(principal), principal], { env });
  }
  const stop = await startServer(kdc, ['-n'], { log: join(folder, 'kdc.log'), env, ready: () => portIsOpen(port) });
  const kinit = async (principal, ...flags) =>
    run(await program('kinit', 'krb5-user'), [...flags, '-kt', keytab(principal), principal], { env });
  return { config, variables, keytab, kinit, stop };
}
