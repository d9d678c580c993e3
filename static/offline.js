// The service worker. It asks the network first, and falls back on a copy of the whole site.
// `cargo xtask site` puts FILES and VERSION above this, so that a new build is copied anew.
const CACHE = `ndlab ${registration.scope}`;

addEventListener("install", (event) => {
  const copy = async () => {
    const cache = await caches.open(CACHE);
    const served = await (await fetch("models.json")).json();
    await cache.addAll(["./", ...FILES]);
    await Promise.allSettled(served.map((model) => cache.add(model.url)));
    // The WebGPU bundle is copied only once it is used, and an old one would not fit this build.
    await Promise.all(["webgpu.js", "webgpu_bg.wasm"].map((file) => cache.delete(file)));
  };
  event.waitUntil(copy().then(() => skipWaiting()));
});
addEventListener("activate", (event) => event.waitUntil(clients.claim()));

addEventListener("fetch", (event) => {
  const { request } = event;
  if (request.method !== "GET" || !request.url.startsWith(registration.scope)) return;
  // Every screen is the same file under another query.
  const key = request.url.split("?")[0];
  const keep = (response) => {
    const copy = response.clone();
    if (response.ok) event.waitUntil(caches.open(CACHE).then((cache) => cache.put(key, copy)));
    return response;
  };
  const recall = async () => (await caches.match(key, { cacheName: CACHE })) ?? Response.error();
  event.respondWith(fetch(request).then(keep, recall));
});
