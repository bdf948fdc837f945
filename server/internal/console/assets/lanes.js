// Draws the timeline's axis and lanes. A scale is the {from, to} that their width stands for.

import {el} from './dom.js';
import * as format from './format.js';
import {day, hour, minute, second} from './range.js';

export const lanesInSight = 10;

export const percent = ({from, to}, time) => 100 * Math.min(1, Math.max(0, (time - from) / Math.max(1, to - from)));

export function extent(scale, from, to) {
  const left = percent(scale, from);
  return `left: ${left.toFixed(3)}%; width: ${(percent(scale, to) - left).toFixed(3)}%;`;
}

export const matches = (broker, filter = '') =>
  `${broker.cluster} ${broker.name} ${broker.addr}`.toLowerCase().includes(filter.trim().toLowerCase());

const steps = [
  ...[1, 2, 5, 10, 15, 30].flatMap(n => [n * second, n * minute]), ...[1, 2, 3, 6, 12].map(n => n * hour),
  ...[1, 2, 7, 14, 30, 90, 365].map(n => n * day),
].sort((a, b) => a - b);

export function axis(scale, width) {
  const step = steps.find(s => width * s / (scale.to - scale.from) >= 90) ?? steps.at(-1);
  const shift = new Date(scale.from).getTimezoneOffset() * minute; // so that ticks fall on local hours and days
  const ticks = [];
  for (let t = Math.ceil((scale.from - shift) / step) * step + shift; t <= scale.to; t += step) {
    const clock = format.clock(t), left = percent(scale, t);
    // Half a day on, the date is right even if the offset has changed since the first tick.
    const label = step >= day || clock === '00:00:00' ? format.day(t + day / 2) : clock.slice(0, step < minute ? 8 : 5);
    if (width * (100 - left) / 100 > 64) ticks.push(el('span.tick', {style: `left: ${left.toFixed(3)}%;`}, label));
  }
  return [el('div.name', {}, `${format.day(scale.from)} ${format.offset(scale.from)}`), el('div.track', {}, ticks)];
}

/** Returns the stretches that reach into the scale, with times as numbers. One that ran to the answer's end runs on. */
function within(scale, timeline, stretches) {
  const end = Date.parse(timeline.to.asOf);
  return stretches
    .map(s => ({...s, from: Date.parse(s.from), to: Date.parse(s.to)}))
    .map(s => s.to < end ? s : {...s, to: Math.max(s.to, scale.to), open: true})
    .filter(s => s.to >= scale.from);
}

const during = s => `${format.clock(s.from)}, ${s.open ? 'for at least' : 'for'} ${format.lasting(s.to - s.from)}`;

const outageWords = {stopped: 'was stopped', crashed: 'had crashed, or heard nothing,', gap: 'was not recording'};

export const outages = (scale, timeline) => within(scale, timeline, timeline.outages).map(o => el('i.outage', {
  style: extent(scale, o.from, o.to), 'data-says': `This node ${outageWords[o.kind] ?? 'has no record'} from ${during(o)}`,
}));

/** Draws the node's own lane: its outages, and a mark for each admin write. */
export function nodeLane(scale, timeline, name, writes) {
  const marks = writes.filter(e => Date.parse(e.time) >= scale.from).map(e => el('i.mark', {
    style: `left: ${percent(scale, Date.parse(e.time)).toFixed(3)}%;`, 'data-seq': e.seq,
    'data-says': `${format.clock(e.time)} ${format.sender(e)} ${e.summary}`,
  }));
  return el('div.lane.own', {}, el('div.name', {}, el('span', {}, name), el('small', {}, 'this node')),
    el('div.track', {}, outages(scale, timeline), marks));
}

/** Draws the brokers' lanes by name. Where they do not all fit, those in which something happened come first. */
export function brokerLanes(scale, timeline, filter) {
  const lanes = timeline.lanes.filter(lane => matches(lane, filter)).map(lane => ({...lane, spans: within(scale, timeline, lane.spans)}));
  const calm = ({spans}) => lanes.length <= lanesInSight || spans.length === 1 && ['master', 'slave'].includes(spans[0].role);
  lanes.sort((a, b) => calm(a) - calm(b) || format.byName(a.name, b.name) || format.byName(a.addr, b.addr));
  return lanes.map(lane => el('div.lane', {'data-key': JSON.stringify([lane.cluster, lane.name, lane.addr])},
    el('div.name', {'data-says': `${lane.name} at ${lane.addr} in cluster ${lane.cluster}`}, el('span', {}, lane.name), el('small', {}, lane.addr)),
    el('div.track', {}, lane.spans.map(s => el('i', {
      class: s.role, style: extent(scale, s.from, s.to),
      'data-says': `${lane.name} ${s.role} from ${during(s)}${s.cause ? `: ${s.cause}` : ''}`,
    })))));
}
