"""From stored runs to statistics, tables, figures, the report and the web dashboard."""

# Each name is a file in tables/ that defines a `KIND`. Names only, so `--help` loads no pandas.
KINDS = ("results", "components", "hyperparameters", "positions", "bands", "runs")
SUFFIXES = {"text": ".txt", "csv": ".csv", "latex": ".tex", "markdown": ".md"}
