import { Download, SearchX } from "lucide-react";
import { useState } from "react";
import { download } from "../../lib/api";
import { useApi, useParameters } from "../../lib/hooks";
import { Action } from "../../ui/Button";
import { SearchBox, Select } from "../../ui/fields";
import { Badge, Card, Page, Prose } from "../../ui/layout";
import { Empty, Loaded, type Tone } from "../../ui/states";
import { operationsOf, type Description, type Operation } from "./description";
import { OperationDetails } from "./OperationDetails";

const TONES: Record<string, Tone> = { GET: "info", POST: "good", PUT: "warn", PATCH: "warn", DELETE: "bad" };

function Entry({ description, operation }: { description: Description; operation: Operation }) {
  const [isOpen, setOpen] = useState(false);
  return (
    <details className="operation" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <Badge tone={TONES[operation.method]}>{operation.method}</Badge>
        <code>{operation.path}</code>
        <span className="grow">
          <Prose text={operation.summary} />
        </span>
      </summary>
      {isOpen && <OperationDetails description={description} operation={operation} />}
    </details>
  );
}

function Services({ description }: { description: Description }) {
  const [parameters, change] = useParameters();
  const [search, service] = [parameters.get("search") ?? "", parameters.get("service") ?? ""];
  const words = search.toLowerCase().split(" ");
  const found = operationsOf(description).filter(({ method, path, summary, tags }) => {
    const text = `${method} ${path} ${summary} ${tags?.join()}`.toLowerCase();
    return words.every((word) => text.includes(word)) && (!service || tags?.includes(service));
  });
  return (
    <>
      <div className="row wrap">
        <SearchBox
          label="Filter the operations"
          value={search}
          onChange={(event) => change({ search: event.target.value }, true)}
        />
        <Select
          bare
          label="Service"
          value={service}
          options={[["", "All services"], ...description.tags.map(({ name }) => name)]}
          onPick={(name) => change({ service: name })}
        />
      </div>
      <details>
        <summary>What holds for every operation</summary>
        <Card>
          {description.info.description?.split("\n\n").map((text) => (
            <p key={text}>
              <Prose text={text} />
            </p>
          ))}
        </Card>
      </details>
      {found.length === 0 && <Empty icon={SearchX} title="No operation matches" />}
      {description.tags.map(({ name, description: about }) => {
        const own = found.filter(({ tags }) => tags?.includes(name));
        return (
          own.length > 0 && (
            <Card key={name} title={name} about={<Prose text={about} />}>
              <div className="operations">
                {own.map((operation) => (
                  <Entry
                    key={operation.method + operation.path}
                    description={description}
                    operation={operation}
                  />
                ))}
              </div>
            </Card>
          )
        );
      })}
    </>
  );
}

export function ApiReference() {
  const description = useApi<Description>("/openapi.json", { costly: true });
  const save = (
    <Action icon={Download} run={() => download("/openapi.json", "openapi.json")}>
      openapi.json
    </Action>
  );
  return (
    <Page
      title="API"
      about="Every operation of this server, from its OpenAPI 3.1 description."
      actions={save}
    >
      <Loaded from={description}>{(found) => <Services description={found} />}</Loaded>
    </Page>
  );
}
