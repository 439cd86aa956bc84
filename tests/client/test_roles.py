"""The client's rows take the same roles as a file's."""

import numpy as np

from monitor.client import Client
from tests.support.rows import cells


def test_ids_of_several_parts_confidences_and_labels_for_one_model(serve):
    served = serve({"threshold": 0.7, "fields": {"id": ["who", "month"], "predicted": "class"}})
    with Client(served.url) as client:
        for model, predicted in (("a", 1), ("b", 0)):
            client.predict((7, "2026-01"), np.float32(0.7), model=model, predicted=predicted)
        client.label_many([(7, "2026-01")] * 2, [1, 0], model=["a", "b"])
        assert client.flush(60)
    models = served.get("/v1/report")["models"]
    assert (models["a"]["confusion"], models["b"]["confusion"]) == (cells(tp=1), cells(tn=1))
