// Who looks routes up at the moment, who still holds an old route, and what was asked for in vain.

import {remembering} from '../api.js';
import {leftOut, uncovered} from '../coverage.js';
import {chip, el, empty, field, render, row, table} from '../dom.js';
import {count, lasting, number} from '../format.js';
import {clientsVersion} from '../node.js';
import {bind, href, link, typedTopic} from '../place.js';
import {agentShare, callerCells, callerHeadings, callerKey, callerName, lastPoll, some, topicLink} from './callers.js';
import {misses} from './misses.js';

const mostClients = 200;
const mostOnTopicPage = 10;
const namesInRow = 4;
const getClients = remembering('clients');
const getUsers = remembering('clients');

const lists = {'': 'All clients', stale: 'Stale', agentless: 'No agent', misses: 'Misses'};

const switcher = el('nav.joined.switcher', {'aria-label': 'Lists'});
const search = bind(field('Application, host or group'), 'who');
const broker = bind(field('Broker name'), 'on');
const routine = el('label.check', {}, bind(el('input', {type: 'checkbox'}), 'routine'), 'Include routine misses');
const result = el('div.result');
const root = el('div', {}, el('div.bar', {}, switcher, search, bind(field('Topic, in full'), 'uses'), broker, routine), result);

const groupsCell = ({consumerGroups: groups}) => el('td.names', {}, some(groups, groups.length, namesInRow));

const agentCell = ({language, agents, connections}) => agentShare(agents, language === 'JAVA' ? connections : 0);

function clientTable({clients, asOf}, {at, list}) {
  const stale = list === 'stale';
  const headings = [...callerHeadings, 'Agent', 'Consumer groups', stale && '#Stale for', '#Last poll', stale ? 'Stale topics' : 'Topics'];
  return table(headings.filter(Boolean), clients.map(c => row(callerKey(c),
    ...callerCells(c),
    agentCell(c),
    groupsCell(c),
    ...(stale ? [el('td.number', {}, chip('warn', lasting(Date.parse(asOf) - Date.parse(c.staleSince))))] : []),
    el('td.number', {}, lastPoll(c, asOf, at)),
    el('td.wide.names', {}, some(c.topics, c.topicCount, namesInRow, topicLink)))));
}

/** Says why a list is empty. It does not say that there is nobody, unless the record is whole. */
function nobody(answer, {list, who, uses, on}) {
  const matching = who || uses || on ? ' that matches' : '';
  const subject = answer.uncovered?.length || answer.leftOut.length ? 'No recorded client' : 'No client';
  if (list === 'agentless') return empty(`${subject}${matching} is connected, uses Java and lacks the agent.`);
  return empty(list === 'stale'
    ? `${subject}${matching} holds a route that has since changed.`
    : `${subject}${matching} looked up a route on this node in the three minutes before this moment.`);
}

async function clients(here, signal) {
  const stale = here.list === 'stale';
  const question = {
    at: here.at,
    search: here.who?.trim(),
    topic: typedTopic(here.uses),
    broker: here.on?.trim(),
    stale: stale || undefined,
    withoutAgent: here.list === 'agentless' || undefined,
    limit: mostClients,
  };
  const answer = await getClients(question, clientsVersion(here.at, {urgent: stale}), signal);
  const {clients: listed, omitted} = answer;
  const tools = [...new Set(answer.tools.map(callerName))];
  return [
    uncovered(answer.uncovered),
    leftOut(answer.leftOut),
    omitted > 0 && el('p.notice', {}, `These are the first ${number(listed.length)} of ${count(listed.length + omitted, 'client')}. The filters find the others.`),
    listed.length > 0 ? clientTable(answer, here) : nobody(answer, here),
    el('p.muted.footnote', {}, answer.partial),
    tools.length > 0 && el('p.muted.footnote.names', {}, 'Not listed, as tools, brokers or peers: ', some(tools, tools.length, namesInRow)),
  ];
}

/** Returns who uses a topic, or nothing. The route is worth showing even if this fails, and its explanation says why. */
export const usersOf = ({topic, at}, signal) =>
  getUsers({at, topic, limit: mostOnTopicPage}, clientsVersion(at), signal).catch(() => signal.throwIfAborted());

/** Returns a version of that answer which does not move with each poll. */
export const usersVersion = answer =>
  answer && JSON.stringify([answer.clients.map(c => [callerKey(c), agentCell(c)]), answer.omitted, answer.uncovered?.length, answer.leftOut.length]);

/** Draws the part of a topic's page that says who uses it. */
export function users(topic, answer, at) {
  const rows = answer.clients.map(c =>
    row(callerKey(c), ...callerCells(c), agentCell(c), groupsCell(c), el('td.wide', {}, lastPoll(c, answer.asOf, at))));
  return el('section', {'data-key': 'clients'},
    el('h3', {}, 'Who asks for it ', link({view: 'clients', list: '', uses: topic, who: '', on: ''}, 'See all')),
    uncovered(answer.uncovered),
    leftOut(answer.leftOut),
    rows.length > 0
      ? table([...callerHeadings, 'Agent', 'Consumer groups', 'Last poll'], rows)
      : el('p.muted', {}, 'This node has recorded no lookup of it in the three minutes before this moment.'),
    answer.omitted > 0 && el('p.muted', {}, `And ${count(answer.omitted, 'more client')}.`));
}

async function show({here, signal}) {
  const current = Object.hasOwn(lists, here.list) ? here.list : '';
  render(switcher, Object.entries(lists).map(([list, label]) => el('a', {href: href({list}), 'aria-current': list === current && 'true'}, label)));
  const ofMisses = current === 'misses';
  search.hidden = ofMisses;
  broker.hidden = ofMisses;
  routine.hidden = !ofMisses;
  const content = await (ofMisses ? misses : clients)(here, signal);
  signal.throwIfAborted();
  render(result, content);
}

export default {label: 'Clients', root, show};
