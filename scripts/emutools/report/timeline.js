// Unpacks the timeline that page.py packed, and turns a view of it into pixels. Times are in nanoseconds.
//
// A row is a traced rank; its states are first[row] to first[row + 1], in order of time. A state whose count is above
// 1 is a block of short ones, merged to fit the page. The row of a rank that was not traced is -1.

const CATEGORIES = [["compute", "Compute"], ["kernel", "Kernel"], ["mpi", "MPI"]];

async function unpack({length, least, planes}) {
  const text = atob(planes);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Response(packed).body.pipeThrough(new DecompressionStream("deflate"));
  const all = new Uint8Array(await new Response(stream).arrayBuffer());
  const values = new Float64Array(length).fill(least);
  for (let offset = 0, weight = 1; offset < all.length; offset += length, weight *= 256) {
    for (let i = 0; i < length; i++) values[i] += all[offset + i] * weight;
  }
  return values;
}

async function loadTimeline({columns: packed, ...facts}) {
  const columns = {};
  for (const name in packed) columns[name] = await unpack(packed[name]);
  const {ranks, lengths, gap: start, duration: end, name, count, sinceLast: sent, flight: arrived} = columns;

  const shares = new Uint8Array(3 * start.length);
  const blocks = columns.shares.length / 3;
  let [from, until] = [Infinity, 0];
  for (let i = 0, block = 0; i < start.length; i++) {
    start[i] += i ? end[i - 1] : 0;
    end[i] += start[i];
    from = Math.min(from, start[i]);
    until = Math.max(until, end[i]);
    if (count[i] > 1) {
      for (let part = 0; part < 3; part++) shares[3 * i + part] = columns.shares[part * blocks + block];
      block++;
    } else {
      shares[3 * i + facts.names[name[i]][0]] = facts.whole;
    }
  }
  const first = [0];
  for (const length of lengths) first.push(first.at(-1) + length);

  const rowOf = new Map(Array.from(ranks, (rank, row) => [rank, row]));
  const [sender, receiver] = [columns.sender, columns.receiver].map((column) =>
    Int32Array.from(column, (rank) => rowOf.get(rank) ?? -1));
  for (let i = 0; i < sent.length; i++) {
    sent[i] += i ? sent[i - 1] : 0;
    arrived[i] += sent[i];
  }
  const messages = {sender, receiver, sent, arrived, bytes: columns.bytes, senderRank: columns.sender,
                    receiverRank: columns.receiver};

  const {stayRank, sinceLastStay: entered, stayLength: left} = columns;
  for (let i = 0; i < entered.length; i++) {
    entered[i] += i ? entered[i - 1] : 0;
    left[i] += entered[i];
  }
  const path = {rank: stayRank, row: Int32Array.from(stayRank, (rank) => rowOf.get(rank) ?? -1), entered, left};
  const cuts = new Map(facts.cuts.map((cut) => [cut.slice(0, 3).join(), cut.slice(3)]));
  return {...facts, ranks, rowOf, first, start, end, name, count, shares, from, until, messages, path, cuts};
}

// The last index from `low` to `high` whose time is no later than `time`, or else `low`.
function lastBy(times, time, low, high) {
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (times[middle] <= time) low = middle;
    else high = middle - 1;
  }
  return low;
}

const stateNear = ({first, start}, row, time) => lastBy(start, time, first[row], first[row + 1] - 1);

// Adds, for each pixel and category, how much more of it the row covers than of the pixel before. Recording only
// these changes makes a state cost the same whatever its width.
function addCoverage(timeline, row, from, span, width, changes) {
  const {start, end, shares} = timeline;
  const [scale, stop] = [width / span, timeline.first[row + 1]];
  for (let i = stateNear(timeline, row, from); i < stop && start[i] < from + span; i++) {
    const left = Math.max(0, (start[i] - from) * scale), right = Math.min(width, (end[i] - from) * scale);
    if (right <= left) continue;
    const a = left | 0, b = right | 0;
    for (let category = 0; category < 3; category++) {
      const share = shares[3 * i + category];
      if (!share) continue;
      changes[3 * a + category] += share * (a + 1 - left);
      changes[3 * a + 3 + category] += share * (left - a);
      changes[3 * b + category] -= share * (b + 1 - right);
      changes[3 * b + 3 + category] -= share * (right - b);
    }
  }
}

// Each pixel mixes the colours of all that it covers, in proportion. Picking one state would invent patterns.
function paint(timeline, {time, rows}, width, height) {
  const image = new ImageData(width, height);
  const pixels = image.data;
  const changes = new Float64Array(3 * (width + 2));
  const {compute, kernel, mpi, nothing} = COLOURS;
  const middle = rows.span <= height ? 0.5 : 0;  // a pixel of one row takes the row at its middle, as the pointer does
  const rowAt = (y) => Math.min(Math.floor(rows.at((y + middle) / height)), timeline.ranks.length);
  for (let y = 0, previous = -1; y < height; y++) {
    const top = Math.min(rowAt(y), timeline.ranks.length - 1), bottom = Math.max(top + 1, rowAt(y + 1));
    const line = 4 * width * y;
    if (top === previous && bottom === top + 1) {
      pixels.copyWithin(line, line - 4 * width, line);
      continue;
    }
    previous = top;
    changes.fill(0);
    for (let row = top; row < bottom; row++) addCoverage(timeline, row, time.from, time.span, width, changes);
    const full = timeline.whole * (bottom - top);
    for (let x = 0, c = 0, k = 0, m = 0; x < width; x++) {
      c += changes[3 * x];
      k += changes[3 * x + 1];
      m += changes[3 * x + 2];
      const rest = Math.max(0, full - c - k - m), all = c + k + m + rest;
      for (let i = 0; i < 3; i++) {
        pixels[line + 4 * x + i] = (c * compute[i] + k * kernel[i] + m * mpi[i] + rest * nothing[i]) / all;
      }
      pixels[line + 4 * x + 3] = 255;
    }
  }
  return image;
}

// The messages in flight during the view, with an end on a row that is seen.
function messagesIn({messages: {sender, receiver, sent, arrived}}, {time, rows}) {
  const found = [];
  const isSeen = (row) => row >= 0 && row + 0.5 >= rows.from && row + 0.5 <= rows.from + rows.span;
  for (let i = 0; i < sent.length && sent[i] <= time.from + time.span; i++) {
    if (arrived[i] < time.from) continue;
    if (isSeen(sender[i]) || isSeen(receiver[i])) found.push(i);
  }
  return found;
}
