"""Predictions and labels from SQL queries, which are asked again and again for what is new."""
