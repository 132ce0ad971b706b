"""Flags, environments, layers, events, looking up a user, keys and the audit log."""

import csv
import io
import re

import pytest

from server.running import bearer, eventually
from server.support import spec
from twyman.server.web import conditions
from twyman.server.web.forms import Form, untyped
from twyman.service import editing, launch
from twyman.spec.literals import typed
from web.hosting import MARKUP, assert_stays_text, copyable, marked, text_of, value_of

FLAG = {"value": "true", "default": "false"}
IN_AMERICA = {"targeting.attribute": "country", "targeting.operator": "in", "targeting.values": "US, CA"}


def flag(site, key="dark"):
    return editing.body_of(site.platform.workspace(site.environment), "flags", key)


def test_a_flag_is_made_served_and_switched_off(site, experimenter):
    page = experimenter.submit("new-flag", FLAG | IN_AMERICA, key="theme", value="green", default="blue")
    assert "All users whose country is one of US, CA get green. The rest get blue." in text_of(page)
    assert flag(site, "theme") == {"value": "green", "default": "blue", "targeting": {"country": {"in": ["US", "CA"]}}}
    ask = {"unit": "u1", "attributes": "country = US"}
    assert "theme Flag green" in text_of(experimenter.submit("explain", ask))
    experimenter.submit("flags/theme/switch", to="off", reason="It broke")
    assert "theme Flag blue" in text_of(experimenter.submit("explain", ask))
    [entry] = site.platform.audit_log(site.environment, limit=1)
    assert (entry.actor, entry.action, entry.reason) == ("experimenter@example.org", "off", "It broke")


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"share": "250%"}, "share"),
        ({"key": "dark"}, "key"),
        ({"key": "two words"}, "key"),
        ({"rules": "- {share: ["}, "rules"),
        ({"rules": "- {share: lots}"}, "rules"),
        ({"holdout": "nothing"}, "holdout"),
        (IN_AMERICA | {"targeting.operator": "at_least"}, "targeting"),
        (IN_AMERICA | {"targeting.values": ""}, "targeting"),
    ],
    ids=str,
)
def test_a_mistake_is_marked_and_what_was_typed_stays(site, experimenter, fields, field):
    site.apply(spec())
    page = experimenter.submit("new-flag", FLAG | {"key": "new", "description": "Typed"} | fields)
    assert marked(page) == [field] and value_of(page, "description") == "Typed"
    assert ("flags", "new") not in site.platform.workspace(site.environment).bodies


def test_two_people_do_not_overwrite_each_other_unawares(site, experimenter, admin):
    site.apply(spec())
    seen = value_of(experimenter.open("flags/dark"), "revision")
    admin.submit("flags/dark", FLAG, revision=seen, share="10%")
    wrong = experimenter.submit("flags/dark", FLAG, revision=seen, rules="[")
    assert value_of(wrong, "revision") == seen
    page = experimenter.submit("flags/dark", FLAG, revision=seen, share="50%")
    assert "changed while you were editing" in text_of(page) and "+ share: 10%" in text_of(page)
    assert flag(site) == {"share": "10%"} and value_of(page, "share") == "50%"
    experimenter.submit("flags/dark", FLAG, revision=value_of(page, "revision"), share="50%")
    assert flag(site) == {"share": "50%"}


@pytest.mark.parametrize("value", ["green", "true", "12", " x", "", "a\nb", "9.90", 9.5, True, [1, "a"], {"a": None}])
def test_a_value_survives_its_field(value):
    assert repr(typed(untyped(value).strip())) == repr(value)


def test_conditions_survive_their_rows():
    targeting = {"city": {"in": ["Paris, TX", 'a"b'], "not_in": ["x"]}, "age": {"at_least": "18"}}
    assert conditions.from_form(Form.of(conditions.to_fields(targeting)), {}) == targeting


