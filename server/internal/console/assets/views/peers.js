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

const hasLoans = peer => Boolean(peer.borrowed || peer.lent);

const troubled = peer => Boolean(peer.error || costly(peer).length || peer.noLoans || hasLoans(peer));

function verdict(peer) {
  const known = peer.differences?.length ?? 0;
  const checking = !peer.error && (peer.checking || !peer.checked);
  return [
    peer.error && chip('bad', 'unreachable'),
    known > 0 && chip(costly(peer).length > 0 ? 'warn' : 'plain', count(known, peer.error ? 'known difference' : 'difference')),
    checking && chip('plain', 'checking'),
    peer.lent && chip('warn', `lends ${count(peer.lent.length, 'broker')}`),
    peer.borrowed && chip('warn', `borrows ${count(peer.borrowed.length, 'broker')}`),
    !peer.error && !checking && known === 0 && !hasLoans(peer) && chip('good', 'agrees'),
  ];
}

const difference = d => el(d.harmless ? 'li' : 'li.suspect', {},
  el('strong', {}, d.summary),
  d.effect && el('p', {}, d.effect),
  remedy(d.repair, 'Repair'));

const loans = (text, brokers) => brokers && el('li.suspect.names', {}, text,
  some(brokers.map(b => `${b.name}/${b.id}`), brokers.length, mostBorrowed));

const card = peer => el('article.peer', {'data-key': peer.addr},
  el('h2', {}, el('code', {}, peer.addr), el('span.current', {}, verdict(peer)),
    peer.checked && el('small.muted.current', {}, `checked ${lasting(now() - Date.parse(peer.checked))} ago`)),
  el('ul.findings', {},
    peer.error && el('li.suspect', {}, sentence(localTimes(peer.error)), peer.differences?.length > 0 && ' When it last answered, these differed:'),
    peer.differences?.map(difference),
    peer.noLoans && el('li.suspect', {}, `It lends no broker to this node: ${peer.noLoans}.`),
    loans('This node does not hear these brokers, and borrows them from it: ', peer.lent),
    loans('It does not hear these brokers, and borrows them: ', peer.borrowed)));

function show({here}) {
  render(root,
    Boolean(here.at) && peers().length > 0 && el('p.notice', {}, 'Comparisons are not recorded: this is the present, not the moment above.'),
    peers().toSorted((a, b) => troubled(b) - troubled(a)).map(card),
    peers().length
      ? el('p.muted.total', {}, 'A peer is "checking" until a new difference has outlasted a registration period. ', el('code', {}, 'routelog compare'), ' lists every topic that a difference affects.')
      : empty('This node has no peers. Start it with ', el('code', {}, '--peers'), ' to see where other NameServers disagree with it.'));
}

export default {label: 'Peers', root, show, badge: () => peers().filter(troubled).length};
