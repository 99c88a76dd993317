import { defineConfig } from 'tsdown';

export default defineConfig({
  entry: '../../libs/client/src/index.ts',
  platform: 'node',
  fixedExtension: false,
  dts: true,
  copy: { from: '../../LICENSE', to: 'dist' },
});
