"""What an experiment's design randomised: the one place that says where a log's `cluster` comes from."""

from twyman.analysis.logs import Logs
from twyman.errors import InputError
from twyman.query.relation import As, Field, Relation, lookup, require
from twyman.spec.designs.groups import Clusters, Grouped, Network, Pairs
from twyman.spec.experiment import Experiment


def clustered_by(plan: Experiment) -> str | None:
    """The exposures' column of clusters. None where units were randomised."""
    return plan.design.by if isinstance(plan.design, Clusters | Network | Pairs) else None


def assigned(plan: Experiment) -> dict[str, str]:
    """Each cluster's variant, where the design lists them."""
    lists = plan.design.lists(plan) if isinstance(plan.design, Grouped) else {}
    return {name: variant for variant, names in lists.items() for name in names}


def mixed(plan: Experiment) -> tuple[str, ...]:
    """The clusters whose units were randomised one by one."""
    return plan.design.mixed if isinstance(plan.design, Network) else ()


def cluster_field(logs: Logs, relation: Relation) -> dict[str, Field]:
    """What the stage `seen` must carry for its units to be clustered."""
    if (by := logs.switchback.by if logs.switchback else clustered_by(logs.plan)) is None:
        return {}
    try:
        if not lookup(relation, by) and lookup(relation, nested := f"attributes.{by}"):  # as the SDKs log it
            by = nested
        return {"cluster": Field(require(relation, by, "the design's `by` names it").name, As.TEXT)}
    except InputError as error:
        raise logs.spec.error(("experiments", logs.key, "design", "by"), str(error)) from None
