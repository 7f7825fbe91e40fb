import { useMutation, useQuery, useQueryClient } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Link, Navigate, useLocation } from "react-router";
import { api, unwrap } from "../api/client";
import { meQuery } from "../api/session";
import icon from "../icon.svg";
import { fieldsOf } from "../lib/forms";
import { Button, Field, Loading, messageOf, Notice } from "../ui";
import { useTitle } from "./useTitle";

function Door({ children }: { children: ReactNode }) {
  useTitle("Sign in");
  return (
    <main>
      <div className="sign-in stack">
        <header className="row">
          <img src={icon} alt="" width={28} height={28} />
          <h1>Sign in to Stanchion</h1>
        </header>
        {children}
      </div>
    </main>
  );
}

export function SignIn() {
  const queries = useQueryClient();
  const signIn = useMutation({
    mutationFn: (field: (name: string) => string) =>
      unwrap(
        api.POST("/api/v1/sign-in", { body: { name: field("name").trim(), password: field("password") } }),
      ),
    onSuccess(me) {
      queries.setQueryData(meQuery.queryKey, me);
      void queries.invalidateQueries();
    },
  });
  return (
    <Door>
      <form
        className="card"
        onSubmit={(event) => {
          event.preventDefault();
          signIn.mutate(fieldsOf(event.currentTarget));
        }}
      >
        <Field label="Name or e-mail">
          <input name="name" autoComplete="username" autoCapitalize="none" required autoFocus />
        </Field>
        <Field label="Password">
          <input name="password" type="password" autoComplete="current-password" required />
        </Field>
        {signIn.error && <Notice tone="danger">{messageOf(signIn.error)}</Notice>}
        <Button type="submit" variant="primary" busy={signIn.isPending}>
          Sign in
        </Button>
      </form>
      <p className="muted">
        No password? Ask an admin for a sign-in link, or run <code>stanchion user link NAME</code> on the
        server.
      </p>
    </Door>
  );
}

/** /sign-in#TOKEN. A link works once, so it is sent once, however often this renders. */
export function LinkSignIn() {
  const queries = useQueryClient();
  const token = useLocation().hash.slice(1);
  const { data, error } = useQuery({
    queryKey: ["link", token],
    queryFn: async () =>
      queries.setQueryData(
        meQuery.queryKey,
        await unwrap(api.POST("/api/v1/sign-in/link", { body: { token } })),
      ),
    enabled: !!token,
    staleTime: "static",
    retry: false,
    refetchOnWindowFocus: false,
  });
  if (data || !token) return <Navigate to="/" replace />;
  return (
    <Door>
      {error ? (
        <>
          <Notice tone="danger">{messageOf(error)}</Notice>
          <Link to="/" replace className="button">
            Sign in with a password
          </Link>
        </>
      ) : (
        <Loading />
      )}
    </Door>
  );
}
