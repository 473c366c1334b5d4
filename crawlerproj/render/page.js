// Runs in each frame before the page's own scripts, and gives `load.py` its view of the page.
(() => {
  const SHORT_TIMER_MS = 2500;
  const MOST_SCROLLS = 50;
  const { setTimeout, clearTimeout, requestAnimationFrame, eval: run } = window;
  const shadowRoots = new WeakMap();
  const timers = new Map();
  const cookies = [];
  let heldMs = 0;
  let scrolls = 0;
  let hasChanged = false;

  const observer = new MutationObserver(() => (hasChanged = true));
  const watch = (root) =>
    observer.observe(root, { childList: true, characterData: true, subtree: true });
  watch(document);

  const { attachShadow } = Element.prototype;
  Element.prototype.attachShadow = function (options) {
    const root = attachShadow.call(this, options);
    shadowRoots.set(this, root); // A closed one can be had in no other way.
    watch(root);
    return root;
  };

  const cookie = Object.getOwnPropertyDescriptor(Document.prototype, "cookie");
  Object.defineProperty(Document.prototype, "cookie", {
    set(line) {
      const before = this.cookie;
      cookie.set.call(this, line);
      if (this.cookie !== before) cookies.push(String(line));
    },
  });

  // Timers stand still while we hold a request back, or the page would give up on it.
  const starter = (repeats) => (callback, delay, ...args) => {
    const timer = { isShort: !(delay > SHORT_TIMER_MS) };
    const arm = (wait, since = heldMs) => (timer.id = setTimeout(ring, wait, since));
    const ring = (since) => {
      if (heldMs > since) return arm(heldMs - since);
      repeats ? arm(delay) : timers.delete(id);
      typeof callback === "function" ? callback.apply(window, args) : run(String(callback));
    };
    const id = arm(delay);
    timers.set(id, timer);
    return id;
  };
  window.setTimeout = starter(false);
  window.setInterval = starter(true);
  window.clearTimeout = window.clearInterval = (id) => {
    clearTimeout(timers.get(+id)?.id);
    timers.delete(+id);
  };
  window.requestAnimationFrame = (callback) => {
    hasChanged = true;
    return requestAnimationFrame(callback);
  };

  // A screen at a time, since parts load as they come into view. The last step goes to the end.
  function scroll() {
    const panes = document.elementsFromPoint(innerWidth / 2, innerHeight / 2);
    return [document.scrollingElement, ...panes].some((pane) => {
      if (!pane || scrolls >= MOST_SCROLLS) return false;
      const before = pane.scrollTop;
      const top = scrolls < MOST_SCROLLS - 1 ? pane.clientHeight : pane.scrollHeight;
      pane.scrollBy({ top, behavior: "instant" });
      return pane.scrollTop > before && ++scrolls;
    });
  }

  // The nodes that a reader sees within this one.
  function childrenOf(node) {
    if (node.localName === "slot" && node.assignedNodes?.().length) return node.assignedNodes();
    if (isInlineFrame(node)) {
      const inner = node.contentDocument ?? new DOMParser().parseFromString(node.srcdoc, "text/html");
      return inner.body?.childNodes ?? [];
    }
    return (shadowRoots.get(node) ?? node.shadowRoot ?? node).childNodes;
  }

  const isInlineFrame = (node) =>
    node.localName === "iframe" && (node.srcdoc || node.contentDocument?.URL === "about:blank");

  function measure(node, selector, found = { characters: 0, nodes: 0, matches: false }) {
    found.nodes++;
    found.characters += node.nodeType === Node.TEXT_NODE ? node.data.trim().length : 0;
    found.matches ||= Boolean(selector && node.matches?.(selector));
    if (!["head", "script", "style", "noscript"].includes(node.localName)) {
      for (const child of childrenOf(node)) measure(child, selector, found);
    }
    return found;
  }

  // The copy is made in a document without a window, where nothing runs or loads.
  function copy(node, inert) {
    const twin = isInlineFrame(node) ? inert.createElement("div") : inert.importNode(node);
    for (const child of childrenOf(node)) {
      if (child.localName !== "noscript") twin.appendChild(copy(child, inert));
    }
    return twin;
  }

  const [firstUrl] = document.URL.split("#");
  window[Symbol.for("crawlerproj")] = {
    hold: (ms) => void (heldMs = ms),

    isSelector(selector) {
      try {
        return !new DocumentFragment().querySelector(selector);
      } catch {
        return false;
      }
    },

    async look(selector, mayScroll) {
      const hasScrolled = mayScroll && document.readyState === "complete" && scroll();
      // Observers of the viewport are told after a frame. A page that has tried to leave gets none.
      const isLate = await new Promise((done) => {
        requestAnimationFrame(() => setTimeout(done));
        setTimeout(done, 1000, true);
      });
      const inner = Array.from(document.querySelectorAll("iframe[srcdoc]"), (frame) =>
        frame.contentDocument?.defaultView[Symbol.for("crawlerproj")]?.isBusy(),
      );
      const isBusy = this.isBusy() || isLate || inner.includes(true);
      return { ...measure(document, selector), hasScrolled: Boolean(hasScrolled), isBusy };
    },

    isBusy() {
      const isBusy = hasChanged || document.readyState !== "complete";
      hasChanged = false;
      return isBusy || [...timers.values()].some((timer) => timer.isShort);
    },

    result() {
      const inert = document.implementation.createHTMLDocument();
      const root = copy(document.documentElement ?? inert.documentElement, inert);
      if (document.URL.split("#")[0] !== firstUrl && !root.querySelector("base[href]")) {
        // A router has changed the address that relative links depend on.
        root.prepend(Object.assign(inert.createElement("base"), { href: document.URL }));
      }
      return [`<!DOCTYPE html>\n${root.outerHTML}`.toWellFormed(), cookies.slice(-50)];
    },
  };
  if (window !== top) return;
  // A move by http comes to us as a request. Any other would take the page away.
  History.prototype.back = History.prototype.go = () => {};
  navigation.addEventListener("navigate", (event) => {
    if (/^(about|blob):/.test(event.destination.url)) event.preventDefault();
  });
  if (origin !== "null") sessionStorage.clear();
})();
