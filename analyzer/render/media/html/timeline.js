// One step: the critical path, then host threads above streams, with an arrow from call to work.

const GUTTER = 122, AXIS = 26, ROW = 24, DEEPEST = 5, ARROW_ROOM = 34;

// Gives each block a row in its lane, so that those that overlap stack up. Returns the height.
function layOut(lanes, blocks) {
  let top = AXIS + 6, previous;
  for (const lane of lanes) {
    if (previous) top += lane.kind === "stream" && previous !== "stream" ? ARROW_ROOM : previous === "path" ? 14 : 4;
    const ends = [];
    for (const block of blocks.filter(block => block.lane === lane)) {
      let row = ends.findIndex(end => end <= block.start);
      if (row < 0) row = Math.min(ends.length, DEEPEST - 1);
      ends[row] = block.end;
      block.top = top + row * ROW;
    }
    lane.top = top;
    top += (lane.height = Math.max(ends.length, 1) * ROW);
    previous = lane.kind;
  }
  return top + 8;
}

function readBlocks(data) {
  const lanes = new Map(data.lanes.map(lane => [lane.id, lane])), calls = new Map();
  return data.blocks.map(([id, start, length, account, critical, merged, call, name, site]) => {
    const lane = lanes.get(id);
    const block = {lane, start, length, end: start + length, critical, account: data.accounts[account], site: data.labels[site - 1]};
    block.name = merged > 1 ? `${count(merged)} merged` : data.labels[name - 1] ?? block.account ?? "";
    if (call && lane.kind === "thread") calls.set(call, block);
    else if (call) block.call = calls.get(call);
    return block;
  });
}

// A host that runs far ahead made the step's calls long before its work ran. Its lanes are then
// moved up to the step, or neither side could be seen. Returns by how much.
function closeLead(blocks, length) {
  const host = blocks.filter(block => block.lane.kind === "thread" || block.lane.kind === "ranges");
  const lead = -Math.min(...host.map(block => block.start));
  if (!(lead > length / 2)) return 0;
  for (const block of host) {
    block.start += lead;
    block.end += lead;
  }
  return lead;
}

function drawArrow(pen, fromX, fromY, toX, toY) {
  const bend = (toY - fromY) / 2;
  pen.beginPath();
  pen.moveTo(fromX, fromY);
  pen.bezierCurveTo(fromX, fromY + bend, toX, toY - bend, toX, toY - 4);
  pen.stroke();
  pen.beginPath();
  pen.moveTo(toX, toY);
  pen.lineTo(toX - 2.5, toY - 5);
  pen.lineTo(toX + 2.5, toY - 5);
  pen.fill();
}

function clipped(pen, text, room) {
  if (pen.measureText(text).width <= room) return text;
  let size = Math.floor(room / 5);
  while (size > 0 && pen.measureText(`${text.slice(0, size)}…`).width > room) size--;
  return size > 2 ? `${text.slice(0, size)}…` : "";
}

