// The events up to the moment, newest first, of all nodes. While live, new ones arrive at the top.

import {firstEvent, follow} from '../api.js';
import {uncovered} from '../coverage.js';
import {chip, el, empty, field, render, row, table} from '../dom.js';
import {getOfFleet, reachNotice} from '../fleet.js';
import {clock, day, dayAndClock, iso, number, sender, stamp} from '../format.js';
import {missingNodes, node, now, slowTick} from '../node.js';
import {bind, link, pager, typedTopic} from '../place.js';

const pageSize = 100;
const mostRequests = 10; // for one page: the server cuts a page short when its events are large
const mostKept = 300;

const kinds = [
  'broker.registered', 'broker.heartbeat', 'broker.unregistered', 'broker.expired', 'channel.closed', 'request.refused',
  'topic.registered', 'topic.deleted', 'topics.retracted', 'perm.wiped', 'perm.added', 'kv.put', 'kv.deleted',
  'config.updated', 'node.started', 'node.stopped', 'node.rebased',
  'broker.suspected', 'broker.cleared', 'broker.drained', 'broker.undrained', 'broker.contested',
  'node.paused', 'node.restored', 'node.imported', 'node.configured', 'node.found',
];
const tones = {
  'broker.expired': 'bad',
  'broker.suspected': 'bad',
  'channel.closed': 'bad',
  'topic.deleted': 'bad',
  'broker.drained': 'warn',
  'broker.unregistered': 'warn',
  'request.refused': 'warn',
  'topics.retracted': 'warn',
  'perm.wiped': 'warn',
  'node.stopped': 'warn',
  'node.rebased': 'warn',
};

const result = el('div.result');
const state = el('span.muted', {role: 'status'});
const root = el('div', {}, el('div.bar', {},
  bind(field('Topic, in full'), 'about'),
  bind(field('Broker name or address'), 'broker'),
  bind(el('select', {'aria-label': 'Kind'}, el('option', {value: ''}, 'Any kind'), kinds.map(kind => el('option', {}, kind))), 'kind'),
  el('label.check', {}, bind(el('input', {type: 'checkbox'}), 'people'), 'Only what people did'),
  el('label.check', {}, bind(el('input', {type: 'checkbox'}), 'all'), 'Include heartbeats'),
  state), result);

function eventRow(e) {
  const time = el('time', {datetime: e.time, title: stamp(e.time)}, day(e.time) !== day(now()) && `${day(e.time)} `, clock(e.time));
  // An event's number means another moment on each node, so a row of the fleet leads to its time.
  const start = e.nodes
    ? [e.nodes.map(record => record.node).join(', '), link({at: iso(e.time)}, time)]
    : [el('td.number', {}, link({at: e.seq}, number(e.seq))), time];
  const unchanged = (e.nodes ?? [e]).every(record => record.unchanged);
  return row(e.nodes ? `${e.node} ${e.seq}` : e.seq,
    ...start,
    chip(unchanged ? 'plain' : tones[e.kind] ?? 'plain', e.kind),
    el(unchanged ? 'td.wide.muted' : 'td.wide', {}, e.labelled ?? e.summary),
    el('code.muted', {}, sender(e)));
}

export const eventTable = events =>
  table([events[0].nodes ? 'Nodes' : '#Event', 'Time', 'Kind', 'What happened', 'Sent by'], events.map(eventRow));

let list; // what load returned, with the key of its question
let tail; // the controller of the stream that feeds it

async function load(filter, {at, page}, signal) {
  const found = {filter, events: [], uncovered: [], next: page, live: !at && !page, past: Boolean(at), older: Boolean(page)};
  for (let i = 0; i < mostRequests && found.events.length < pageSize && (i === 0 || found.next); i++) {
    const limit = pageSize - found.events.length;
    const question = {...filter, until: at, newest: true, brief: true, after: found.next, limit};
    const answer = await getOfFleet('events', question, signal);
    found.events.push(...answer.events);
    found.uncovered.unshift(...answer.uncovered ?? []);
    found.next = answer.next;
    found.head ??= answer.head;
    if (found.whole !== false) Object.assign(found, {whole: answer.whole, headline: answer.headline});
  }
  return found;
}

