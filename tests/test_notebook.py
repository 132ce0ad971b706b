"""The library in a Jupyter kernel that has no ipywidgets, where DuckDB refuses some settings."""

from test_readme import run

KERNEL = """
import sys, types

shell = types.SimpleNamespace(config={"IPKernelApp": {}})
sys.modules["IPython"] = types.ModuleType("IPython")
sys.modules["IPython"].get_ipython = lambda: shell
sys.modules["ipywidgets"] = None

import twyman

assert "analyze" in dir(twyman)  # for completion
print(twyman.analyze("results.csv")._repr_html_())
"""


def test_a_table_is_analysed_and_drawn(tmp_path):
    (tmp_path / "results.csv").write_text("variant,minutes\n" + "control,1\ntreatment,2\ncontrol,3\ntreatment,5\n" * 20)
    assert "minutes" in run("python", KERNEL, tmp_path)
