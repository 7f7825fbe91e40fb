import { Download } from "lucide-react";

const MOST_SHOWN = 20;

function storedFiles(value: unknown): string[] {
  if (typeof value === "string") return value.startsWith("stanchion://") ? [value] : [];
  return value && typeof value === "object" ? Object.values(value).flatMap(storedFiles) : [];
}

/** A download link for each stored file that the value names. */
export function Files({ value }: { value: unknown }) {
  return [...new Set(storedFiles(value))].slice(0, MOST_SHOWN).map((uri) => (
    <a key={uri} className="row" href={`/api/v1/files?${new URLSearchParams({ uri })}`} download>
      <Download size={14} />
      <span className="truncate">{uri.split("/").at(-1)}</span>
    </a>
  ));
}
