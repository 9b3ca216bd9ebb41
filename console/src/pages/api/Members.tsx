import { useState } from "react";
import { Prose } from "../../ui/layout";
import { choicesOf, resolve, typeName, type Description, type Schema } from "./description";

interface Member {
  name: string;
  schema: Schema;
  isRequired?: boolean;
}

function membersOf(description: Description, given: Schema): Member[] {
  const schema = resolve(description, given);
  const { items, properties = {}, additionalProperties: others, required, allOf = [] } = schema;
  if (items) return membersOf(description, items);
  const choices = (choicesOf(schema) ?? []).filter(({ type }) => type !== "null");
  if (choices.length === 1) return membersOf(description, choices[0]!);
  return [
    ...allOf.flatMap((part) => membersOf(description, part)),
    ...Object.entries(properties).map(([name, member]) => ({
      name,
      schema: member,
      isRequired: required?.includes(name),
    })),
    ...(typeof others === "object" ? [{ name: "(any name)", schema: others }] : []),
    ...choices.map((choice, index) => ({ name: index === 0 ? "(either)" : "(or)", schema: choice })),
  ];
}

/** Its own members are worked out only once it is open, since a schema may contain itself. */
function MemberLine({
  description,
  member: { name, schema, isRequired },
}: {
  description: Description;
  member: Member;
}) {
  const [isOpen, setOpen] = useState(false);
  const line = (
    <>
      <strong>{name}</strong> <code className="muted">{typeName(schema)}</code>{" "}
      {isRequired && <em className="muted">required</em>}{" "}
      <Prose text={resolve(description, schema).description} />
    </>
  );
  if (membersOf(description, schema).length === 0) return <li>{line}</li>;
  return (
    <li>
      <details onToggle={(event) => setOpen(event.currentTarget.open)}>
        <summary>{line}</summary>
        {isOpen && <Members description={description} schema={schema} />}
      </details>
    </li>
  );
}

export function Members({ description, schema }: { description: Description; schema: Schema }) {
  const members = membersOf(description, schema);
  if (members.length === 0)
    return <Prose text={resolve(description, schema).description ?? typeName(schema)} />;
  return (
    <ul className="members">
      {members.map((member, index) => (
        <MemberLine key={index} description={description} member={member} />
      ))}
    </ul>
  );
}