def test_an_environment_is_added_once(site, admin):
    assert admin.submit("/app/environments", name="staging").url.path == "/app/staging/keys"
    assert 'href="/app/staging/keys"' in admin.open("/app/people").text
    for name in ("staging", "Not Sound", ""):
        assert marked(admin.submit("/app/environments", name=name)) == ["name"]
    assert admin.open("/app/nowhere/flags").status_code == 404


def test_layers_show_what_is_free(site, viewer):
    entry = {"variants": {"a": 1, "b": 1}, "control": "a", "layer": "home"}
    site.apply(spec(layer="home", traffic="70%", experiments__wide=entry | {"traffic": "40%"}))
    launch.start(site.platform, site.actor, "checkout")
    said = text_of(viewer.open("layers"))
    assert "30% of its traffic is free" in said and "wide Draft Would not fit 40%" in said


def test_a_key_is_shown_once_and_revoked(site, admin):
    key = copyable(admin.submit("keys", name="Shop", scope="sdk"))
    assert admin.get("/v1/config", headers=bearer(key)).status_code == 200 and key not in admin.open("keys").text
    admin.submit(f"keys/{key.split('_')[2]}/revoke")
    assert admin.get("/v1/config", headers=bearer(key)).status_code == 401


def test_the_audit_log_is_searched_paged_and_exported_as_text(site, admin):
    with site.platform.change(site.actor, "=HYPERLINK(1)") as change:
        for number in range(60):
            change.record("note", f"things.n{number}_")
    assert "51 to 60 of 60" in text_of(admin.open("audit", q="THINGS note", page=99))
    assert "Nothing matches" in text_of(admin.open("audit", q="%"))
    [_, row] = csv.reader(io.StringIO(admin.open("audit.csv", q="n7_").content.decode("utf-8-sig")))
    assert row[3:5] == ["things.n7_", "'=HYPERLINK(1)"]


def test_markup_stays_text(site):
    admin = site.client("admin", "marked@example.org")
    members = {"layer": MARKUP, "variants": {"control": 1, MARKUP: 1}, "overrides": {"u1": MARKUP}}
    site.apply(spec(**members, flags__dark={"description": MARKUP, "value": MARKUP, "default": MARKUP}))
    events = [{"type": "track", "unit": MARKUP, "event": MARKUP, "properties": {MARKUP: MARKUP}}, {"type": MARKUP}]
    admin.post("/v1/events", json={"events": events}, headers=bearer(site.key("ingest")))
    eventually(lambda: site.here.log.rejected(site.environment))
    pages = [admin.open(path) for path in ("flags", "flags/dark", "layers", "events", "events?view=rejected", "audit")]
    pages += [
        admin.submit("keys", name=MARKUP, scope="sdk"),
        admin.submit("explain", unit=MARKUP, attributes=MARKUP),
        admin.submit("new-flag", key=MARKUP, rules=MARKUP, share=MARKUP),
        admin.submit("flags/dark/switch", to="off", reason=MARKUP),
        admin.open("flags", q=MARKUP),
        admin.open("flags/<img src=x id=planted>"),
        site.client().open("/app/sign-in", next=MARKUP),
        admin.submit("/app/account/name", name=MARKUP),
        admin.open("/app/people"),
    ]
    for page in pages:
        assert_stays_text(page)


def test_odd_forms_get_a_plain_page(viewer):
    path, csrf = viewer.site.path("explain"), viewer.csrf()
    assert viewer.submit("explain", unit="a\0").status_code == 400
    assert viewer.submit("explain", unit="a" * 2**20).status_code in (400, 413)
    assert viewer.submit("explain", files={"unit": b"x"}).status_code == 400
    assert viewer.post(path, content=b"x", headers={"Content-Type": "multipart/form-data"}).status_code == 400
    assert viewer.post(path, json={"csrf": csrf}).status_code == 403


def test_static_files_are_kept_by_their_hash(viewer):
    addresses = re.findall(r'"(/assets/[^"]+)"', viewer.open("layers").text)
    assert len(addresses) == 4
    for address in addresses:
        assert "immutable" in viewer.get(address).headers["cache-control"]
        assert viewer.get(address.partition("?")[0]).headers["cache-control"] == "no-cache"
