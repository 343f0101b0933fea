// <mocaption-viewer> plays a skeleton over a timeline. Set its `take` to what writers.viewer_data returns,
// to {error} or to nothing. With the attribute `autoplay`, a take starts by itself.
// Times are seconds of the motion file. Text only ever enters the page as text nodes.

const SPEEDS = [0.25, 0.5, 1, 2, 4];
const MIN_LIT_SECONDS = 0.15; // so that a word of no length still lights
const GREY = "#7b8494"; // shows on light and on dark

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function coloured(node, colour) {
  node.style.setProperty("--colour", colour);
  return node;
}

function clock(seconds) {
  const tenths = Math.round(seconds * 10);
  const hours = Math.floor(tenths / 36000);
  const minutes = String(Math.floor(tenths / 600) % 60);
  const rest = ((tenths % 600) / 10).toFixed(1).padStart(4, "0");
  return hours ? `${hours}:${minutes.padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const covers = ({ start, end }, time) => start <= time && time < Math.max(end, start + MIN_LIT_SECONDS);

/** Joint positions through time. */
class Track {
  static async unpack(motion) {
    const bytes = Uint8Array.from(atob(motion.changes), (letter) => letter.charCodeAt(0));
    const inflated = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
    return new Track(motion, new Int32Array(await new Response(inflated).arrayBuffer()));
  }

  constructor(motion, changes) {
    this.motion = motion;
    this.frames = changes.length / (motion.joints.length * 3);
    this.steps = changes;
    for (let index = 0; index < changes.length; index++) {
      if (index % this.frames) this.steps[index] += this.steps[index - 1];
    }
  }

  joint(index, time) {
    const at = clamp((time - this.motion.start) * this.motion.fps, 0, this.frames - 1);
    const before = Math.min(Math.floor(at), this.frames - 2);
    return [0, 1, 2].map((axis) => {
      const offset = (index * 3 + axis) * this.frames + before;
      const [from, to] = [this.steps[offset], this.steps[offset + 1]];
      return (from + (to - from) * (at - before)) * this.motion.step;
    });
  }

  /** The pelvis without its sway and bounce, for a steady camera. */
  centre(time) {
    const samples = Array.from({ length: 21 }, (_, index) => this.joint(0, time + (index - 10) / 20));
    return [0, 1, 2].map((axis) => samples.reduce((sum, point) => sum + point[axis], 0) / samples.length);
  }
}

/** The skeleton on a floor, seen by a camera that follows it. Dragging turns the camera. */
class Stage {
  static DISTANCE = 7;
  static PITCH = 0.26;
  static FLOOR_RADIUS = 4;
  static TRAIL_SECONDS = 6;

  constructor(track, colourAt) {
    Object.assign(this, { track, colourAt, time: track.motion.start, yaw: track.motion.heading - 0.9 });
    this.canvas = element("canvas", { className: "stage", role: "img", ariaLabel: "The moving skeleton" });
    this.pen = this.canvas.getContext("2d");
    this.canvas.onpointerdown = (event) => this.canvas.setPointerCapture(event.pointerId);
    this.canvas.onpointermove = (event) => {
      if (event.buttons) this.turn(event.movementX / 120);
    };
    new ResizeObserver(() => {
      this.canvas.width = this.canvas.clientWidth * devicePixelRatio;
      this.canvas.height = this.canvas.clientHeight * devicePixelRatio;
      this.draw(this.time);
    }).observe(this.canvas);
  }

  turn(radians) {
    this.yaw -= radians;
    this.draw(this.time);
  }

  draw(time) {
    const [x, y, z] = this.track.centre(time);
    this.time = time;
    this.target = [x, Math.max(0.9, y - 0.1), z];
    this.pen.clearRect(0, 0, this.canvas.width, this.canvas.height);
    this.#drawFloor();
    this.#drawTrail();
    this.#drawBody();
  }

  /** A point's place on the canvas, and how many pixels a metre spans there. */
  #project(point) {
    const [x, y, z] = point.map((value, axis) => value - this.target[axis]);
    const right = x * Math.cos(this.yaw) - z * Math.sin(this.yaw);
    const near = x * Math.sin(this.yaw) + z * Math.cos(this.yaw);
    const up = y * Math.cos(Stage.PITCH) - near * Math.sin(Stage.PITCH);
    const depth = Math.max(Stage.DISTANCE - near * Math.cos(Stage.PITCH) - y * Math.sin(Stage.PITCH), 0.5);
    const { width, height } = this.canvas;
    const scale = ((Math.min(width, height) / 2.6) * Stage.DISTANCE) / depth;
    return { x: width / 2 + right * scale, y: height / 2 - up * scale, scale };
  }

  #line(from, to, metresWide, colour, opacity = 1, lineCap = "round") {
    const [a, b] = [this.#project(from), this.#project(to)];
    const lineWidth = (metresWide * (a.scale + b.scale)) / 2;
    Object.assign(this.pen, { lineWidth, lineCap, strokeStyle: colour, globalAlpha: opacity });
    this.pen.beginPath();
    this.pen.moveTo(a.x, a.y);
    this.pen.lineTo(b.x, b.y);
    this.pen.stroke();
  }

  #fadeAt(x, z) {
    return Math.max(1 - Math.hypot(x - this.target[0], z - this.target[2]) / Stage.FLOOR_RADIUS, 0);
  }

  #drawFloor() {
    const [middleX, , middleZ] = this.target.map(Math.round);
    for (let x = middleX - Stage.FLOOR_RADIUS; x < middleX + Stage.FLOOR_RADIUS; x += 0.5) {
      for (let z = middleZ - Stage.FLOOR_RADIUS; z < middleZ + Stage.FLOOR_RADIUS; z += 0.5) {
        this.#line([x, 0, z], [x + 0.5, 0, z], 0.006, GREY, 0.65 * this.#fadeAt(x + 0.25, z), "butt");
        this.#line([x, 0, z], [x, 0, z + 0.5], 0.006, GREY, 0.65 * this.#fadeAt(x, z + 0.25), "butt");
      }
    }
  }

  #drawTrail() {
    const below = (time) => this.track.joint(0, time).with(1, 0);
    for (let age = 0; age < Stage.TRAIL_SECONDS; age += 0.1) {
      const [from, to] = [below(this.time - age), below(this.time - age - 0.1)];
      const opacity = (1 - age / Stage.TRAIL_SECONDS) * this.#fadeAt(to[0], to[2]);
      this.#line(from, to, 0.025, this.colourAt(this.time - age), opacity, "butt");
    }
  }

  /** One stroke, so that it is no darker where bones overlap. */
  #drawShadow(bones) {
    const lineWidth = 0.05 * this.#project(this.target).scale;
    Object.assign(this.pen, { lineWidth, lineCap: "round", strokeStyle: GREY, globalAlpha: 0.22 });
    this.pen.beginPath();
    for (const { from, to } of bones) {
      const [a, b] = [from, to].map((point) => this.#project(point.with(1, 0)));
      this.pen.moveTo(a.x, a.y);
      this.pen.lineTo(b.x, b.y);
    }
    this.pen.stroke();
  }

  #drawBody() {
    const { joints, parents } = this.track.motion;
    const pose = joints.map((_, index) => this.track.joint(index, this.time));
    const bones = joints
      .map((name, index) => ({ name, from: pose[parents[index]], to: pose[index] }))
      .slice(1);
    this.#drawShadow(bones);
    const colour = this.colourAt(this.time);
    bones.sort((a, b) => this.#project(a.to).scale - this.#project(b.to).scale);
    for (const { name, from, to } of bones) {
      const tone = name.startsWith("left") ? `color-mix(in srgb, ${colour} 50%, white)` : colour;
      this.#line(from, to, 0.055, tone);
      if (name === "head")
        this.#line(
          to,
          to.map((value, axis) => value + (value - from[axis]) / 4),
          0.19,
          tone,
        );
    }
  }
}

/** A bar for each phrase, over a slider. Segments that overlap take a lane each. */
class Timeline {
  constructor(segments, { start, end }, seek) {
    this.percent = (time) => clamp((100 * (time - start)) / (end - start), 0, 100);
    const lanes = [];
    for (const segment of segments) {
      let lane = lanes.find((each) => each.end <= segment.start + 0.01);
      if (!lane) lanes.push((lane = { node: element("div", { className: "lane" }) }));
      lane.end = segment.end;
      lane.node.append(...segment.phrases.map((phrase) => this.#bar(phrase)));
    }
    this.slider = element("input", { type: "range", min: start, max: end, step: "any", ariaLabel: "Time" });
    this.slider.oninput = () => seek(this.slider.valueAsNumber);
    this.playhead = element("div", { className: "playhead" });
    const bars = element("div", { className: "lanes" }, ...lanes.map((lane) => lane.node));
    this.node = element("div", { className: "timeline" }, bars, this.playhead, this.slider);
  }

  #bar({ start, end, colour }) {
    const bar = coloured(element("i"), colour);
    bar.style.left = `${this.percent(start)}%`;
    bar.style.width = `${this.percent(end) - this.percent(start)}%`;
    return bar;
  }

  draw(time) {
    this.slider.value = time;
    this.slider.ariaValueText = clock(time);
    this.playhead.style.left = `${this.percent(time)}%`;
  }
}

/** A row for each segment, whose words light as they happen and seek when clicked. */
class Transcript {
  constructor(segments, seek) {
    this.words = [];
    this.rows = segments.map(({ start, end, phrases }) => {
      const text = element("p");
      for (const { words, colour } of phrases) {
        for (const word of words) {
          // Tab passes over the words, of which there may be thousands: the arrow keys seek instead.
          const node = element("button", { className: "word", tabIndex: -1 }, word.word);
          node.onclick = () => seek(word.start);
          this.words.push({ ...word, node });
          text.append(coloured(node, colour), " ");
        }
      }
      const stamp = segments.length > 1 ? element("time", {}, clock(start)) : "";
      return { start, end, node: element("li", {}, stamp, text) };
    });
    this.node = element("ol", { className: "transcript" }, ...this.rows.map((row) => row.node));
  }

  draw(time) {
    for (const timed of [...this.rows, ...this.words]) {
      const now = covers(timed, time);
      if (now !== timed.now) timed.node.classList.toggle("now", (timed.now = now));
    }
    const current = this.rows.findLast((row) => row.now)?.node;
    if (current && current !== this.followed) {
      this.followed = current;
      const top = current.offsetTop - this.node.scrollTop;
      if (top < 0 || top + current.offsetHeight > this.node.clientHeight) {
        this.node.scrollTop = current.offsetTop - this.node.clientHeight / 3;
      }
    }
  }
}

/** The clock that the stage, the timeline and the transcript follow. It stops once it leaves the page. */
class Player {
  constructor({ segments, motion }, track) {
    const phrases = segments.flatMap((segment) => segment.phrases);
    const colourAt = (time) => phrases.findLast((phrase) => covers(phrase, time))?.colour ?? GREY;
    const seek = (time) => this.seek(time);
    this.motion = motion;
    this.stage = new Stage(track, colourAt);
    this.timeline = new Timeline(segments, motion, seek);
    this.transcript = new Transcript(segments, seek);
    this.button = element("button", { className: "play", onclick: () => this.toggle() }, "Play");
    this.readout = element("time");
    const speeds = SPEEDS.map((speed) => new Option(`${speed}×`, speed, false, speed === 1));
    this.speed = element("select", { ariaLabel: "Speed" }, ...speeds);
    const controls = element("div", { className: "controls" }, this.button, this.readout, this.speed);
    const parts = [this.stage.canvas, controls, this.timeline.node, this.transcript.node];
    this.node = element("section", { tabIndex: -1, onkeydown: (event) => this.#onKey(event) }, ...parts);
    this.seek(motion.start);
  }

  seek(time) {
    const { start, end } = this.motion;
    this.time = clamp(time, start, end);
    this.readout.textContent = `${clock(this.time)} / ${clock(end)}`;
    // Spans exclude their end, and the last frame should still show what was happening.
    for (const view of [this.stage, this.timeline, this.transcript])
      view.draw(Math.min(this.time, end - 0.001));
  }

  toggle() {
    this.playing = !this.playing;
    this.button.textContent = this.playing ? "Pause" : "Play";
    cancelAnimationFrame(this.nextFrame);
    if (!this.playing) return;
    if (this.time >= this.motion.end) this.seek(this.motion.start);
    this.#advance(performance.now());
  }

  #advance(since) {
    this.nextFrame = requestAnimationFrame((now) => {
      // A hidden tab gets no frames; it must not leap ahead when it is shown again.
      this.seek(this.time + clamp((now - since) / 1000, 0, 0.25) * this.speed.value);
      if (this.time < this.motion.end && this.node.isConnected) this.#advance(now);
      else this.toggle();
    });
  }

  #onKey(event) {
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (event.target === this.speed || event.altKey || event.metaKey || !(direction || event.key === " "))
      return;
    event.preventDefault();
    if (!direction) this.toggle();
    else if (event.shiftKey) this.stage.turn(direction / 4);
    else this.seek(this.time + direction);
  }
}

function download(id, extension, text) {
  const href = URL.createObjectURL(new Blob([text]));
  element("a", { href, download: `${id.split("/").at(-1)}.${extension}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000); // a browser may still be asking where to save it
}

