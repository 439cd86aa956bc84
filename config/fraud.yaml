# Card fraud. The only labels are chargebacks, which take weeks, so a payment that has drawn none
# after 60 days counts as good. A blocked payment can never be charged back: give it "weight": 0.
# Let a random 1 in 20 of the flagged payments through with "weight": 20, to see the hits.
# On day one, send 110 days of history: more than the baseline's period plus the delay.
#
#   {"payment_id": "p-1", "risk": 912, "weight": 0, "country": "SE"}
#   {"payment_id": "p-2", "risk": 870, "weight": 20, "country": "NO"}
#   {"payment_id": "p-2", "label": "chargeback"}

score_range: [0, 1000]
threshold: 800
windows: [24h, 7d, 30d]
fields: {id: payment_id, score: risk}
segments: [country]
labels:
  positive: [chargeback]
  negative: [reversed]      # a chargeback that the merchant won
  horizon: 120d
  delay: 60d                # 95% of chargebacks have come by then
  assume_negative_after: 60d
baseline: {period: 30d}
