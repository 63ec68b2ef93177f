"""Writing a table as CSV, text, LaTeX or Markdown. `render` is the way in."""
