"""What Excel does to a CSV file that it opens and saves, in the United States or in Germany."""

import re

import pandas as pd


def resaved_cell(text, is_german):
    if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        day = pd.Timestamp(text)
        return f"{day:%d.%m.%Y}" if is_german else f"{day.month}/{day.day}/{day.year}"
    if re.fullmatch(r"\d{12,}", text):
        return f"{int(text):.5E}".replace(".", "," if is_german else ".")
    if re.fullmatch(r"\d+", text):
        return str(int(text))
    if not re.fullmatch(r"-?\d+\.\d+", text):
        return text.upper() if text.lower() in ("true", "false") else text
    if not is_german:
        return f"{float(text):.10g}"
    if re.fullmatch(r"-?\d{1,3}\.\d{3}", text):  # the point groups thousands
        return str(int(text.replace(".", "")))
    return f"0{text[0]}. Mai" if re.fullmatch(r"[1-9]\.5", text) else text


def resave(frame, path, is_german=False):
    """Write the text cells of `frame` as they come out."""
    cells = frame.map(lambda text: resaved_cell(text, is_german))
    cells.to_csv(path, index=False, sep=";" if is_german else ",", encoding="utf-8-sig")


def as_text(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)
