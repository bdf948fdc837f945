// Shows the place: whenever it changes, and again each time the node has been read.
//
// A view is {label, root, show, hide?, badge?, start?}. Its show gets the place, the moment, a promise of the
// timeline and a signal. It is called often, so it asks the server only what may have changed. Its tab makes the
// changes in start to the place.

import {Failure, hasToken, needsToken, setToken} from './api.js';
import {byId, chip, el, render} from './dom.js';
import {clock, lasting, sentence, stamp} from './format.js';
import {listenForKeys} from './keys.js';
import {brokersAt, pinned, positionText, serverIsBack, showMoment} from './moment.js';
import {instant, node, now, readNode, showHealth} from './node.js';
import {go, href, place} from './place.js';
import {reveal} from './range.js';
import {bringIntoSight} from './sight.js';
import {showCursor, showTimeline} from './timeline.js';
import brokers from './views/brokers.js';
import clients from './views/clients.js';
import diff from './views/diff.js';
import events from './views/events.js';
import findings from './views/findings.js';
import incidents from './views/incidents.js';
import peers from './views/peers.js';
import topics from './views/topics.js';

const views = new Map(Object.entries({brokers, topics, diff, events, peers, findings, clients, incidents}));
const readEvery = 2000;

let currentView;
let loading; // the controller of the show that is running
let offline = false; // the last reading of the node failed

function mount(view) {
  if (view !== currentView) {
    currentView?.hide?.();
    byId('view').replaceChildren(view.root);
    currentView = view;
  }
  render(byId('tabs'), [...views].map(([name, tab]) => {
    const badge = tab.badge?.();
    return el('a', {href: href({view: name, ...tab.start}), 'aria-current': tab === view && 'page'}, tab.label, badge > 0 && chip('warn', badge));
  }));
  document.title = `${view.label} · ${node.status.node} · routelog`;
}

function notify(id, text) {
  byId(id).hidden = !text;
  render(byId(id), text);
}

async function show({quietly = false} = {}) {
  if (!node.status) return;
  loading?.abort();
  loading = new AbortController();
  const {signal} = loading;
  const here = place();
  const view = views.get(here.view) ?? brokers;
  mount(view);
  if (!offline) showHealth();
  if (!quietly) byId('view').setAttribute('aria-busy', true);

  let failure;
  let timeline;
  try {
    const moment = await (here.at ? brokersAt(here.at, signal) : Promise.resolve(node.status)).catch(error => {
      failure = error;
    });
    const text = await positionText(here.at, moment, signal);
    signal.throwIfAborted();
    // A link may have been typed. An age in it would go on meaning another moment.
    if (here.at && moment && pinned(here.at, moment) !== here.at) {
      return go({at: pinned(here.at, moment), page: here.page}, {replace: true});
    }
    const time = here.at && moment?.asOf ? Date.parse(moment.asOf) : undefined;
    showMoment(here.at, moment, text);
    if (reveal(time)) return; // the place has changed, which calls show again
    showCursor(time);
    timeline = showTimeline(here, signal).catch(() => {}); // it fails only if aborted
    if (moment) await view.show({here, moment, timeline, signal});
  } catch (error) {
    failure = error;
  }
  await timeline;
  if (signal.aborted) return;

  loading = undefined;
  byId('view').removeAttribute('aria-busy');
  byId('view').classList.toggle('failed', Boolean(failure)); // what it holds is of another moment
  const alreadySaid = offline && failure?.status === 0;
  notify('failure', failure && !alreadySaid && sentence(failure.message));
  bringIntoSight(here);
  if (failure && !(failure instanceof Failure)) reportError(failure);
}

function askForToken(asking) {
  document.querySelector('main').hidden = asking;
  byId('login').hidden = !asking;
  notify('refused', hasToken() && 'The server refused that token.');
  if (asking) byId('token').select();
}

/** Shows why the node could not be read, or that it could. */
function showReach(error) {
  offline = error !== undefined;
  document.body.classList.toggle('offline', offline);
  notify('outdated', offline && node.status && `The node does not answer, so its state is not known. This is from ${clock(now())}.`);
  if (!offline) {
    notify('offline');
    serverIsBack();
    return;
  }
  const lastAnswer = node.status ? ` Its last answer was at ${stamp(now())}, ${lasting(instant() - now())} ago.` : '';
  const outdated = node.status ? ' What you see may be out of date.' : '';
  notify('offline', `${sentence(error.message)}${lastAnswer}${outdated} Trying again.`);
}

/** Waits until the next reading is due, or the reader comes back to the tab. */
function nextReading() {
  const waiting = new AbortController();
  return new Promise(resolve => {
    setTimeout(resolve, readEvery);
    document.addEventListener('visibilitychange', resolve, {signal: waiting.signal});
  }).finally(() => waiting.abort());
}

/** Reads the node again and again, while anyone is looking, until it asks for a token. */
async function watch() {
  for (;; await nextReading()) {
    if (document.hidden && node.status) continue;
    try {
      await readNode();
    } catch (error) {
      byId('health').hidden = true; // it is no longer known
      loading?.abort();
      loading = undefined;
      if (needsToken(error)) {
        showReach();
        return askForToken(true);
      }
      showReach(error);
      continue;
    }
    showReach();
    showHealth();
    askForToken(false);
    if (!loading) show({quietly: currentView !== undefined});
  }
}

byId('login').addEventListener('submit', event => {
  event.preventDefault();
  const usable = setToken(byId('token').value.trim());
  byId('token').value = '';
  if (!usable) {
    notify('refused', 'That token has a control character in it. Copy it again, with nothing around it.');
    return;
  }
  byId('login').hidden = true; // so that there is one watch at a time
  watch();
});
addEventListener('hashchange', () => show());
addEventListener('resize', () => loading || show({quietly: true})); // the axis has as many ticks as fit
listenForKeys([...views.keys()]);
watch();
