"""PostgreSQL holds no NUL in a text, and one visitor's stray byte must not stop every report."""

import pyarrow as pa
import pyarrow.compute as pc


def storable(rows: pa.Table) -> pa.Table:
    """With the visible symbol for each NUL, so that texts which differ still do."""
    columns = [
        pc.replace_substring(each, "\0", "\N{SYMBOL FOR NULL}") if pa.types.is_string(each.type) else each
        for each in rows.columns
    ]
    return pa.table(columns, schema=rows.schema)
