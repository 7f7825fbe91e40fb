import "./styles/tokens.css";
import "./styles/base.css";
import "./ui/ui.css";

import { QueryClient, QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";
import { createBrowserRouter, RouterProvider } from "react-router";
import { Toasts } from "./ui";

const editor = async () => ({ Component: (await import("./editor/EditorPage")).default });
const router = createBrowserRouter([
  { path: "/flows/new", lazy: editor },
  { path: "/flows/:namespace/:id", lazy: editor },
]);

createRoot(document.getElementById("root") as HTMLElement).render(
  <QueryClientProvider client={new QueryClient()}>
    <RouterProvider router={router} />
    <Toasts />
  </QueryClientProvider>,
);
