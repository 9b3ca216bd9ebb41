import { ArrowLeftRight, ListX } from "lucide-react";
import { linesOf } from "../../lib/format";
import type { Form } from "../../ui/Dialog";
import { Input, TextArea } from "../../ui/fields";
import type { Column } from "../../ui/Table";
import { DocumentEditor, DocumentList } from "./Documents";

interface Words {
  name: string;
  words?: string[];
  from?: string[];
  to?: string[];
  lang?: string;
}

const LANGUAGE: Column<Words> = ["Language", ({ lang }) => lang ?? "all"];
const languageIn = (form: Form) => ({ lang: form.text("lang") || undefined });
const languageField = (words?: Words) => (
  <Input
    label="Language"
    name="lang"
    defaultValue={words?.lang}
    hint="Such as de. Blank is every language."
  />
);

function readSynonyms(form: Form) {
  const [words, to] = [linesOf(form.text("words")), linesOf(form.text("to"))];
  return { ...(to.length > 0 ? { from: words, to } : { words }), ...languageIn(form) };
}

export function Synonyms() {
  return (
    <DocumentList<Words>
      kind="synonyms"
      title="Synonyms"
      icon={ArrowLeftRight}
      about="Let a shopper’s word find products that use another, such as “aubergine” and “eggplant”."
      columns={[
        ["Words", ({ words, from, to }) => words?.join(" ⇄ ") ?? `${from?.join(", ")} → ${to?.join(", ")}`],
        LANGUAGE,
      ]}
      editor={(synonyms, onClose) => (
        <DocumentEditor kind="synonyms" name={synonyms?.name} read={readSynonyms} onClose={onClose}>
          <TextArea
            label="Words"
            name="words"
            rows={4}
            required
            defaultValue={(synonyms?.words ?? synonyms?.from)?.join("\n")}
            hint="A word or phrase on each line. Each finds the others."
          />
          <TextArea
            label="One way, to"
            name="to"
            defaultValue={synonyms?.to?.join("\n")}
            hint="If given, the words above find these, and not each other."
          />
          {languageField(synonyms)}
        </DocumentEditor>
      )}
    />
  );
}

export function StopWords() {
  const read = (form: Form) => ({
    words: form
      .text("words")
      .split(/[\s,]+/)
      .filter(Boolean),
    ...languageIn(form),
  });
  return (
    <DocumentList<Words>
      kind="stopwords"
      title="Stop words"
      icon={ListX}
      about="Words such as “cheap” and “buy”, which a search should leave out."
      columns={[["Words", ({ words }) => words?.join(", ")], LANGUAGE]}
      editor={(list, onClose) => (
        <DocumentEditor kind="stopwords" name={list?.name} read={read} onClose={onClose}>
          <TextArea label="Words" name="words" rows={4} required defaultValue={list?.words?.join(" ")} />
          {languageField(list)}
        </DocumentEditor>
      )}
    />
  );
}
