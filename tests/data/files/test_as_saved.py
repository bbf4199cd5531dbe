"""Files as people and their programs save them."""

import csv
import io
import json
import os
import struct

import numpy as np
import pandas as pd
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from contextures import InputError
from contextures.data.columns.base import read_numbers
from contextures.data.files import tables
from contextures.data.files.folders import files_in, with_suffix
from contextures.data.files.tables import Reading, read_table
from contextures.data.images.input import ImageFolder
from contextures.data.images.reading import read_images
from contextures.data.sequences.audio import AUDIO_SUFFIXES, read_recordings
from contextures.runtime.notices import recording


def noted(read, *arguments):
    with recording() as notices:
        return read(*arguments), " ".join(notice.text_with_quotes for notice in notices)


@pytest.mark.slow
@settings(max_examples=120)
@given(
    separator=st.sampled_from(",;\t|"),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    decimal=st.sampled_from(".,"),
    chunk_cells=st.sampled_from([5, 2_000_000]),
    n_rows=st.sampled_from([3, 40, 400]),
    seed=st.integers(0, 999),
)
def test_a_random_table_in_a_random_dialect_comes_back(
    tmp_path_factory, separator, ending, quoting, encoding, decimal, chunk_cells, n_rows, seed
):
    rng = np.random.default_rng(seed)
    numbers = rng.normal(0, 500, (n_rows, rng.integers(1, 4))).round(2)
    phrases = ["Köln", "a, b", "x;y", 'a "b" c', "two\nlines", "007", "5' 2\"", ""]
    words = rng.choice(phrases[: rng.integers(1, 9)], n_rows).tolist()
    path = tmp_path_factory.mktemp("dialect") / "d.csv"
    with path.open("w", encoding=encoding, newline="") as file:
        writer = csv.writer(file, delimiter=separator, lineterminator=ending, quoting=quoting)
        writer.writerow(["words", *(f"n{at}" for at in range(numbers.shape[1]))])
        for word, row in zip(words, numbers, strict=True):
            word = word.replace("\n", ending)
            writer.writerow([word, *(f"{each:.2f}".replace(".", decimal) for each in row)])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tables, "CHUNK_CELLS", chunk_cells)
        table = read_table(path, Reading(encoding.removesuffix("-sig")), as_text=["words"])
    assert table.frame.pop("words").str.replace(ending, "\n").tolist() == words
    found = [read_numbers(column, table.conventions) for _, column in table.frame.items()]
    np.testing.assert_array_equal(np.transpose(found), numbers)


@pytest.mark.slow
def test_a_missing_header_is_named_and_a_flag_reads_the_file(cli, tmp_path, rng):
    jobs = rng.choice(["State-gov", "Private"], 60)
    lines = [f"{20 + at}, {job}, {rng.integers(9999)}, {job[0]}" for at, job in enumerate(jobs)]
    (data := tmp_path / "adult.data").write_text("\n".join(lines) + "\n\n")
    line = ["fit", data, "--context", "linear", "--out", tmp_path / "run"]
    assert "--no-header" in cli(*line, status=2).err
    cli(*line, "--no-header", "--target", "c4")
    cli("predict", tmp_path / "run", data, "--no-header", "-o", tmp_path / "p.csv")
    assert pd.read_csv(tmp_path / "p.csv")["prediction"].tolist() == [job[0] for job in jobs]


def test_a_first_row_whose_class_recurs_is_in_doubt(tmp_path):
    (tmp_path / "d.tsv").write_text("ham\tSee you at six\nspam\tWin a prize\nham\tOn my way\n")
    assert "If it is data" in noted(read_table, tmp_path / "d.tsv", Reading())[1]


@pytest.mark.parametrize("options", [{}, {"header": "a b c"}, {"fmt": "%12.6f"}])
def test_what_numpy_writes(tmp_path, rng, options):
    np.savetxt(tmp_path / "d.txt", X := rng.normal(size=(20, 3)), **options)
    table, _ = noted(read_table, tmp_path / "d.txt", Reading())
    np.testing.assert_allclose(table.frame.astype(float), X, atol=1e-6)


@pytest.mark.slow
def test_json_lines_for_the_data_the_labels_and_new_rows(cli, tmp_path):
    rows = [{"id": f"{n:03}", "at": {"x": n % 20, "y": n % 7}} for n in range(60)]
    labels = [{"id": row["id"], "far": row["at"]["x"] > 9} for row in rows[:40]]
    for name, records in (("d", rows), ("l", labels[::-1])):
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, records)))
    line = [
        "--labels",
        tmp_path / "l.jsonl",
        "--id",
        "id",
        "--target",
        "far",
        "--context",
        "linear",
    ]
    cli("fit", tmp_path / "d.jsonl", *line, "--out", tmp_path / "run")
    cli("predict", tmp_path / "run", tmp_path / "d.jsonl", "-o", tmp_path / "p.csv")
    found = pd.read_csv(tmp_path / "p.csv", dtype={"id": str})
    assert found["id"][0] == "000" and (found["prediction"] == (found.index % 20 > 9)).mean() > 0.9


