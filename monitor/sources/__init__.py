"""Where the monitor fetches events for itself: followed files and Kafka."""
