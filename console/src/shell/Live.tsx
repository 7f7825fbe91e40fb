import { Radio, WifiOff } from "lucide-react";
import { useLive } from "../api/live";
import { Badge } from "../ui";

/** Keeps its page up to date, and says so when it cannot. */
export function Live({ executionId }: { executionId?: string }) {
  const isConnected = useLive(executionId);
  return (
    <span role="status" className="live">
      {isConnected ? (
        !executionId && (
          <>
            <Radio size={14} /> Live
          </>
        )
      ) : (
        <Badge tone="warning">
          <WifiOff size={12} /> Not live: reconnecting
        </Badge>
      )}
    </span>
  );
}