def test_a_stray_quote_is_found(tmp_path):
    lines = [f"{n},name {n},{n % 3}" for n in range(30)]
    lines[4], lines[9] = '4,"name 4,1', '9,name 9",0'
    (tmp_path / "d.csv").write_text("\n".join(["a,b,c", *lines]))
    with pytest.raises(InputError, match="quote on line 6"):
        read_table(tmp_path / "d.csv", Reading())


def test_a_late_word_among_numbers_is_no_silent_gap(cli, tmp_path):
    lines = [f"{n},{n % 13}" for n in range(5000)]
    (tmp_path / "d.csv").write_text("\n".join(["a,b", *lines, "12,broken"]))
    line = ["--context", "linear", "--out", tmp_path / "run"]
    assert "'broken'" in cli("fit", tmp_path / "d.csv", *line).err


def test_a_folder_of_parquet_files(tmp_path):
    (root := tmp_path / "seed=1" / "data").mkdir(parents=True)
    (root / "_temporary").mkdir()
    for n in range(12):
        pd.DataFrame({"n": [n]}).to_parquet(root / f"part.{n}.parquet")
    pd.DataFrame({"n": [99]}).to_parquet(root / "_temporary" / "part.0.parquet")
    (root / "._part.0.parquet").write_bytes(b"resource fork")
    assert read_table(root, Reading()).frame.to_dict("list") == {"n": list(range(12))}
    pd.DataFrame({"n": [1, 2], "y": ["a b", None]}).to_parquet(tmp_path / "p", partition_cols="y")
    frame = read_table(tmp_path / "p", Reading()).frame.set_index("n")
    assert frame["y"][1] == "a b" and pd.isna(frame["y"][2])


def images_in(folder):
    return noted(read_images, folder, with_suffix(files_in(folder), ImageFolder.suffixes), None)


def test_twelve_bits_keep_every_grey_level(tmp_path):
    values = np.arange(4096, dtype=np.uint16).reshape(64, 64)
    Image.fromarray(values).save(tmp_path / "a.png")
    Image.fromarray(values // 2).save(tmp_path / "b.tif")
    (images, _), _ = images_in(tmp_path)
    np.testing.assert_allclose(
        images[..., 0] / images.max(), [values / 4095, values // 2 / 4095], 1e-5
    )


def test_odd_images_are_read_or_named(tmp_path):
    image = Image.new("RGB", (8, 8), "red")
    image.save(tmp_path / "a.jfif")
    image.save(tmp_path / "pages.tif", save_all=True, append_images=[image])
    Image.new("LAB", (8, 8)).save(tmp_path / "lab.tif")
    # An orientation, and a resolution that is text where a number belongs.
    tags = struct.pack("<HHHII", 2, 0x112, 3, 1, 6) + struct.pack("<HHI4sI", 0x11A, 2, 4, b"abc", 0)
    image.save(tmp_path / "exif.jpg", exif=b"Exif\0\0II*\0\x08\0\0\0" + tags)
    image.save(tmp_path / os.fsdecode(b"caf\xe9.png"))
    (_, names), said = images_in(tmp_path)
    assert {"a.jfif", "pages.tif"} <= set(names) and any(name[:3] == "caf" for name in names)
    assert "several pages" in said and "lab.tif" in said
    assert ("exif.jpg" in names) != ("exif.jpg" in said)


def test_odd_recordings_are_read_or_named(tmp_path, rng):
    wave = rng.normal(0, 0.1, 16000)
    soundfile.write(tmp_path / "a.opus", wave, 16000, format="OGG", subtype="OPUS")
    soundfile.write(flac := io.BytesIO(), wave, 16000, format="FLAC")
    (tmp_path / os.fsdecode(b"caf\xe9.flac")).write_bytes(flac.getvalue())
    streamed = bytearray(flac.getvalue())
    streamed[22:26] = bytes(4)  # the count of samples
    (tmp_path / "streamed.flac").write_bytes(streamed)
    loud_then_quiet = np.concatenate([wave, rng.normal(0, 1e-4, 320_000)])
    soundfile.write(mp3 := io.BytesIO(), loud_then_quiet, 16000, format="MP3")
    (tmp_path / "whole.mp3").write_bytes(mp3.getvalue())
    (tmp_path / "vbr.mp3").write_bytes(mp3.getvalue().replace(b"Xing", bytes(4)))
    sounds, said = noted(read_recordings, tmp_path, with_suffix(files_in(tmp_path), AUDIO_SUFFIXES))
    assert len(sounds.names) == 4 and "streamed.flac" in said
    assert "vbr.mp3" in said and "whole.mp3" not in said
