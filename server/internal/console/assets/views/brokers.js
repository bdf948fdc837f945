// The brokers at the moment, with those that were lost or had stopped by then. Trouble comes first.

import {chip, el, empty, render, row, table} from '../dom.js';
import {byName, count, dayAndClock, drained, iso, lasting, number} from '../format.js';
import {matches, restrained} from '../lanes.js';
import {brokersAt} from '../moment.js';
import {node} from '../node.js';
import {href, link, place} from '../place.js';

const root = el('div.result');

function suspicionNote({suspicion, withheldTopics = 0, topics}) {
  const effect = suspicion.restraint
    ? restrained(suspicion.restraint)
    : `out of writes on ${number(withheldTopics)} of ${count(topics, 'topic')}`;
  return chip('bad', `suspect (${suspicion.cause}); ${effect}`);
}

const drainNote = drain => chip('warn', drained(drain));

/** Points to the problems of the present that only a finding tells, such as a disk that fills. */
const problemNotes = b => node.status.findings
  .filter(({severity, subject}) => severity !== 'info' && [b.name, `${b.name}/${b.id}`].includes(subject))
  .map(({severity, code}) => el(`a.chip.${severity}`, {href: href({view: 'findings'})}, code));

const stateNotes = b => [
  b.suspicion && suspicionNote(b),
  b.silent && chip('bad', `silent for ${lasting(b.silentMillis)}`),
  b.masterless && chip('bad', 'group has no master'),
  b.drain && drainNote(b.drain),
  b.lender && chip('warn', `borrowed from ${b.lender}`),
  b.wiped && !b.drain && chip('warn', `write permission wiped on ${number(b.wipedTopics)} of ${count(b.topics, 'topic')}`),
  b.recovered && chip('warn', 'recovered, not heard from yet'),
].filter(Boolean);

function notes(b) {
  const ofState = stateNotes(b);
  return ofState.length > 0 || place().at ? ofState : problemNotes(b);
}

const named = b => link({view: 'events', broker: b.addr, about: '', kind: ''}, b.name);

const keyOf = b => JSON.stringify([b.cluster, b.name, b.addr]);

function liveRow(b, ago) {
  return row(keyOf(b),
    named(b),
    el('code', {}, b.addr),
    b.zone ? `${b.cluster}, ${b.zone}` : b.cluster,
    chip(b.role, b.role === 'slave' ? `slave ${b.id}` : b.role),
    el('td.number', {}, number(b.topics)),
    el('td.number', {}, ago(b.silentMillis)),
    el('td.wide', {}, notes(b)));
}

const wasA = ({id}) => id === 0 ? 'The master' : `Slave ${id}`;

function lostRow(b, ago, asOf) {
  const when = link({at: iso(b.lostAt)}, dayAndClock(b.lostAt));
  return row(`lost ${keyOf(b)}`,
    named(b),
    el('code', {}, b.addr),
    b.cluster,
    chip('gone', 'lost'),
    el('td.number', {}, number(b.topics)),
    el('td.number', {}, ago(b.silentMillis)),
    el('td.wide', {}, `${wasA(b)} ${b.cause} at `, when, `, ${ago(asOf - Date.parse(b.lostAt))}.`));
}

function stoppedRow(b, ago, asOf) {
  const when = link({at: iso(b.stoppedAt)}, dayAndClock(b.stoppedAt));
  return row(`stopped ${b.id} ${keyOf(b)}`,
    named(b),
    el('code', {}, b.addr),
    b.cluster,
    chip('plain', 'stopped'),
    '',
    '',
    el('td.wide', {}, `${wasA(b)} unregistered at `, when, `, ${ago(asOf - Date.parse(b.stoppedAt))}.`));
}

/** A drain holds by name, so it may be all that is known of a group. */
const awayRow = drain => row(`drained ${drain.group}`,
  link({view: 'events', broker: drain.group, about: '', kind: ''}, drain.group),
  '',
  '',
  chip('plain', 'away'),
  '',
  '',
  el('td.wide', {}, drainNote(drain)));

const namesakeRow = b => row(`namesake ${keyOf(b)}`,
  named(b),
  el('code', {}, b.addr),
  b.cluster,
  chip('gone', 'namesake'),
  '',
  '',
  el('td.wide', {}, `Kept out since ${dayAndClock(b.since)}: the name belongs to ${b.master.addr}.`));

async function show({here, signal}) {
  const moment = await brokersAt(here.at, signal);
  signal.throwIfAborted();
  const asOf = Date.parse(moment.asOf);
  const ago = millis => `${lasting(millis)} ${here.at ? 'before' : 'ago'}`;
  const inOrder = (a, b) => byName(a.name, b.name) || a.id - b.id;
  const calm = b => notes(b).length === 0;
  const shown = brokers => brokers.filter(b => matches(b, here.lanes)).sort(inOrder);

  const {stopped = [], moreStopped} = moment;
  const clusterOf = name => [...moment.lost, ...stopped].find(b => b.name === name)?.cluster ?? '';
  const routed = new Set(moment.brokers.map(b => b.name));
  const away = (moment.drains ?? []).filter(drain => !routed.has(drain.group))
    .map(drain => ({cluster: clusterOf(drain.group), name: drain.group, addr: '', drain}));
  const namesakes = (moment.contests ?? []).map(({namesake, master, since}) => ({...namesake, master, since}));
  const rows = [
    ...shown(namesakes).map(namesakeRow),
    ...shown(moment.lost).map(b => lostRow(b, ago, asOf)),
    ...shown(stopped).map(b => stoppedRow(b, ago, asOf)),
    ...shown(away).map(({drain}) => awayRow(drain)),
    ...shown(moment.brokers).sort((a, b) => calm(a) - calm(b)).map(b => liveRow(b, ago)),
  ];
  const total = namesakes.length + moment.lost.length + stopped.length + away.length + moment.brokers.length;
  const filtered = Boolean(here.lanes?.trim());
  render(root,
    filtered && el('p.notice', {}, `The filter matches ${number(rows.length)} of ${count(total, 'broker')}. `, link({lanes: ''}, 'Show all')),
    rows.length > 0 && table(['Broker', 'Address', 'Cluster', 'Role', '#Topics', '#Last heard', 'Notes'], rows),
    moreStopped && el('p.notice', {}, `Not listed: ${count(moreStopped, 'more broker')} that unregistered.`),
    total === 0 && empty('No broker is registered at this moment.'));
}

export default {label: 'Brokers', root, show};
