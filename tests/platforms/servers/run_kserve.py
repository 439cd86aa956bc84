"""KServe's model server, in an environment of its own. A row's one feature is its score."""

import sys

import numpy as np
import pandas as pd
from kserve import Model, ModelServer
from kserve.protocol.rest.server import RESTServer
from kserve.utils.utils import get_predict_input, get_predict_response

OUTPUTS = {
    "one-score": lambda score: score,
    "pairs": lambda score: np.column_stack([1 - score, score]),
    "hard": lambda score: (score >= 0.5).astype(int),
    "booleans": lambda score: score >= 0.5,
    "words": lambda score: ["spam" if each >= 0.5 else "ham" for each in score],
    "frame": lambda score: pd.DataFrame({"spam": score, "ham": 1 - score}),
}


class Classifier(Model):
    def predict(self, payload, headers=None):
        scores = np.asarray(get_predict_input(payload), np.float32)[:, 0]
        return get_predict_response(payload, OUTPUTS[self.name](scores), self.name)


server = ModelServer()
for name in OUTPUTS:
    model = Classifier(name)
    model.load()
    server.register_model(model)
# ModelServer.start has no setting for its address, and listens on them all.
rest = RESTServer(
    "kserve.model_server:app", server.dataplane, server.model_repository_extension, int(sys.argv[1])
)
rest.config.host = "127.0.0.1"
rest.run()
