// Leads from a red stretch on the timeline to its incident.

import {get} from './api.js';
import {iso} from './format.js';
import {say, sayFailure} from './moment.js';
import {go, place} from './place.js';

/**
 * Finds the incident that a stretch belongs to. An address may stay gone through later incidents of its group, so for
 * a broker that left only the moment of leaving counts. A slave belongs only to an incident that tells of its leaving.
 */
async function incidentOf({group, slave, from, to, seq}, time) {
  const {incidents} = await get('incidents', {since: iso(from), until: iso(to)});
  const overlaps = (first, last) => ({start, end}) => Date.parse(start) <= last && (!end || first <= Date.parse(end));
  const ofGroup = incidents.filter(incident => incident.groups.includes(group)).filter(overlaps(from, to));
  const incident = ofGroup.find(overlaps(time, time)) ?? ofGroup.at(0);
  if (!incident || !slave) return incident;
  const {timeline} = await get('incident', {id: incident.id});
  return timeline.some(step => step.seq === seq) ? incident : undefined;
}

/** Opens the incident of a stretch that was clicked at a time. That click has set the moment. */
export async function openIncident(stretch, time) {
  const {at, view} = place();
  try {
    const incident = await incidentOf(stretch, time);
    if (place().at !== at || place().view !== view) return; // the reader has moved on
    if (incident) go({view: 'incidents', incident: incident.id}, {replace: true});
    else say(`This node has recorded no incident for that stretch of ${stretch.slave ? 'a slave of ' : ''}${stretch.group}.`);
  } catch (error) {
    sayFailure(error);
  }
}
