"""From stored runs to statistics, tables, figures, the report and the web dashboard."""

# Each name is a file in tables/ that defines a `KIND`. Names only, so `--help` loads no pandas.
KINDS = (
    "results",
    "overall",
    "components",
    "hyperparameters",
    "positions",
    "bands",
    "runs",
    "curves",
)
SUFFIXES = {"text": ".txt", "csv": ".csv", "latex": ".tex", "markdown": ".md"}
