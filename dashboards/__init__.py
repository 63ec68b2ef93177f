"""From stored runs to statistics, tables, figures, the report and the web dashboard."""

# Here, so that `--help` can list them without loading pandas.
KINDS = ("results", "hyperparameters", "positions", "bands", "runs")
SUFFIXES = {"text": ".txt", "csv": ".csv", "latex": ".tex", "markdown": ".md"}
