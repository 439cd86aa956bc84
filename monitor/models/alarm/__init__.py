"""The recall-drop alarm. docs/alarm.md explains the test."""
