import { Handshake, Plus } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { withQuery } from "../../lib/api";
import { Button } from "../../ui/Button";
import { Badge, Card, Page, Time } from "../../ui/layout";
import { Empty } from "../../ui/states";
import { ListTable } from "../../ui/Table";
import { Credentials, listed, PartnerEditor, Standing, usePartners, type Partner } from "./PartnerEditor";

function checksOf({ failing, snapshotDate }: Partner) {
  if (failing.length > 0) return <Badge tone="bad">failing: {failing.join(", ")}</Badge>;
  return snapshotDate ? <Badge tone="good">passing</Badge> : <Badge>none yet</Badge>;
}

export function Partners() {
  const [isAdding, setAdding] = useState(false);
  const [added, setAdded] = useState<Partner>();
  const add = (
    <Button kind="primary" icon={Plus} onClick={() => setAdding(true)}>
      New partner
    </Button>
  );
  return (
    <Page
      title="Partners"
      about="Each gets a daily snapshot, deltas and realtime prices, of only what it is entitled to."
      actions={add}
    >
      <Card>
        <ListTable
          from={usePartners()}
          empty={
            <Empty icon={Handshake} title="No partners yet">
              Add a marketplace or an affiliate, choose what it may see, and hand it its credentials.
            </Empty>
          }
          columns={[
            ["Partner", ({ name }) => <Link href={withQuery("/partner", { name })}>{name}</Link>],
            ["State", (partner) => <Standing partner={partner} />],
            ["Categories", ({ categories }) => <span className="clamp">{listed(categories)}</span>],
            ["Format", ({ format }) => format],
            ["Snapshot", ({ snapshotDate }) => <Time at={snapshotDate} />],
            ["Deltas", ({ lastDelta }) => <Time at={lastDelta} />],
            ["Last fetch", ({ lastFetch }) => <Time at={lastFetch} />],
            ["Checks", checksOf],
          ]}
        />
      </Card>
      {isAdding && <PartnerEditor onSaved={setAdded} onClose={() => setAdding(false)} />}
      {added && !isAdding && <Credentials partner={added} onClose={() => setAdded(undefined)} />}
    </Page>
  );
}
