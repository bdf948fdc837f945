// The brokers at the moment, with those that had left by then. Trouble comes first.

import {chip, el, empty, render, row, table} from '../dom.js';
import {byName, count, lasting, number} from '../format.js';
import {matches} from '../lanes.js';
import {brokersAt} from '../moment.js';
import {link} from '../place.js';

const root = el('div.result');

const notes = b => [
  b.silent && chip('bad', `silent for ${lasting(b.silentMillis)}`),
  b.masterless && chip('bad', 'group has no master'),
  b.wiped && chip('warn', `write permission wiped on ${number(b.wipedTopics)} of ${count(b.topics, 'topic')}`),
  b.recovered && chip('warn', 'recovered, not heard from yet'),
].filter(Boolean);

const named = b => link({view: 'events', broker: b.addr, about: '', kind: ''}, b.name);

const keyOf = b => JSON.stringify([b.cluster, b.name, b.addr]);

const liveRow = (b, ago) => row(keyOf(b), named(b), el('code', {}, b.addr), b.zone ? `${b.cluster}, ${b.zone}` : b.cluster,
  chip(b.role, b.role === 'slave' ? `slave ${b.id}` : b.role), el('td.number', {}, number(b.topics)),
  el('td.number', {}, ago(b.silentMillis)), el('td.wide', {}, notes(b)));

const goneRow = (b, ago) => row(keyOf(b), named(b), el('code', {}, b.addr), b.cluster, chip('gone', 'gone'), '', '',
  el('td.wide', {}, link({at: b.span.seq}, ago(b.millis)), `: ${b.span.cause}`));

/** Returns the lanes that the timeline shows as gone at the moment. The tables forget a broker that has left. */
function gone(timeline, moment, {end}) {
  if (!timeline || end && moment.seq > timeline.to.seq) return [];
  const present = new Set(moment.brokers.map(keyOf));
  return timeline.lanes
    .map(lane => ({...lane, span: lane.spans.findLast(span => span.seq <= moment.seq)}))
    .filter(lane => lane.span?.role === 'gone' && !present.has(keyOf(lane)))
    .map(lane => ({...lane, millis: Date.parse(moment.asOf) - Date.parse(lane.span.from)}));
}

async function show({here, timeline, signal}) {
  const [moment, drawn] = await Promise.all([brokersAt(here.at, signal), timeline]);
  signal.throwIfAborted();
  const shown = b => matches(b, here.lanes), calm = b => !(b.silent || b.masterless || b.wiped || b.recovered);
  const brokers = moment.brokers.filter(shown).sort((a, b) => calm(a) - calm(b) || byName(a.name, b.name) || a.id - b.id);
  const ago = millis => `${lasting(millis)} ${here.at ? 'before' : 'ago'}`;
  const rows = [...gone(drawn, moment, here).filter(shown).map(b => goneRow(b, ago)), ...brokers.map(b => liveRow(b, ago))];
  render(root,
    Boolean(here.lanes) && el('p.notice', {}, `The filter matches ${number(brokers.length)} of ${count(moment.brokers.length, 'broker')}. `, link({lanes: ''}, 'Show all')),
    rows.length > 0 && table(['Broker', 'Address', 'Cluster', 'Role', '#Topics', '#Last heard', 'Notes'], rows),
    !rows.length && !here.lanes && empty('No broker is registered at this moment.'));
}

export default {label: 'Brokers', root, show};
