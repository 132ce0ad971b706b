"""How the collector's properties must be typed for a project's metrics."""

from twyman.service.uses import uses_of
from twyman.spec.project import Project


def test_each_property_is_typed_as_it_is_read():
    metrics = {
        "a": {"kind": "sum", "value": "price * Quantity", "where": "plan = 'pro' and paid and first = second"},
        "b": {"kind": "mean", "value": "unit price"},
        "c": {"kind": "funnel", "steps": {"one": "page like '/a%'", "two": "depth > 2"}},
        "d": {"kind": "distinct", "value": "price"},
        "outside": {"kind": "sum", "value": "cost", "source": "billing"},
    }
    experiment = {"variants": {"a": 1, "b": 1}, "control": "a", "segments": ["country"], "covariates": ["age"]}
    assert uses_of(Project.model_validate({"metrics": metrics, "experiments": {"e": experiment}})) == {
        "events": dict.fromkeys(["price", "quantity", "unit_price", "depth"], "number")
        | {"plan": "text", "page": "text", "paid": "boolean", "first": "any", "second": "any"},
        "exposures": {"country": "text", "age": "any"},
    }