chartKinds.timeline = (figure, data) => {
  const blocks = readBlocks(data), lead = closeLead(blocks, data.length), height = layOut(data.lanes, blocks);
  const first = Math.min(0, ...blocks.map(block => block.start));
  const last = Math.max(data.length, first + 1, ...blocks.map(block => block.end));
  let from = first, span = last - first, room = 1, hovered;
  const x = time => GUTTER + (time - from) / span * room;
  const timeAt = at => from + (at - GUTTER) / room * span;

  function drawBlock(pen, block, colour) {
    const left = Math.max(x(block.start), GUTTER - 2), width = Math.min(x(block.end), GUTTER + room + 12) - left;
    const range = block.lane.kind === "ranges", lit = block.critical || block === hovered || block === hovered?.call;
    pen.globalAlpha = lit || range ? 1 : 0.55;
    pen.fillStyle = colour(range ? "rule" : block.account ?? "probe");
    // On the path, which has no gaps, a least width would let brief pieces paint over long ones.
    pen.fillRect(left, block.top, block.lane.kind === "path" ? width + 0.3 : Math.max(width - (width > 4), 1), ROW - 2);
    pen.globalAlpha = 1;
    pen.fillStyle = colour(lit && !range ? "on-account" : "ink");
    if (width > 30) pen.fillText(clipped(pen, block.name, width - 8), left + 4, block.top + ROW / 2 - 1);
  }

  function drawArrows(pen, colour) {
    let free = -Infinity;
    pen.strokeStyle = pen.fillStyle = colour("ink");
    for (const block of blocks) {
      if (!block.call || x(block.start) < GUTTER || x(block.call.start) > GUTTER + room) continue;
      const chosen = block === hovered || block.call === hovered, end = x(block.start);
      // Arrows that would touch are left to a closer zoom.
      if (!chosen && Math.abs(end - free) < 9) continue;
      free = end;
      pen.globalAlpha = chosen ? 1 : 0.4;
      const start = Math.max(Math.min(x(block.call.start + block.call.length / 2), end), x(block.call.start));
      drawArrow(pen, start, block.call.top + ROW - 2, end, block.top);
    }
    pen.globalAlpha = 1;
  }

  function draw(pen, width, colour) {
    room = width - GUTTER - 12;
    for (const tick of linearTicks(from, from + span, room / 110)) {
      pen.fillStyle = colour("rule");
      pen.fillRect(Math.round(x(tick)), 6, 1, height);
      pen.fillStyle = colour("faint");
      if (x(tick) < width - 50) pen.fillText(exactDuration(tick, Math.abs(from) + span), x(tick) + 5, 14);
    }
    for (const block of blocks) if (block.end >= from && block.start <= timeAt(width)) drawBlock(pen, block, colour);
    drawArrows(pen, colour);
    pen.fillStyle = colour("panel");
    pen.fillRect(0, 0, GUTTER - 2, height);
    pen.fillStyle = colour("ink");
    for (const lane of data.lanes) pen.fillText(clipped(pen, lane.name, GUTTER - 14), 10, lane.top + ROW / 2 - 1);
  }

  function describe(atX, atY) {
    const near = blocks.filter(block => atX >= GUTTER - 2 && atY >= block.top && atY < block.top + ROW &&
      atX >= x(block.start) - 2 && atX <= x(block.end) + 2);
    const block = near.findLast(block => atX >= x(block.start) && atX <= x(block.end)) ?? near[0];
    if (block !== hovered) {
      hovered = block;
      canvas.redraw();
    }
    if (!block) return "";
    const lines = [block.name, duration(block.length) + (block.critical ? ", on the critical path" : "")];
    if (block.call) lines.push(`starts ${duration(block.start - block.call.start + lead)} after ${block.call.name} begins`);
    return [...lines, block.site ?? ""].join("\n").trim();
  }

  function show(newFrom, newSpan) {
    span = Math.min(Math.max(newSpan, 200), last - first);
    from = Math.min(Math.max(newFrom, first), last - span);
    canvas.redraw();
  }

  function zoom(factor, pivot = from + span / 2) {
    const newSpan = Math.max(span * factor, 200);
    show(pivot - (pivot - from) * newSpan / span, newSpan);
  }

  const canvas = addCanvas(figure, height + 2, "Timeline. Plus and minus zoom; the arrow keys pan.", draw, describe);
  canvas.tabIndex = 0;
  // The wheel scrolls the page as usual until the timeline is clicked.
  canvas.addEventListener("wheel", event => {
    if (!event.ctrlKey && document.activeElement !== canvas) return;
    event.preventDefault();
    show(from + event.deltaX / room * span, span);
    zoom(Math.exp(Math.max(-1, Math.min(event.deltaY * (event.deltaMode ? 0.1 : 0.004), 1))), timeAt(event.offsetX));
  }, {passive: false});
  let dragged;
  canvas.onpointerdown = event => {
    dragged = timeAt(event.offsetX);
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointerup = canvas.onpointercancel = () => { dragged = undefined; };
  canvas.onpointermove = event => {
    if (dragged !== undefined) show(from + dragged - timeAt(event.offsetX), span);
  };
  canvas.ondblclick = event => zoom(0.25, timeAt(event.offsetX));
  const actions = {
    "+": () => zoom(0.5), "=": () => zoom(0.5), "-": () => zoom(2), 0: () => show(first, Infinity),
    ArrowLeft: () => show(from - span / 5, span), ArrowRight: () => show(from + span / 5, span),
  };
  canvas.onkeydown = event => {
    if (!event.ctrlKey && !event.metaKey) actions[event.key]?.();
  };

  const present = data.accounts.filter(account => blocks.some(block => block.account === account));
  figure.append(element("div", "legend", ...present.map(account => legendEntry(account)),
    element("span", "hint", "Click, then scroll to zoom and drag to pan."),
    element("span", "", control("+", "Zoom in", actions["+"]), control("−", "Zoom out", actions["-"]),
      control("Fit", "Show all", actions[0]))));
  if (lead) figure.append(element("p", "aside", `The host is ${duration(lead)} ahead of the GPU, so its lanes are drawn that much later than they ran.`));
};
