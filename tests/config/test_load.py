import msgspec
import pytest
import yaml

from monitor.config import Config, load_config
from monitor.config.values import Delay
from monitor.errors import ConfigError
from tests.support.outside import PROJECT


def load(tmp_path, text):
    (tmp_path / "monitor.yaml").write_text(text)
    return load_config(tmp_path / "monitor.yaml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\ntreshold: 0.4", "line 2: treshold: is not a setting here; did you mean threshold?"),
        (
            "labels:\n  horizn: 1d",
            "line 2: labels.horizn: is not a setting here; did you mean horizon?",
        ),
        ("models: {a: {timezone: UTC}}", "models.a.timezone: is not a setting here; choose from"),
        ("horizon: 3d", "did you mean labels.horizon?"),
        ("threshold: high", "threshold: expected a number, or served"),
        ("threshold: 1.5", "threshold: 1.5 is outside score_range [0, 1]"),
        ("threshold: .nan", "threshold: nan is outside"),
        ("score_range: [0, 100]", "threshold: must be given when score_range is [0, 100]"),
        (
            "threshold: 0.4\nmodels: {a: {score_range: [0, 100]}}",
            "models.a.threshold: must be given",
        ),
        ("score_range: [1, 0]", "score_range: write the lowest score first"),
        ("windows: [1h, 60]", "windows[1]: 60 is not a duration"),
        ("windows: [1h, 60m]", "windows: lists the same one twice"),
        ("windows: [0s]", "windows: a window must be longer"),
        ("windows: []", "windows: expected a list of length >= 1"),
        ("labels: {delay: soon}", "labels.delay: 'soon' is not a duration"),
        (
            "labels: {delay: 40d, horizon: 30d}",
            "labels.delay: cannot be more than labels.horizon (30d)",
        ),
        ("labels: {assume_negative_after: 30d, horizon: 30d}", "must be less than labels.horizon"),
        ("labels: {positive: [0]}", "labels.positive: '0' is in labels.negative too"),
        ("labels: 5", "labels: expected a mapping"),
        ("timezone: Europe/Berln", "did you mean Europe/Berlin?"),
        ("segments: [id]", "segments: 'id' is the id field"),
        ("server: {listen: 8080}", "server.listen: 8080 is not an address"),
        ("alerts: {tolerance: 2}", "alerts.tolerance: expected a number < 1"),
        ("threshold: 0.4\nthreshold: 0.6", "line 2: threshold: was already set on line 1"),
        ("threshold: [0.4", "not valid YAML"),
        ("- 0.4", "expected settings"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_key(tmp_path, text, message):
    with pytest.raises(ConfigError) as raised:
        load(tmp_path, text)
    assert str(raised.value).startswith(str(tmp_path / "monitor.yaml"))
    assert message in str(raised.value)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ConfigError, match=r"nope\.yaml: cannot read"):
        load_config(tmp_path / "nope.yaml")


def test_a_model_inherits_what_it_does_not_set(tmp_path):
    text = "windows: 2h\nlabels: {horizon: 9d, positive: spam}\nmodels: {a: {labels: {delay: 1d}}}"
    own = load(tmp_path, text).model("a")
    assert (str(own.windows[0]), str(own.labels.horizon), str(own.labels.delay.fixed)) == (
        "2h",
        "9d",
        "1d",
    )


def test_default_thresholds_are_even_steps_across_the_range(tmp_path):
    assert load(tmp_path, "").exported_thresholds == tuple(n / 20 for n in range(1, 20))
    assert load(tmp_path, "score_range: [0, 100]\nthreshold: 1e1").exported_thresholds == tuple(
        range(5, 100, 5)
    )
    assert load(tmp_path, "score_range: [-.inf, .inf]\nthreshold: 0").exported_thresholds == (0,)


def test_files_are_found_from_the_configurations_folder(tmp_path):
    assert load(tmp_path, "baseline: {file: val.csv}").baseline.file == str(tmp_path / "val.csv")


def test_the_commented_defaults_list_every_setting_at_its_default():
    def plain(value):
        return "auto" if isinstance(value, Delay) and value.fixed is None else str(value)

    defaults = msgspec.json.decode(msgspec.json.encode(Config(), enc_hook=plain))
    # To write these out would be to choose them.
    del defaults["fields"]["weight"], defaults["fields"]["label"]
    defaults["label_fields"] = {}
    assert yaml.safe_load((PROJECT / "config/defaults.yaml").read_text()) == defaults


@pytest.mark.parametrize("path", sorted(PROJECT.glob("config/*.yaml")), ids=lambda path: path.name)
def test_every_example_is_valid(path):
    assert load_config(path).windows
