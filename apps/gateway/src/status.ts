import type { SubmissionStatus } from '@firesteel/rpc';
import type { z } from '@hono/zod-openapi';
import type { SubmissionStatusResponse } from './contract/schemas.ts';
import { envelope } from './responses.ts';

type StatusResponse = z.infer<typeof SubmissionStatusResponse>;

export function uiUrlOf({ submissionId, appId }: SubmissionStatus, requestUrl: string): string | undefined {
  return appId && new URL(`/ui/app/${submissionId}/`, requestUrl).href;
}

export function statusResponse(
  submissionId: string,
  status: SubmissionStatus | undefined,
  requestUrl: string,
): StatusResponse {
  const { action, serverSparkVersion } = envelope('SubmissionStatusResponse');
  if (!status) return { action, serverSparkVersion, success: false, submissionId };
  const message = status.driverState === 'ERROR' ? status.reason : undefined;
  return { action, serverSparkVersion, success: true, message, uiUrl: uiUrlOf(status, requestUrl), ...status };
}
