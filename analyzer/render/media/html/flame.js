// The flame graph, and the ways between it, the source lines and the findings. A place is one line
// of the user's; all three name it by the same key.

const flames = new Map();

// A page of several processes has one of each for every process.
function processOf(part) {
  return part.closest("details") ?? document.querySelector("main");
}

function sourceRow(process, place) {
  return place ? process.querySelector(`tr[data-place="${place}"]`) : null;
}

function showSource(row) {
  for (const other of document.querySelectorAll("tr.chosen")) other.classList.remove("chosen");
  row.classList.add("chosen");
  row.scrollIntoView({block: "center"});
  (row.querySelector("button") ?? Object.assign(row, {tabIndex: -1})).focus({preventScroll: true});
}

chartKinds.flame = (figure, data) => {
  const ROW = 20, NARROWEST = 0.001;
  // A parent comes before its children, and they come largest first.
  const nodes = [];
  for (const [parent, frame, ns, launches, reads] of data.nodes) {
    const [name, where, kind, place] = data.frames[frame], above = nodes[parent];
    const node = {name, where, kind, place, ns, launches, reads, above, below: [], depth: 0, start: 0};
    if (above) {
      const last = above.below.at(-1);
      Object.assign(node, {depth: above.depth + 1, start: last ? last.start + last.ns : above.start});
      above.below.push(node);
    }
    nodes.push(node);
  }
  const root = nodes[0], boxes = element("div", ""), frame = element("div", "frames", boxes);
  const status = element("p", "status");
  const toSource = control("Source", "Show this line in the source", () => act("s"));
  let widest = root, current = root, marked;

  function describe(node) {
    const each = (number, one, many) => {
      const rate = +(number / data.steps).toPrecision(3);
      return number ? [`${count(rate)} ${rate === 1 ? one : many}`] : [];
    };
    const figures = [duration(node.ns / data.steps), `${(100 * node.ns / root.ns).toFixed(1)}%`,
      ...each(node.launches, "launch", "launches"), ...each(node.reads, "read", "reads")];
    return [node.name, figures.join(" · "), node.where].filter(Boolean);
  }

  function addBox(node, left, width) {
    const box = node.box = element("div", `${node.kind}${marked && node.place === marked ? " marked" : ""}`, node.name);
    box.style.cssText = `top:${node.depth * ROW}px;left:${100 * left}%;width:${100 * width}%`;
    box.tabIndex = -1;
    box.setAttribute("role", "treeitem");
    box.setAttribute("aria-level", node.depth + 1);
    box.setAttribute("aria-label", describe(node).join(", "));
    box.onclick = () => zoom(node);
    box.onpointermove = event => showTip(event, describe(node).join("\n"));
    boxes.append(box);
  }

  function draw() {
    boxes.replaceChildren();
    for (const node of nodes) node.box = undefined;
    const callers = [];
    for (let node = widest.above; node; node = node.above) callers.unshift(node);
    for (const node of callers) {
      addBox(node, 0, 1);
      node.box.classList.add("caller");
    }
    let deepest = 0;
    for (const waiting = [widest]; waiting.length;) {
      const node = waiting.pop();
      addBox(node, (node.start - widest.start) / widest.ns, node.ns / widest.ns);
      deepest = Math.max(deepest, node.depth);
      waiting.push(...node.below.filter(child => child.ns >= NARROWEST * widest.ns).reverse());
    }
    boxes.style.height = `${(deepest + 1) * ROW}px`;
  }

  function ownLine(node) {
    while (node && !node.place) node = node.above;
    return sourceRow(processOf(figure), node?.place);
  }

  function select(node, focus = true) {
    if (!node?.box) return;
    if (current.box) current.box.tabIndex = -1;
    current.box?.removeAttribute("aria-selected");
    current = node;
    node.box.tabIndex = 0;
    node.box.setAttribute("aria-selected", true);
    const [name, ...rest] = describe(node);
    status.replaceChildren(element("b", "", name), ` · ${rest.join(" · ")}`);
    toSource.disabled = !ownLine(node);
    if (focus) node.box.focus();
  }

  function zoom(node) {
    widest = node;
    draw();
    select(node);
  }

  function act(key) {
    const beside = step => current.above?.below[current.above.below.indexOf(current) + step];
    const action = {
      ArrowUp: () => select(current.above), ArrowDown: () => select(current.below.find(child => child.box)),
      ArrowLeft: () => select(beside(-1)), ArrowRight: () => select(beside(1)),
      Enter: () => zoom(current), " ": () => zoom(current),
      Escape: () => { marked = undefined; zoom(root); },
      s: () => ownLine(current) && showSource(ownLine(current)),
    }[key];
    action?.();
    return action;
  }

  // A line that is reached in several ways is marked in all, and the largest is selected.
  function show(place) {
    const found = nodes.filter(node => node.place === place).sort((a, b) => b.ns - a.ns);
    const holds = outer => found.every(node =>
      node.depth >= outer.depth && node.start >= outer.start && node.start < outer.start + outer.ns);
    for (widest = found[0]; !holds(widest);) widest = widest.above;
    if (found[0].ns < NARROWEST * widest.ns) widest = found[0];
    marked = place;
    draw();
    select(found[0]);
    frame.scrollTop = (found[0].depth - 3) * ROW;
    figure.scrollIntoView({block: "center"});
  }

  frame.setAttribute("role", "tree");
  frame.setAttribute("aria-label", "Flame graph. The arrow keys move, Enter zooms, Escape shows all, S shows the source.");
  frame.onkeydown = event => {
    if (!event.ctrlKey && !event.metaKey && !event.altKey && act(event.key)) event.preventDefault();
  };
  frame.onpointerleave = event => showTip(event, "");
  const kinds = {own: "your code", library: "libraries"};
  for (const node of nodes) if (node.above) kinds[node.kind] ??= node.kind;
  figure.append(frame, status, element("div", "legend",
    ...Object.entries(kinds).map(([kind, text]) => legendEntry(kind, text)),
    element("span", "hint", "Click or Enter zooms; the arrow keys move. ", toSource, control("All", "Show the whole flame graph", () => act("Escape")))));
  draw();
  select(root, false);
  flames.set(processOf(figure), {show, places: new Set(nodes.map(node => node.place))});
};

// A file opens at its costliest line.
function scrollSource(sheet) {
  const time = row => +(row.cells[0].dataset.v ?? 0);
  const [row] = [...sheet.querySelectorAll("tr[data-place]")].sort((a, b) => time(b) - time(a));
  if (row) sheet.scrollTop = row.offsetTop - sheet.clientHeight / 2;
}

function addLinks() {
  for (const sheet of document.querySelectorAll(".sheet[data-name=source]")) scrollSource(sheet);
  for (const part of document.querySelectorAll("[data-place]")) {
    const process = processOf(part), {place} = part.dataset, flame = flames.get(process);
    const row = sourceRow(process, place), isLine = part.tagName === "TR";
    if (row && !isLine) part.append(control("Source", "Show this line in the source", () => showSource(row)));
    if (!flame?.places.has(place)) continue;
    // In the source, the line's number is the button.
    const number = [...part.querySelectorAll("td.n")].at(-1), text = number?.textContent.trim();
    const button = control(text ?? "Flame graph", `Show ${text ? `line ${text}` : "this line"} in the flame graph`,
      () => flame.show(place));
    button.title = button.getAttribute("aria-label");
    if (number) number.replaceChildren(button);
    else part.append(button);
  }
}
