// Topic search, one page at a time, beside the chosen topic's route.

import {remembering} from '../api.js';
import {chip, el, empty, exact, field, render} from '../dom.js';
import {count, number} from '../format.js';
import {versionOf} from '../node.js';
import {bind, go, href, link, pager} from '../place.js';
import {explanation} from './route.js';

const pageSize = 100;
const getTopics = remembering('topics');

const search = bind(field('Search topics'), 'search');
const list = el('div.result');
const detail = el('div.result.detail');
const root = el('div.topics', {}, el('div.finder', {}, el('div.bar', {}, search), list), detail);

// Enter explains the name as typed: a topic that has no route is in no list.
search.addEventListener('keydown', event => {
  const name = search.value.trim();
  if (event.key === 'Enter' && name) go({search: name, topic: name});
});

// The arrows walk from the field through the list.
root.firstChild.addEventListener('keydown', event => {
  const direction = {ArrowDown: 1, ArrowUp: -1}[event.key];
  if (!direction) return;
  const stops = [search, ...list.querySelectorAll('a')];
  stops[stops.indexOf(event.target) + direction]?.focus();
  event.preventDefault();
});

const item = (topic, here, chosen) => el('li', {'data-key': topic.name},
  el('a', {href: href({topic: topic.name, page: here.page}), 'aria-current': topic.name === chosen && 'true'},
    el('span.grow', {}, exact(topic.name)),
    topic.writeQueues === 0 ? chip('warn', 'not writable') : el('small.muted', {}, count(topic.groups, 'group'))));

async function showList(here, signal) {
  const {at, page: after} = here;
  const search = here.search?.trim();
  const {topics, total, next} = await getTopics({at, search, after, limit: pageSize}, versionOf(at), signal);
  signal.throwIfAborted();
  const chosen = topics.some(topic => topic.name === here.topic) ? here.topic : here.topic?.trim();
  render(list,
    el('p.muted.total', {role: 'status'}, search ? `${number(total)} matching` : count(total, 'topic')),
    el('ul', {'data-key': JSON.stringify([search, after])}, topics.map(topic => item(topic, here, chosen))), // another list starts at its top
    total === 0 && Boolean(search) && empty(link({topic: search}, `Why has ${search} no route?`)),
    pager(next, '« First', 'Next ›'));
}

async function showDetail(here, signal) {
  const content = here.topic?.trim()
    ? await explanation(here, signal)
    : empty('Choose a topic to see its route, and why it is so. For one that has no route, type its name and press Enter.');
  signal.throwIfAborted();
  render(detail, content);
}

const show = ({here, signal}) => Promise.all([showList(here, signal), showDetail(here, signal)]);

export default {label: 'Topics', root, show};
