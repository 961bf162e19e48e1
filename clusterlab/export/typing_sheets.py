"""Write the typing tool as two worksheets: an input form of formulas, and its model.

Formulas refer to user text only by cell reference, which prevents formula injection.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from xlsxwriter.utility import xl_range, xl_range_abs, xl_rowcol_to_cell

from clusterlab.explanation.traits import format_percent
from clusterlab.explanation.typing_tool import CLOSE_CALL_ODDS, Question, TypingTool
from clusterlab.export.spreadsheets import compute_row_height, write_text

TOOL_SHEET_NAME, MODEL_SHEET_NAME = "Typing tool", "Typing model"
HEADER_ROW, FIRST_ANSWER_COLUMN, COUNT_CELL = 5, 3, "$B$3"
_RESPONDENT_ROW_COUNT = 20
_QUESTION_ROW, _ANSWER_ROW, _KNEE_ROW, _FILL_VALUE_ROW, _LOW_ROW, _HIGH_ROW, _FIRST_SCORE_ROW = (
    range(7)
)
"""Row indices of the model sheet.

Its columns are the question count, cluster number, cluster name, intercept and features.
"""
_NAME_COLUMN, _INTERCEPT_COLUMN, _FIRST_FEATURE_COLUMN = 2, 3, 4


def write_typing_tool(tool: TypingTool, names: Sequence[str], workbook: Any, name: str) -> None:
    _FormWriter(tool, workbook, name).write_sheet()
    _write_model_sheet(tool, names, workbook)


def _iterate_features(tool: TypingTool) -> Iterator[tuple[int, Question, str, float]]:
    """Yield (question index, question, answer, fill value). The answer is "" for a number."""
    for question_index, question in enumerate(tool.questions):
        for answer, fill_value in zip(question.answers or [""], question.fill_values, strict=True):
            yield question_index, question, answer, fill_value


def _format_model_range(
    first_row: int, first_column: int, row_count: int = 1, column_count: int = 1
) -> str:
    last_cell = first_row + row_count - 1, first_column + column_count - 1
    return f"'{MODEL_SHEET_NAME}'!{xl_range_abs(first_row, first_column, *last_cell)}"


def _write_model_sheet(tool: TypingTool, names: Sequence[str], workbook: Any) -> None:
    sheet, bold = workbook.add_worksheet(MODEL_SHEET_NAME), workbook.add_format({"bold": True})
    sheet.set_column(_NAME_COLUMN, _NAME_COLUMN, 36)
    features = list(_iterate_features(tool))
    sheet.write_row(_QUESTION_ROW, 0, ["Questions asked", "Cluster", "Name", "Constant"], bold)
    for column, (_, question, _, _) in enumerate(features, _FIRST_FEATURE_COLUMN):
        write_text(sheet, _QUESTION_ROW, column, question.title, bold)
    sheet.write_string(_ANSWER_ROW, _NAME_COLUMN, "Counts as 1 if the answer is")
    for column, (_, _, answer, _) in enumerate(features, _FIRST_FEATURE_COLUMN):
        write_text(sheet, _ANSWER_ROW, column, answer)
    sheet.write_string(_KNEE_ROW, _NAME_COLUMN, "Enters as ASINH(number / this)")
    sheet.write_row(
        _KNEE_ROW, _FIRST_FEATURE_COLUMN, [question.knee or None for _, question, _, _ in features]
    )
    sheet.write_string(_FILL_VALUE_ROW, _NAME_COLUMN, "A blank counts as")
    sheet.write_row(
        _FILL_VALUE_ROW, _FIRST_FEATURE_COLUMN, [fill_value for *_, fill_value in features]
    )
    for side, (row, title) in enumerate(
        [(_LOW_ROW, "Lowest answer"), (_HIGH_ROW, "Highest answer")]
    ):
        sheet.write_string(row, _NAME_COLUMN, title)
        bounds = [
            None if answer else question.valid_range[side] for _, question, answer, _ in features
        ]
        sheet.write_row(row, _FIRST_FEATURE_COLUMN, bounds)
    for row, (count_index, cluster) in enumerate(
        np.ndindex(tool.coefficients.shape[:2]), _FIRST_SCORE_ROW
    ):
        sheet.write_row(row, 0, [count_index + 1, cluster + 1])
        write_text(sheet, row, _NAME_COLUMN, names[cluster])
        sheet.write_row(row, _INTERCEPT_COLUMN, tool.coefficients[count_index, cluster].tolist())


class _FormWriter:
    """Write one row per respondent: the cluster, the answers, and hidden features and scores."""

    def __init__(self, tool: TypingTool, workbook: Any, name: str) -> None:
        self._tool, self._workbook, self._sheet = tool, workbook, workbook.add_worksheet(name)
        self._features, self._k = list(_iterate_features(tool)), tool.coefficients.shape[1]
        self._last_answer = FIRST_ANSWER_COLUMN + len(tool.questions) - 1
        self._first_feature = self._last_answer + 1
        self._first_score = self._first_feature + len(self._features)
        self._cluster_format = workbook.add_format({"align": "left", "bold": True})
        input_style = {"bg_color": "#FFF8DC", "border": 1, "border_color": "#DCDFE4"}
        self._input_format = workbook.add_format(input_style)
        self._percent_format = workbook.add_format(input_style | {"num_format": "0.0#%"})
        # Without the text format, Excel converts an answer such as "1-2" to a date.
        self._text_format = workbook.add_format(input_style | {"num_format": "@"})

    def write_sheet(self) -> None:
        sheet = self._sheet
        sheet.set_column(0, 0, 28)
        sheet.set_column(1, 1, 38)
        sheet.set_column(2, self._last_answer, 20)
        hidden_columns = self._first_feature, self._first_score + self._k - 1
        sheet.set_column(*hidden_columns, None, None, {"hidden": True, "level": 1})
        self._write_header()
        for row in range(HEADER_ROW + 1, HEADER_ROW + 1 + _RESPONDENT_ROW_COUNT):
            self._write_respondent_row(row)
        self._add_input_rules()

    def _write_header(self) -> None:
        sheet, tool, add_format = self._sheet, self._tool, self._workbook.add_format
        sheet.write_string(
            0, 0, "Place new respondents", add_format({"bold": True, "font_size": 14})
        )
        instructions = (
            "Type one person's answers in each row. For more people, copy a whole row down. "
        )
        instructions += "A blank counts as the average answer. "
        instructions += "In a close call, a second cluster is nearly as likely."
        sheet.write_string(1, 0, instructions)
        sheet.write_string(2, 0, "Number of questions to use")
        sheet.write_number(2, 1, tool.suggested_count, self._input_format)
        sheet.write_string(3, 0, "Question number")
        sheet.write_row(3, FIRST_ANSWER_COLUMN, range(1, len(tool.questions) + 1))
        accuracy_label = (
            f"Placed right with this many, of {tool.test_count:,} held-out rows (the largest "
        )
        sheet.write_string(4, 0, f"{accuracy_label}cluster: {format_percent(tool.baseline)})")
        sheet.write_row(4, FIRST_ANSWER_COLUMN, tool.accuracies, add_format({"num_format": "0%"}))
        headers = ["Cluster", "Cluster name", "Close call"]
        headers += [question.title for question in tool.questions]
        sheet.set_row(HEADER_ROW, compute_row_height((header, 19) for header in headers))
        headers += [f"{question.title} {answer}" for _, question, answer, _ in self._features]
        headers += [f"Score {number}" for number in range(1, self._k + 1)]
        bold = add_format({"bold": True, "bottom": 1, "text_wrap": True})
        for column, header in enumerate(headers):
            write_text(sheet, HEADER_ROW, column, header, bold)

    def _write_respondent_row(self, row: int) -> None:
        first_cell = xl_rowcol_to_cell(row, FIRST_ANSWER_COLUMN)
        answers = xl_range(row, FIRST_ANSWER_COLUMN, row, self._last_answer)
        scores = xl_range(row, self._first_score, row, self._first_score + self._k - 1)
        answer_count = f"COUNTA({first_cell}:INDEX({answers},1,{COUNT_CELL}))"
        cluster_number = (
            f'IF(2*{answer_count}<{COUNT_CELL},"Too few answers",MATCH(MAX({scores}),{scores},0))'
        )
        result = f'IF(ISERROR(SUM({scores})),"Check the answers",{cluster_number})'
        self._write_formula(row, 0, f'IF({answer_count}=0,"",{result})')
        cluster, names = (
            xl_rowcol_to_cell(row, 0),
            _format_model_range(_FIRST_SCORE_ROW, _NAME_COLUMN, row_count=self._k),
        )
        self._write_formula(row, 1, f'IF(ISNUMBER({cluster}),INDEX({names},{cluster}),"")')
        second_score = f"LARGE({scores},2)"
        is_close = f"MAX({scores})-{second_score}<LN({CLOSE_CALL_ODDS})"
        close_call = f'IF({is_close},"Could be "&MATCH({second_score},{scores},0),"")'
        self._write_formula(row, 2, f'IF(ISNUMBER({cluster}),{close_call},"")')
        for column, question in enumerate(self._tool.questions, FIRST_ANSWER_COLUMN):
            number_format = self._percent_format if question.percent_scale else self._input_format
            cell_format = self._text_format if question.answers else number_format
            self._sheet.write_blank(row, column, None, cell_format)
        for feature_index in range(len(self._features)):
            self._write_formula(
                row,
                self._first_feature + feature_index,
                self._build_feature_formula(row, feature_index),
            )
        features = xl_range(row, self._first_feature, row, self._first_score - 1)
        model_row_count = self._k * len(self._tool.questions)
        intercepts = _format_model_range(_FIRST_SCORE_ROW, _INTERCEPT_COLUMN, model_row_count)
        slopes = _format_model_range(
            _FIRST_SCORE_ROW, _FIRST_FEATURE_COLUMN, model_row_count, len(self._features)
        )
        for cluster_index in range(self._k):
            model_row = f"({COUNT_CELL}-1)*{self._k}+{cluster_index + 1}"
            score = (
                f"INDEX({intercepts},{model_row})+SUMPRODUCT({features},"
                f"INDEX({slopes},{model_row},0))"
            )
            self._write_formula(row, self._first_score + cluster_index, score)

    def _build_feature_formula(self, row: int, feature_index: int) -> str:
        """Build the feature's formula.

        An unknown or out-of-range answer gives #N/A, which the cluster cell reports.
        """
        question_index, question, _, _ = self._features[feature_index]
        cell, column = (
            xl_rowcol_to_cell(row, FIRST_ANSWER_COLUMN + question_index),
            _FIRST_FEATURE_COLUMN + feature_index,
        )
        if question.answers:
            normalized_answer = f"LOWER(TRIM({cell}))"
            answers = self._format_answer_range(question_index)
            is_known = f"SUMPRODUCT(--(LOWER(TRIM({answers}))={normalized_answer}))>0"
            level = _format_model_range(_ANSWER_ROW, column)
            value = f"IF({is_known},--(LOWER(TRIM({level}))={normalized_answer}),NA())"
        else:
            low, high, knee = (
                _format_model_range(index, column) for index in (_LOW_ROW, _HIGH_ROW, _KNEE_ROW)
            )
            # A typed 34.7% is stored as 0.347.
            number = f"{cell}*100" if question.percent_scale == 100 else cell
            value = f"ASINH({number}/{knee})" if question.knee else number
            value = (
                f"IF(ISNUMBER({cell}),IF(AND({number}>={low},{number}<={high}),{value},NA()),NA())"
            )
        is_unused = f'OR({COUNT_CELL}<={question_index},TRIM({cell})="")'
        return f"IF({is_unused},{_format_model_range(_FILL_VALUE_ROW, column)},{value})"

    def _format_answer_range(self, question_index: int) -> str:
        start = sum(len(question.fill_values) for question in self._tool.questions[:question_index])
        return _format_model_range(
            _ANSWER_ROW,
            _FIRST_FEATURE_COLUMN + start,
            column_count=len(self._tool.questions[question_index].answers),
        )

    def _add_input_rules(self) -> None:
        """Add drop-down lists for the answers, and gray out unused questions."""
        sheet, last_row = self._sheet, HEADER_ROW + _RESPONDENT_ROW_COUNT
        counts = list(range(1, len(self._tool.questions) + 1))
        sheet.data_validation(2, 1, 2, 1, {"validate": "list", "source": counts})
        for question_index, question in enumerate(self._tool.questions):
            if question.answers:
                column, answer_range = (
                    FIRST_ANSWER_COLUMN + question_index,
                    f"={self._format_answer_range(question_index)}",
                )
                sheet.data_validation(
                    HEADER_ROW + 1,
                    column,
                    last_row,
                    column,
                    {"validate": "list", "source": answer_range},
                )
        disabled_format = self._workbook.add_format(
            {"font_color": "#8A8F98", "bg_color": "#F4F5F7"}
        )
        is_unused = f"={xl_rowcol_to_cell(3, FIRST_ANSWER_COLUMN, row_abs=True)}>{COUNT_CELL}"
        rule = {"type": "formula", "criteria": is_unused, "format": disabled_format}
        sheet.conditional_format(HEADER_ROW, FIRST_ANSWER_COLUMN, last_row, self._last_answer, rule)

    def _write_formula(self, row: int, column: int, formula: str) -> None:
        # Store no cached value, so that spreadsheet programs recalculate on load.
        self._sheet.write_formula(
            row, column, f"={formula}", self._cluster_format if column == 0 else None, ""
        )
