// Draws the timeline's axis and lanes. A scale is the {from, to} that their width stands for.

import {el} from './dom.js';
import * as format from './format.js';
import {distinguishing} from './names.js';
import {day, hour, minute, second} from './range.js';

export const lanesInSight = 10;
const longestIPv4 = '255.255.255.255:65535'.length; // there is always room for one

export function percent({from, to}, time) {
  const fraction = (time - from) / Math.max(1, to - from);
  return 100 * Math.min(1, Math.max(0, fraction));
}

export function extent(scale, from, to) {
  const left = percent(scale, from);
  return `left: ${left.toFixed(3)}%; width: ${(percent(scale, to) - left).toFixed(3)}%;`;
}

/** Reports whether a filter matches a broker, which it may name as summaries do: `broker-b/0 (address)`. */
export function matches(broker, filter = '') {
  const text = `${broker.cluster} ${broker.name} ${broker.addr}`.toLowerCase();
  return filter.toLowerCase().split(/[\s()\p{Cf}]+/u).every(word => {
    const [, name, id] = /^(.+)\/(\d+)$/.exec(word) ?? [];
    const hasId = broker.id === undefined || broker.id === Number(id); // a lane is of every id
    return text.includes(word) || (name === broker.name.toLowerCase() && hasId);
  });
}

const steps = [
  ...[1, 2, 5, 10, 15, 30].flatMap(n => [n * second, n * minute]),
  ...[1, 2, 3, 6, 12].map(n => n * hour),
  ...[1, 2, 7, 14, 30, 90, 365].map(n => n * day),
].sort((a, b) => a - b);

// In pixels.
const leastTickGap = 90;
const tickLabelWidth = 64;

export function axis(scale, width) {
  const step = steps.find(s => width * s / (scale.to - scale.from) >= leastTickGap) ?? steps.at(-1);
  const shift = new Date(scale.from).getTimezoneOffset() * minute; // so that ticks fall on local hours and days
  const ticks = [];
  for (let t = Math.ceil((scale.from - shift) / step) * step + shift; t <= scale.to; t += step) {
    const clock = format.clock(t);
    const left = percent(scale, t);
    // Half a day on, the date is right even if the offset has changed since the first tick.
    const label = step >= day || clock === '00:00:00' ? format.day(t + day / 2) : clock.slice(0, step < minute ? 8 : 5);
    if (width * (100 - left) / 100 > tickLabelWidth) ticks.push(el('span.tick', {style: `left: ${left.toFixed(3)}%;`}, label));
  }
  return [el('div.name', {}, `${format.day(scale.from)} ${format.offset(scale.from)}`), el('div.track', {}, ticks)];
}

/** Returns the stretches that reach into the scale, with times as numbers. One that ran to the answer's end runs on. */
function within(scale, timeline, stretches) {
  const end = Date.parse(timeline.to.asOf);
  return stretches
    .map(s => ({...s, began: Date.parse(s.began), from: Date.parse(s.from), to: Date.parse(s.to)}))
    .map(s => s.to < end ? s : {...s, to: Math.max(s.to, scale.to), open: true})
    .filter(s => s.to >= scale.from);
}

/** Says when a stretch really began, which may be long before the scale, and how long it lasted. */
function during({began, orEarlier, to, open}) {
  const start = `${format.dayAndClock(began)}${orEarlier ? ' or earlier' : ''}`;
  return `${start}, ${open || orEarlier ? 'for at least' : 'for'} ${format.lasting(to - began)}`;
}

const outageWords = {stopped: 'was stopped', crashed: 'had crashed, or heard nothing,', paused: 'was paused', gap: 'was not recording'};

export function outages(scale, timeline) {
  return within(scale, timeline, timeline.outages).map(outage => el('i.outage', {
    style: extent(scale, outage.from, outage.to),
    'data-says': `This node ${outageWords[outage.kind] ?? 'has no record'} from ${during(outage)}`,
  }));
}

/** Draws the node's own lane: its outages, and a mark for each admin write. */
export function nodeLane(scale, timeline, name, writes) {
  const marks = writes.filter(e => Date.parse(e.time) >= scale.from).map(e => el(e.unchanged ? 'i.mark.unchanged' : 'i.mark', {
    style: `left: ${percent(scale, Date.parse(e.time)).toFixed(3)}%;`,
    'data-seq': e.seq,
    'data-says': `${format.dayAndClock(e.time)} ${format.sender(e)} ${e.summary}`,
  }));
  return el('div.lane.own', {},
    el('div.name', {'data-says': `This node is ${name}`}, el('span', {}, name), el('small', {}, 'this node')),
    el('div.track', {}, outages(scale, timeline), marks));
}

