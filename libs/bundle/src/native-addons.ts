import { closeSync, openSync, readSync } from 'node:fs';

const HEADER_BYTES = 1024;
const ARCH_BY_ELF_MACHINE: Record<number, string> = {
  3: 'ia32',
  21: 'ppc64',
  40: 'arm',
  62: 'x64',
  183: 'arm64',
  243: 'riscv64',
};
const ARCH_BY_MACH_CPU: Record<number, string> = { 0x1000007: 'x64', 0x100000c: 'arm64' };
const ARCH_BY_PE_MACHINE: Record<number, string> = { 0x14c: 'ia32', 0x8664: 'x64', 0xaa64: 'arm64' };

/** Where a `.node` file can load, such as `linux-x64`, by its header. Empty if the header does not tell. */
export function addonPlatforms(file: string): string[] {
  const header = Buffer.alloc(HEADER_BYTES);
  const descriptor = openSync(file, 'r');
  try {
    readSync(descriptor, header);
  } finally {
    closeSync(descriptor);
  }
  const on = (platform: string, arch: string | undefined): string[] => (arch ? [`${platform}-${arch}`] : []);
  const magic = header.toString('hex', 0, 4);
  if (magic === '7f454c46') return on('linux', ARCH_BY_ELF_MACHINE[header.readUInt16LE(18)]);
  if (magic === 'cffaedfe') return on('darwin', ARCH_BY_MACH_CPU[header.readUInt32LE(4)]);
  if (magic === 'cafebabe') return ['darwin-arm64', 'darwin-x64'];
  const peOffset = header.readUInt32LE(60);
  if (!magic.startsWith('4d5a') || peOffset > HEADER_BYTES - 6) return [];
  return on('win32', ARCH_BY_PE_MACHINE[header.readUInt16LE(peOffset + 4)]);
}
