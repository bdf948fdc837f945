// Where other NameServers disagree with this one. Comparisons are not recorded, so this is always the present.

import {chip, el, empty, render} from '../dom.js';
import {count, lasting, localTimes, sentence} from '../format.js';
import {node, now} from '../node.js';
import {some} from './callers.js';
import {remedy} from './findings.js';

const mostBorrowed = 10;

const root = el('div.result');

const peers = () => node.status.live?.peers ?? [];

const costly = peer => (peer.differences ?? []).filter(d => !d.harmless);

const troubled = peer => Boolean(peer.error || costly(peer).length || peer.noLoans || peer.borrowed?.length);

function verdict(peer) {
  const known = peer.differences?.length ?? 0;
  const checking = !peer.error && (peer.checking || !peer.checked);
  return [
    peer.error && chip('bad', 'unreachable'),
    known > 0 && chip(costly(peer).length > 0 ? 'warn' : 'plain', count(known, peer.error ? 'known difference' : 'difference')),
    checking && chip('plain', 'checking'),
    !peer.error && !checking && known === 0 && chip('good', 'agrees'),
  ];
}

const difference = d => el(d.harmless ? 'li' : 'li.suspect', {},
  el('strong', {}, d.summary),
  d.effect && el('p', {}, d.effect),
  remedy(d.repair, 'Repair'));

const borrowed = brokers => el('li.suspect.names', {}, 'It does not hear these brokers, and borrows them: ',
  some(brokers.map(b => `${b.name}/${b.id}`), brokers.length, mostBorrowed));

const card = peer => el('article.peer', {'data-key': peer.addr},
  el('h2', {}, el('code', {}, peer.addr), el('span', {}, verdict(peer)),
    peer.checked && el('small.muted', {}, `checked ${lasting(now() - Date.parse(peer.checked))} ago`)),
  el('ul.findings', {},
    peer.error && el('li.suspect', {}, sentence(localTimes(peer.error)), peer.differences?.length > 0 && ' When it last answered, these differed:'),
    peer.differences?.map(difference),
    peer.noLoans && el('li.suspect', {}, `It lends no broker to this node: ${peer.noLoans}.`),
    peer.borrowed?.length > 0 && borrowed(peer.borrowed)));

function show({here}) {
  render(root,
    Boolean(here.at) && peers().length > 0 && el('p.notice', {}, 'Comparisons are not recorded: this is the present, not the moment above.'),
    peers().toSorted((a, b) => troubled(b) - troubled(a)).map(card),
    peers().length
      ? el('p.muted.total', {}, 'A peer is "checking" until a new difference has outlasted a registration period. ', el('code', {}, 'routelog compare'), ' lists every topic that a difference affects.')
      : empty('This node has no peers. Start it with ', el('code', {}, '--peers'), ' to see where other NameServers disagree with it.'));
}

export default {label: 'Peers', root, show, badge: () => peers().filter(troubled).length};
