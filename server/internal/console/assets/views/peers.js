// Where other NameServers disagree with this one. Comparisons are not recorded, so this is always the present.

import {chip, el, empty, render} from '../dom.js';
import {count, lasting, localTimes, sentence} from '../format.js';
import {node, now} from '../node.js';

const root = el('div.result');

const peers = () => node.status.live?.peers ?? [];

const troubled = peer => Boolean(peer.error || peer.differences?.length);

function verdict(peer) {
  if (peer.error) return chip('bad', 'unreachable');
  if (peer.differences?.length) return chip('warn', count(peer.differences.length, 'difference'));
  return peer.checked ? chip('good', 'agrees') : chip('plain', 'not compared yet');
}

const card = peer => el('article.peer', {'data-key': peer.addr},
  el('h2', {}, el('code', {}, peer.addr), verdict(peer),
    peer.checked && el('small.muted', {}, `checked ${lasting(now() - Date.parse(peer.checked))} ago`)),
  el('ul.findings', {},
    peer.error && el('li.suspect', {}, sentence(localTimes(peer.error))),
    peer.differences?.map(d => el('li.suspect', {}, el('strong', {}, d.summary), d.effect && el('p', {}, d.effect)))));

function show({here}) {
  render(root,
    Boolean(here.at) && peers().length > 0 && el('p.notice', {}, 'Comparisons are not recorded: this is the present, not the moment above.'),
    peers().toSorted((a, b) => troubled(b) - troubled(a)).map(card),
    peers().length
      ? el('p.muted.total', {}, 'A difference is shown once it has outlasted a registration period. ', el('code', {}, 'routelog compare'), ' lists the topics that it affects.')
      : empty('This node has no peers. Start it with ', el('code', {}, '--peers'), ' to see where other NameServers disagree with it.'));
}

export default {label: 'Peers', root, show, badge: () => peers().filter(troubled).length};
