"""The `tchmm` command: arguments in, tables out."""
