// Scrolls to what the reader has just chosen. On a phone, that is often below the edge of the screen.

import {byId} from './dom.js';
import {place} from './place.js';

const leastInSight = 240; // pixels

let shown = place();

function scrollTo(element) {
  const {top} = element.getBoundingClientRect();
  if (top < 0 || top > innerHeight - leastInSight) element.scrollIntoView();
}

/** Call it when a place has been drawn. */
export function bringIntoSight(here) {
  const differs = name => here[name] !== shown[name];
  if (here.view === 'topics' && here.topic && differs('topic')) scrollTo(byId('view').querySelector('.detail'));
  else if (['view', 'incident', 'page'].some(differs)) scrollTo(byId('tabs'));
  shown = here;
}

// These problems may be in the view already.
byId('health').addEventListener('click', () => scrollTo(byId('tabs')));
