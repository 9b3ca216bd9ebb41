import { QueryClient, QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";
import { App } from "./App";
import { Problem } from "./lib/api";
import "./styles/theme.css";
import "./styles/controls.css";
import "./styles/pages.css";
import { Toasts } from "./ui/Toasts";

const client = new QueryClient({
  defaultOptions: {
    // A server on loopback answers even when the browser thinks that it is offline.
    queries: {
      networkMode: "always",
      retry: (failures, error) =>
        failures < 3 && error instanceof Problem && [429, 503].includes(error.status),
    },
    mutations: { networkMode: "always" },
  },
});

createRoot(document.getElementById("root")!).render(
  <QueryClientProvider client={client}>
    <App />
    <Toasts />
  </QueryClientProvider>,
);
