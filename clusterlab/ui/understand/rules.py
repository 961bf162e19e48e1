"""Show simple classifiers for the clusters: threshold rules and the typing tool."""

import numpy as np
import streamlit as st

from clusterlab.analysis import Analysis
from clusterlab.analysis.rules import find_rules
from clusterlab.explanation.rules import MIN_ROWS, Rule
from clusterlab.explanation.traits import format_percent
from clusterlab.explanation.typing_tool import TypingTool
from clusterlab.figures.style import NO_CLUSTER
from clusterlab.runtime.formatting import format_count
from clusterlab.ui.widgets.text import escape_markdown, format_markdown_table

_RELIABLE_ACCURACY_THRESHOLD = 0.8


def render_rules(analysis: Analysis) -> None:
    _render_threshold_rules(analysis)
    if tool := analysis.description.typing_tool:
        _render_typing_tool(tool)


def _render_typing_tool(tool: TypingTool) -> None:
    st.subheader("Typing tool", anchor=False)
    accuracy = escape_markdown(format_percent(tool.accuracies[tool.suggested_count - 1]))
    st.markdown(
        f"**With {format_count(tool.suggested_count, 'question')}, "
        f"a formula puts {accuracy} of rows in the "
        f"right cluster**, measured on {format_count(tool.test_count, 'row')} that were held back. "
        "The Export page has it as an Excel file, which places new people by itself."
    )
    rows = [
        [
            str(question_count),
            escape_markdown(column),
            escape_markdown(format_percent(step_accuracy)),
        ]
        for question_count, column, step_accuracy in tool.table.itertuples()
    ]
    rows[tool.suggested_count - 1] = [f"**{cell}**" for cell in rows[tool.suggested_count - 1]]
    st.markdown(format_markdown_table(("Questions", "Question added", "Right"), "><>", rows))


def _render_threshold_rules(analysis: Analysis) -> None:
    rule_set = find_rules(analysis)
    if rule_set is None:
        st.info(
            f"No simple rule tells these clusters apart. Rules need at least {MIN_ROWS} rows, "
            "and two or more clusters of some size."
        )
        return
    st.markdown(
        f"**These {len(rule_set.rules)} rules put "
        f"{escape_markdown(format_percent(rule_set.accuracy))} of rows in the "
        f"right cluster**, measured on {format_count(rule_set.test_count, 'row')} that were held "
        "back while "
        f"the rules were made. Always naming the largest group would get "
        f"{escape_markdown(format_percent(rule_set.baseline))}."
    )
    if rule_set.accuracy < _RELIABLE_ACCURACY_THRESHOLD:
        st.warning("These clusters do not follow simple cut-offs. Take the rules as a rough guide.")
    rows = [_format_rule_row(analysis, rule) for rule in rule_set.rules]
    st.markdown(format_markdown_table(("If", "then", "Right", "Finds", "Tried on"), "<<>>>", rows))
    caption = (
        "Right: of the held-back rows that meet the rule, the share in that cluster. "
        "Finds: the share of the cluster that the rule catches."
    )
    if uncovered_count := analysis.k - len({rule.cluster for rule in rule_set.rules} - {0}):
        caption += f" No short rule was found for {format_count(uncovered_count, 'cluster')}."
    st.caption(escape_markdown(f"{caption} {rule_set.note}"))


def _format_rule_row(analysis: Analysis, rule: Rule) -> list[str]:
    name = f"{rule.cluster} · {analysis.names[rule.cluster - 1]}" if rule.cluster else NO_CLUSTER
    percentages = [
        "–" if np.isnan(fraction) else escape_markdown(format_percent(fraction))
        for fraction in (rule.accuracy, rule.coverage)
    ]
    conditions = " :gray[and] ".join(map(escape_markdown, rule.conditions))
    return [
        conditions,
        f"**{escape_markdown(name)}**",
        *percentages,
        format_count(rule.test_count, "row"),
    ]
