"""The report: typed, and the one source of the JSON, the terminal, the page and the gauges."""
