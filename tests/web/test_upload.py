import gzip
import io
import re
import stat

import openpyxl
import pyarrow.csv
import pyarrow.parquet
import pytest

import twyman
from twyman.service import upload_reading, uploads
from twyman.service.platform import Actor
from twyman.service.upload_reading import Choices, Part
from twyman.service.upload_words import by_field, plainly
from twyman.spec.location import Location
from web.filling import fields_of, finished, resend
from web.hosting import MARKUP, assert_stays_text, marked, text_of


def table(header="user_id,variant,converted,errors,country", arms=("control", "new"), sizes=(3000, 3000)):
    """The first arm converts 20% of the time, and the second 25%."""
    rows = [
        f"{arm}{number},{arm},{int(number % (5 - place) == 0)},{int(number % 7 == 0)},{'US' if number % 3 else 'DE'}"
        for place, arm in enumerate(arms)
        for number in range(sizes[place])
    ]
    return "\n".join([header, *rows]).encode()


def uploaded(client, content, name="test.csv"):
    return finished(client, client.submit("upload", files={"file": (name, content)}))


def read(tmp_path, content, name="data.csv", parts=(), **settings):
    (tmp_path / name).write_bytes(content)
    choices = Choices(settings, {each.name: each for each in parts})
    return upload_reading.read(Location("mine", name, tmp_path), choices, lambda text: None)


def folders(site):
    return [each.parent for each in site.here.scratch.glob("upload-*/data*")]


def test_upload_to_verdict_in_chromium(site, browse, tmp_path):
    tab = browse(site, "experimenter")
    page = tab.open("upload")
    tab.check()
    page.set_input_files("[name=file]", {"name": "june.csv", "mimeType": "text/csv", "buffer": table()})
    tab.press("Analyse")
    page.wait_for_selector(".verdict.undecided", timeout=90_000)
    assert [page.input_value(f"[name={name}]") for name in ("variant", "control", "unit")] == [
        "variant",
        "control",
        "user_id",
    ]
    assert page.get_by_label("Role of converted").input_value() == "oec"
    tab.check()
    page.get_by_label("Role of country").select_option("segments")
    page.get_by_label("Role of errors").select_option("guardrails")
    page.get_by_label("Harm tolerated in errors").fill("25%")
    page.get_by_text("More settings").click()
    tab.fill(plausible="50%")
    tab.press("Analyse again")
    page.wait_for_selector(".verdict.ship", timeout=90_000)
    with page.expect_download() as waiting:
        page.get_by_role("link", name="Download the report").click()
    assert waiting.value.suggested_filename == "june-report.html"
    assert "verdict ship" in waiting.value.path().read_text()

    tab.open("upload")
    with (tmp_path / "large.csv").open("wb") as sparse:
        sparse.truncate(uploads.MOST_BYTES + 1)
    page.set_input_files("[name=file]", tmp_path / "large.csv")
    assert "over 500 MiB" in page.eval_on_selector("[name=file]", "field => field.validationMessage")


def test_what_cannot_be_guessed_is_asked_for_and_the_figures_are_the_librarys(site, experimenter, tmp_path):
    content = table(f'who,colour,"{MARKUP.replace(chr(34), "")}",errors,country', arms=("red", "blue"))
    page = uploaded(experimenter, content, f"../[a]*{MARKUP.replace('/', '')}.csv")
    assert marked(page) == ["variant"] and "the field “Variant”" in text_of(page) and "--" not in text_of(page)
    assert_stays_text(page)
    page = finished(experimenter, resend(experimenter, page, variant="colour"))
    assert marked(page) == ["control"] and fields_of(page)["weights.name"] == ["blue", "red"]
    roles = ["oec" if "planted" in name else "" for name in fields_of(page)["column.name"]]
    page = finished(experimenter, resend(experimenter, page, {"column.role": roles}, control="red"))
    assert not marked(page) and "--" not in text_of(page)
    assert_stays_text(page)

    (tmp_path / "same.csv").write_bytes(content)
    oec = [MARKUP.replace('"', "")]
    expected = twyman.analyze(tmp_path / "same.csv", variant="colour", control="red", oec=oec).to_dict()
    report = experimenter.get(f"{page.url.path}/report", params={"format": "json"}).json()
    assert report["results"] == expected["results"] and report["results"]
    assert experimenter.get(f"{page.url.path}/report", params={"format": "csv"}).text.count("\n") == 2


def test_a_blocked_file_shows_no_result_and_is_private_and_short_lived(new_site):
    site = new_site
    site.enter("production")
    mine, admin = site.client("experimenter"), site.client("admin")
    page = uploaded(mine, table(sizes=(3000, 1000)), "*.csv")
    assert "Invalid" in text_of(page) and "results are hidden" in text_of(page) and "25.00%" not in page.text
    assert mine.get(f"{page.url.path}/report", params={"format": "json"}).json()["results"] == []
    assert "25.00%" not in mine.get(f"{page.url.path}/report").text
    page = finished(mine, resend(mine, page, {"weights.share": ["3", "1"]}))
    assert "25.00%" in page.text

    [folder] = folders(site)
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700 and (folder / "data.csv").exists()
    assert {admin.get(page.url.path + end).status_code for end in ("", "/report")} == {404}
    assert admin.submit(f"{page.url.path}/delete").status_code == 404 and "*.csv" not in admin.open("upload").text
    site.clock.advance(hours=2)
    assert mine.get(page.url.path).status_code == 404 and not folders(site)


