// Step time across the run, and the histograms.

chartKinds.steps = (figure, data) => {
  const LEFT = 58, RIGHT = 8, TOP = 8, BOTTOM = 168;
  let before = 0;
  const points = data.points.map(([time, steps, shortest, median, longest, explained]) =>
    ({time, steps, shortest, median, longest, explained, first: (before += steps) - steps}));
  const least = Math.max(Math.min(...points.map(point => point.shortest)), 1);
  const most = Math.max(...points.map(point => point.longest), 1);
  // One long stall would flatten everything else on a linear scale.
  const logarithmic = most > 4 * data.median;
  const [low, high] = logarithmic ? [least / 1.3, most * 1.2] : [0, most * 1.1];
  const scale = logarithmic ? ns => Math.log(Math.max(ns, low)) : ns => ns;
  const y = ns => BOTTOM - (BOTTOM - TOP) * (scale(ns) - scale(low)) / (scale(high) - scale(low));
  // Excerpts skip steps, so their numbers would mislead; they are placed by time.
  const placeOf = point => data.excerpts ? point.time : point.first + (point.steps + 1) / 2;
  const end = data.excerpts ? points.at(-1).time * 1.01 + 1 : before + 1;
  let room = 1;
  const x = place => LEFT + place / end * room;

  function draw(pen, width, colour) {
    room = width - LEFT - RIGHT;
    pen.textAlign = "right";
    for (const tick of (logarithmic ? logarithmicTicks : linearTicks)(low, high, 6)) {
      pen.fillStyle = colour("rule");
      pen.fillRect(LEFT, Math.round(y(tick)), room, 1);
      pen.fillStyle = colour("faint");
      pen.fillText(exactDuration(tick), LEFT - 8, y(tick));
    }
    pen.textAlign = "center";
    for (const tick of linearTicks(1, end - 1, width / 110))
      if (x(tick) < width - 30)
        pen.fillText(data.excerpts ? exactDuration(tick) : `step ${count(tick)}`, x(tick), BOTTOM + 13);
    const size = Math.min(Math.max(room / points.length - 1, 2), 7);
    for (const point of points) {
      const at = x(placeOf(point));
      pen.fillStyle = colour(point.explained ? "kernel" : "unattributed");
      pen.globalAlpha = 0.55;
      pen.fillRect(at - 0.75, y(point.longest), 1.5, y(point.shortest) - y(point.longest));
      pen.globalAlpha = 1;
      pen.beginPath();
      pen.arc(at, y(point.median), size / 2 + 0.5, 0, 2 * Math.PI);
      pen.fill();
    }
  }

  function describe(at) {
    const distance = point => Math.abs(x(placeOf(point)) - at);
    const point = points.reduce((best, other) => distance(other) < distance(best) ? other : best);
    const when = `${duration(point.time)} into the run${data.excerpts ? "" : `, at step ${count(point.first + 1)}`}`;
    if (point.steps === 1) return `${duration(point.median)}\n${when}`;
    return `${count(point.steps)} steps, median ${duration(point.median)}\n` +
      `from ${duration(point.shortest)} to ${duration(point.longest)}\n${when}`;
  }

  addCanvas(figure, BOTTOM + 22, `Step times from ${duration(least)} to ${duration(most)}`, draw, describe);
  const legend = element("div", "legend", legendEntry("kernel", "in the ledger"));
  if (points.some(point => !point.explained)) legend.append(legendEntry("unattributed", "warm-up, or not timed"));
  const each = points[0].steps, notes = [];
  if (each > 1) notes.push(`A dot is the median of ${count(each)} steps, and its line their range.`);
  if (logarithmic) notes.push("The scale is logarithmic.");
  legend.append(element("span", "hint", notes.join(" ")));
  figure.append(legend);
};

chartKinds.histogram = (figure, data) => {
  const BOTTOM = 76, {low, high, counts} = data;
  const total = counts.reduce((sum, each) => sum + each), tallest = Math.max(...counts);
  const edge = bin => low * (high / low) ** (bin / counts.length);
  const account = {call: "launch", kernel: "kernel", blocked: "sync", "between calls": "program"}[data.name];
  let perBin = 1;

  function draw(pen, width, colour) {
    perBin = width / counts.length;
    pen.fillStyle = colour(account ?? "latency");
    counts.forEach((each, bin) => {
      const height = each ? Math.max((BOTTOM - 6) * each / tallest, 1.5) : 0;
      pen.fillRect(bin * perBin, BOTTOM - height, perBin - 1, height);
    });
    pen.fillStyle = colour("faint");
    pen.fillRect(0, BOTTOM, width, 0.5);
    pen.textAlign = "center";
    let free = 0;
    for (const tick of logarithmicTicks(low, high, 5)) {
      const x = width * Math.log(tick / low) / Math.log(high / low), text = exactDuration(tick);
      const half = pen.measureText(text).width / 2, centre = Math.min(Math.max(x, half), width - half);
      pen.fillRect(x, BOTTOM, 1, 4);
      if (centre - half < free) continue;
      pen.fillText(text, centre, BOTTOM + 13);
      free = centre + half + 8;
    }
  }

  function describe(x) {
    const bin = Math.min(Math.max(Math.floor(x / perBin), 0), counts.length - 1);
    const range = bin === 0 ? `under ${duration(edge(1))}`
      : bin === counts.length - 1 ? `over ${duration(edge(bin))}`
      : `${duration(edge(bin))} to ${duration(edge(bin + 1))}`;
    return `${count(counts[bin])} of ${count(total)}\n${range}`;
  }

  const figures = `p50 ${duration(data.median)} · p99 ${duration(data.p99)}`;
  figure.append(element("figcaption", "", element("b", "", data.name), ` · ${figures}`, element("span", "", data.meaning)));
  addCanvas(figure, BOTTOM + 22, `${data.meaning}: ${figures}`, draw, describe);
};