/**
 * Returns a version for a list of the fleet, which no stream feeds. Looking at the last minute is cheap,
 * while loading a list may search each node's whole history.
 */
async function fleetVersion(filter, {at, page}, signal) {
  if (at || page) return list?.whole === false && slowTick();
  const recent = await getOfFleet('events', {...filter, since: '1m', newest: true, limit: 1}, signal);
  return [missingNodes(recent).length, recent.events.map(e => e.nodes)];
}

/** Looks past the moment for a list that is empty. Each search goes on from where the last search ended. */
async function findLaterMatch(found, signal) {
  const wanted = !node.fleet && found.past && !found.older && found.events.length === 0 && !found.next;
  const after = found.searched ?? found.head;
  const newest = node.status.seq;
  if (!wanted || found.later || after >= newest) return;
  found.later = await firstEvent({...found.filter, after}, signal);
  found.searched = newest;
}

/** Says why the list is empty. */
function nothingFound({next, past, later}) {
  if (next) return empty('No event matches in this stretch of the event log. There are older events.');
  if (later) {
    return empty('No event matches up to this moment. The first match comes later: ',
      link({at: later.seq}, `event ${number(later.seq)}, ${dayAndClock(later.time)}`), '.');
  }
  if (!past) return empty('No event matches.');
  return empty(node.fleet ? 'No event matches up to this moment.' : 'No event matches, before this moment or after it.');
}

function draw() {
  render(state, list.live && (tail || node.fleet ? 'Following' : 'Reconnecting'));
  render(result,
    reachNotice(list),
    uncovered(list.uncovered),
    list.events.length ? eventTable(list.events) : list.older ? empty('No older event matches.') : nothingFound(list),
    pager(list.next, '« Newest', 'Older ›'),
    list.whole && el('p.muted.footnote', {}, list.headline));
}

async function startTail() {
  tail = new AbortController();
  const {signal} = tail;
  try {
    for await (const events of follow({...list.filter, brief: true, after: list.head}, signal)) {
      if (signal.aborted || !events.length) continue;
      list.head = events.at(-1).seq;
      list.events.unshift(...events.slice(-mostKept - 1).reverse());
      const dropped = list.events.splice(mostKept);
      if (dropped.length > 0) list.next = list.events.at(-1).seq;
      drawSoon();
    }
  } catch { /* the page says so when the server is away */ }
  if (signal.aborted) return;
  hide(); // the next show loads afresh, so nothing is missed
  draw();
}

let drawing;

function drawSoon() {
  drawing ??= setTimeout(() => {
    drawing = undefined;
    draw();
  }, 100);
}

function hide() {
  tail?.abort();
  tail = undefined;
  if (list) list.key = undefined;
}

// A browser keeps six connections to a server, and a stream in each hidden tab would use them up.
document.addEventListener('visibilitychange', hide);

async function show({here, signal}) {
  const filter = {
    topic: typedTopic(here.about),
    broker: here.broker?.trim(),
    kind: here.kind,
    admin: here.people,
    all: here.all || (here.kind === 'broker.heartbeat' ? 1 : ''),
  };
  const version = node.fleet && await fleetVersion(filter, here, signal);
  const key = JSON.stringify([filter, here.at, here.page, node.status.log, version]);
  if (list?.key !== key) {
    hide();
    const found = await load(filter, here, signal);
    signal.throwIfAborted();
    list = {...found, key};
    if (list.live && !node.fleet && !document.hidden) startTail();
  }
  await findLaterMatch(list, signal);
  signal.throwIfAborted();
  draw();
}

export default {label: 'Events', root, show, hide};
