"""Consumes predictions and labels as a member of a Kafka consumer group."""
