// The parts of OpenAPI 3.1 that the reference shows.

export interface Schema {
  $ref?: string;
  type?: string | string[];
  description?: string;
  enum?: unknown[];
  const?: unknown;
  examples?: unknown[];
  items?: Schema;
  required?: string[];
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  anyOf?: Schema[];
  oneOf?: Schema[];
  allOf?: Schema[];
}

export interface Parameter {
  $ref?: string;
  name: string;
  in: string;
  required?: boolean;
  description?: string;
  example?: unknown;
  schema?: Schema;
}

export interface Message {
  $ref?: string;
  description?: string;
  content?: Record<string, { schema?: Schema; example?: unknown }>;
}

export interface Operation {
  method: string;
  path: string;
  tags?: string[];
  summary?: string;
  description?: string;
  parameters?: Parameter[];
  requestBody?: Message;
  responses?: Record<string, Message>;
  "x-scopes"?: string[];
  "x-websocket"?: { client?: Schema; server?: Schema };
}

export interface Description {
  info: { description?: string };
  tags: { name: string; description?: string }[];
  paths: Record<string, Record<string, Omit<Operation, "method" | "path">>>;
  components: Record<string, Record<string, object>>;
}

export const operationsOf = ({ paths }: Description): Operation[] =>
  Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, rest]) => ({ ...rest, path, method: method.toUpperCase() })),
  );

/** Follows `$ref`. What stands beside a reference wins over its target. */
export function resolve<T extends { $ref?: string }>(description: Description, { $ref, ...own }: T): T {
  if (!$ref) return own as T;
  const [, , kind = "", name = ""] = $ref.split("/");
  return { ...resolve(description, (description.components[kind]?.[name] ?? {}) as T), ...own };
}

export const choicesOf = (schema: Schema) => schema.anyOf ?? schema.oneOf;

export function typeName(schema: Schema): string {
  if (schema.$ref) return schema.$ref.split("/").at(-1)!;
  if (schema.enum) return schema.enum.map(String).join(" | ");
  if (schema.const !== undefined) return JSON.stringify(schema.const);
  if (schema.items) return `list of ${typeName(schema.items)}`;
  return (
    choicesOf(schema)?.map(typeName).join(" or ") ??
    [schema.type ?? (schema.allOf ? "object" : "any")].flat().join(" or ")
  );
}
