// The column list component. User text is inserted only as text nodes and attributes, never as HTML.

function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function createOptions(titles) {
  return Object.entries(titles).map(([value, title]) => new Option(title, value));
}

/** Return the value of `field` if it is equal in all `columns`, else undefined. */
function getCommonValue(columns, field) {
  const values = new Set(columns.map((column) => JSON.stringify(column[field])));
  return values.size === 1 ? columns[0][field] : undefined;
}

/** Return the missing-value codes that all `columns` have. */
function getCommonCodes(columns) {
  return columns[0]?.missing.filter((code) => columns.every((column) => column.missing.includes(code))) ?? [];
}

/**
 * Call `commit` with the value of `select` when the user has chosen it.
 *
 * A closed select fires "change" for every option that a key passes. Such a value is committed
 * on Enter or on blur, and reverted on Escape.
 */
function bindSelect(select, commit) {
  let isKeyEvent = false;
  let valueBeforeKeys = null; // Null unless a value is pending.
  let valueBeforeEvent;
  function commitPending() {
    const hasChanged = valueBeforeKeys !== null && valueBeforeKeys !== select.value;
    valueBeforeKeys = null;
    if (hasChanged) commit(select.value);
  }
  select.onkeydown = select.onkeypress = (event) => {
    if (valueBeforeKeys !== null && ["Enter", "Escape"].includes(event.key)) {
      event.preventDefault();
      if (event.key === "Escape") select.value = valueBeforeKeys;
      commitPending();
    } else if (event.key !== "Enter") {
      [isKeyEvent, valueBeforeEvent] = [true, select.value];
      setTimeout(() => { isKeyEvent = false; });
    }
  };
  select.onchange = () => {
    if (isKeyEvent) {
      valueBeforeKeys ??= valueBeforeEvent;
    } else {
      valueBeforeKeys = null;
      commit(select.value);
    }
  };
  select.onblur = commitPending;
}

class ColumnList {
  selectedNames = new Set();

  constructor(root) {
    this.root = root;
    this.getElement = (name) => root.querySelector(`.columns-${name}`);
    this.getElement("all").onchange = ({ target }) => this.setSelected(this.columns, target.checked);
    this.getElement("done").onclick = () => this.setSelected(this.columns, false);
    bindSelect(this.getElement("kind"), (kind) => this.updateSelectedColumns({ kind }));
    bindSelect(this.getElement("role"), (role) => this.updateSelectedColumns({ role }));
    this.getElement("missing").onchange = ({ target }) => {
      // A comma between digits may be a decimal mark, but "98, 99" is two codes.
      const codes = target.value.split(/;|,\s|,(?=\D)|(?<=\d\d),(?=\d\d+\s*(?:,|$))/);
      this.updateSelectedColumns({ missing: codes.map((code) => code.trim()).filter(Boolean), shown: this.shownCodes });
    };
  }

  loadData(data, setTriggerValue) {
    this.sendChange = (change) => setTriggerValue("changed", change);
    const json = JSON.stringify(data);
    if (json === this.renderedJson) return;
    if (data.table !== this.data?.table) this.selectedNames.clear();
    Object.assign(this, { data, renderedJson: json, columns: data.groups.flatMap((group) => group.lines) });
    this.renderPreservingFocus(() => {
      const table = this.root.querySelector("table");
      this.checkboxes = new Map([[this.getElement("all"), this.columns]]);
      table.replaceChildren(table.tHead, ...data.groups.map((group) => this.renderGroup(group)));
      if (!data.groups.length) table.createTBody().append(this.renderMessageRow("No column has that name."));
      this.renderSelection();
    });
  }

  renderPreservingFocus(render) {
    const label = this.root.querySelector(":focus")?.ariaLabel;
    render();
    const controls = [...this.root.querySelectorAll("[aria-label]")];
    if (label) controls.find((control) => control.ariaLabel === label)?.focus();
  }

  renderGroup(group) {
    const title = createElement("th", { colSpan: 6, scope: "rowgroup" }, `${group.title} (${group.size.toLocaleString("en")})`);
    const headerRow = createElement("tr", { className: "columns-family" }, this.renderCheckboxCell(`Select all: ${group.title}`, group.lines), title);
    const body = createElement("tbody", {}, headerRow, ...group.lines.map((column) => this.renderColumnRow(column)));
    const hiddenCount = (group.size - group.lines.length).toLocaleString("en");
    if (group.size > group.lines.length) {
      body.append(this.renderMessageRow(`And ${hiddenCount} more. Find them by name, or tick the heading to change them all.`));
    }
    return body;
  }