function evidence({ id, caption, confidence, low_level, retrieved, downloads = {} }) {
  const buttons = Object.entries(downloads).map(([extension, text]) =>
    element("button", { onclick: () => download(id, extension, text) }, extension.toUpperCase()),
  );
  const sureness = element("small", {}, `confidence ${confidence.toFixed(2)}`);
  const entries = retrieved.map(({ caption, score, source }) =>
    element("li", {}, caption, element("small", {}, `${score.toFixed(2)} · ${source}`)),
  );
  const sections = [
    ["Caption", element("p", { className: "caption" }, caption), sureness],
    low_level && ["Low-level description", element("p", {}, low_level)],
    entries.length && ["Retrieved entries", element("ol", {}, ...entries)],
    buttons.length && ["Download", element("div", { className: "downloads" }, ...buttons)],
  ].filter(Boolean);
  return element("aside", {}, ...sections.flatMap(([title, ...body]) => [element("h2", {}, title), ...body]));
}

class Viewer extends HTMLElement {
  #take;

  get take() {
    return this.#take;
  }

  set take(take) {
    this.#take = take;
    this.#build(take)
      .catch((error) => [element("p", { className: "error", role: "alert" }, error.message)])
      .then((parts) => take === this.#take && this.replaceChildren(...parts));
  }

  async #build(take) {
    if (!take) return [];
    if ("error" in take) throw new Error(take.error);
    const player = new Player(take, await Track.unpack(take.motion));
    if (this.hasAttribute("autoplay") && !matchMedia("(prefers-reduced-motion)").matches) player.toggle();
    return [player.node, evidence(take)];
  }
}

customElements.define("mocaption-viewer", Viewer);
