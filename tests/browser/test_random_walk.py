"""A seeded random walk in a browser: each action changes what it asks for, and nothing else.

Facts about the analysis are read from the autosave, and compared with the controls and downloads.
"""

import os
import random
from dataclasses import asdict, dataclass, field
from itertools import chain, count, islice

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from clusterlab.methods import METHODS
from clusterlab.preparation import MISSING_VALUE_STRATEGIES, SCALINGS
from clusterlab.runtime.formatting import format_value
from clusterlab.tables.reshape import get_reshape_steps
from tests.browser.driver import READ_CONTROLS_SCRIPT, Tab, read_saved_state, wait_until

SEED = int(os.environ.get("CLUSTERLAB_SEED", 0))
STEP_COUNT = int(os.environ.get("CLUSTERLAB_STEPS", 0))
"""Set these for a long search. By default each action is taken once."""
RESULT_FACTS = ("clusters", "name")
COLUMN_FACTS = ("kind", "role", "missing", "filter")
FITTING_PAGES = ("Cluster", "Understand", "Compare", "Export")


@dataclass(frozen=True)
class Change:
    """What an action asks for. A fact's key is a tuple that starts with its type."""

    expected: dict = field(default_factory=dict)
    """The new value of each fact; None if the fact is removed."""
    unconstrained: tuple = RESULT_FACTS
    """The types of the other facts that may change."""
    is_one_step: bool = True
    """Whether one Undo reverts it."""


def make_log(seed):
    """Return 40 households' purchases. -999 is detected as a missing code, and 77 is not.

    No header names a customer, so the app opens the rows as they are.
    """
    rng, customers = np.random.default_rng(seed), np.arange(120) % 40
    log = {
        "household": [f"C{number:03}" for number in customers],
        "age": rng.integers(20, 70, 40)[customers],
        "spend": (20 + 30 * (customers % 3) + rng.normal(size=120)).round(2),
        "visits": rng.integers(1, 8, 120) + 20 * (customers % 2),
        "joined": pd.date_range("2024-01-01", periods=120),
    }
    log["spend"][5], log["visits"][9] = -999, 77
    return pd.DataFrame(log)


def collect_facts(state):
    table, settings = state.effective_table, state.settings
    facts = {
        ("title",): state.title,
        ("shape",): tuple(type(step).__name__ for step in get_reshape_steps(table)),
        ("method",): settings.method,
        ("k",): settings.k,
        ("settings",): (settings.metric, settings.seed, settings.options),
    }
    config = asdict(state.config)
    facts |= {("config", name): config[name] for name in config.keys() - {"filters", "columns"}}
    for column in table.columns:
        facts |= {
            (name, column.name): getattr(column, name) for name in ("kind", "role", "missing")
        }
    for row_filter in state.config.filters:
        kept_rows = np.flatnonzero(row_filter.compute_mask(table))
        facts["filter", row_filter.column] = tuple(kept_rows)
    if state.is_fitted:
        facts["clusters",] = tuple(clusters := state.analysis.clusters)
        for number, name in enumerate(state.analysis.names, 1):
            facts["name", tuple(np.flatnonzero(clusters == number))] = name
    return facts


def assert_facts_match(actual, before, change):
    def select_constrained(facts):
        return {
            key: value
            for key, value in facts.items()
            if value is not None and (key in change.expected or key[0] not in change.unconstrained)
        }

    assert select_constrained(actual) == select_constrained(before | change.expected)


def get_expected_controls(state):
    settings, analysis = state.settings, state.analysis
    expected = {
        "method": METHODS[settings.method].title if settings.method in METHODS else "Automatic",
        "scaling": SCALINGS[state.config.scaling].title,
        "gaps": MISSING_VALUE_STRATEGIES[state.config.gaps].title,
    }
    if state.is_fitted:
        expected["k"] = str(settings.k or analysis.settings.k or analysis.k)
        expected |= {f"name_{number}": name for number, name in enumerate(analysis.names, 1)}
        for parameter in METHODS[analysis.method].parameters:
            if parameter.choices:
                value = dict(analysis.settings.options).get(parameter.name, parameter.default)
                expected[f"option_{parameter.name}"] = parameter.choices.get(value)
    return expected


