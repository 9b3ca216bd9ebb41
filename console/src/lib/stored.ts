import { useSyncExternalStore } from "react";

/** A text in the browser's storage, which components and other tabs follow. */
export function stored(name: string, storage: Storage = localStorage) {
  const key = `skua.${name}`;
  const get = () => storage.getItem(key);
  const subscribe = (notify: () => void) => {
    addEventListener("storage", notify);
    return () => removeEventListener("storage", notify);
  };
  return {
    get,
    set(value: string | null) {
      if (value === null) storage.removeItem(key);
      else storage.setItem(key, value);
      dispatchEvent(new StorageEvent("storage", { key }));
    },
    useValue: () => useSyncExternalStore(subscribe, get),
  };
}

/** What a sign-in link gave. It expires, so it may outlast the tab. */
export const sessionToken = stored("session");
/** A site's key, which does not expire, and so goes with the tab. */
export const siteKey = stored("key", sessionStorage);
export const lastSite = stored("site");
export const theme = stored("theme");