  renderMessageRow(text) {
    return createElement("tr", {}, createElement("td"), createElement("td", { colSpan: 6, className: "columns-more" }, text));
  }

  renderColumnRow(column) {
    const { kinds, otherKinds, roles } = this.data;
    const bars = column.bars.map((height) => createElement("i", { style: `height: ${height && Math.max(100 * height, 5)}%` }));
    const currentKindOption = column.kind in kinds ? {} : { [column.kind]: otherKinds[column.kind] };
    const row = createElement(
      "tr",
      {},
      this.renderCheckboxCell(`Select ${column.name}`, [column]),
      createElement("th", { className: "columns-name", scope: "row" }, createElement("span", {}, column.name), createElement("small", {}, column.remark)),
      createElement("td", {}, createElement("div", { className: "columns-bars" }, ...bars)),
      createElement("td", { className: "columns-values", title: column.values }, column.values),
      createElement("td", {}, column.gaps),
      this.renderSelectCell(`Kind of ${column.name}`, { ...currentKindOption, ...kinds }, column, "kind"),
      this.renderSelectCell(`Role of ${column.name}`, roles, column, "role"),
    );
    row.dataset.role = column.role;
    return row;
  }

  renderCheckboxCell(ariaLabel, columns) {
    const checkbox = createElement("input", { type: "checkbox", ariaLabel, onchange: () => this.setSelected(columns, checkbox.checked) });
    this.checkboxes.set(checkbox, columns);
    return createElement("td", {}, checkbox);
  }

  renderSelectCell(ariaLabel, titles, column, field) {
    const select = createElement("select", { ariaLabel }, ...createOptions(titles));
    select.value = column[field];
    bindSelect(select, (value) => {
      if (value === "ordered") this.setSelected([column], true); // Show the controls that reorder its levels.
      this.sendChange({ columns: [column.name], [field]: value });
    });
    return createElement("td", {}, select);
  }

  setSelected(columns, isSelected) {
    for (const column of columns) this.selectedNames[isSelected ? "add" : "delete"](column.name);
    this.renderSelection();
  }

  isSelected = (column) => this.selectedNames.has(column.name);

  getFullySelectedGroups() {
    return this.data.groups.filter((group) => group.lines.every(this.isSelected));
  }

  updateSelectedColumns(change) {
    const names = this.columns.filter(this.isSelected).map((column) => column.name);
    this.sendChange({ columns: names, families: this.getFullySelectedGroups().map((group) => group.title), ...change });
  }

  renderSelection() {
    for (const [checkbox, columns] of this.checkboxes) {
      checkbox.checked = columns.length > 0 && columns.every(this.isSelected);
      checkbox.indeterminate = !checkbox.checked && columns.some(this.isSelected);
    }
    const columns = this.columns.filter(this.isSelected);
    this.getElement("tools").hidden = !columns.length;
    this.getElement("hint").hidden = columns.length > 0;
    const hiddenCount = this.getFullySelectedGroups().reduce((sum, group) => sum + group.size - group.lines.length, 0);
    this.getElement("count").textContent = `${(columns.length + hiddenCount).toLocaleString("en")} selected`;
    for (const [field, titles, prompt] of [["kind", this.data.kinds, "Kind…"], ["role", this.data.roles, "Role…"]]) {
      const value = hiddenCount ? undefined : getCommonValue(columns, field);
      this.getElement(field).replaceChildren(createElement("option", { value: "", disabled: true }, prompt), ...createOptions(titles));
      this.getElement(field).value = value in titles ? value : "";
    }
    this.shownCodes = getCommonCodes(columns);
    this.getElement("missing").value = this.shownCodes.join("; ");
    this.renderLevelOrder(getCommonValue(columns, "steps") ?? []);
  }

  renderLevelOrder(levels) {
    const children = levels.flatMap((level, index) => {
      const swapWithPrevious = () => levels.with(index - 1, level).with(index, levels[index - 1]);
      const ariaLabel = `Move ${level} before the step to its left`;
      const swapButton = createElement("button", { ariaLabel, title: "Swap these two", onclick: () => this.updateSelectedColumns({ kind: swapWithPrevious() }) }, "⇄");
      return [...(index ? [swapButton] : []), createElement("span", {}, level)];
    });
    this.getElement("steps").hidden = !levels.length;
    this.getElement("steps").replaceChildren(createElement("strong", {}, "Lowest first:"), ...children);
  }
}

export default function ({ parentElement, data, setTriggerValue }) {
  const root = parentElement.querySelector(".columns");
  root.columnList ??= new ColumnList(root);
  root.columnList.loadData(data, setTriggerValue);
}
