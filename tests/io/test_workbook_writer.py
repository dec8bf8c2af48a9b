import io

import numpy as np
import openpyxl
import pandas as pd

from omics_lib.io.workbook_writer import serialise_workbook


def round_trip(tables):
    return openpyxl.load_workbook(io.BytesIO(serialise_workbook(tables)))


def test_text_stays_text():
    symbols = ["=1+1", "SEPT2", "0012", "<b>&é", "2310009E13", "@x"]
    sheet = round_trip({"genes": pd.DataFrame({"=symbol": symbols})})["genes"]
    assert [(cell.value, cell.data_type) for cell in sheet["A"]] == [(text, "s") for text in ["=symbol", *symbols]]


def test_numbers_keep_ten_digits_and_missing_values_their_column():
    table = pd.DataFrame({"symbol": [None, "b"], "effect": [1 / 3, np.nan], "p_value": [1e-300, 0.5]})
    rows = list(round_trip({"genes": table})["genes"].values)
    assert rows[1:] == [(None, 0.3333333333, 1e-300), ("b", None, 0.5)]


def test_sheet_names_are_valid_and_distinct():
    names = ["treated vs control in genotype=ko [1]", "treated vs control in genotype=wt", "a/b:c"]
    workbook = round_trip({name: pd.DataFrame({"name": [name]}) for name in names})
    assert [sheet["A2"].value for sheet in workbook] == names
    assert max(map(len, workbook.sheetnames)) == 31
