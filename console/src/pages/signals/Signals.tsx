import { Page, Tabs } from "../../ui/layout";
import { Reports } from "./Reports";
import { Sql } from "./Sql";

export function Signals() {
  return (
    <Page title="Signals" about="What shoppers searched for, clicked and bought.">
      <Tabs tabs={{ Reports: <Reports />, SQL: <Sql /> }} />
    </Page>
  );
}
