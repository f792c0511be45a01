// Adds folding, sorting and search to a hitmap page, which is complete without them.
// Text from recordings is only ever read here, never turned into markup.
"use strict";

document.documentElement.classList.add("js");

const SEARCH_DELAY_MS = 120;

// The rows of one <table>, as the tree that their data-depth describes.
class RowTree {
    static #known = new WeakMap();

    static of(table) {
        if (!RowTree.#known.has(table)) {
            RowTree.#known.set(table, new RowTree(table));
        }
        return RowTree.#known.get(table);
    }

    constructor(table) {
        this.table = table;
        this.pageRows = Number(table.dataset.page);
        this.limit = this.pageRows;
        this.roots = [];
        this.nodes = new Map();
        this.moreButton = null;
        const path = [];
        for (const row of table.tBodies[0].rows) {
            const depth = Number(row.dataset.depth ?? 0);
            const parent = depth > 0 ? path[depth - 1] : null;
            const isNest = row.classList.contains("nest");
            const node = {
                row,
                parent,
                isNest,
                children: [],
                position: this.nodes.size,
                button: isNest ? null : row.querySelector(".fold"),
                filteredOut: false,
                openedBySearch: false,
            };
            (parent ? parent.children : this.roots).push(node);
            path[depth] = node;
            this.nodes.set(row, node);
        }
    }

    static isOpen(node) {
        return node.button?.getAttribute("aria-expanded") === "true";
    }

    static setOpen(node, open) {
        node.button?.setAttribute("aria-expanded", String(open));
        node.openedBySearch = false;
    }

    refresh() {
        const show = (node, visible) => {
            node.row.classList.toggle("off", !visible);
            for (const child of node.children) {
                show(child, visible && RowTree.isOpen(node) && !child.filteredOut);
            }
        };
        let wanted = 0;
        for (const root of this.roots) {
            show(root, !root.filteredOut && wanted++ < this.limit);
        }
        if (this.moreButton) {
            this.moreButton.hidden = wanted <= this.limit;
            this.moreButton.textContent = `Show more (${this.limit} of ${wanted} rows)`;
        }
    }

    toggle(row) {
        const node = this.nodes.get(row);
        RowTree.setOpen(node, !RowTree.isOpen(node));
        this.refresh();
    }

    setAllOpen(open) {
        this.nodes.forEach((node) => RowTree.setOpen(node, open));
        this.refresh();
    }

    // The button may go, so the keyboard moves on to the first of the new rows.
    showMore() {
        const firstNew = this.roots.filter((root) => !root.filteredOut)[this.limit].row;
        this.limit *= 10;
        this.refresh();
        firstNew.tabIndex = -1;
        firstNew.focus();
    }

    // Makes the row visible, with what lies directly under it.
    reveal(row) {
        let root = this.nodes.get(row);
        for (let node = root; node; node = node.parent) {
            RowTree.setOpen(node, true);
            root = node;
        }
        this.limit = Math.max(this.limit, this.roots.indexOf(root) + 1);
        this.refresh();
    }

    // Sorts siblings at every level. A direction of 0 restores the report's own order.
    sort(column, direction) {
        const body = this.table.tBodies[0];
        const sorted = document.createDocumentFragment();
        const place = (siblings) => {
            for (const node of siblings) {
                node.key = direction === 0 || node.isNest ? null : sortKey(node.row.cells[column]);
            }
            siblings.sort((a, b) => compareKeys(a.key, b.key, direction) || a.position - b.position);
            for (const node of siblings) {
                sorted.append(node.row);
                place(node.children);
            }
        };
        body.replaceChildren();
        place(this.roots);
        body.append(sorted);
        this.refresh();
    }

    // Keeps the rows that have every word, with all above and below them. Returns their number.
    filter(words) {
        let matches = 0;
        const visit = (node, underMatch) => {
            node.text ??= searchableText(node.row);
            const isMatch = words.length > 0 && words.every((word) => node.text.includes(word));
            let leadsToMatch = false;
            for (const child of node.children) {
                leadsToMatch = visit(child, underMatch || isMatch) || leadsToMatch;
            }
            matches += isMatch;
            node.row.classList.toggle("match", isMatch && !node.isNest && node.parent !== null);
            node.filteredOut = !(underMatch || isMatch || leadsToMatch);
            const opens = leadsToMatch && !isMatch;
            if (opens && !RowTree.isOpen(node)) {
                RowTree.setOpen(node, true);
                node.openedBySearch = true;
            } else if (!opens && node.openedBySearch) {
                RowTree.setOpen(node, false);
            }
            return isMatch || leadsToMatch;
        };
        this.roots.forEach((root) => visit(root, words.length === 0));
        this.refresh();
        return matches;
    }
}

