// The one socket to the pet, which comes back whenever it is lost.

const listeners = {};
const asked = new Map();
let socket, topics = [], lastId = 0, delay = 200;

export const on = (kind, listener) => (listeners[kind] ??= []).push(listener);
const announce = (kind, news) => listeners[kind]?.forEach((listener) => listener(news));
export const isConnected = () => socket?.readyState === WebSocket.OPEN;

// Half of a pair of surrogates is not text, and the pet would refuse the whole request.
const wellFormed = (_, value) => (typeof value === "string" ? value.replace(/\p{Cs}/gu, "\ufffd") : value);

export function send(type, request) {
  if (isConnected()) socket.send(JSON.stringify({ type, ...request }, wellFormed));
}

export function ask(name, parameters = {}) {
  if (!isConnected()) return Promise.reject(new Error("The pet cannot be reached. Try again when it is back."));
  send("ask", { id: ++lastId, name, arguments: parameters });
  return new Promise((resolve, reject) => asked.set(lastId, { resolve, reject }));
}

export function watch(wanted) {
  send("watch", { topics: (topics = wanted) });
}

on("answer", ({ id, data, error }) => {
  const { resolve, reject } = asked.get(id);
  asked.delete(id);
  error ? reject(new Error(error)) : resolve(data);
});

export function connect() {
  let opened = false;
  socket = new WebSocket(`${location.origin.replace("http", "ws")}/socket`);
  socket.onmessage = ({ data }) => {
    const news = JSON.parse(data);
    announce(news.type, news);
  };
  socket.onopen = () => {
    [opened, delay] = [true, 200];
    watch(topics);
    announce("open");
  };
  socket.onclose = async () => {
    for (const { reject } of asked.values()) reject(new Error("The connection was lost before the pet answered."));
    asked.clear();
    announce("close");
    // A socket never says why it was refused.
    const signal = AbortSignal.timeout(3000);
    const probe = !opened && (await fetch("icon.svg", { signal, cache: "no-store" }).catch(() => null));
    if (probe?.status === 401) announce("signed-out");
    setTimeout(connect, (delay = Math.min(delay * 1.5, 5000)));
  };
}
