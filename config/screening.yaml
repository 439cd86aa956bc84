# A medical screening test. The score is a measurement, and a diagnosis follows within six weeks.
# PPV moves with how common the condition is: classifier_ppv_drift_part_ratio tells a changed
# population from a changed test.
# On day one, send 170 days of history: more than the baseline's period plus the delay.
#
#   {"sample": "s-1", "concentration": 0.31, "site": "north"}
#   {"sample": "s-1", "diagnosis": "confirmed"}

score_range: [0, .inf]
threshold: 0.2
thresholds: [0.05, 0.1, 0.15, 0.3, 0.5]
windows: [30d, 90d, 365d]
timezone: Europe/Zurich
fields: {id: sample, score: concentration, label: diagnosis}
segments: [site]
labels:
  positive: [confirmed]
  negative: [excluded]
  horizon: 180d
  delay: 6w
baseline:
  period: 90d               # or `file: validation.csv`, to compare with the validation study
alerts:
  recall_floor: 0.85        # the sensitivity that the programme promises
