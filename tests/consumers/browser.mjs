// A headless Chromium tab, driven over DevTools' pipe with real key presses and clicks. The browser
// gets no network.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';

const KEY_CODES = {
  Tab: 9, Enter: 13, Escape: 27, End: 35, Home: 36, ArrowLeft: 37, ArrowUp: 38, ArrowRight: 39,
  ArrowDown: 40, '/': 191,
};

export class Browser {
  // The pages' uncaught exceptions and the browser's complaints about them.
  errors = [];
  #child;
  #session;
  #lastId = 0;
  #waiting = new Map(); // by a command's id or an event's name

  // Chromium keeps its files in `folder`.
  async start(folder, { width = 1280, height = 900 } = {}) {
    let unread = '';

    this.#child = spawn('chromium', [
      '--headless', '--disable-gpu', '--disable-quic', '--no-first-run', '--disable-sync',
      '--disable-background-networking', '--disable-component-update', '--no-proxy-server',
      '--host-resolver-rules=MAP * ~NOTFOUND', '--remote-debugging-pipe', `--user-data-dir=${resolve(folder)}`,
      ...(process.getuid() === 0 ? ['--no-sandbox'] : []),
    ], { stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe'], env: { ...process.env, HOME: resolve(folder) } });
    this.#child.stdio[4].setEncoding('utf8').on('data', text => {
      const messages = (unread + text).split('\0');

      unread = messages.pop();
      for (const message of messages) this.#take(JSON.parse(message));
    });

    const { targetId } = await this.send('Target.createTarget', { url: 'about:blank' });

    this.#session = (await this.send('Target.attachToTarget', { targetId, flatten: true })).sessionId;
    for (const domain of ['Page', 'Runtime', 'Log']) await this.send(`${domain}.enable`);
    await this.send('Emulation.setDeviceMetricsOverride', { width, height, deviceScaleFactor: 1, mobile: false });
    await this.send('Emulation.setFocusEmulationEnabled', { enabled: true });
    return this;
  }

  async stop() {
    const exit = once(this.#child, 'exit');

    this.#session = undefined;
    this.send('Browser.close');
    await exit;
  }

  #take(message) {
    if (message.method === 'Runtime.exceptionThrown')
      this.errors.push(message.params.exceptionDetails.exception.description);
    if (message.method === 'Log.entryAdded') this.errors.push(message.params.entry.text);
    this.#waiting.get(message.id ?? message.method)?.(message);
    this.#waiting.delete(message.id ?? message.method);
  }

  #waitFor(key) {
    return new Promise(done => { this.#waiting.set(key, done); });
  }

  async send(method, params = {}) {
    const id = ++this.#lastId;

    this.#child.stdio[3].write(`${JSON.stringify({ id, method, params, sessionId: this.#session })}\0`);

    const { result, error } = await this.#waitFor(id);

    if (error) throw new Error(`${method}: ${error.message}`);
    return result;
  }

  #load(method, params) {
    return Promise.all([this.#waitFor('Page.loadEventFired'), this.send(method, params)]);
  }

  // Loads a file afresh, as from a link.
  async open(file, fragment = '') {
    await this.#load('Page.navigate', { url: 'about:blank' });
    await this.#load('Page.navigate', { url: pathToFileURL(file) + fragment });
  }

  // The page reloads itself. Page.reload can overtake the page's last change of address, and load
  // the one before.
  reload() {
    return this.#load('Runtime.evaluate', { expression: 'location.reload()' });
  }

  // Goes Back for -1 and Forward for 1, within the page.
  go(steps) {
    return this.run(by => new Promise(done => {
      addEventListener('popstate', () => done(), { once: true });
      history.go(by);
    }), steps);
  }

  // Calls a function in the page, and returns its result.
  async run(action, ...values) {
    const { result, exceptionDetails } = await this.send('Runtime.evaluate', {
      expression: `(${action})(...${JSON.stringify(values)})`, returnByValue: true, awaitPromise: true,
    });

    if (exceptionDetails) throw new Error(exceptionDetails.exception.description);
    return result.value;
  }

  // Describes each element that matches the selector. Its box is in pixels within the window.
  all(selector) {
    return this.run(wanted => [...document.querySelectorAll(wanted)].map(element => ({
      ...element.getBoundingClientRect().toJSON(), text: element.textContent, title: element.title,
      value: element.value, colour: element.style.background.match(/\d+/g)?.map(Number),
    })), selector);
  }

  async texts(selector) {
    return (await this.all(selector)).map(element => element.text);
  }

  // Clicks the first element that matches the selector, and starts with `text`.
  async click(selector, text = '') {
    const at = await this.run((wanted, start) => {
      const element = [...document.querySelectorAll(wanted)].find(one => one.textContent.startsWith(start));

      element.scrollIntoView({ block: 'nearest' });

      const box = element.getBoundingClientRect();

      return { x: box.x + box.width / 2, y: box.y + box.height / 2 };
    }, selector, text);

    for (const type of ['mousePressed', 'mouseReleased'])
      await this.send('Input.dispatchMouseEvent', { type, ...at, button: 'left', clickCount: 1 });
  }

  // Each key is a character, or a name in KEY_CODES.
  async press(...keys) {
    for (const key of keys) {
      const text = key.length === 1 ? key : { Enter: '\r' }[key];

      for (const type of ['keyDown', 'keyUp'])
        await this.send('Input.dispatchKeyEvent', { type, key, text, windowsVirtualKeyCode: KEY_CODES[key] });
    }
  }
}
