// The brokers at the moment, with those that were lost or had stopped by then. Trouble comes first.

import {chip, el, empty, render, row, table} from '../dom.js';
import {byName, count, dayAndClock, iso, lasting, number} from '../format.js';
import {matches, restrained} from '../lanes.js';
import {brokersAt} from '../moment.js';
import {link} from '../place.js';
import {diagnosisAt} from './findings.js';

const root = el('div.result');

function suspicionNote({suspicion, withheldTopics = 0, topics}) {
  const effect = suspicion.restraint
    ? restrained(suspicion.restraint)
    : `out of writes on ${number(withheldTopics)} of ${count(topics, 'topic')}`;
  return chip('bad', `suspect (${suspicion.cause}); ${effect}`);
}

const drainNote = ({since, by, reason}) =>
  chip('warn', `drained${by ? ` by ${by}` : ''} since ${dayAndClock(since)}${reason ? `: ${reason}` : ''}`);

const notes = b => [
  b.suspicion && suspicionNote(b),
  b.silent && chip('bad', `silent for ${lasting(b.silentMillis)}`),
  b.masterless && chip('bad', 'group has no master'),
  b.drain && drainNote(b.drain),
  b.lender && chip('warn', `borrowed from ${b.lender}`),
  b.wiped && !b.drain && chip('warn', `write permission wiped on ${number(b.wipedTopics)} of ${count(b.topics, 'topic')}`),
  b.recovered && chip('warn', 'recovered, not heard from yet'),
].filter(Boolean);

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

function lostRow(b, ago, asOf) {
  const when = link({at: iso(b.lostAt)}, dayAndClock(b.lostAt));
  return row(`lost ${keyOf(b)}`,
    named(b),
    el('code', {}, b.addr),
    b.cluster,
    chip('gone', 'lost'),
    el('td.number', {}, number(b.topics)),
    el('td.number', {}, ago(b.silentMillis)),
    el('td.wide', {}, `It ${b.cause} at `, when, `, ${ago(asOf - Date.parse(b.lostAt))}.`));
}

/** Returns the brokers that have unregistered. The tables forget those, and a finding names each as name/id. */
function stoppedBrokers({findings}) {
  return findings.filter(finding => finding.code === 'broker_stopped').map(({subject, since, text}) => {
    const [, name = subject, id] = /^(.*)\/(\d+)$/.exec(subject) ?? [];
    return {cluster: '', name, id: Number(id), addr: text.match(/\((\S+:\d+)\)/)?.[1] ?? '', since};
  });
}

function stoppedRow(b, ago, asOf) {
  const when = link({at: iso(b.since)}, dayAndClock(b.since));
  return row(`stopped ${b.id} ${keyOf(b)}`,
    link({view: 'events', broker: b.name, about: '', kind: ''}, b.name),
    el('code', {}, b.addr),
    '',
    chip('plain', 'stopped'),
    '',
    '',
    el('td.wide', {}, 'It unregistered at ', when, `, ${ago(asOf - Date.parse(b.since))}.`));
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
  const [moment, diagnosis] = await Promise.all([brokersAt(here.at, signal), diagnosisAt(here.at, signal)]);
  signal.throwIfAborted();
  const asOf = Date.parse(moment.asOf);
  const ago = millis => `${lasting(millis)} ${here.at ? 'before' : 'ago'}`;
  const inOrder = (a, b) => byName(a.name, b.name) || a.id - b.id;
  const calm = b => notes(b).length === 0;
  const shown = brokers => brokers.filter(b => matches(b, here.lanes)).sort(inOrder);

  const stopped = stoppedBrokers(diagnosis);
  const routed = new Set(moment.brokers.map(b => b.name));
  const away = (moment.drains ?? []).filter(drain => !routed.has(drain.group)).map(drain => ({cluster: '', name: drain.group, addr: '', drain}));
  const namesakes = (moment.contests ?? []).map(({namesake, master, since}) => ({...namesake, master, since}));
  const rows = [
    ...shown(namesakes).map(namesakeRow),
    ...shown(moment.lost).map(b => lostRow(b, ago, asOf)),
    ...shown(stopped).map(b => stoppedRow(b, ago, asOf)),
    ...shown(away).map(({drain}) => awayRow(drain)),
    ...shown(moment.brokers).sort((a, b) => calm(a) - calm(b)).map(b => liveRow(b, ago)),
  ];
  const total = namesakes.length + moment.lost.length + stopped.length + away.length + moment.brokers.length;
  const unlisted = diagnosis.omitted.find(omission => omission.code === 'broker_stopped');
  const filtered = Boolean(here.lanes?.trim());
  render(root,
    filtered && el('p.notice', {}, `The filter matches ${number(rows.length)} of ${count(total, 'broker')}. `, link({lanes: ''}, 'Show all')),
    rows.length > 0 && table(['Broker', 'Address', 'Cluster', 'Role', '#Topics', '#Last heard', 'Notes'], rows),
    unlisted && el('p.notice', {}, `Not listed: ${count(unlisted.count, 'more broker')} that unregistered.`),
    total === 0 && empty('No broker is registered at this moment.'));
}

export default {label: 'Brokers', root, show};
