import { useMutation, useQueryClient } from "@tanstack/react-query";
import { useEffect, useLayoutEffect } from "react";
import { Redirect, Route, Switch } from "wouter";
import { SiteContext } from "./lib/hooks";
import { lastSite, sessionToken, siteKey, theme } from "./lib/stored";
import { Shell } from "./Shell";
import { redeem, SignIn } from "./SignIn";

/** Takes the code out of a sign-in link, also one that is pasted into an open tab. */
function useSignInLink() {
  const { mutate, isPending, error } = useMutation({ mutationFn: redeem });
  useLayoutEffect(() => {
    const follow = () => {
      const link = new URLSearchParams(location.hash.slice(1));
      const code = link.get("code");
      if (!code) return;
      history.replaceState(null, "", location.pathname);
      lastSite.set(link.get("site") ?? "default");
      mutate(code);
    };
    follow();
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, [mutate]);
  return { isPending: isPending || location.hash.includes("code="), error };
}

export function App() {
  const link = useSignInLink();
  const session = sessionToken.useValue();
  const key = siteKey.useValue();
  const chosenTheme = theme.useValue();
  const client = useQueryClient();
  const isSignedIn = Boolean(session ?? key);

  useLayoutEffect(() => {
    document.documentElement.style.colorScheme = chosenTheme ?? "";
  }, [chosenTheme]);
  useEffect(() => {
    if (!isSignedIn) client.removeQueries();
  }, [client, isSignedIn]);

  if (link.isPending) return null;
  if (!isSignedIn) return <SignIn refusal={link.error} />;
  const ownSite = key?.split("-")[0];
  return (
    <Switch>
      <Route path={/^\/console\/(?<site>[a-z][a-z0-9]*)/} nest>
        {({ site = "" }) => (
          <SiteContext key={site} value={site}>
            <Shell ownSite={ownSite} />
          </SiteContext>
        )}
      </Route>
      <Redirect replace to={`/console/${ownSite ?? lastSite.get() ?? "default"}/`} />
    </Switch>
  );
}
