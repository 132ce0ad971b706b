"""The JSON Schema of `twyman.yaml`, for editors. It checks keys and shapes; the loader checks the rest."""

from datetime import timedelta
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from twyman.spec.load import EXTENSION_PREFIX
from twyman.spec.project import Project


class _ForEditors(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def encode_default(self, dft: Any) -> Any:
        return f"{dft / timedelta(days=1):g}d" if isinstance(dft, timedelta) else super().encode_default(dft)

    def tagged_union_schema(self, schema: core_schema.TaggedUnionSchema) -> JsonSchemaValue:
        """`if` and `then` make an editor point at the wrong key, where `oneOf` lists why each kind fails."""
        key = str(schema["discriminator"])
        cases = [
            {"if": {"properties": {key: {"const": tag}}, "required": [key]}, "then": self.generate_inner(choice)}
            for tag, choice in schema["choices"].items()
        ]
        tags = {key: {"enum": list(schema["choices"])}}
        return {"type": "object", "properties": tags, "required": [key], "allOf": cases}


def json_schema() -> dict[str, Any]:
    schema = _without_foreign_bounds(Project.model_json_schema(schema_generator=_ForEditors))
    _allow_levels(schema["$defs"])
    for key in schema["properties"]:
        schema["properties"][key] = {"anyOf": [schema["properties"][key], {"type": "null"}]}
    return {
        "$schema": _ForEditors.schema_dialect,
        **schema,
        "title": "twyman.yaml",
        "patternProperties": {f"^{EXTENSION_PREFIX}": {"description": "Your own key, such as a place for anchors."}},
    }


def _allow_levels(models: dict[str, Any]) -> None:
    """Factors with their levels fill in the variants before a spec is validated, so no model has that form."""
    description = "Each factor with its levels, the control's first. Every combination becomes a variant."
    levels = {"type": "object", "additionalProperties": {"type": "array", "minItems": 2}, "description": description}
    for design in (models[name]["properties"] for name in ("Factorial", "Surface")):
        design["factors"] = {"anyOf": [design["factors"], levels]}
    experiment, has_levels = models["Experiment"], {"properties": {"factors": levels}, "required": ["factors"]}
    experiment["properties"]["factors"] = levels
    experiment["if"] = {"anyOf": [has_levels, {"properties": {"design": has_levels}, "required": ["design"]}]}
    experiment["else"] = {"required": experiment.pop("required")}


def _without_foreign_bounds(node: Any) -> Any:
    """Pydantic leaves its own words for a bound on `2%` or `7d`, which strict validators refuse."""
    if isinstance(node, dict):
        return {
            key: _without_foreign_bounds(value) for key, value in node.items() if key not in ("gt", "ge", "lt", "le")
        }
    return [_without_foreign_bounds(item) for item in node] if isinstance(node, list) else node
