import { isExact, textOf, type Json } from "./json";

const formatter = (options: Intl.NumberFormatOptions) => {
  const format = new Intl.NumberFormat(undefined, options);
  return (value: number) => format.format(value);
};

export const number = formatter({ maximumFractionDigits: 2 });
export const compact = formatter({ notation: "compact", maximumFractionDigits: 1 });
export const percent = formatter({ style: "percent", maximumFractionDigits: 1 });

export const plural = (count: number, noun: string, nouns = `${noun}s`) =>
  `${number(count)} ${count === 1 ? noun : nouns}`;

export const sentence = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

/** In the largest of the units that it reaches. */
function scaled(value: number, units: [size: number, name: string][]) {
  const [size, name] = units.findLast(([least]) => value >= least) ?? units[0]!;
  return `${number(Number((value / size).toPrecision(3)))} ${name}`;
}

// prettier-ignore
export const bytes = (count: number) => scaled(count, [[1, "B"], [1e3, "kB"], [1e6, "MB"], [1e9, "GB"]]);
// prettier-ignore
export const duration = (millis: number) => scaled(millis, [[1, "ms"], [1e3, "s"], [6e4, "min"], [36e5, "h"], [864e5, "d"]]);

export function ago(time: string) {
  const seconds = (Date.parse(time) - Date.now()) / 1000;
  if (Math.abs(seconds) < 60) return seconds > 5 ? "in a moment" : "just now";
  const [size, unit] =
    Math.abs(seconds) < 3600
      ? [60, "minute" as const]
      : Math.abs(seconds) < 86_400
        ? [3600, "hour" as const]
        : [86_400, "day" as const];
  return new Intl.RelativeTimeFormat("en").format(Math.round(seconds / size), unit);
}

/** Never rounded. A catalog's currency is any text, and Intl takes only three letters. */
export function money(amount: Json | undefined, currency: Json | undefined) {
  if (typeof amount !== "number" && !isExact(amount)) return "";
  const code = textOf(currency);
  const isCode = /^[A-Za-z]{3}$/.test(code);
  const style = isCode ? { style: "currency" as const, currency: code } : { minimumFractionDigits: 2 };
  const text = new Intl.NumberFormat(undefined, { ...style, maximumFractionDigits: 20 }).format(
    textOf(amount) as `${number}`,
  );
  return isCode ? text : `${text} ${code}`.trim();
}

export const linesOf = (text: string) =>
  text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);

/** The address, if following it only opens a web page. */
export function webAddress(text: unknown): URL | undefined {
  if (typeof text !== "string" || !URL.canParse(text)) return undefined;
  const url = new URL(text);
  return url.protocol === "http:" || url.protocol === "https:" ? url : undefined;
}
