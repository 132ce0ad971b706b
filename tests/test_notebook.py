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
try:
    twyman.analyze("results.csv", oec="minuets")
except twyman.InputError as error:
    print(error._render_traceback_())
"""


def test_a_table_is_analysed_and_drawn(tmp_path):
    (tmp_path / "results.csv").write_text("variant,minutes\n" + "control,1\ntreatment,2\ncontrol,3\ntreatment,5\n" * 20)
    page, _, error = run("python", KERNEL, tmp_path).partition("InputError: ")
    assert "minutes" in page and "Did you mean 'minutes'?" in error
