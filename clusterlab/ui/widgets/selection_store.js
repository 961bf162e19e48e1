// The browser's copy of the row selection. All plots share it, so a highlight needs no round trip.
const selectionStore = (window.clusterlabSelection ??= {
  mask: new Uint8Array(0), // One byte per table row.
  count: 0,
  version: 0,
  serverId: null,
  sentIds: [],
  listeners: new Set(),
});

function decodeBase64(text) {
  const binary = atob(text), bytes = new Uint8Array(binary.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index);
  return bytes;
}

function encodeMask(mask) {
  const bytes = new Uint8Array(Math.ceil(mask.length / 8));
  mask.forEach((isSelected, position) => (bytes[position >> 3] |= isSelected << (position & 7)));
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}

function publishMask(mask) {
  Object.assign(selectionStore, { mask, count: mask.reduce((sum, value) => sum + value, 0) });
  selectionStore.version++;
  for (const listener of selectionStore.listeners) listener();
}

/** Adopt the server's selection, unless it is the echo of one that this browser has replaced. */
function receiveSelection({ id, bits, rowCount }) {
  const { sentIds, serverId, mask: currentMask } = selectionStore;
  const isUnchanged = id === serverId && rowCount === currentMask.length;
  selectionStore.serverId = id;
  if (isUnchanged || sentIds.slice(0, -1).includes(id)) return;
  selectionStore.sentIds = [];
  const bytes = decodeBase64(bits), mask = new Uint8Array(rowCount);
  for (let position = 0; position < rowCount; position++) mask[position] = (bytes[position >> 3] >> (position & 7)) & 1;
  if (rowCount !== currentMask.length || mask.some((value, position) => value !== currentMask[position])) publishMask(mask);
}

/** Select table `positions`. With `isAdditive` add them, or remove them if all are selected.
 * `details` describes a region or group, to which the server adds the rows that are not drawn. */
function selectPositions(positions, isAdditive, send, details = {}) {
  const previous = selectionStore.mask, mask = isAdditive ? previous.slice() : new Uint8Array(previous.length);
  const isComplete = !Object.keys(details).length;
  if (isComplete && !positions.length && (isAdditive || !selectionStore.count)) return;
  const value = isComplete && isAdditive && positions.every((position) => previous[position]) ? 0 : 1;
  for (const position of positions) mask[position] = value;
  const id = `${Date.now()}-${Math.random()}`;
  selectionStore.sentIds.push(id);
  publishMask(mask);
  send({ id, bits: encodeMask(mask), ...details });
}
