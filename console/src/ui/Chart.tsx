import {
  Area,
  Bar,
  CartesianGrid,
  ComposedChart,
  ResponsiveContainer,
  Tooltip,
  XAxis,
  YAxis,
} from "recharts";
import { compact, number } from "../lib/format";

export interface Point {
  time: number;
  values: Record<string, number | undefined>;
}

interface Props {
  label: string;
  points: Point[];
  series: string[];
  formatTime: (time: number) => string;
  /** Draws lines over this span of time. Without it, each point is a stacked bar. */
  span?: [number, number];
  /** The place of the first series among the colours, so that a sink has one colour in every chart. */
  firstColour?: number;
}

const COLOURS = 6;
const AXIS = { tickLine: false, axisLine: false, tick: { fill: "var(--muted)", fontSize: 11 } };

export function Chart({ label, points, series, formatTime, span, firstColour = 0 }: Props) {
  const colour = (index: number) => `var(--series-${(firstColour + index) % COLOURS})`;
  const timeAxis = span && {
    type: "number" as const,
    domain: span,
    allowDataOverflow: true,
    ticks: [1, 3, 5, 7].map((eighth) => span[0] + ((span[1] - span[0]) * eighth) / 8),
  };
  return (
    <figure className="chart">
      <ResponsiveContainer height={190}>
        <ComposedChart data={points} aria-label={label} margin={{ top: 8, right: 4, bottom: 0, left: 0 }}>
          <CartesianGrid vertical={false} stroke="var(--line)" />
          <XAxis dataKey="time" tickFormatter={formatTime} minTickGap={32} {...AXIS} {...timeAxis} />
          <YAxis width={44} tickFormatter={compact} allowDecimals={false} {...AXIS} />
          <Tooltip
            isAnimationActive={false}
            cursor={{ stroke: "var(--line-strong)" }}
            labelFormatter={(time) => formatTime(Number(time))}
            formatter={(value) => number(Number(value))}
            itemStyle={{ color: "var(--text)", padding: 0 }}
            contentStyle={{ background: "var(--surface)", border: "1px solid var(--line)", borderRadius: 8 }}
          />
          {series.map((name, index) => {
            const shared = {
              name,
              dataKey: (point: Point) => point.values[name],
              fill: colour(index),
              isAnimationActive: false,
            };
            return span ? (
              <Area
                key={name}
                {...shared}
                type="monotone"
                stroke={colour(index)}
                // The first is wider, so that it shows under the others when they keep up with it.
                strokeWidth={firstColour + index === 0 ? 4.5 : 2}
                fillOpacity={0.08}
              />
            ) : (
              <Bar key={name} {...shared} stackId="all" maxBarSize={28} />
            );
          })}
        </ComposedChart>
      </ResponsiveContainer>
      <figcaption>
        {series.map((name, index) => (
          <span key={name}>
            <i style={{ background: colour(index) }} /> {name}
          </span>
        ))}
      </figcaption>
    </figure>
  );
}
