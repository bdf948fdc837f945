// Keys that work anywhere outside a field. index.html lists them for the reader.

import {byId} from './dom.js';
import {goLive, step} from './moment.js';
import {go} from './place.js';
import {zoom} from './range.js';

export function listenForKeys(viewNames) {
  const actions = {
    ...Object.fromEntries(viewNames.map((view, i) => [i + 1, () => go({view})])),
    '/': () => {
      go({view: 'topics'});
      byId('view').querySelector('input').select();
    },
    g: () => byId('at').focus(),
    t: () => byId('chart').focus(),
    l: goLive,
    '[': () => step(false),
    ']': () => step(true),
    '+': () => zoom(-1),
    '=': () => zoom(-1),
    '-': () => zoom(1),
    '?': () => byId('help').togglePopover(),
  };
  addEventListener('keydown', event => {
    const typing = event.target.matches('input:not([type=checkbox]), select');
    if (typing && event.key === 'Escape') {
      event.preventDefault(); // a search field would also clear itself
      event.target.blur();
    }
    // Many layouts need AltGr or Option for a bracket.
    const shortcut = (event.ctrlKey && !event.altKey) || event.metaKey || (event.altKey && !'[]'.includes(event.key));
    const action = actions[event.key?.toLowerCase()];
    if (!action || typing || shortcut || document.querySelector('main').hidden) return;
    event.preventDefault();
    action();
  });
}
