// BullMQ's side of the benchmark: what library.go does for the libraries written in Go.
const http = require("node:http");
const { json } = require("node:stream/consumers");
const { setTimeout: sleep } = require("node:timers/promises");
const { Queue, Worker } = require("bullmq");

const [role, addr, listenPort] = process.argv.slice(2);
const [host, port] = addr.split(":");
const connection = { host, port: Number(port) };
const now = () => Number(process.hrtime.bigint());

// Finished jobs are not kept, as the guide to production advises, and as in Baton and asynq.
const queue = new Queue("bench", { connection, defaultJobOptions: { removeOnComplete: true } });

// unfinished includes failed jobs, so a job that has left it has succeeded.
async function unfinished() {
  const counts = await queue.getJobCounts();
  return Object.values(counts).reduce((a, b) => a + b, 0);
}

async function enqueue({ jobs, callers, batch, records }) {
  const before = await unfinished();
  const data = (n) => (records ? { n, records } : { n });
  let next = 0;
  async function caller() {
    while (next < jobs) {
      const first = next;
      next = Math.min(first + batch, jobs);
      if (batch === 1) {
        await queue.add("bench", data(first));
      } else {
        await queue.addBulk(Array.from({ length: next - first }, (_, i) => ({ name: "bench", data: data(first + i) })));
      }
    }
  }
  const start = now();
  await Promise.all(Array.from({ length: callers }, caller));
  const took = now() - start;
  const gained = (await unfinished()) - before;
  if (gained !== jobs) throw new Error(`enqueued ${jobs} jobs, but the server gained ${gained}`);
  return took;
}

async function drain({ jobs, concurrency, records }) {
  const runs = new Uint32Array(jobs);
  const handle = async ({ data }) => {
    if (data.records?.length === records?.length && data.records?.at(-1).email === records?.at(-1).email) runs[data.n]++;
  };
  const start = now();
  const worker = new Worker("bench", handle, { connection, concurrency });
  await new Promise((resolve, reject) => {
    let recorded = 0; // "completed" follows the server's reply
    worker.on("completed", () => ++recorded === jobs && resolve());
    worker.on("failed", (_, err) => reject(err));
    worker.on("error", reject);
  });
  const took = now() - start;
  await worker.close();
  const left = await unfinished();
  if (left !== 0) throw new Error(`the server still has ${left} jobs`);
  const n = runs.findIndex((count) => count !== 1);
  if (n >= 0) throw new Error(`job ${n} ran ${runs[n]} times with its arguments intact, want once`);
  return took;
}

async function pickup({ jobs, concurrency }) {
  let started;
  const worker = new Worker("bench", async () => started(now()), { connection, concurrency });
  const waits = [];
  for (let n = 0; n < jobs; n++) {
    await sleep(3 + 4 * Math.random());
    const handled = new Promise((resolve) => (started = resolve));
    const start = now();
    await queue.add("bench", { n });
    waits.push((await handled) - start);
  }
  await worker.close();
  return waits;
}

async function serve(request, response) {
  try {
    const step = { "/enqueue": enqueue, "/drain": drain, "/pickup": pickup }[request.url];
    response.end(JSON.stringify(await step(await json(request))));
  } catch (err) {
    response.writeHead(500).end(String(err));
  }
}

if (role === "hold") {
  console.log("ready");
  new Worker("bench", () => new Promise(() => console.log("holding")), { connection });
} else {
  http.createServer(serve).listen(listenPort, "127.0.0.1", () => console.log("listening"));
}
