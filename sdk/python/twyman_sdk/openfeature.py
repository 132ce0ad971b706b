"""An OpenFeature provider. It needs the package `openfeature-sdk`, which nothing else here imports."""

from collections.abc import Mapping, Sequence
from typing import Any

from openfeature.evaluation_context import EvaluationContext
from openfeature.exception import ErrorCode
from openfeature.flag_evaluation import FlagResolutionDetails, FlagValueType, Reason
from openfeature.provider import AbstractProvider, Metadata
from openfeature.track import TrackingEventDetails

from twyman_sdk.assignment import REASONS, Assignment
from twyman_sdk.client import Client
from twyman_sdk.conditions import USER
from twyman_sdk.entry import Unreadable

Context = EvaluationContext | None
Structure = Sequence[FlagValueType] | Mapping[str, FlagValueType]

_ERRORS = {
    "unknown_key": ErrorCode.FLAG_NOT_FOUND,
    "no_config": ErrorCode.PROVIDER_NOT_READY,
    "bad_config": ErrorCode.PARSE_ERROR,
    "error": ErrorCode.GENERAL,
    "no_unit": ErrorCode.TARGETING_KEY_MISSING,
}


class TwymanProvider(AbstractProvider):
    """`KEY` is a flag's value or an experiment's variant, or its parameters as an object. `KEY.NAME` is one of them."""

    def __init__(self, client: Client) -> None:
        super().__init__()
        self._client = client

    def get_metadata(self) -> Metadata:
        return Metadata(name="twyman")

    def initialize(self, evaluation_context: EvaluationContext) -> None:
        self._client.wait_until_ready()

    def shutdown(self) -> None:
        self._client.flush()

    def track(
        self,
        tracking_event_name: str,
        evaluation_context: Context = None,
        tracking_event_details: TrackingEventDetails | None = None,
    ) -> None:
        context, details = evaluation_context or EvaluationContext(), tracking_event_details or TrackingEventDetails()
        rules = self._client.rules
        units = {each.unit_attribute for each in rules.running.values()} if rules else set()
        ids = {name: value for name, value in context.attributes.items() if name in units - {USER}}
        self._client.track(tracking_event_name, context.targeting_key, details.value, ids | details.attributes)

    def resolve_boolean_details(
        self, flag_key: str, default_value: bool, evaluation_context: Context = None
    ) -> FlagResolutionDetails[bool]:
        return self._resolve(flag_key, default_value, evaluation_context, (bool,))

    def resolve_string_details(
        self, flag_key: str, default_value: str, evaluation_context: Context = None
    ) -> FlagResolutionDetails[str]:
        return self._resolve(flag_key, default_value, evaluation_context, (str,))

    def resolve_integer_details(
        self, flag_key: str, default_value: int, evaluation_context: Context = None
    ) -> FlagResolutionDetails[int]:
        return self._resolve(flag_key, default_value, evaluation_context, (int,))

    def resolve_float_details(
        self, flag_key: str, default_value: float, evaluation_context: Context = None
    ) -> FlagResolutionDetails[float]:
        return self._resolve(flag_key, default_value, evaluation_context, (float, int))

    def resolve_object_details(
        self, flag_key: str, default_value: Structure, evaluation_context: Context = None
    ) -> FlagResolutionDetails[Structure]:
        return self._resolve(flag_key, default_value, evaluation_context, (dict, list))

    def _resolve(
        self, name: str, default: Any, context: Context, kinds: tuple[type, ...]
    ) -> FlagResolutionDetails[Any]:
        if (rules := self._client.rules) is None:
            return _failure(default, "no_config")
        key, _, parameter = (name, "", "") if name in rules.entries else name.rpartition(".")
        if (entry := rules.entries.get(key)) is None:
            return _failure(default, "unknown_key")
        if isinstance(entry, Unreadable):
            return _failure(default, "bad_config")

        def read(assignment: Assignment) -> Any:
            if parameter:
                return assignment.params.get(parameter)
            return assignment.params if dict in kinds and entry.control else assignment.value

        # Every variant has the control's types. Checking first keeps a caller that shows its default unexposed.
        if (usual := read(entry.fallback("error"))) is None:
            return _failure(default, "unknown_key")
        if type(usual) not in kinds:
            message = f"{name} is of type {type(usual).__name__}"
            return FlagResolutionDetails(default, ErrorCode.TYPE_MISMATCH, message, Reason.ERROR)
        context = context or EvaluationContext()
        assignment = self._client.assign(key, context.targeting_key, context.attributes)
        if assignment.reason in _ERRORS:
            return _failure(default, assignment.reason)
        metadata: dict[str, Any] = {name: getattr(assignment, name) for name in ("reason", "enrolled", "version")}
        return FlagResolutionDetails(
            float(read(assignment)) if float in kinds else read(assignment),
            reason=Reason(REASONS[assignment.reason].openfeature),
            variant=assignment.variant,
            flag_metadata=metadata | ({"until": assignment.until} if assignment.until else {}),
        )


def _failure(default: Any, reason: str) -> FlagResolutionDetails[Any]:
    return FlagResolutionDetails(default, _ERRORS[reason], REASONS[reason].words, Reason.ERROR)
