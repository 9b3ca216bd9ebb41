import { Page, Tabs } from "../../ui/layout";
import { Preview } from "./Preview";
import { Rules } from "./Rules";
import { StopWords, Synonyms } from "./Words";

export function Storefront() {
  return (
    <Page
      title="Storefront"
      about="Search as a shopper would, see why each product ranks where it does, and change that."
    >
      <Tabs
        tabs={{ Preview: <Preview />, Rules: <Rules />, Synonyms: <Synonyms />, "Stop words": <StopWords /> }}
      />
    </Page>
  );
}
