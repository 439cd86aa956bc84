"""What every layer shares: events, the flag rule and cells, a model's key, ratios."""
