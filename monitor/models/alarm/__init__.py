"""The alarms on recall, on each segment value's recall, and on precision. See docs/alarm.md."""
