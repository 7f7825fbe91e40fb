import createClient from "openapi-fetch";
import type { components, paths } from "./schema";

export type Schemas = components["schemas"];

/** The header tells the server that a change comes from this page and not from another site. */
export const api = createClient<paths>({ headers: { "X-Requested-With": "console" } });

export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
    /** What is wrong with a flow, and where. */
    readonly problems: unknown[] = [],
  ) {
    super(message);
  }
}

interface Answer<Data> {
  data?: Data;
  error?: unknown;
  response: Response;
}

/** Gives the answer's data, or throws an ApiError with the server's own words. */
export async function unwrap<Data>(request: Promise<Answer<Data>>): Promise<Data> {
  const { data, error, response } = await request.catch((cause: unknown) => {
    throw cause instanceof TypeError ? new ApiError(0, "The server cannot be reached.") : cause;
  });
  if (response.ok) return data as Data;
  const body = (error ?? {}) as { message?: string; problems?: unknown[] };
  throw new ApiError(
    response.status,
    body.message ?? `The server answered ${response.status}.`,
    body.problems,
  );
}