// Neighbouring cells must not run together into words that nobody wrote.
function searchableText(element) {
    const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    const pieces = [];
    while (walker.nextNode()) {
        if (!walker.currentNode.parentElement.closest("thead, figcaption, .tools, .names p")) {
            pieces.push(walker.currentNode.data);
        }
    }
    return pieces.join("\n").toLowerCase();
}

// A number, a BigInt for an address, a string, or null for an empty or unknown cell.
function sortKey(cell) {
    const text = cell?.textContent.trim() ?? "";
    if (cell?.dataset.v !== undefined) {
        return Number(cell.dataset.v);
    }
    if (/^0x[0-9a-f]+$/.test(text)) {
        return BigInt(text);
    }
    if (/^-?\d+(\.\d+)?%?$/.test(text)) {
        return parseFloat(text);
    }
    return text === "" || text === "-" ? null : text;
}

const collator = new Intl.Collator("en", { numeric: true });

// Numbers come before text, and empty cells last, whatever the direction.
function compareKeys(a, b, direction) {
    const rank = (key) => (key === null ? 2 : Number(typeof key === "string"));
    if (rank(a) !== rank(b) || a === null) {
        return rank(a) - rank(b);
    }
    return direction * (typeof a === "string" ? collator.compare(a, b) : (a > b) - (a < b));
}

// Each click moves on: the natural direction, its opposite, then the report's own order.
function sortBy(header) {
    const natural = header.classList.contains("l") ? "ascending" : "descending";
    const opposite = natural === "ascending" ? "descending" : "ascending";
    const next = { [natural]: opposite, [opposite]: "none" }[header.ariaSort] ?? natural;
    for (const other of header.parentElement.cells) {
        other.removeAttribute("aria-sort");
    }
    if (next !== "none") {
        header.setAttribute("aria-sort", next);
    }
    const direction = { ascending: 1, descending: -1, none: 0 }[next];
    RowTree.of(header.closest("table")).sort(header.cellIndex, direction);
}

function makeButton(label, action) {
    const button = document.createElement("button");
    button.textContent = label;
    button.addEventListener("click", action);
    return button;
}

function makeTools(...buttons) {
    const tools = document.createElement("div");
    tools.className = "tools";
    tools.append(...buttons);
    return tools;
}

function enhanceTable(table) {
    const frame = table.parentElement;
    const rows = table.tBodies[0].rows;
    for (const header of rows.length > 1 ? table.querySelectorAll(":scope > thead .titles th") : []) {
        const button = makeButton("", () => sortBy(header));
        button.className = "sort";
        button.append(...header.childNodes);
        header.append(button);
    }
    if (!frame.closest(".card, .nest") && table.querySelector(".fold")) {
        frame.before(makeTools(makeButton("Unfold all", () => RowTree.of(table).setAllOpen(true)),
                               makeButton("Fold all", () => RowTree.of(table).setAllOpen(false))));
    }
    if (rows.length > Number(table.dataset.page)) {
        const tree = RowTree.of(table);
        tree.moreButton = makeButton("", () => tree.showMore());
        frame.after(makeTools(tree.moreButton));
        tree.refresh();
    }
}

// The names in a <details class="names">: a bitmap over the one list that the page has.
function namesOf(details) {
    namesOf.all ??= document.getElementById("all-names").textContent.split("\n");
    const bytes = details.dataset.set.match(/../g).map((digits) => parseInt(digits, 16));
    return namesOf.all.filter((_, index) => (bytes[index >> 3] >> (index & 7)) & 1);
}

// Lists the names that have any of the words, if some do; otherwise all of them.
function fillNames(details, words) {
    const names = namesOf(details);
    const matching = names.filter((name) => words.some((word) => name.toLowerCase().includes(word)));
    const list = details.querySelector("p");
    list.textContent = (matching.length > 0 ? matching : names).join(", ");
    list.classList.toggle("found", matching.length > 0);
    return matching.length > 0;
}

const BLOCKS = "h2, h3, h4, p, dd, pre, figure";
const blockTexts = new WeakMap();

function hasWords(element, words) {
    if (!blockTexts.has(element)) {
        const sets = [...element.querySelectorAll(".names")];
        const names = sets.map((details) => namesOf(details).join("\n").toLowerCase());
        blockTexts.set(element, [searchableText(element), ...names].join("\n"));
    }
    return words.every((word) => blockTexts.get(element).includes(word));
}

function searchCard(card, words) {
    const isMatch = hasWords(card, words);
    card.classList.toggle("unmatched", !isMatch);
    for (const details of card.querySelectorAll(".names")) {
        if (isMatch && (words.length > 0 || details.open)) {
            details.open = fillNames(details, words);
        }
    }
    return isMatch;
}

