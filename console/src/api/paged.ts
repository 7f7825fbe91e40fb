import { keepPreviousData, useInfiniteQuery } from "@tanstack/react-query";
import { useEffect, useMemo } from "react";

interface Page<Item> {
  items: Item[];
  next: string | null;
}

export type Paged<Item> = ReturnType<typeof usePaged<Item>>;

/** A list that the server gives in pages. `data` is the items so far, and `more` adds a page. */
export function usePaged<Item>(queryKey: unknown[], fetchPage: (cursor?: string) => Promise<Page<Item>>) {
  const { data, error, refetch, hasNextPage, isFetching, fetchNextPage } = useInfiniteQuery({
    queryKey,
    queryFn: ({ pageParam }) => fetchPage(pageParam),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.next,
    placeholderData: keepPreviousData,
  });
  const items = useMemo(() => data?.pages.flatMap((page) => page.items), [data]);
  const more = hasNextPage && !isFetching && !error ? fetchNextPage : undefined;
  // A search may give empty pages before its first match.
  const isSearching = items?.length === 0 && hasNextPage;
  useEffect(() => {
    if (isSearching) void more?.();
  }, [isSearching, more, data]);
  return { data: isSearching ? undefined : items, error, refetch, hasMore: hasNextPage, more };
}
