import "./styles/tokens.css";
import "./styles/base.css";
import "./ui/ui.css";
import "./ui/data.css";
import "./shell/shell.css";

import { QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";
import { RouterProvider } from "react-router";
import { queryClient } from "./api/queryClient";
import { router } from "./shell/routes";
import { applyTheme, savedTheme } from "./shell/theme";
import { Toasts } from "./ui";

applyTheme(savedTheme());

createRoot(document.getElementById("root") as HTMLElement).render(
  <QueryClientProvider client={queryClient}>
    <RouterProvider router={router} />
    <Toasts />
  </QueryClientProvider>,
);
