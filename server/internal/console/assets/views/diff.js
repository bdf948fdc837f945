// What differs between an earlier moment and the one that the page shows.

import {remembering} from '../api.js';
import {uncovered} from '../coverage.js';
import {chip, el, empty, exact, field, render, row, table} from '../dom.js';
import {count, number, stamp} from '../format.js';
import {isEventNumber, positionField} from '../moment.js';
import {node, versionOf} from '../node.js';
import {go, link, pager} from '../place.js';
import {firstTime} from '../range.js';
import {showCompared} from '../timeline.js';

const topicsOnFirstPage = 6; // of each change
const topicsOnLaterPages = 30;
const mostChanges = 1000;
const getFirstPage = remembering('diff');
const getLaterPage = remembering('diff');
const tones = {added: 'good', removed: 'bad', changed: 'warn'};

const input = field('Compare from', 'text');
const to = el('span.grow');
const result = el('div.result');
const resolved = el('span.muted');
input.classList.add('position');
const showFrom = positionField(input, 'from');
const root = el('div', {}, el('div.bar', {}, el('label', {}, 'From', input), resolved, to), result);

const keyOf = ({table, subject, before, after}) => JSON.stringify([table, subject, before, after]);

function changeRow(change) {
  const topics = change.topics ?? [];
  const others = (change.count ?? 0) - topics.length;
  return row(undefined,
    chip(tones[change.action], change.action),
    el('span.muted', {}, change.table),
    change.subject,
    change.before,
    change.after,
    el('td.wide.names', {},
      topics.map(topic => link({view: 'topics', topic}, exact(topic))),
      others > 0 && el('span.muted', {}, `and ${count(others, 'other')}`)));
}

/** Returns a page of the diff. A change whose topics have run out keeps those that the first page shows. */
async function load({from, at, page}, signal) {
  const question = {from, to: at, limit: topicsOnFirstPage};
  if (!page) return getFirstPage(question, versionOf(at), signal);

  const later = await getLaterPage({...question, after: page, limit: topicsOnLaterPages}, versionOf(at), signal);
  const first = await getFirstPage({...question, to: at || later.to.seq}, node.status.log, signal);
  const firstTopics = new Map(first.changes.map(change => [keyOf(change), change.topics]));
  const changes = later.changes.map(change => ({...change, topics: change.topics ?? firstTopics.get(keyOf(change))}));
  return {...later, changes, uncovered: first.uncovered};
}

async function show({here, timeline, signal}) {
  if (!here.from) {
    const from = (await timeline)?.from.seq ?? node.status.first.seq;
    signal.throwIfAborted();
    return go({from}, {replace: true});
  }
  // A later page compares the same two events as the page before it, even while the present moves on.
  const toNow = !here.at && !here.page;
  render(to, here.at ? ['to the moment above. ', link({from: here.at, at: ''}, 'Compare that moment with now')] : toNow && 'to now');
  const diff = await load(here, signal).catch(error => {
    if (!signal.aborted) {
      showFrom(here.from);
      render(resolved);
    }
    throw error;
  });
  signal.throwIfAborted();
  // An event's number stays a number: its time may also be that of later events.
  const byNumber = isEventNumber(here.from) && Number(here.from) === diff.from.seq;
  showFrom(byNumber || !diff.from.asOf ? String(diff.from.seq) : stamp(diff.from.asOf));
  render(resolved, byNumber ? diff.from.asOf && stamp(diff.from.asOf) : `event ${number(diff.from.seq)}`);
  if (!here.at && here.page) render(to, `to event ${number(diff.to.seq)}`);
  showCompared(diff.from.asOf ? Date.parse(diff.from.asOf) : firstTime());
  const {changes} = diff;
  const between = `between event ${number(diff.from.seq)} and ${toNow ? 'now' : `event ${number(diff.to.seq)}`}`;
  render(result,
    diff.from.seq > diff.to.seq && el('p.notice', {}, 'The first moment is the later one, so this reads backwards in time.'),
    uncovered(diff.uncovered),
    changes.length
      ? table(['Change', 'Table', 'Of', 'Before', 'After', 'Topics'], changes.slice(0, mostChanges).map(changeRow))
      : empty(`Nothing differs ${between}. What changed and changed back is under Events.`),
    changes.length > mostChanges && el('p.notice', {}, `These are ${number(mostChanges)} of ${count(changes.length, 'change')}. All of them: `,
      el('code', {}, `routelog diff ${diff.from.seq} ${diff.to.seq}`)),
    pager(diff.next, '« First topics', 'Next topics ›'));
}

export default {label: 'Diff', root, show, hide: () => showCompared(undefined)};