const restraintWords = {
  observe: 'this node only observes',
  majority: 'most masters of its cluster fail their probes',
};

/** Says why a suspicion changes no route. */
export const restrained = restraint => `no route changes: ${restraintWords[restraint] ?? restraint}`;

function standing({role, suspect, restraint, drained, lender}) {
  const suspicion = restraint ? `suspect (${restrained(restraint)})` : 'suspect';
  return [drained ? 'drained' : role, suspect && suspicion, lender && `borrowed from ${lender}`].filter(Boolean).join(', ');
}

/** Returns the attribute by which a click on a red stretch finds its incident. The span is the one that it begins in. */
function trouble(lane, {began, to}, {role, was, seq}) {
  const gone = role === 'gone';
  return JSON.stringify({group: lane.name, slave: (was ?? role) === 'slave', from: began, to: gone ? began : to, seq: gone && seq});
}

/** Says why a span began. A drain outlasts restarts, so it is not always the cause. */
function reasons({cause, drain}) {
  const order = drain && !cause?.startsWith('drained ') && format.drained(drain);
  return [cause && `: ${cause}`, order && `; ${order}`].filter(Boolean).join('');
}

function drawSpan(scale, lane, span) {
  const {role, suspect, restraint, drained, lender} = span;
  const looks = suspect ? ['suspected', restraint && 'restrained'] : [role, drained && 'drained', lender && 'borrowed'];
  return el('i', {
    class: looks.filter(Boolean).join(' '),
    style: extent(scale, span.from, span.to),
    'data-trouble': (suspect || role === 'gone') && trouble(lane, span, span),
    'data-says': `${lane.name} ${standing(span)} from ${during(span)}${reasons(span)}`,
  });
}

const drawSilence = (scale, lane, silence) => el('i.silent', {
  style: extent(scale, silence.from, silence.to),
  'data-trouble': trouble(lane, silence, lane.spans.find(span => span.to > silence.from) ?? {}),
  'data-says': `${lane.name} silent from ${during(silence)}: it was still in the routes, and this node did not hear it`,
});

/** Draws the brokers' lanes by name. Where they do not all fit, those in which something happened come first. */
export function brokerLanes(scale, timeline, filter) {
  const lanes = timeline.lanes
    .filter(lane => matches(lane, filter))
    .map(lane => ({...lane, spans: within(scale, timeline, lane.spans), silences: within(scale, timeline, lane.silences ?? [])}));
  const serves = span => ['master', 'slave'].includes(span.role) && !span.suspect && !span.lender;
  const served = new Set(lanes.filter(lane => lane.spans.at(-1)?.role === 'master').map(lane => lane.name));
  // An address that a group gave up before the scale begins is no news either.
  const replaced = lane => lane.spans[0].role === 'gone' && lane.spans[0].began < scale.from && served.has(lane.name);
  const steady = lane => lane.spans.length === 1 && lane.silences.length === 0;
  const calm = lane => lanes.length <= lanesInSight || (steady(lane) && (serves(lane.spans[0]) || replaced(lane)));
  lanes.sort((a, b) => calm(a) - calm(b) || format.byName(a.name, b.name) || format.byName(a.addr, b.addr));

  const drawName = distinguishing(lanes.map(lane => lane.name));
  const drawAddr = distinguishing(lanes.map(lane => lane.addr));
  return lanes.map(lane => {
    const says = `${lane.name} at ${lane.addr} in cluster ${lane.cluster}`;
    // A silence lies over the spans, but under a suspicion, which says more.
    const spans = [
      lane.spans.filter(span => !span.suspect).map(span => drawSpan(scale, lane, span)),
      lane.silences.map(silence => drawSilence(scale, lane, silence)),
      lane.spans.filter(span => span.suspect).map(span => drawSpan(scale, lane, span)),
    ];
    const addr = lane.addr.length > longestIPv4 ? drawAddr('small', lane.addr) : el('small', {}, lane.addr);
    return el('div.lane', {'data-key': JSON.stringify([lane.cluster, lane.name, lane.addr])},
      el('div.name', {'data-says': says}, drawName('span', lane.name), addr),
      el('div.track', {}, spans));
  });
}