def test_files_are_limited_in_size_and_number_and_can_be_deleted(site, experimenter, monkeypatch):
    assert marked(experimenter.submit("upload")) == ["file"]
    assert marked(experimenter.submit("upload", files={"file": ("twyman.yaml", b"metrics: {}")})) == ["file"]
    actor = Actor("experimenter@example.org", site.environment)
    for number in range(7):
        site.clock.advance(seconds=1)
        last = uploads.keep(site.here, actor, f"{number}.CSV.gz", io.BytesIO(b"a"))
    assert [each.name[0] for each in uploads.listing(site.here, actor)] == [*"65432"] and last.ending == ".csv.gz"
    assert "no longer kept" in text_of(experimenter.open(f"upload/{last.id}"))
    assert "is deleted" in text_of(experimenter.submit(f"upload/{last.id}/delete"))
    before = folders(site)
    monkeypatch.setattr(uploads, "MOST_BYTES", 10)
    assert marked(experimenter.submit("upload", files={"file": ("a.csv", b"x" * 11)})) == ["file"]
    assert folders(site) == before and len(uploads.listing(site.here, actor)) == 4


def workbook(*sheets):
    book, rows = openpyxl.Workbook(), pyarrow.csv.read_csv(io.BytesIO(table(sizes=(100, 100))))
    for name in sheets:
        sheet = book.create_sheet(name)
        for row in [rows.column_names, *(list(each.values()) for each in rows.to_pylist())]:
            sheet.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def parquet():
    pyarrow.parquet.write_table(pyarrow.csv.read_csv(io.BytesIO(table(sizes=(100, 100)))), saved := io.BytesIO())
    return saved.getvalue()


def json_lines():
    line = '{{"user_id": {0}, "variant": "{1}", "converted": {2}}}'
    return "\n".join(line.format(n, "new" if n % 2 else "control", n % 3 // 2) for n in range(200)).encode()


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("data.tsv.gz", lambda: gzip.compress(table(sizes=(100, 100)).replace(b",", b"\t"))),
        ("data.xlsx", lambda: workbook("June")),
        ("data", parquet),
        ("data.jsonl", json_lines),
    ],
)
def test_every_format_is_read(tmp_path, name, make):
    assert read(tmp_path, make(), name).card.units == {"control": 100, "new": 100}


def test_each_ambiguity_marks_its_own_field(tmp_path):
    small = table(sizes=(100, 100))
    dated = b"variant,y,joined\n" + b"".join(
        b"%s,%d,0%d/02/2025\n" % (b"ab"[n % 2 : n % 2 + 1], n % 3, n % 9 + 1) for n in range(99)
    )
    priced = b"variant;y\n" + b"".join(b"%s;1,23%d\n" % (b"ab"[n % 2 : n % 2 + 1], n % 7) for n in range(100))
    for field, answer, content, name, parts in [
        ("encoding", "cp1252", small.replace(b"DE", "É".encode("cp1252")), "data.csv", []),
        ("sheet", "July", workbook("June", "July"), "data.xlsx", []),
        ("decimal", ",", priced, "data.csv", []),
        ("dates", "dmy", dated, "data.csv", [Part("y", "oec"), Part("joined", "covariates")]),
    ]:
        mistakes = read(tmp_path, content, name, parts).mistakes
        assert list(mistakes) == [field] and not re.search("--|spec", mistakes[field]), mistakes
        assert read(tmp_path, content, name, parts, **{field: answer}).card


def test_a_summary_and_a_ratio_are_read(tmp_path):
    summary = b"metric,variant,units,mean,variance\nbought,control,9000,0.1,0.09\nbought,new,9000,0.1,0.09\n"
    found = read(tmp_path, summary)
    assert found.is_summary and found.card and found.likely_oec == "bought"
    found = read(tmp_path, table(), parts=[Part("errors/converted", "oec", "decrease"), Part("errors")])
    assert found.card.metrics[0].parts == ("errors", "converted") and found.choices.parts["errors"].role == "metrics"


@pytest.mark.parametrize(
    "content", [b"", b"a,b\n", b"\x1f\x8b\x08broken", b"PK\x03\x04broken", b"PAR1", bytes(range(256))]
)
def test_a_useless_file_gets_a_message(tmp_path, content):
    assert read(tmp_path, content).mistakes


def test_a_file_that_unpacks_too_far_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(upload_reading, "MOST_UNPACKED_BYTES", 1000)
    for content in (gzip.compress(table()), workbook("June")):
        assert "unpacks to over" in read(tmp_path, content).mistakes[""]


def test_options_become_fields():
    assert plainly("The control is 'a' (--control).") == "The control is 'a'."
    assert by_field("--guardrails errors: '2' is odd.") == {"column": "errors: '2' is odd."}
    assert plainly("There is no column '--unit'.") == "There is no column '--unit'."
