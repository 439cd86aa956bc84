"""A Naive Bayes spam filter that reports to a monitor. From this folder:

pip install flask gunicorn scikit-learn
threshold-monitor serve &
gunicorn --workers 2 spam_server:app &
curl localhost:8000/classify -d id=m1 -d 'text=claim your free prize'
curl localhost:8000/feedback -d id=m1 -d spam=yes
"""

import os

from flask import Flask, request
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from monitor.client import Client

# Made-up, model-labelled messages, only to have something to train on.
SPAM = [
    "Claim your free prize now",
    "You have won cash, click this link to claim it",
    "Cheap pills, limited offer, buy now",
    "Urgent: verify your account to get a free gift",
]
HAM = [
    "Are we still on for lunch tomorrow?",
    "The notes from the meeting are attached",
    "Can you review my draft before Friday?",
    "My train is late, start the meeting without me",
]
THRESHOLD = 0.5  # the same as the monitor's `threshold`

model = make_pipeline(CountVectorizer(), MultinomialNB())
model.fit(SPAM + HAM, [1] * len(SPAM) + [0] * len(HAM))

app = Flask(__name__)
client = Client(os.environ.get("MONITOR_URL", "http://127.0.0.1:19464"), model="spam")


@app.post("/classify")
def classify():
    score = float(model.predict_proba([request.form["text"]])[0, 1])
    client.predict(request.form["id"], score)
    return {"spam": score >= THRESHOLD, "score": score}


@app.post("/feedback")
def feedback():
    client.label(request.form["id"], request.form["spam"])
    return "", 204
