import { createRoot } from "react-dom/client";
import "./styles/theme.css";

createRoot(document.getElementById("root")!).render(<title>Skua</title>);
