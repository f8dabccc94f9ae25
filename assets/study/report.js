// Renders the call list and the call timelines. User text is inserted only as text nodes.
"use strict";
const PAGE_SIZE = 25;
const getElement = (id) => document.getElementById(id);
const allCalls = JSON.parse(getElement("listed").textContent).map((row, index) => ({ row, index }));
let filteredCalls = allCalls;
let pageStart = 0;

function createElement(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children.filter((child) => child !== null));
  return element;
}

const createCell = (...children) => createElement("td", "", ...children);
const createNote = (...parts) => createElement("small", "", parts.filter(Boolean).join(" · "));

function getAudioUrl(index, file) {
  const embedded = getElement(`audio${index}`);
  if (!embedded) return file.split("/").map(encodeURIComponent).join("/");
  const bytes = Uint8Array.from(atob(embedded.textContent), (character) => character.charCodeAt(0));
  return URL.createObjectURL(new Blob([bytes], { type: "audio/mpeg" }));
}

const formatPercent = (seconds, call) => `${Math.min(100, (100 * seconds) / call.seconds)}%`;

// Add the audio player and the free-text answers, which only the private page has.
function addPrivateDetails(index, call, track, turns) {
  const audio = Object.assign(new Audio(getAudioUrl(index, call.private.file)), { controls: true });
  const playhead = createElement("div", "playhead");
  const playFrom = (seconds) => {
    audio.currentTime = seconds;
    audio.play();
  };
  for (const turn of turns) turn.row.onclick = () => playFrom(turn.start);
  track.onclick = (event) => {
    const bounds = track.getBoundingClientRect();
    playFrom((call.seconds * (event.clientX - bounds.left)) / bounds.width);
  };
  audio.ontimeupdate = () => {
    playhead.style.left = formatPercent(audio.currentTime, call);
    const current = turns.findLast((turn) => turn.start <= audio.currentTime);
    for (const turn of turns) turn.row.classList.toggle("current", turn === current);
  };
  audio.onerror = () => audio.replaceWith(createNote("To hear this call, open the page in the study directory."));
  const answers = Object.entries(call.private.answers).map(([name, answer]) => ` · ${name}: ${answer}`);
  track.previousSibling.append(...answers);
  track.parentNode.classList.add("playable");
  track.append(playhead);
  track.after(audio);
}

function buildTimeline(index) {
  const blockSize = Number(getElement("listed").dataset.block);
  const call = JSON.parse(getElement(`block${Math.floor(index / blockSize)}`).textContent)[index % blockSize];
  const track = createElement("div", "track");
  const addBar = (kind, from, to, title) => {
    const bar = Object.assign(createElement("div", kind), { title });
    Object.assign(bar.style, { left: formatPercent(from, call), width: formatPercent(to - from, call) });
    track.append(bar);
  };

  const turns = call.turns.map((turn, turnIndex) => {
    const [number, status, bargeIn, sentiment, iq, action, byOperator] = turn;
    const [from, to, replyFrom, replyTo] = turn.slice(7);
    const [text, reply, transcript] = call.private?.texts[turnIndex] ?? [null, null, null];
    if (from !== null) addBar(`caller ${sentiment}`, from, to, text ?? "caller");
    addBar("bot", replyFrom, replyTo, reply ?? action);
    const statusLabel = status === "success" ? !call.private && "understood" : status?.replace("_", " ");
    const corrected = transcript !== null && `said: ${transcript}`;
    const row = createElement(
      "tr", "turn",
      createCell(number),
      createCell(text, createNote(statusLabel, bargeIn && "barge-in", corrected)),
      createCell(reply, createNote(action, byOperator && "chosen by the operator")),
      createCell(sentiment),
      createCell(iq && `IQ ${iq}`),
    );
    return { row, start: from ?? replyFrom };
  });

  const table = createElement("table", "", ...turns.map((turn) => turn.row));
  const content = createCell(createNote(`Task: ${call.task}`), track, table);
  if (call.private) addPrivateDetails(index, call, track, turns);
  return createElement("tr", "detail", Object.assign(content, { colSpan: 6 }));
}

function toggleTimeline(row, index) {
  const open = document.querySelector(".open");
  open?.nextSibling.remove();
  open?.classList.remove("open");
  if (open === row) return;
  row.classList.add("open");
  row.after(buildTimeline(index));
}

function renderCallList() {
  const rows = filteredCalls.slice(pageStart, pageStart + PAGE_SIZE).map(({ row, index }) => {
    const [call, condition, completed, success, ...metrics] = row;
    const outcome = completed ? (success ? "success" : "failure") : "interrupted";
    const tableRow = createElement("tr", "call", ...[call, condition, outcome, ...metrics].map((value) => createCell(value)));
    tableRow.tabIndex = 0;
    tableRow.onclick = () => toggleTimeline(tableRow, index);
    tableRow.onkeydown = (event) => event.key === "Enter" && toggleTimeline(tableRow, index);
    return tableRow;
  });
  getElement("calls").replaceChildren(...rows);
  getElement("range").textContent = `${rows.length && pageStart + 1} to ${pageStart + rows.length} of ${filteredCalls.length}`;
  getElement("previous").disabled = pageStart === 0;
  getElement("next").disabled = pageStart + PAGE_SIZE >= filteredCalls.length;
}

getElement("previous").onclick = () => renderCallList((pageStart -= PAGE_SIZE));
getElement("next").onclick = () => renderCallList((pageStart += PAGE_SIZE));
getElement("filter").oninput = (event) => {
  const query = event.target.value.trim().toLowerCase();
  filteredCalls = allCalls.filter(({ row }) => `${row[0]} ${row[1]}`.includes(query));
  renderCallList((pageStart = 0));
};
renderCallList();
