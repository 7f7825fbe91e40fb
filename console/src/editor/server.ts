/** What the editor asks of the server, which alone knows the rules of a flow. */

import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { api, type Schemas, unwrap } from "../api/client";
import { readOutline, taskAt } from "./model/outline";
import type { Schema } from "./model/schema";

export type StoredFlow = Schemas["FlowDetail"];
export type Files = Record<string, string>;

export interface Finding {
  severity: "error" | "warning";
  message: string;
  line: number;
  offset: number;
  /** The key of the task that it is in. */
  task?: string;
  /** For a drill's finding, its kind in a few words. */
  flaw?: string;
}

export const flowKey = (namespace?: string, id?: string) => ["editor", "flow", namespace, id];

export const fetchFlow = (namespace: string, flow: string, revision?: number) =>
  unwrap(
    api.GET("/api/v1/flows/{namespace}/{flow}", {
      params: { path: { namespace, flow }, query: { revision } },
    }),
  );

export const validate = (source: string, files: Files) =>
  unwrap(api.POST("/api/v1/validate", { body: { source, files } }));

export const useFlowSchema = () =>
  useQuery({
    queryKey: ["editor", "schema"],
    queryFn: async () => (await unwrap(api.GET("/api/v1/flow-schema"))) as Schema,
    staleTime: Infinity,
  });

export function useSettled<Value>(value: Value, ms: number): Value {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), ms);
    return () => clearTimeout(timer);
  }, [value, ms]);
  return settled;
}

async function check(source: string, files: Files) {
  const { problems, warnings, inputsSchema } = await validate(source, files);
  const outline = readOutline(source);
  const starts = [0, ...Array.from(source.matchAll(/\n/g), (match) => match.index + 1)];
  const findings = [...problems, ...warnings].map(({ line, column, message }, at): Finding => {
    const offset = Math.min(source.length, (starts[line - 1] ?? source.length) + Math.max(0, column - 1));
    const task = outline && taskAt(source, outline, offset).key;
    return { severity: at < problems.length ? "error" : "warning", message, line, offset, task };
  });
  return { source, findings, inputs: ((inputsSchema ?? {}) as Schema).properties ?? {} };
}

export type Validation = Awaited<ReturnType<typeof check>>;

/** The result may be that of a slightly older text: compare its `source`. */
export function useValidation(text: string, files: Files, enabled: boolean) {
  const source = useSettled(text, 300);
  return useQuery({
    queryKey: ["editor", "validation", source, files],
    queryFn: () => check(source, files),
    placeholderData: keepPreviousData,
    gcTime: 0,
    enabled,
  });
}

export const useRetryPreview = (retry: unknown) =>
  useQuery({
    queryKey: ["editor", "retry", retry],
    queryFn: () => unwrap(api.POST("/api/v1/trials/retry", { body: { retry } })),
    placeholderData: keepPreviousData,
    staleTime: Infinity,
    enabled: Boolean(retry),
  });

/** The text as the editor holds it, whatever system the file was written on. */
export const sourceOf = (flow: StoredFlow): string =>
  flow.source.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n");
