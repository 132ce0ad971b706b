"""Logs in databases, which a definition may name only within what the operator has declared."""

import re
from collections.abc import Iterator

from twyman.errors import InputError, suggest
from twyman.service import documents
from twyman.service.documents import CONNECTIONS, Document
from twyman.service.operator import Operator
from twyman.spec.load import Spec, located
from twyman.spec.logs import Stored
from twyman.spec.problem import KeyPath, Problem, dotted
from twyman.spec.project import Project

# To Spark, `text.conf` is the files of the folder `conf`.
_SPARK_TABLE = re.compile(r"(?!(?:avro|binaryfile|csv|delta|json|orc|parquet|text|xml)\.\w+$)[\w.]*", re.IGNORECASE)


def require_allowed(spec: Spec, operator: Operator) -> None:
    if problems := list(_problems(spec.project, operator)):
        raise located(spec.label, spec.document, problems)


def connections(project: Project, operator: Operator) -> Document:
    """Those that it uses, as a spec's section. The settings can change after a definition is applied."""
    for problem in _problems(project, operator):
        raise InputError(f"{dotted(problem.key_path)}: {problem.message}")
    used = {log.connection for _, log in _logs(project) if log.connection}
    return {CONNECTIONS: {name: operator.connections[name].model_dump(exclude_none=True) for name in used}}


def _logs(project: Project) -> Iterator[tuple[KeyPath, Stored]]:
    return ((at, each) for at, each in documents.models_in(project) if isinstance(each, Stored))


def _problems(project: Project, operator: Operator) -> Iterator[Problem]:
    known, settings = operator.connections, operator.analysis
    for at, log in _logs(project):
        if log.connection:
            if log.connection not in known:
                cure = f"The operator declares connections in operator.yaml. {suggest(log.connection, known)}"
                yield Problem((*at, "connection"), f"this server has no connection '{log.connection}'. {cure}")
        elif log.table and settings.engine == "duckdb":
            yield Problem((*at, "table"), "this server runs on DuckDB, which holds no table. Add a `connection`.")
        elif settings.bars_queries and (log.query or not _SPARK_TABLE.fullmatch(log.table or "")):
            yield Problem(
                (*at, "query" if log.query else "table"),
                "on Spark this could read any file. Name a table or a view plainly, or have the operator set "
                "`analysis.spark_queries` in operator.yaml.",
            )