class Walk:
    """Each method in `ACTIONS` acts on the current page, and returns the `Change` it asked for."""

    def __init__(self, tab, directory):
        self.tab, self.page, self.directory = tab, tab.page, directory
        self.rng, self.page_title = random.Random(SEED), "Data"
        self.state, self.facts = None, {}

    def verify(self, change):
        """Wait until the saved state differs from `facts` by `change`, and the page shows it."""

        def read_matching_state():
            state = read_saved_state(self.directory)
            assert state.is_fitted or self.page_title not in FITTING_PAGES
            assert_facts_match(collect_facts(state), self.facts, change)
            actual, expected = (
                self.page.evaluate(READ_CONTROLS_SCRIPT),
                get_expected_controls(state),
            )
            keys = actual.keys() & expected.keys()
            assert {key: actual[key] for key in keys} == {key: expected[key] for key in keys}
            return state

        self.state = wait_until(read_matching_state)
        self.facts = collect_facts(self.state)
        self.tab.wait_until_idle()
        expect(self.page.locator("strong", has_text=self.state.title)).to_be_visible()
        expect(self.page.get_by_test_id("stException")).to_have_count(0)
        for column in self.state.effective_table.columns if self.page_title == "Data" else ():
            expect(self.get_select("Role", column.name)).to_have_value(column.role)
            expect(self.get_select("Kind", column.name)).to_have_value(column.kind)

    def take_step(self, action, page_title):
        if page_title != self.page_title:
            self.tab.navigate_to(page_title)
            self.page_title = page_title
            self.verify(Change(unconstrained=() if self.state.is_fitted else RESULT_FACTS))
        before = self.facts
        self.verify(change := action(self))
        if self.page_title in ("Cluster", "Export"):
            rows = self.tab.download_csv("Download" if page_title == "Cluster" else "CSV file")
            assert tuple(rows["cluster"]) == self.facts["clusters",]
            assert set(rows["cluster name"][rows["cluster"] > 0]) == set(self.state.analysis.names)
        if change.is_one_step and self.facts != before and self.rng.random() < 0.3:
            for shortcut, facts in ("Control+z", before), ("Control+Shift+z", self.facts):
                self.tab.run_action(lambda shortcut=shortcut: self.page.keyboard.press(shortcut))
                self.facts = facts
                self.verify(Change(unconstrained=()))

    def get_select(self, field_title, name):
        return self.page.get_by_label(f"{field_title} of {name}", exact=True)

    def choose_integer_column(self):
        return self.rng.choice([name for name in ("age", "visits") if ("kind", name) in self.facts])

    def upload_table(self):
        name = f"log {self.rng.randrange(10**6)}.csv"
        self.tab.upload_frame(name, make_log(self.rng.randrange(100)))
        expected = {("title",): name, ("shape",): (), ("missing", "spend"): ("-999",)}
        return Change(expected, (*RESULT_FACTS, *COLUMN_FACTS, "method", "k", "settings", "config"))

    def change_kind(self):
        name = self.choose_integer_column()
        kind = "measure" if self.facts["kind", name] == "ordered" else "ordered"
        self.tab.run_action(lambda: self.get_select("Kind", name).select_option(kind))
        return Change({("kind", name): kind})

    def arrow_through_roles(self):
        """Pass "name" and "weight", each of which would be refused or displace another column."""
        is_ignored = self.facts["role", "age"] == "ignore"
        self.get_select("Role", "age").focus()
        self.tab.hold_key("ArrowUp" if is_ignored else "ArrowDown", 7)
        self.tab.run_action(lambda: self.page.keyboard.press(self.rng.choice(["Enter", "Tab"])))
        return Change({("role", "age"): "cluster" if is_ignored else "ignore"})

    def add_missing_code(self):
        names = [name for name in self.state.table.frame if name.endswith(("spend", "visits"))]
        is_new = self.facts.get(("missing", "visits")) == ()
        code = "77" if is_new else str(self.rng.randrange(10**4, 10**6))
        self.page.get_by_label("Select all columns").check()
        self.page.get_by_label("Select all columns").uncheck()
        for name in names:
            self.page.get_by_label(f"Select {name}", exact=True).check()
        self.page.locator(".columns-missing").press("End")
        self.page.keyboard.type(f"; {code}")
        self.tab.run_action(self.page.get_by_role("button", name="Done").click)
        return Change({("missing", name): (*self.facts["missing", name], code) for name in names})

    def change_shape(self):
        if self.facts["shape",]:
            self.tab.click_button("Back to the table as it was read")
            return Change({("shape",): ()}, (*RESULT_FACTS, *COLUMN_FACTS, "method", "k", "config"))
        if was_ignored := self.facts["role", "age"] == "ignore":  # The summary would lack it.
            self.verify(self.arrow_through_roles())
        self.tab.open_panel("Change what a row is")
        self.tab.run_action(self.page.get_by_role("button", name="Change the shape").dblclick)
        steps = ("KeepRows", "Summarise") if self.state.config.filters else ("Summarise",)
        return Change({("shape",): steps}, (*RESULT_FACTS, *COLUMN_FACTS), not was_ignored)

    def change_filter(self):
        self.tab.open_panel("Use only some rows")
        if filters := self.state.config.filters:
            self.tab.run_action(self.tab.get_button("remove_0").click)
            return Change({("filter", filters[0].column): None})
        name = self.choose_integer_column()
        if self.tab.get_control("remove_0").count():  # A draft.
            self.tab.run_action(self.tab.get_button("remove_0").click)
        self.tab.select_option("new_filter", name)
        values = self.state.table.frame[name].astype(float)
        if self.facts["kind", name] == "ordered":  # Remove the last level.
            is_kept = values < values.max()
            self.tab.get_control("levels_0").locator("input").focus()
            self.tab.run_action(lambda: self.page.keyboard.press("Backspace"))
        else:
            is_kept = values <= (limit := values.quantile(0.8, "lower"))
            self.tab.get_control("high_0").locator("input").fill(format_value(limit))
            self.tab.run_action(self.page.get_by_text("The values run from").click)
        return Change({("filter", name): tuple(np.flatnonzero(is_kept))})

    def change_scaling(self):
        scaling = self.rng.choice(["minmax", "robust", "standard"])
        self.tab.select_option("scaling", SCALINGS[scaling].title)
        return Change({("config", "scaling"): scaling})

    def change_method(self):
        method = self.rng.choice(["kmeans", "agglomerative", "dbscan"])
        self.tab.select_option("method", METHODS[method].title)
        return Change({("method",): method}, (*RESULT_FACTS, "k"))

    def hold_arrow_on_slider(self):
        if not (slider := self.tab.get_control("k").get_by_role("slider")).count():
            return self.change_method()
        k = int(slider.input_value())
        new_k = self.rng.choice([other for other in range(2, 13) if abs(other - k) > 3])
        slider.focus()
        key = "ArrowRight" if new_k > k else "ArrowLeft"
        self.tab.run_action(lambda: self.tab.hold_key(key, abs(new_k - k)))
        return Change({("k",): new_k})

    def pin_and_change_method(self):
        self.tab.select_view("Before and after")
        if self.tab.get_control("pin").count():
            self.tab.click_button("Pin this result")
        return self.change_method()

    def get_first_name_key(self):
        return "name", tuple(np.flatnonzero(self.state.analysis.clusters == 1))

    def rename_without_enter(self):
        name = f"Group {self.rng.randrange(10**6)}"
        self.tab.get_control("name_1").locator("input").fill(name)
        self.tab.run_action(self.page.locator("strong", has_text=self.state.title).click)
        return Change({self.get_first_name_key(): name}, ())

    def split_cluster(self):
        self.tab.click_button("Merge or split")
        self.tab.run_action(self.tab.get_button("do_split").click)
        other_names = {key: name for key, name in self.facts.items() if key[0] == "name"}
        return Change(other_names | {self.get_first_name_key(): None})

    def look_at_export(self):
        return Change(unconstrained=())


ACTIONS = [
    (Walk.change_kind, "Data"),
    (Walk.arrow_through_roles, "Data"),
    (Walk.add_missing_code, "Data"),
    (Walk.change_shape, "Data"),
    (Walk.change_filter, "Prepare"),
    (Walk.change_scaling, "Prepare"),
    (Walk.change_method, "Cluster"),
    (Walk.hold_arrow_on_slider, "Cluster"),
    (Walk.rename_without_enter, "Understand"),
    (Walk.split_cluster, "Understand"),
    (Walk.pin_and_change_method, "Compare"),
    (Walk.look_at_export, "Export"),
    (Walk.upload_table, "Data"),
]


def test_each_action_changes_only_what_it_asks_for(page, owned_server):
    walk = Walk(Tab(page.context, owned_server.owner_url), owned_server.directory)
    walk.verify(walk.upload_table())
    actions = chain.from_iterable(walk.rng.sample(ACTIONS, len(ACTIONS)) for _ in count())
    for action, page_title in islice(actions, STEP_COUNT or len(ACTIONS)):
        print(action.__name__)  # Shown if the test fails.
        walk.take_step(action, page_title)
