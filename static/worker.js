// Loads the bundle that this worker is named after, and answers requests one at a time, in order.
const bundle = import(`./${self.name}.js`).then(async (module) => (await module.default(), module));
let queue = Promise.resolve();

onmessage = ({ data }) => {
  queue = queue
    .then(async () => (await bundle).answer(data))
    .catch((error) => ({ error: String(error?.message ?? error) }))
    .then((answer) => postMessage(answer));
};
