"""Runs `promtool test rules` on series written as Python, minute by minute."""

import subprocess

import yaml

from monitor.config import parse_config
from monitor.outputs.prometheus.rules import rule_file
from monitor.outputs.prometheus.rules.promql import quote
from tests.support.outside import program

FIRING = 'ALERTS{alertstate="firing"}'


def series(name, value, /, **labels):
    """`value` is a number, or a function of the minute that gives None while it is absent."""
    return [(str(name), {"job": "j", "instance": "a"} | labels, value)]


def scraped(monitor, **target):
    """What a real monitor exports now, held steady."""
    samples = monitor.scrape().samples
    own = [each for each in samples if not each.name.startswith("process_")]
    return [one for s in own for one in series(s.name, s.value, **s.labels, **target)]


def steps(first, changes):
    """`first`, and then each value of `changes` from its minute on."""
    return lambda minute: [first, *(v for at, v in changes.items() if at <= minute)][-1]


def only_while(present, inputs):
    def limited(value):
        return lambda minute: _at(value, minute) if present(minute) else None

    return [(name, labels, limited(value)) for name, labels, value in inputs]


def selector(name, labels):
    return f"{name}{{{', '.join(f'{key}={quote(value)}' for key, value in labels.items())}}}"


def gives(query, samples, minute=1):
    """A check that a query returns exactly these (labels, value) pairs."""
    expected = [{"labels": selector("", labels), "value": value} for labels, value in samples]
    return {"expr": query, "eval_time": f"{minute}m", "exp_samples": expected}


def firing(minute, *names):
    """A check that these alerts are firing, and no others."""
    return gives(f"group by (alertname) ({FIRING})", [({"alertname": n}, 1) for n in names], minute)


def never_fired(minute):
    return gives(f"count(last_over_time({FIRING}[{minute}m]))", [], minute)


def check_rules(folder, inputs, checks, settings=None, step=1, alert_checks=()):
    minutes = range(0, max(int(each["eval_time"][:-1]) for each in checks) + step, step)
    test = {
        "interval": f"{step}m",
        "input_series": [
            {"series": selector(name, labels), "values": _spelled(value, minutes)}
            for name, labels, value in inputs
        ],
        "promql_expr_test": checks,
        "alert_rule_test": list(alert_checks),
    }
    rules = rule_file(parse_config(settings or {}))
    run_suite(folder, rules, test, evaluation_interval=f"{step}m")


def every_rule(rules):
    return [rule for group in yaml.safe_load(rules)["groups"] for rule in group["rules"]]


def run_suite(folder, rules, test, **options):
    order = [group["name"] for group in yaml.safe_load(rules)["groups"]]
    suite = {"rule_files": ["rules.yaml"], "group_eval_order": order, "tests": [test]}
    (folder / "rules.yaml").write_text(rules)
    (folder / "test.yaml").write_text(yaml.safe_dump(suite | options))
    command = [program("promtool"), "test", "rules", "test.yaml"]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def _at(value, minute):
    return value(minute) if callable(value) else value


def _spelled(value, minutes):
    values = (_at(value, minute) for minute in minutes)
    return " ".join("stale" if each is None else repr(float(each)) for each in values)
