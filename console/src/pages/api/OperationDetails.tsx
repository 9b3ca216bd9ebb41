import { useMutation } from "@tanstack/react-query";
import { Send } from "lucide-react";
import { exchange, withQuery } from "../../lib/api";
import { useSite } from "../../lib/hooks";
import { parseJson, textOf } from "../../lib/json";
import { Button } from "../../ui/Button";
import { formOf } from "../../ui/Dialog";
import { Badge, Code, Prose } from "../../ui/layout";
import { Notice } from "../../ui/states";
import { Table } from "../../ui/Table";
import {
  resolve,
  typeName,
  type Description,
  type Message,
  type Operation,
  type Schema,
} from "./description";
import { Members } from "./Members";

const MOST_SHOWN = 100_000;

function Shape({
  title,
  description,
  schema = {},
  example,
}: {
  title: string;
  description: Description;
  schema?: Schema;
  example?: unknown;
}) {
  const shown = example ?? resolve(description, schema).examples?.[0];
  return (
    <>
      <h3>{title}</h3>
      <div className="columns">
        <div>
          <Members description={description} schema={schema} />
        </div>
        {shown !== undefined && <Code value={shown} />}
      </div>
    </>
  );
}

/** Only a GET can be tried, since the console is signed in to a real catalog. */
function TryIt({ path, examples }: { path: string; examples: Record<string, unknown> }) {
  const values: Record<string, unknown> = { ...examples, site: useSite() };
  const query = Object.fromEntries(
    Object.entries(examples)
      .filter(([name]) => !path.includes(`{${name}}`))
      .map(([name, value]) => [name, [value].flat().map(textOf)]),
  );
  const address = withQuery(
    path.replace(/\{(\w+)\}/g, (whole, name: string) => encodeURIComponent(textOf(values[name])) || whole),
    query,
  );
  const { mutate, data, error, isPending } = useMutation({
    mutationFn: async (typed: string) => {
      const url = new URL(typed, location.origin);
      if (url.origin !== location.origin) throw new Error("Only this server can be asked.");
      const response = await exchange(url.href);
      const text = await response.text();
      const isJson = /json$/.test(response.headers.get("Content-Type") ?? "") && text.length < MOST_SHOWN;
      return { status: response.status, body: isJson ? parseJson(text) : text.slice(0, MOST_SHOWN) };
    },
  });
  return (
    <>
      <h3>Try it</h3>
      <form
        className="row"
        onSubmit={(event) => {
          event.preventDefault();
          mutate(formOf(event.currentTarget).text("address"));
        }}
      >
        <input
          className="grow mono"
          name="address"
          aria-label="Address"
          spellCheck={false}
          defaultValue={address}
        />
        {data && <Badge tone={data.status < 400 ? "good" : "bad"}>{data.status}</Badge>}
        <Button type="submit" icon={Send} busy={isPending}>
          Send
        </Button>
      </form>
      {error && <Notice tone="bad">{error.message}</Notice>}
      {data && <Code value={data.body} />}
    </>
  );
}

export function OperationDetails({
  description,
  operation,
}: {
  description: Description;
  operation: Operation;
}) {
  const parameters = (operation.parameters ?? []).map((parameter) => resolve(description, parameter));
  const responses = Object.entries(operation.responses ?? {}).map(([status, response]) => ({
    status,
    ...resolve(description, response),
  }));
  const socket = operation["x-websocket"];
  const shapes = (title: string, message?: Message) =>
    Object.entries(message?.content ?? {}).map(([type, content]) => (
      <Shape key={type} title={`${title}: ${type}`} description={description} {...content} />
    ));
  const reply = responses.find(({ status }) => status === "200");
  const needed = parameters.filter(({ in: place, required }) => required && place !== "header");
  return (
    <div className="stack">
      <p>
        <Prose text={operation.description} />{" "}
        <span className="muted">Scope: {operation["x-scopes"]?.join(" or ") || "none is needed"}.</span>
      </p>
      {parameters.length > 0 && (
        <Table
          rows={parameters}
          columns={[
            [
              "Parameter",
              ({ name, required }) => (
                <>
                  <strong>{name}</strong> {required && <em className="muted">required</em>}
                </>
              ),
              "tight",
            ],
            ["In", (parameter) => parameter.in, "tight"],
            [
              "Type",
              ({ schema = {} }) => <code className="muted">{typeName(resolve(description, schema))}</code>,
            ],
            ["Meaning", (parameter) => <Prose text={parameter.description} />],
          ]}
        />
      )}
      {shapes("Body", operation.requestBody)}
      {shapes("Reply", reply)}
      {socket && (
        <Shape title="Over a WebSocket, the client sends" description={description} schema={socket.client} />
      )}
      {socket && <Shape title="The server sends" description={description} schema={socket.server} />}
      <details>
        <summary>Statuses</summary>
        <Table
          rows={responses}
          columns={[
            ["Status", ({ status }) => status, "tight"],
            ["When", (response) => <Prose text={response.description} />],
          ]}
        />
      </details>
      {operation.method === "GET" && reply && (
        <TryIt
          path={operation.path}
          examples={Object.fromEntries(needed.map(({ name, example }) => [name, example]))}
        />
      )}
    </div>
  );
}
