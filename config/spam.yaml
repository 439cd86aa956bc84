# A spam filter. Reviewers check everything in the spam folder, and a random 1 message in 50 from
# the inbox. Give each unflagged prediction "weight": 50, or recall will read far too high.
# On day one, send 13 days of history: more than the baseline's period plus the delay.
#
#   {"id": "m-1", "score": 0.03, "weight": 50, "language": "sv"}
#   {"id": "m-1", "label": "ham"}

threshold: 0.9              # a lost letter costs more than a spam that gets through
thresholds: [0.5, 0.8, 0.95, 0.99, 0.999]
segments: [language]
labels:
  positive: [spam]
  negative: [ham]
  horizon: 14d
  delay: 2d                 # 95% of the audit is done by then
