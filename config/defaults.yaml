# Every setting at its default. Copy only what you change; docs/configuration.md has the rules.
# Durations are a number and a unit: ms, s, m, h, d, w or y.

threshold: 0.5              # the classifier flags scores from here up
                            # or `served`, to go by each row's own decision
thresholds: null            # others to export; null is 19 even steps across a finite score_range
windows: [1h, 24h, 7d]      # or by count, as in 200 labels
score_range: [0, 1]         # [-.inf, .inf] for logits; any other range needs its own threshold
positive_scores: high       # low flags scores from the threshold down, as for a distance
classes: null               # the class names of a multiclass model
compare_to: null            # another model, to be compared on the ids that both scored
sample: 1                   # the share of ids to keep, chosen by their hash
timezone: UTC               # for times without an offset, and for the days in a report

fields:                     # where each value is in a row; a.b.0 reaches into nested JSON
  id: id                    # or several, as in [customer, month]
  score: score
  time: time                # "" turns this off, and likewise any other but the score
  model: model
  # label: label            # beside files of labels, a prediction's own counts only once set here
  # weight: weight          # a table's column counts only once it is set here
  predicted: ""             # the predicted class, where the score is the confidence in it
  flagged: flagged          # these two are for `threshold: served`
  threshold: threshold
  amount: ""                # the money at stake, to count it beside the cases
  version: ""               # the release that made each prediction
  retract: retract          # in a label, true takes the truth back
label_fields: {}            # the labels' own names for fields, where they differ
segments: []                # fields to break the results down by

labels:
  positive: [1, true, "yes"]
  negative: [0, false, "no"]
  horizon: auto             # how long an id waits for its label: 30d to 5y, as rows fit
  delay: auto               # how long 95% of labels take; windows end this far back
  assume_negative_after: null   # the age at which no news counts as negative

baseline:                   # what PPV drift is measured from
  file: null                # scores with labels, such as a validation set
  period: 7d                # without a file, the model's own first predictions

alerts:
  tolerance: 0.02           # a smaller fall in recall is not worth a page
  false_alarm_every: 365d
  recall_floor: null        # breached when a window's upper bound on recall is under this
  notify: null              # a file of Apprise URLs, which are told when a finding starts and ends
  monitor_url: null         # where people open the page; notifications and alerts link to it

advice:                     # which threshold to use
  miss_cost: 1              # or `amount`, to cost each miss at its own
  false_positive_cost: 1
  beta: 1                   # how many times more recall matters than precision
  min_recall: null          # find the best precision whose lower bound on recall is at least this
  prevalence: null          # also give PPV and NPV for a population with this share of positives

models: {}                  # settings for one model, such as {fraud: {threshold: 0.8}}
sources: []                 # files, SQL queries or Kafka topics: see sources.md, sql.md and kafka.md in docs/

data_dir: threshold-monitor-data
server:
  listen: 127.0.0.1:19464
  metrics_listen: null      # a second address with only /metrics and the probes, and no token
  token_file: null          # holds the bearer token; needed to listen beyond loopback
  tls: null                 # {cert_file: ..., key_file: ..., client_ca_file: ...}

limits:
  body_bytes: 67108864      # one request, before and after gunzip
  connections: 4096         # for each address
  tracked_ids: 300000000    # 100 predictions a second for 30 days is 260 million
  models: 500
  segment_values: 300       # for each field; further values are pooled as "(other)"
  series: 200000            # past this, segments and then other thresholds are left out
