"""Stands in for a person: fills the last column of a file from `suggest` with the true labels."""

import sys

import pandas as pd

sheet_path, truth_path = sys.argv[1:]
sheet = pd.read_csv(sheet_path)
target = sheet.columns[-1]
sheet[target] = pd.read_csv(truth_path)[target][sheet["row"]].to_numpy()
sheet.to_csv(sheet_path, index=False)
