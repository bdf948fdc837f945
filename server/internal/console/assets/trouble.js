// Leads from a red stretch on the timeline to its incident.

import {get} from './api.js';
import {iso} from './format.js';
import {say, sayFailure} from './moment.js';
import {go, place} from './place.js';

async function incidentOf({group, from, to}, time) {
  const {incidents} = await get('incidents', {since: iso(from), until: iso(to)});
  const ofGroup = incidents.filter(incident => incident.groups.includes(group));
  const underPointer = ({start, end}) => Date.parse(start) <= time && (!end || time <= Date.parse(end));
  // An address may stay gone long after its incident has ended.
  return ofGroup.find(underPointer) ?? ofGroup.at(-1);
}

/** Opens the incident of a stretch, {group, from, to}, that was clicked at a time. That click has set the moment. */
export async function openIncident(stretch, time) {
  const {at, view} = place();
  try {
    const incident = await incidentOf(stretch, time);
    if (place().at !== at || place().view !== view) return; // the reader has moved on
    if (incident) go({view: 'incidents', incident: incident.id}, {replace: true});
    else say(`This node has recorded no incident of ${stretch.group} in that stretch.`);
  } catch (error) {
    sayFailure(error);
  }
}
