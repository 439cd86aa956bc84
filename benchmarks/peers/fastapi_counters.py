"""What a team would write first: a dict and Prometheus counters behind FastAPI. Not durable."""

from fastapi import FastAPI, Response
from prometheus_client import Counter, generate_latest
from pydantic import BaseModel

app, scores = FastAPI(), {}
cells = Counter("cells", "Confusion matrix at 0.5", ["cell"])


class Prediction(BaseModel):
    id: str
    score: float


class Label(BaseModel):
    id: str
    label: int


@app.post("/v1/predictions")
async def predict(prediction: Prediction) -> dict[str, int]:
    scores[prediction.id] = prediction.score
    return {"accepted": 1}


@app.post("/v1/labels")
async def label(label: Label) -> dict[str, int]:
    flagged = scores.pop(label.id) >= 0.5
    cells.labels(("t" if flagged == label.label else "f") + ("p" if flagged else "n")).inc()
    return {"accepted": 1}


@app.get("/metrics")
async def metrics() -> Response:
    return Response(generate_latest())
