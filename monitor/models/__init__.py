"""What is derived for each model: windows, the baseline, the label delay and the alarms."""
