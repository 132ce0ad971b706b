import twyman
from many.support import document, logs, reads_of_events
from portability.support import assert_alike, on


@on("analyst", slowly=["spark"])
def test_experiments_share_a_scan_on_other_engines(place):
    frames = logs()
    frames["events"]["timestamp"] = frames["events"]["timestamp"].dt.tz_convert("Asia/Tokyo").dt.tz_localize(None)
    keys = {name: place.put(name, rows) for name, rows in frames.items()}

    def run(side, **options):
        located = {"exposures": keys["exposures"][side], "sources": {"events": keys["events"][side]}}
        return twyman.analyze_all(document() | located | {"timezone": "Asia/Tokyo"}, ["early", "brief"], **options)

    found, expected = run(1, engine=place.engine, sql=True), run(0)
    assert not found.errors
    assert reads_of_events(*found.values()) == 1
    for key, report in expected.items():
        assert_alike(found[key], report, {name: own["path"] for name, (own, _) in keys.items()} if place.server else {})
