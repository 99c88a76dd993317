import type { Master } from '@firesteel/config';
import type { DriverContact } from '../launcher.ts';
import type { ExternalContext } from './external-manager.ts';

export type Application = Omit<ExternalContext, 'conf' | 'listen' | 'reports'>;

export type ToKeeper =
  | { type: 'start'; master: Master; settings: Record<string, string>; application: Application }
  | { type: 'listening'; contact: DriverContact }
  | { type: 'launch' | 'kill' | 'disconnected'; executorId: string };

export type FromKeeper =
  | { type: 'listen'; defaultHost: string }
  | { type: 'started' }
  | { type: 'waiting'; reason: string | undefined }
  | { type: 'ended'; executorId: string; reason: string; causedByApp: boolean }
  | { type: 'failed'; reason: string };
