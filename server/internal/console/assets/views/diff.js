// What differs between an earlier moment and the one that the page shows.

import {remembering} from '../api.js';
import {chip, el, empty, field, render, row, table} from '../dom.js';
import {count, number, stamp} from '../format.js';
import {positionField} from '../moment.js';
import {node, versionOf} from '../node.js';
import {go, link, pager} from '../place.js';
import {firstTime} from '../range.js';
import {showCompared} from '../timeline.js';

const topicsShown = 6; // of each change
const mostChanges = 1000;
const getDiff = remembering('diff');
const tones = {added: 'good', removed: 'bad', changed: 'warn'};

const input = field('Compare from', 'text'), to = el('span.grow'), result = el('div.result');
input.classList.add('position');
const showFrom = positionField(input, 'from');
const root = el('div', {}, el('div.bar', {}, el('label', {}, 'From', input), to), result);

const describe = moment => moment.asOf ? stamp(moment.asOf) : String(moment.seq);

const value = (text = '') => el(text.length > 40 ? 'td.long' : 'td', {}, text);

function changeRow(change) {
  const topics = change.topics ?? [], others = (change.count ?? 0) - topics.length;
  return row(undefined, chip(tones[change.action], change.action), el('span.muted', {}, change.table), change.subject,
    value(change.before), value(change.after),
    el('td.wide.names', {}, topics.map(topic => link({view: 'topics', topic}, topic)), others > 0 && el('span.muted', {}, `and ${count(others, 'other')}`)));
}

async function show({here, timeline, signal}) {
  if (!here.from) {
    const from = (await timeline)?.from.seq ?? node.status.first.seq;
    signal.throwIfAborted();
    return go({from}, {replace: true});
  }
  render(to, here.at ? ['to the moment above. ', link({from: here.at, at: ''}, 'Compare that moment with now')] : 'to now');
  const diff = await getDiff({from: here.from, to: here.at, after: here.page, limit: topicsShown}, versionOf(here.at), signal).catch(error => {
    if (!signal.aborted) showFrom(here.from);
    throw error;
  });
  signal.throwIfAborted();
  showFrom(describe(diff.from));
  showCompared(diff.from.asOf ? Date.parse(diff.from.asOf) : firstTime());
  const {changes} = diff, between = `between event ${number(diff.from.seq)} and ${here.at ? `event ${number(diff.to.seq)}` : 'now'}`;
  render(result,
    diff.from.seq > diff.to.seq && el('p.notice', {}, 'The first moment is the later one, so this reads backwards in time.'),
    changes.length
      ? table(['Change', 'Table', 'Of', 'Before', 'After', 'Topics'], changes.slice(0, mostChanges).map(changeRow))
      : empty(`Nothing differs ${between}. What changed and changed back is under Events.`),
    changes.length > mostChanges && el('p.notice', {}, `These are ${number(mostChanges)} of ${count(changes.length, 'change')}. All of them: `,
      el('code', {}, `routelog diff ${diff.from.seq} ${diff.to.seq}`)),
    pager(diff.next, '« First topics', 'Next topics ›'));
}

export default {label: 'Diff', root, show, hide: () => showCompared(undefined)};
