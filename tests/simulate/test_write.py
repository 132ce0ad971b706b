import json
from datetime import datetime

import pyarrow.parquet as pq
import pytest
from pyarrow import csv

from twyman.errors import InputError
from twyman.simulate import FAULTS, Scenario, generate, write
from twyman.spec.load import from_mapping, load

SMALL = Scenario(units=200, lift=0.05, fault="srm")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_folder_holds_what_generate_gives(tmp_path):
    spec, logs = load(write(SMALL, tmp_path / "new" / "folder")), generate(SMALL)
    assert spec.project.experiments == from_mapping(logs.spec).project.experiments
    assert csv.read_csv(spec.folder / spec.project.metrics["revenue"].record.path) == logs.books
    assert spec.experiment(None)[1].end < datetime.now()
    assert pq.read_table(spec.folder / spec.project.exposures.path) == logs.exposures
    assert pq.read_table(spec.folder / spec.project.sources["events"].path) == logs.events
    truth = json.loads((spec.folder / "truth.json").read_text())
    assert (truth["lifts"], truth["fault"]) == (logs.truth, FAULTS["srm"].story)


def test_its_own_files_are_replaced_and_others_are_left(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    write(SMALL, tmp_path)
    write(Scenario(units=300), tmp_path)
    assert json.loads((tmp_path / "truth.json").read_text())["scenario"]["units"] == 300
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("simulated_before", [False, True])
@pytest.mark.parametrize("name", ["twyman.yaml", "exposures.parquet", "events.parquet", "books.csv", "truth.json"])
def test_a_file_that_it_did_not_write_stops_everything(tmp_path, name, simulated_before):
    if simulated_before:
        write(Scenario(units=100), tmp_path)
    (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=f"{name}.*not overwritten"):
        write(SMALL, tmp_path)
    assert contents(tmp_path) == before


def test_a_file_in_place_of_the_folder(tmp_path):
    (tmp_path / "taken").write_text("mine")
    with pytest.raises(InputError, match="taken: cannot be written"):
        write(SMALL, tmp_path / "taken")