// A card is shown or hidden whole, a table outside any card is filtered row by row, and other text
// is marked. Returns the first match.
function search(query) {
    const words = query.toLowerCase().split(/\s+/).filter((word) => word !== "");
    let matches = 0;
    let first = null;
    for (const element of document.querySelectorAll(`main :is(.card, table, ${BLOCKS})`)) {
        let found = 0;
        if (element.parentElement.closest(".card, .nest, figure") || element.id === "absent-anchor") {
            continue;
        } else if (element.matches(".card")) {
            found = Number(searchCard(element, words));
        } else if (element.matches("table")) {
            found = RowTree.of(element).filter(words);
        } else {
            found = Number(words.length > 0 && hasWords(element, words));
            element.classList.toggle("found", found > 0);
        }
        matches += found;
        first ??= found > 0 ? element : null;
    }
    const summary = matches === 1 ? "1 match" : `${matches || "No"} matches`;
    document.getElementById("search-status").textContent = words.length > 0 ? summary : "";
    return words.length > 0 ? first : null;
}

// The search field, and where the reader was before using it.
class SearchBox {
    constructor(input) {
        this.input = input;
        this.pending = 0;
        this.place = null;
        this.lastScroll = window.scrollY;
        // By the time the field has the focus, a narrow window has scrolled up to it.
        window.addEventListener("scroll", () => {
            this.lastScroll = window.scrollY;
        });
        input.addEventListener("focus", (event) => this.notePlace(event.relatedTarget, this.lastScroll));
        input.addEventListener("blur", () => {
            this.place = input.value === "" ? null : this.place;
        });
        input.addEventListener("input", () => {
            clearTimeout(this.pending);
            this.pending = setTimeout(() => search(input.value)?.scrollIntoView(), SEARCH_DELAY_MS);
        });
    }

    notePlace(focused, scroll) {
        this.place ??= { focused, scroll };
    }

    open() {
        this.notePlace(document.activeElement, window.scrollY);
        this.input.focus();
        this.input.select();
    }

    clear() {
        clearTimeout(this.pending);
        this.place = null;
        this.input.value = "";
        search("");
    }

    leave() {
        const place = this.place;
        this.clear();
        this.input.blur();
        if (place) {
            const hadFocus = place.focused && place.focused !== document.body;
            (hadFocus ? place.focused : document.getElementById("report")).focus({ preventScroll: true });
            window.scrollTo(window.scrollX, place.scroll);
        }
    }

    handleKey(event) {
        if (event.ctrlKey || event.metaKey || event.altKey) {
            return;
        }
        if (event.key === "/" && !event.target.matches("input")) {
            event.preventDefault();
            this.open();
        } else if (event.key === "Escape" && (this.input.value !== "" || event.target === this.input)) {
            event.preventDefault();
            this.leave();
        }
    }
}

// The anchor goes into a command that the reader may copy, so only a plain word is repeated.
function noteAbsentAnchor(anchor) {
    const notice = document.getElementById("absent-anchor");
    if (notice) {
        notice.hidden = anchor === "";
        notice.textContent = notice.hidden ? "" : notice.dataset.text.replaceAll("{}", /^[\w-]+$/.test(anchor) ? anchor : "ID");
        notice.scrollIntoView({ block: "end" });
    }
}

// A link's target may be folded away, past the first rows, hidden by a search, or on another page.
function revealTarget(fragment, searchBox) {
    const target = document.getElementById(fragment.slice(1));
    noteAbsentAnchor(target ? "" : fragment.slice(1));
    if (!target) {
        return;
    }
    if (target.matches(".forward")) {
        location.replace(target.href);
        return;
    }
    if (target.closest(".unmatched, tr.off")) {
        searchBox.clear();
    }
    for (let row = target.closest("tr"); row; row = row.parentElement.closest("tr")) {
        RowTree.of(row.closest("table")).reveal(row);
    }
    target.scrollIntoView();
}

function handleClick(event, searchBox) {
    const fold = event.target.closest(".fold");
    const link = event.target.closest('a[href^="#"]');
    const names = event.target.closest(".names > summary")?.parentElement;
    if (fold) {
        RowTree.of(fold.closest("table")).toggle(fold.closest("tr"));
    } else if (link) {
        revealTarget(link.getAttribute("href"), searchBox);
    } else if (names) {
        fillNames(names, []);
    }
}

function measureHeader() {
    const height = document.querySelector("header").offsetHeight;
    document.documentElement.style.setProperty("--header", `${height}px`);
}

document.addEventListener("DOMContentLoaded", () => {
    const searchBox = new SearchBox(document.getElementById("search"));
    document.querySelectorAll("table").forEach(enhanceTable);
    measureHeader();
    new ResizeObserver(measureHeader).observe(document.querySelector("header"));
    document.addEventListener("click", (event) => handleClick(event, searchBox));
    document.addEventListener("keydown", (event) => searchBox.handleKey(event));
    window.addEventListener("hashchange", () => revealTarget(location.hash, searchBox));
    revealTarget(location.hash, searchBox);
});
