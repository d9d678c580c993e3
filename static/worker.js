// Loads the bundle that this worker is named after, and passes it the interface's messages.
// Posting text in place of a notice says that this worker is of no more use, and why.
const giveUp = (cause) => postMessage(String(cause?.message ?? cause));
const bundle = import(`./${self.name}.js`).then(async (module) => (await module.default(), module));
bundle.catch(() => giveUp("its code could not be loaded"));
onmessage = ({ data }) => bundle.then((module) => module.hear(data), () => {});
onunhandledrejection = ({ reason }) => giveUp(reason);

// A timer of no length would take 4 ms.
self.sleep = (milliseconds) =>
  new Promise((resolve) => {
    if (milliseconds) return setTimeout(resolve, milliseconds);
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => resolve(port1.close());
    port2.postMessage(null);
  });

// burn keeps its device to itself, and on a lost one it may wait for ever.
if (self.GPUAdapter) {
  const { requestDevice } = GPUAdapter.prototype;
  GPUAdapter.prototype.requestDevice = async function (options) {
    const device = await requestDevice.call(this, options);
    device.lost.then(() => giveUp("the GPU was lost"));
    return device;
  };
}
