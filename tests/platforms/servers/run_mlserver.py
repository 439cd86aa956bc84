"""MLServer's scikit-learn runtime, in an environment of its own. The feature is a score's logit."""

import json
import sys
from pathlib import Path

import joblib
import numpy as np
from mlserver.cli import main
from sklearn.linear_model import LogisticRegression

for name, classes in {"numbers": [0, 1], "words": ["ham", "spam"]}.items():
    model = LogisticRegression().fit([[-1], [1]], classes)
    model.coef_, model.intercept_ = np.ones((1, 1)), np.zeros(1)
    Path(name).mkdir()
    joblib.dump(model, f"{name}/model.joblib")
    settings = {
        "name": name,
        "implementation": "mlserver_sklearn.SKLearnModel",
        "parameters": {"uri": "model.joblib", "version": "v3"},
    }
    Path(name, "model-settings.json").write_text(json.dumps(settings))

ports = {"http_port": int(sys.argv[1]), "grpc_port": 0, "metrics_endpoint": None}
Path("settings.json").write_text(json.dumps({"host": "127.0.0.1", "parallel_workers": 0} | ports))
sys.argv[1:] = ["start", "."]
main()
