import { globSync } from 'node:fs';
import { defineConfig, type TestProjectInlineConfiguration } from 'vitest/config';

// Nx sets this, and the programs that tests start would colour the output that they compare.
delete process.env.FORCE_COLOR;

function project(name: string, root: string, folder: string): TestProjectInlineConfiguration {
  return { extends: true, test: { name, root, include: [`${folder}/**/*.test.ts`], exclude: ['**/fixtures/**'] } };
}

export default defineConfig({
  test: {
    // Vite's runner rewrites function text, so shipped closures would differ from production.
    experimental: { viteModuleRunner: false },
    testTimeout: 120_000,
    hookTimeout: 120_000,
    projects: [
      ...globSync('{apps,libs}/*', { cwd: import.meta.dirname }).map((root) => project(root, root, 'src')),
      project('browser', 'apps/e2e', 'browser'),
      project('interop', 'apps/e2e', 'interop'),
    ],
  },
});
