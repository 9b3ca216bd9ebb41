import { useMutation } from "@tanstack/react-query";
import { call, path, Problem } from "./lib/api";
import { sentence } from "./lib/format";
import { sessionToken, siteKey } from "./lib/stored";
import { Button, Copyable } from "./ui/Button";
import { formOf } from "./ui/Dialog";
import { Input } from "./ui/fields";
import { Prose } from "./ui/layout";
import { Notice } from "./ui/states";

export async function redeem(code: string) {
  const session = await call<{ token: string }>("/auth/v1/console/sessions", {
    method: "POST",
    body: { code },
    token: "",
  });
  siteKey.set(null);
  sessionToken.set(session.token);
}

/** The server's admin token is traded for a session, and never stored. */
async function signIn(token: string) {
  if (!/^[ -~]+$/.test(token)) throw new Error("That is not a token: it has a character outside ASCII.");
  try {
    const link = await call<{ path: string }>("/auth/v1/console/links", { method: "POST", token });
    await redeem(link.path.split("=")[1]!);
  } catch (error) {
    if (!(error instanceof Problem) || error.status !== 403) throw error;
    await call(path`/control/v1/${token.split("-")[0]!}/sinks`, { token });
    siteKey.set(token);
  }
}

export function SignIn({ refusal }: { refusal: Error | null }) {
  const attempt = useMutation({ mutationFn: signIn });
  const error = attempt.error ?? refusal;
  return (
    <main className="sign-in">
      <title>Sign in · Skua</title>
      <form
        className="card"
        onSubmit={(event) => {
          event.preventDefault();
          attempt.mutate(formOf(event.currentTarget).text("token"));
        }}
      >
        <img src="/assets/icon.svg" alt="" width={44} height={44} />
        <h1>Sign in to Skua</h1>
        <p className="muted">This command prints a link that signs you in:</p>
        <Copyable text="skua console" label="the command" />
        <Input
          label="Or paste a token"
          name="token"
          type="password"
          required
          autoFocus
          hint="The server’s admin token, or a site’s key with the scope admin."
        />
        {error && (
          <Notice tone="bad">
            <Prose text={sentence(error.message)} />
          </Notice>
        )}
        <Button type="submit" kind="primary" busy={attempt.isPending}>
          Sign in
        </Button>
      </form>
    </main>
  );
}
